#include <algorithm>

#include "reference/ops/products/products.h"

namespace opcert {
namespace {

// Each slice along an axis of the matrix so many times, up to `length` in all.
Value Repeat(const Value& matrix, int64_t axis, int64_t times, int64_t length) {
  if (times == 1 || matrix.size(axis) == 1) return matrix;
  Shape spread = matrix.shape();
  const auto copies = spread.insert(spread.begin() + axis + 1, 1);
  const Value apart = Reshape(matrix, spread);
  *copies = times;
  Shape merged = matrix.shape();
  merged[axis] *= times;
  return Slice(Reshape(Broadcast(apart, spread), merged), axis, 0, length);
}

}  // namespace

Value DequantizeBlocks(const Value& q, const Value& scales, ScaleBlock block,
                       const Value& zero_points) {
  const int64_t rows = q.size(0);
  const int64_t length = q.size(1);
  const int64_t columns = std::min(block.columns, length);
  // Whole blocks broadcast. Before a shorter last one, each element needs a scale of its own.
  const int64_t run = length % columns == 0 ? columns : 1;
  const Value each = Repeat(Repeat(scales, 0, block.rows, rows), 1, columns / run, length);
  return Reshape(Dequantize(Reshape(q, {rows, -1, run}), Reshape(each, {each.size(0), -1, 1}),
                            zero_points ? Reshape(zero_points, {rows, 1, 1}) : Value(0.0)),
                 q.shape());
}

}  // namespace opcert
