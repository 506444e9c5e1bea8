#include "reference/ops/quantization/blocks.h"

#include "reference/program/builder.h"

namespace opcert {
namespace {

Shape Split(Shape shape, int64_t axis, int64_t outer, int64_t inner) {
  shape[axis] = outer;
  shape.insert(shape.begin() + axis + 1, inner);
  return shape;
}

}  // namespace

Value BlockMax(const Value& x, int64_t axis, int64_t block) {
  if (axis < 0) axis += x.rank();
  const int64_t length = x.size(axis);
  block = std::min(block, length);
  if (block == 1) return x;
  Shape shape = x.shape();
  shape[axis] = (length + block - 1) / block;
  const int64_t missing = shape[axis] * block - length;
  const Value whole = missing == 0 ? x : Pad(x, axis, 0, missing, Padding::kEdge);
  return Reshape(Max(Reshape(whole, Split(shape, axis, shape[axis], block)), axis + 1), shape);
}

Value OverBlocks(const Value& scale, int64_t axis, int64_t block, int64_t length) {
  if (axis < 0) axis += scale.rank();
  const int64_t blocks = scale.size(axis);
  // One scale broadcasts.
  if (block == 1 || blocks == 1) return scale;
  Shape shape = scale.shape();
  const Value repeated =
      Broadcast(Reshape(scale, Split(shape, axis, blocks, 1)), Split(shape, axis, blocks, block));
  shape[axis] = blocks * block;
  return Slice(Reshape(repeated, shape), axis, 0, length);
}

}  // namespace opcert
