// What moves elements sends their gradients back, and adds those that meet.
#include <numeric>
#include <optional>

#include "reference/gradient/rules.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

// Each element of dy is added at its index, along an axis that gets this length.
Value SentBack(const Value& dy, int64_t axis, const Value& indices, int64_t length) {
  Shape shape = dy.shape();
  shape[axis] = length;
  return ScatterAdd(Broadcast(0, shape), axis, indices, dy);
}

// Where a view starts, if it is a box of its operand.
std::optional<Shape> CornerOf(const Step& step) {
  const Shape& whole = step[0].shape();
  const Shape& part = step.y.shape();
  if (part.size() != whole.size()) return std::nullopt;
  const Shape strides = step.record.Ints("strides");
  const Shape dense = DenseStrides(whole);
  Shape corner = Coordinates(whole, step.record.Int("offset"));
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    const bool in_step = part[axis] == 1 || strides[axis] == dense[axis];
    if (!in_step || corner[axis] + part[axis] > whole[axis]) return std::nullopt;
  }
  return corner;
}

Value AmongZeros(Value box, const Shape& corner, const Shape& whole) {
  for (int64_t axis = 0; axis < box.rank(); ++axis) {
    const auto zeros = [&](int64_t count) {
      Shape shape = box.shape();
      shape[axis] = count;
      return Narrow(Broadcast(0, shape), box.type());
    };
    if (corner[axis] > 0) box = Concat({zeros(corner[axis]), box}, axis);
    if (box.size(axis) < whole[axis])
      box = Concat({box, zeros(whole[axis] - box.size(axis))}, axis);
  }
  return box;
}

}  // namespace

Outputs ViewGradient(const Step& step) {
  if (const auto corner = CornerOf(step)) return {AmongZeros(step.dy, *corner, step[0].shape())};
  const Shape strides = step.record.Ints("strides");
  Shape sizes = step.y.shape();
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (strides[axis] == 0) sizes[axis] = 1;
  }
  const Value dy = SumTo(step.dy, sizes);
  Shape order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) { return strides[axis]; });
  // A view that has each element once only permutes the axes.
  int64_t covered = 1;
  for (size_t i = order.size(); i-- > 0;) {
    if (strides[order[i]] == covered) covered *= sizes[order[i]];
  }
  const int64_t count = ElementCount(step[0].shape());
  if (covered == count && ElementCount(sizes) == count) {
    return {Reshape(Permute(dy, order), step[0].shape())};
  }
  const Value sources = Strided(Iota(count), sizes, strides, step.record.Int("offset"));
  return {Reshape(SentBack(Reshape(dy, {-1}), 0, Reshape(sources, {-1}), count), step[0].shape())};
}

// The fill has the position -1, which here is one more element at the end.
Outputs RemapGradient(const Step& step) {
  const int64_t axis = step.record.Int("axis");
  const int64_t length = step[0].size(axis);
  Shape along(step.y.rank(), 1);
  along[axis] = step.y.size(axis);
  const Value positions = Indices(along, step.record.Ints("positions"));
  return {Slice(SentBack(step.dy, axis, positions, length + 1), axis, 0, length)};
}

Outputs ConcatGradient(const Step& step) {
  const int64_t axis = step.record.Int("axis");
  Outputs parts;
  int64_t begin = 0;
  for (const Value& part : step.y->operands) {
    parts.push_back(Slice(step.dy, axis, begin, begin + part.size(axis)));
    begin += part.size(axis);
  }
  return parts;
}

Outputs GatherGradient(const Step& step) {
  const int64_t axis = step.record.Int("axis");
  return {SentBack(step.dy, axis, step[1], step[0].size(axis))};
}

}  // namespace opcert
