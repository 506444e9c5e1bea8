#include "reference/primitives/products/matmul_by_id.h"

#include <map>

#include "reference/dense/contraction.h"
#include "reference/primitives/elementwise/unary.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/movement/indexing.h"
#include "reference/primitives/products/matmul.h"
#include "reference/primitives/quantization/dequantize.h"
#include "reference/primitives/source.h"
#include "reference/program/inner_frame.h"

namespace opcert {
namespace {

// Of weights that are held at once.
constexpr int64_t kMostWeights = 1 << 18;

// The rows that chose one matrix.
struct Group {
  Shape x;  // Where each starts in x,
  Shape y;  // and in the result.
};

// Those rows of x, with the errors that they came with.
class ChosenRows : public Primitive<ChosenRows> {
 public:
  ChosenRows(const UncertainTensor& x, ElementType of_type, const Shape& starts, int64_t length) {
    shape = {std::ssize(starts), length};
    type = of_type;
    varies = true;
    const Shape indices = Sums(starts, Multiples(length, 1));
    values_.reserve(indices.size());
    for (const int64_t index : indices) values_.push_back(x.values[index]);
    if (x.errors.AllExact()) return;
    errors_ = EachError(indices.size(), [&](size_t i) { return x.errors[indices[i]]; });
  }

  Record Save() const override { throw InputError("the rows of one group cannot be stored"); }
  bool OnlySelects() const override { return true; }
  std::span<const double> Borrow(const Inputs& /*inputs*/) const override { return values_; }
  template <class T>
  void Define(const Arguments<T>& /*in*/, std::span<T> out) const {
    std::ranges::copy(values_, out.begin());
  }
  Errors Bound(Frame& /*frame*/) const override { return errors_; }

 private:
  std::vector<double> values_;
  Errors errors_;
};

// Its operands are x, the ids and w. A large input is not an operand, since those are evaluated
// whole: it is read a part at a time, once the ids are known.
class ByIdNode : public Primitive<ByIdNode> {
 public:
  ByIdNode(const Value& x, const Value& ids, const Value& w, bool reads_parts) : w_(w) {
    operands = {x, ids};
    if (!reads_parts) operands.push_back(w);
    varies = w->varies;
    Check(IsFloat(x.type()) && IsFloat(w.type()) && !QuantizedWeights(w),
          "a product by ids takes floats that are not quantized");
    Check(w.rank() == 3, "a product by ids needs weights of 3 axes, not {}", w.rank());
    Check(x.size(-1) == w.size(-1), "a matrix product has the inner sizes {} and {}", x.size(-1),
          w.size(-1));
    type = x.type();
    shape = rows_ = BroadcastShape(RowsOf(x.shape()), ids.shape());
    shape.push_back(w.size(1));
  }

  Record Save() const override {
    Record record = ReadsParts() ? w_->Save() : Record();
    record.primitive = "matmul_by_id";
    return record;
  }
  int64_t Work() const override { return Product({ElementCount(shape), Reduction()}); }
  // It makes its weights and its sums once for the values, and again for their bounds.
  int64_t Price() const override {
    const int64_t matrices = std::min(ElementCount(rows_), w_.size(0));
    return Work() + Work() / 2 + Product({512, ElementCount(shape)}) +
           Product({128, matrices, w_.size(1), w_.size(2)});
  }
  int64_t Reduction() const override { return w_.size(2); }
  std::string_view Rule() const override { return "dot product"; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    for (const auto& [id, group] : Groups(in[1])) {
      for (const Box& part : PartsOf(id)) {
        const std::span<T> y = out.subspan(part.start[1]);
        if (ReadsParts()) {
          const Program weights({RegionOf(w_, part)});
          Multiply(group, part, in[0], Evaluation<T>(weights, in.inputs).Output(0), y);
        } else {
          Multiply(group, part, in[0],
                   in[2].subspan(OffsetOf(part.start, DenseStrides(w_.shape()))), y);
        }
      }
    }
  }

  // Each group has the errors of a plain matrix product.
  Errors Bound(Frame& frame) const override {
    const UncertainTensor x(frame, operands[0]);
    const UncertainTensor ids(frame, operands[1]);
    Errors errors(ElementCount(shape));
    for (const auto& [id, group] : Groups(ids.values)) {
      const Value rows = Apply<ChosenRows>(x, type, group.x, Reduction());
      for (const Box& part : PartsOf(id)) {
        const Value product = MatMul(rows, RegionOf(w_, part), {.transpose_w = true});
        // A product that is not the last step may be regrouped with what follows it.
        InnerFrame inner(frame.MayBeRewritten(this) ? -product : product, frame);
        const Errors own = product->Bound(inner.Get());
        size_t i = 0;
        for (const int64_t start : group.y) {
          for (int64_t j = 0; j < part.shape[1]; ++j) errors[start + part.start[1] + j] = own[i++];
        }
      }
    }
    ForEachRow([&](int64_t row, int64_t /*x_row*/, int64_t id) {
      if (ids[id].error.IsExact(ids.values[id])) return;
      std::fill_n(&errors[row * shape.back()], shape.back(), Error::Anything());
    });
    return errors;
  }

  Value Region(const Box& box, Slicer& slicer) const override {
    const Box rows = {RowsOf(box.start), RowsOf(box.shape)};
    Box of_x = rows.Unbroadcast(RowsOf(operands[0].shape()));
    of_x.start.push_back(0);
    of_x.shape.push_back(Reduction());
    return Apply<ByIdNode>(
        slicer(operands[0], of_x), slicer(operands[1], rows.Unbroadcast(operands[1].shape())),
        slicer(w_, Box::Whole(w_.shape()).Along(1, box.start.back(), box.shape.back())),
        ReadsParts());
  }

 private:
  static Shape RowsOf(const Shape& of) { return {of.begin(), of.end() - 1}; }
  bool ReadsParts() const { return operands.size() == 2; }

  // Calls visit(the result's row, that of x, the place of its id).
  template <class Visit>
  void ForEachRow(Visit visit) const {
    Walk<2>(rows_,
            {BroadcastStrides(RowsOf(operands[0].shape()), rows_),
             BroadcastStrides(operands[1].shape(), rows_)},
            [&](int64_t row, const auto& at) { visit(row, at[0], at[1]); });
  }

  template <class T>
  std::map<int64_t, Group> Groups(std::span<const T> ids) const {
    std::map<int64_t, Group> groups;
    ForEachRow([&](int64_t row, int64_t x_row, int64_t id) {
      Group& group = groups[PositionOf(static_cast<double>(ids[id]), w_.size(0))];
      group.x.push_back(x_row * Reduction());
      group.y.push_back(row * shape.back());
    });
    return groups;
  }

  std::vector<Box> PartsOf(int64_t id) const {
    const int64_t n = shape.back();
    const int64_t most = std::max<int64_t>(1, kMostWeights / Reduction());
    std::vector<Box> parts;
    for (int64_t first = 0; first < n; first += most) {
      parts.push_back({{id, first, 0}, {1, std::min(most, n - first), Reduction()}});
    }
    return parts;
  }

  template <class T>
  void Multiply(const Group& group, const Box& part, std::span<const T> x, std::span<const T> w,
                std::span<T> y) const {
    const int64_t n = part.shape[1];
    const int64_t k = part.shape[2];
    if constexpr (std::is_same_v<T, double>) {
      const Shape steps = Multiples(k, 1);
      Contract({{group.x, steps, group.y}, {Multiples(n, k), steps, Multiples(n, 1)}, {{0, 0, 0}}},
               Terms::kProducts, x, w, y);
    } else {
      for (size_t row = 0; row < group.x.size(); ++row) {
        for (int64_t j = 0; j < n; ++j) {
          T& sum = y[group.y[row] + j] = 0;
          for (int64_t i = 0; i < k; ++i) sum += x[group.x[row] + i] * w[j * k + i];
        }
      }
    }
  }

  Value w_;
  Shape rows_;
};

}  // namespace

Value MatMulById(const Value& x, const Value& w, const Value& ids) {
  const bool large_input = !InputName(*w.get()).empty() && ElementCount(w.shape()) > kMostWeights;
  return Apply<ByIdNode>(x, ids, w, large_input);
}

std::vector<Loader> MatMulByIdLoaders() {
  return {{"matmul_by_id", 2, 3, [](const Record& r, const Outputs& in) {
             const bool named = in.size() == 2;
             return Apply<ByIdNode>(
                 in[0], in[1], named ? Input(r.Word("name"), r.Type(), r.Ints("shape")) : in[2],
                 named);
           }}};
}

}  // namespace opcert
