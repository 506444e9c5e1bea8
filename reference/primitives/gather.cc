#include "reference/primitives/gather.h"

#include "reference/primitives/indexing.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/view.h"

namespace opcert {
namespace {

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
    return Apply<GatherNode>(slicer(operands[0], lines), axis_,
                             slicer(operands[1], box.Unbroadcast(operands[1].shape())));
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
