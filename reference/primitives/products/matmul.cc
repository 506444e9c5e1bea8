#include "reference/primitives/products/matmul.h"

#include "reference/primitives/loaders.h"
#include "reference/primitives/products/product.h"
#include "reference/program/region.h"

namespace opcert {
namespace {

// One operand, seen as a stack of matrices with a free axis (M or N) and the reduced one.
struct Stack {
  Stack(const Value& of, bool reduced_last)
      : reduced_axis(of.Axis(reduced_last ? -1 : -2)),
        free_axis(of.Axis(reduced_last ? -2 : -1)),
        batch(of.shape().begin(), of.shape().end() - 2),
        free(of.shape()[free_axis]),
        reduced(of.shape()[reduced_axis]),
        free_stride(reduced_last ? reduced : 1),
        reduced_stride(reduced_last ? 1 : free) {}

  // From one matrix to the next, along each axis of the result's batch.
  Shape BatchStrides(const Shape& result_batch) const {
    Shape strides = BroadcastStrides(batch, result_batch);
    for (int64_t& stride : strides) stride *= free * reduced;
    return strides;
  }

  size_t reduced_axis;
  size_t free_axis;
  Shape batch;
  int64_t free, reduced, free_stride, reduced_stride;
};

class MatMulNode : public ProductNode {
 public:
  MatMulNode(Outputs of, bool transpose_x, bool transpose_w, std::optional<ElementType> result)
      : ProductNode(std::move(of)),
        transpose_x_(transpose_x),
        transpose_w_(transpose_w),
        own_type_(result == type ? std::nullopt : result),
        x_(operands[0], !transpose_x),
        w_(operands[1], transpose_w),
        batch_(BroadcastShape(x_.batch, w_.batch)) {
    Check(x_.reduced == w_.reduced, "a matrix product has the inner sizes {} and {}", x_.reduced,
          w_.reduced);
    Check(!own_type_ || (IsFloat(type) && IsFloat(*own_type_)),
          "only a product of floats can have another type, which must be a float");
    type = own_type_.value_or(type);
    shape = batch_;
    shape.insert(shape.end(), {x_.free, w_.free});
    SetBiasAxis(shape.size() - 1);
  }

  Record Save() const override {
    Record record = {
        "matmul", {{"transpose_x", int64_t{transpose_x_}}, {"transpose_w", int64_t{transpose_w_}}}};
    if (own_type_) record.fields["type"] = std::string(Name(type));
    return record;
  }
  int64_t Reduction() const override { return x_.reduced; }
  std::optional<size_t> WeightChannelAxis() const override { return w_.free_axis; }
  Value Of(Outputs others) const override {
    return Apply<MatMulNode>(std::move(others), transpose_x_, transpose_w_, own_type_);
  }

  Value Region(const Box& box, Slicer& slicer) const override {
    const size_t rows = batch_.size();
    const size_t columns = rows + 1;
    const auto part = [&](size_t operand, const Stack& stack, size_t along) {
      Box within = Box::Whole(operands[operand].shape());
      for (size_t axis = 0; axis < stack.batch.size(); ++axis) {
        const size_t own = axis + rows - stack.batch.size();
        if (stack.batch[axis] > 1) within = within.Along(axis, box.start[own], box.shape[own]);
      }
      return slicer(operands[operand],
                    within.Along(stack.free_axis, box.start[along], box.shape[along]));
    };
    Outputs parts = {part(0, x_, rows), part(1, w_, columns)};
    if (HasBias()) {
      parts.push_back(slicer(operands[2], {{box.start[columns]}, {box.shape[columns]}}));
    }
    return Of(parts);
  }

 private:
  Pairs PairsOf(int64_t output) const override {
    const Shape at = Coordinates(batch_, output / w_.free / x_.free);
    const auto indices = [&](const Stack& stack, int64_t line) {
      const int64_t first = OffsetOf(at, stack.BatchStrides(batch_)) + line * stack.free_stride;
      return Sums({first}, Multiples(stack.reduced, stack.reduced_stride));
    };
    return {indices(x_, output / w_.free % x_.free), indices(w_, output % w_.free)};
  }

  void SumAll(Terms terms, std::span<const double> x, std::span<const double> w,
              std::span<double> out) const override {
    const auto side = [](const Stack& stack, int64_t output_stride) -> Contraction::Side {
      return {Multiples(stack.free, stack.free_stride),
              Multiples(stack.reduced, stack.reduced_stride), Multiples(stack.free, output_stride)};
    };
    Contraction contraction = {side(x_, w_.free), side(w_, 1)};
    Walk<2>(batch_, {x_.BatchStrides(batch_), w_.BatchStrides(batch_)},
            [&](int64_t i, const auto& at) {
              contraction.starts.push_back({at[0], at[1], i * x_.free * w_.free});
            });
    Contract(contraction, terms, x, w, out);
  }

  bool transpose_x_;
  bool transpose_w_;
  std::optional<ElementType> own_type_;
  Stack x_;
  Stack w_;
  Shape batch_;
};

}  // namespace

Value MatMul(const Value& x, const Value& w, const MatMulOptions& options) {
  Check(x.rank() >= 2 && w.rank() >= 2, "a matrix product needs operands of at least 2 axes");
  return Apply<MatMulNode>(
      ProductOperands(x, w, options.bias, x.Axis(options.transpose_x ? -2 : -1)),
      options.transpose_x, options.transpose_w, options.type);
}

std::vector<Loader> MatMulLoaders() {
  return {{"matmul", 2, 3, [](const Record& r, const Outputs& in) {
             return Apply<MatMulNode>(
                 in, r.Int("transpose_x") != 0, r.Int("transpose_w") != 0,
                 r.fields.contains("type") ? std::optional(r.Type()) : std::nullopt);
           }}};
}

}  // namespace opcert
