#ifdef __cplusplus
#pragma once
#include "kernels/opencl/shared/arguments.h"
namespace opcert::kernels::opencl {
#endif

enum { kMostAxes = 8, kMostInputs = 3 };
// How many quads a work-item takes in a build for large tensors. In the general one it takes one.
enum { kStreamedQuads = 2 };

// In the order of Elementwise::Function, and then bias_gelu.
enum {
  kCast,
  kNeg,
  kAbs,
  kExp,
  kLog,
  kLog1p,
  kSqrt,
  kRsqrt,
  kReciprocal,
  kSin,
  kCos,
  kErf,
  kFloor,
  kCeil,
  kRound,
  kTrunc,
  kRelu,
  kLeakyRelu,
  kGelu,
  kGeluTanh,
  kSilu,
  kSigmoid,
  kTanh,
  kSoftplus,
  kHardSwish,
  kAdd,
  kSub,
  kMul,
  kDiv,
  kFloorDivide,
  kRemainder,
  kFmod,
  kPow,
  kMinimum,
  kMaximum,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kPrelu,
  kSwiglu,
  kGeglu,
  kGegluTanh,
  kWhere,
  kClamp,
  kBiasGelu
};

struct Operand {
  struct Ref data;
  int strides[kMostAxes];  // Innermost first.
  int whole;               // Each quad is one aligned vector.
};

struct ElementwiseArguments {
  struct Operand y, inputs[kMostInputs];
  struct Divisor sizes[kMostAxes];  // The first counts quads.
  int axes, input_count;
  int row_length, quads;
  int function;
  float alpha;
};

struct NibbleArguments {
  struct Ref bytes, y;
  int count;
};

#ifdef __cplusplus
}  // namespace opcert::kernels::opencl
#endif
