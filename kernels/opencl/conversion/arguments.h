#ifdef __cplusplus
#pragma once
#include "kernels/opencl/shared/arguments.h"
namespace opcert::kernels::opencl {
#endif

struct ConversionArguments {
  struct Ref x, y, scale, zero_point;
  struct Divisor plane, blocks;  // Offset / plane % blocks is the block of channels.
  int block_shift;
  int scales;
  int count;
};

struct RangeArguments {
  struct Ref x, extremes, scale, zero_point;
  int count;
};

#ifdef __cplusplus
}  // namespace opcert::kernels::opencl
#endif
