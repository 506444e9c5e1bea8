// What the kernels with weights share: how operands are read, and how a sum becomes an output.
// INTEGER accumulates centred 8-bit values in int.
#include "kernels/opencl/linear/arguments.h"
#include "kernels/opencl/shared/tensors.cl"

#ifdef INTEGER
typedef int sum;
typedef int4 sum4;
#define to_sum4 convert_int4
#else
typedef float sum;
typedef float4 sum4;
#define to_sum4(value) (value)
#endif

INLINE sum4 centre(struct Linear op, float4 x) {
#ifdef INTEGER
  return convert_int4(x) - op.x_zero_point;
#else
  return x;
#endif
}

// One group of a convolution, or one batch of a matmul.
struct Slice {
  int x_at, y_at, matrix;
  int first_channel, first_filter;
};

INLINE struct Slice locate_slice(global uchar* arena, struct Linear op, int index) {
  struct Slice slice = {0, 0, index, index * op.channels, index * op.filters.value};
  if (op.batches.at) {
    const int4 batch = AT(int4, op.batches, index);
    const struct Slice batched = {batch.x, batch.y, batch.z, 0, 0};
    slice = batched;
  }
  return slice;
}

// A weight as it lies in the caller's tensor: dequantized, or centred for an integer op.
INLINE sum load_weight(global uchar* arena, struct Linear op, int matrix, int filter, int channel,
                       int row, int column) {
  const struct Weights w = op.w;
  const int at = w.first + matrix * w.matrix + filter * w.filter + channel * w.channel +
                 row * w.row + column * w.column;
  float value;
  if (TYPE(w.data) >= kTypeU4) {
    const int sign = TYPE(w.data) == kTypeS4 ? 8 : 0;
    value = (float)(((AT(uchar, w.data, at >> 1) >> (at & 1) * 4 & 15) ^ sign) - sign);
  } else {
    value = load(arena, w.data, at);
  }
  if (TYPE(w.data) <= kTypeBf16) return value;
  const int step = (channel * op.window.height + row) * op.window.width + column;
  const int block =
      (matrix * op.filters.value + filter) * w.blocks_per_filter + divide(step, w.block);
  value -= (float)AT(int, w.zero_point, block);
#ifndef INTEGER
  value *= AT(float, w.scale, block);
  if (w.offset.at) value += AT(float, w.offset, block);
#endif
  return value;
}

struct Epilogue {
  sum4 bias;
  float4 multiplier;
};

INLINE struct Epilogue load_epilogue(global uchar* arena, struct Linear op, int filter, int count) {
  const int4 at = filter + at_most(LANES, count - 1);
  struct Epilogue epilogue = {(sum4)(0), (float4)(1)};
#ifdef INTEGER
  if (op.bias.at) epilogue.bias = GATHER(int, op.bias, at);
  epilogue.multiplier = GATHER(float, op.multipliers, at);
#else
  if (op.bias.at) epilogue.bias = load4(arena, op.bias, at, false);
#endif
  return epilogue;
}

INLINE float4 finish(struct Linear op, struct Epilogue epilogue, sum4 total) {
#ifdef INTEGER
  const float4 steps = rint(convert_float4(total + epilogue.bias) * epilogue.multiplier);
  return limit(steps + op.y_zero_point, op.low, op.high);
#else
  return limit(total + epilogue.bias, op.low, op.high);
#endif
}
