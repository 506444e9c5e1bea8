#include "reference/primitives/movement/gather.h"

#include "reference/primitives/loaders.h"
#include "reference/primitives/movement/indexing.h"
#include "reference/primitives/movement/view.h"
#include "reference/primitives/source.h"
#include "reference/program/inner_frame.h"

namespace opcert {
namespace {

// A region of a gather of whole slices from a large input, such as rows of a table. The input is no
// operand, since those are evaluated whole: only the slices that the indices name are read.
class Lookup : public Primitive<Lookup> {
 public:
  static bool Pays(const Value& x, size_t axis, const Value& indices) {
    const int64_t count = indices.shape()[axis];
    const Lines lines(x.shape(), axis);
    return IsGiven(x) && count == ElementCount(indices.shape()) && 2 * count < lines.length &&
           lines.count >= 16 && ElementCount(x.shape()) > 1 << 16;
  }

  Lookup(const Value& x, size_t axis, const Value& indices) : x_(x), axis_(axis) {
    operands = {indices};
    varies = true;
    type = x.type();
    shape = x.shape();
    shape[axis] = indices.shape()[axis];
  }

  Record Save() const override { throw InputError("a region of a gather cannot be stored"); }
  bool OnlySelects() const override { return true; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    const Lines lines(shape, axis_);
    for (int64_t n = 0; n < lines.length; ++n) {
      const Program slice({SliceAt(static_cast<double>(in[0][n]))});
      const Evaluation<T> evaluation(slice, in.inputs);
      const std::span<const T> values = evaluation.Output(0);
      for (int64_t line = 0; line < lines.count; ++line) {
        out[lines.Start(line) + n * lines.step] = values[line];
      }
    }
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor indices(frame, operands[0]);
    const std::span<const double> y = frame.Values(this);
    const Lines lines(shape, axis_);
    Errors errors;
    for (int64_t n = 0; n < lines.length; ++n) {
      const Value slice = SliceAt(indices.values[n]);
      const Errors own = InnerFrame(slice, frame).Get().Received(slice);
      const bool certain = indices[n].error.IsExact(indices.values[n]);
      if (certain && own.AllExact()) continue;
      if (errors.AllExact())
        errors = EachError(y.size(), [&](size_t i) { return Error::Exact(y[i]); });
      for (int64_t line = 0; line < lines.count; ++line) {
        errors[lines.Start(line) + n * lines.step] = certain ? own[line] : Error::Anything();
      }
    }
    return errors;
  }

  Value Region(const Box& box, Slicer& slicer) const override {
    return Apply<Lookup>(slicer(x_, box.Along(axis_, 0, x_.shape()[axis_])), axis_,
                         slicer(operands[0], box.Unbroadcast(operands[0].shape())));
  }

 private:
  Value SliceAt(double index) const {
    return RegionOf(x_,
                    Box::Whole(x_.shape()).Along(axis_, PositionOf(index, x_.shape()[axis_]), 1));
  }

  Value x_;
  size_t axis_;
};

class GatherNode : public Primitive<GatherNode> {
 public:
  GatherNode(const Value& x, size_t axis, const Value& indices)
      : axis_(axis), length_(x.shape()[axis]), step_(DenseStrides(x.shape())[axis]) {
    operands = {x, indices};
    type = x.type();
    Check(indices.rank() == x.rank(), "a gather from {} axes needs indices of as many, not {}",
          x.rank(), indices.rank());
    Shape others = x.shape();
    others[axis] = 1;
    shape = BroadcastShape(others, indices.shape());
  }

  Record Save() const override { return {"gather", {{"axis", static_cast<int64_t>(axis_)}}}; }
  // Indices that are computed as floats are rounded on their own account.
  bool OnlySelects() const override { return !IsFloat(operands[1].type()); }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    ForEach([&](int64_t i, int64_t line, int64_t index) {
      out[i] = in[0][line + step_ * PositionOf(static_cast<double>(in[1][index]), length_)];
    });
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor x(frame, operands[0]);
    const UncertainTensor indices(frame, operands[1]);
    if (x.errors.AllExact() && indices.errors.AllExact()) return {};
    Errors errors(ElementCount(shape));
    ForEach([&](int64_t i, int64_t line, int64_t index) {
      const int64_t right = PositionOf(indices.values[index], length_);
      Uncertain y = x[line + step_ * right];
      ForEachPosition(indices[index], length_, [&](int64_t position) {
        if (position != right) y.error = OrElse(y.value, y.error, x[line + step_ * position]);
      });
      errors[i] = indices[index].error.IsAnything() ? Error::Anything() : y.error;
    });
    return errors;
  }

  Value Region(const Box& box, Slicer& slicer) const override {
    const Box lines = box.Unbroadcast(operands[0].shape()).Along(axis_, 0, length_);
    const Value x = slicer(operands[0], lines);
    const Value indices = slicer(operands[1], box.Unbroadcast(operands[1].shape()));
    return Lookup::Pays(x, axis_, indices) ? Apply<Lookup>(x, axis_, indices)
                                           : Apply<GatherNode>(x, axis_, indices);
  }

 private:
  // Calls visit(index, the start of its line in x, the place of its index).
  template <class Visit>
  void ForEach(Visit visit) const {
    Shape lines = BroadcastStrides(operands[0].shape(), shape);
    lines[axis_] = 0;
    Walk<2>(shape, {lines, BroadcastStrides(operands[1].shape(), shape)},
            [&](int64_t i, const auto& at) { visit(i, at[0], at[1]); });
  }

  size_t axis_;
  int64_t length_;
  int64_t step_;
};

}  // namespace

Value Gather(const Value& x, int64_t axis, const Value& indices) {
  return Apply<GatherNode>(x, x.Axis(axis), indices);
}

Value Take(const Value& x, int64_t axis, const Value& indices) {
  const auto place = static_cast<ptrdiff_t>(x.Axis(axis));
  Shape along(x.rank(), 1);
  along[place] = -1;
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + place), indices.shape().begin(), indices.shape().end());
  return Reshape(Gather(x, axis, Reshape(indices, along)), shape);
}

std::vector<Loader> GatherLoaders() {
  return {{"gather", 2, 2,
           [](const Record& r, const Outputs& in) { return Gather(in[0], r.Int("axis"), in[1]); }}};
}

}  // namespace opcert
