// What the primitives that need whole lines along one axis share.
#pragma once

#include "reference/primitives/elementwise/elementwise.h"
#include "reference/primitives/movement/view.h"

namespace opcert {

class AlongLines : public Node {
 public:
  // If it `reduces`, the axis stays with the size 1, and element i is that of line i.
  AlongLines(const Value& x, int64_t axis, bool reduces)
      : axis_(static_cast<int64_t>(x.Axis(axis))), lines_(x.shape(), axis_) {
    operands = {x};
    shape = x.shape();
    if (reduces) shape[axis_] = 1;
    if (IsFloat(x.type())) type = x.type();
  }

  int64_t Work() const override { return Product({4, lines_.count, lines_.length}); }
  int64_t Reduction() const override { return lines_.length; }

  Value Region(const Box& box, Slicer& slicer) const override {
    const Value whole = Load(Save(), {slicer(operands[0], box.Along(axis_, 0, lines_.length))});
    return Slice(whole, axis_, box.start[axis_], box.start[axis_] + box.shape[axis_]);
  }

 protected:
  // One line of a span or an UncertainTensor that has the operand's shape.
  template <class Tensor>
  auto Line(const Tensor& tensor, int64_t line) const {
    std::vector<std::remove_cvref_t<decltype(tensor[0])>> elements;
    elements.reserve(lines_.length);
    const int64_t start = lines_.Start(line);
    for (int64_t k = 0; k < lines_.length; ++k) elements.push_back(tensor[start + k * lines_.step]);
    return elements;
  }

  int64_t axis_;
  Lines lines_;
};

}  // namespace opcert
