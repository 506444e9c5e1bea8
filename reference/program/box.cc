#include "reference/program/box.h"

#include <numeric>
#include <utility>

#include "reference/program/node.h"

namespace opcert {

Box Box::Unbroadcast(const Shape& operand) const {
  Box box = Whole(operand);
  const size_t lead = shape.size() - operand.size();
  for (size_t axis = 0; axis < operand.size(); ++axis) {
    if (operand[axis] == 1) continue;
    box.start[axis] = start[lead + axis];
    box.shape[axis] = shape[lead + axis];
  }
  return box;
}

void ForEachRun(const Shape& whole, const Box& box,
                const std::function<void(int64_t, int64_t, int64_t)>& visit) {
  const Shape strides = DenseStrides(whole);
  Shape outer = box.shape;
  int64_t length = 1;
  for (size_t axis = outer.size(); axis-- > 0 && length == strides[axis];) {
    length *= std::exchange(outer[axis], 1);
  }
  const int64_t first = OffsetOf(box.start, strides);
  Walk<1>(outer, {strides},
          [&](int64_t run, const auto& at) { visit(run * length, first + at[0], length); });
}

Shape DenseStrides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Shape BroadcastStrides(const Shape& from, const Shape& to) {
  Shape strides(to.size());
  int64_t stride = 1;
  for (size_t back = 1; back <= from.size(); ++back) {
    const int64_t size = from[from.size() - back];
    if (size > 1) strides[to.size() - back] = stride;
    stride *= size;
  }
  return strides;
}

Shape BroadcastShape(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return BroadcastShape(b, a);
  Shape shape = a;
  for (size_t back = 1; back <= b.size(); ++back) {
    int64_t& size = shape[a.size() - back];
    const int64_t other = b[b.size() - back];
    if (size != other && size != 1 && other != 1) {
      Check(false, "the shapes {} and {} do not broadcast", ShapeText(a), ShapeText(b));
    }
    size = std::max(size, other);
  }
  return shape;
}

int64_t OffsetOf(const Shape& coordinates, const Shape& strides) {
  return std::inner_product(coordinates.begin(), coordinates.end(), strides.begin(), int64_t{0});
}

}  // namespace opcert
