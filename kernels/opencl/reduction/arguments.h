#ifdef __cplusplus
#pragma once
#include "kernels/opencl/shared/arguments.h"
namespace opcert::kernels::opencl {
#endif

// A work-item holds up to this many quads of its run in registers.
enum { kHeldQuads = 8 };

// In the order of Reduction::Function, and then the others. Those from kRunLogSoftmax to
// kRunSoftmax write a value for each element.
enum {
  kRunSum,
  kRunMean,
  kRunMax,
  kRunMin,
  kRunProd,
  kRunVariance,
  kRunLogSumExp,
  kRunLogSoftmax,
  kRunL2NormByMax,
  kRunL2NormBySum,
  kRunLayerNorm,
  kRunRmsNorm,
  kRunSoftmax,
  kRunArgMax,
  kRunArgMin
};

// A run is one image's group of channels. It is walked `width` interleaved channels at a time.
// If `plain`, it is instead an axis of a dense tensor, and `groups` is that axis's stride.
struct RunArguments {
  struct View x;
  struct Ref y, gamma, beta;
  struct Ref residual, sum;    // Added to x, and where that goes.
  struct Ref firsts, seconds;  // The statistics of each chunk, if a run has several.
  struct Ref totals;           // A pair for each run. For a scan, what precedes each chunk.
  struct Divisor runs, groups, width, pixels, chunks;
  struct Team team;
  int held;  // Quads for each work-item.
  int chunk_length;
  int channels, length;
  int plain, quads;
  int function;
  int has_gamma, has_beta, has_residual, split;  // As flags, so that a build can fix them.
  int backwards;                                 // The run's first element lies last.
  int last_of_ties, exclusive;
  float divisor, eps;
};

#ifdef __cplusplus
}  // namespace opcert::kernels::opencl
#endif
