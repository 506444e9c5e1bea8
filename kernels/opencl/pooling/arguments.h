#ifdef __cplusplus
#pragma once
#include "kernels/opencl/shared/arguments.h"
namespace opcert::kernels::opencl {
#endif

struct PoolArguments {
  struct View x, y;
  struct Window window;
  struct Sites sites;
  struct Team team;
  int channels;
  int average, count_pad, bottom, right;
  int zero_point;
};

#ifdef __cplusplus
}  // namespace opcert::kernels::opencl
#endif
