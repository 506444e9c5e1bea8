#ifdef __cplusplus
#pragma once
#include "kernels/opencl/shared/arguments.h"
namespace opcert::kernels::opencl {
#endif

// Moves a tensor between the arena and an image. Each group starts a new texel.
struct ImageArguments {
  struct View tensor;
  struct Divisor width, height, quads, quads_per_group;
  int channels_per_group;
  int count;
  float zero_point;
};

#ifdef __cplusplus
}  // namespace opcert::kernels::opencl
#endif
