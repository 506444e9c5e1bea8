// The arguments of the library ops that our kernels have, as docs/op-library.md defines them. An
// absent tensor is empty. Only Elementwise has views: other tensors are dense and separate.
#pragma once

#include <variant>

#include "kernels/common/tensor.h"

namespace opcert::kernels {

// The families elementwise and activations.
struct Elementwise {
  enum class Function : uint8_t {
    // One input.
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
    // Two. The gated activations get the gate and up, as two views of x.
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
    // Three.
    kWhere,
    kClamp,
  };

  Function function = Function::kCast;
  // In the op's order. They broadcast to y, which may be one of them.
  std::vector<Tensor> inputs;
  Tensor y;
  float alpha = 0;
};

// A dense tensor as [outer, length, inner], round the axis that an op works along.
struct Runs {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
};

struct Reduction {
  // The last three write a value for each element, and the others one for each run.
  enum class Function : uint8_t {
    kSum,
    kMean,
    kMax,
    kMin,
    kProd,
    kVariance,
    kLogSumExp,
    kLogSoftmax,
    kL2NormByMax,
    kL2NormBySum,
  };

  Function function = Function::kSum;
  Tensor x, y;
  Runs runs;
  int64_t correction = 0;
  float eps = 0;
};

struct Cumsum {
  Tensor x, y;
  Runs runs;
  bool exclusive = false;
  bool reverse = false;
};

// argmax and argmin.
struct ArgExtreme {
  Tensor x, index;
  Runs runs;
  bool largest = true;
  bool last_of_ties = false;
};

struct TopK {
  Tensor x, values, indices;
  Runs runs;
  int64_t k = 1;
  bool largest = true;
  bool sorted = true;
  bool stable = true;
};

struct Rope {
  Tensor x, cos, sin, positions, y;
  bool interleaved = false;
};

struct RopeFromBase {
  Tensor x, positions, freq_factors, y;
  int64_t pairs = 0;
  bool interleaved = false;
  float base = 0;
  float freq_scale = 1;
  float attn_factor = 1;
};

struct Embedding {
  Tensor table, ids, y;
};

struct CacheAppend {
  Tensor k, v, k_cache, v_cache, slots, k_scale, v_scale, k_out, v_out;
};

struct PagedDecode {
  Tensor q, k_cache, v_cache, page_table, lengths, k_scale, v_scale, slopes, sinks, y, lse;
  float scale = 0;  // Never the 0 that stands for the default.
  float softcap = 0;
  int64_t window_left = -1;
};

// gguf_matmul.
struct BlockProduct {
  Tensor x, w, y;
};

// fp8_weight_matmul.
struct Fp8Product {
  enum class Scaling : uint8_t { kTensor, kRow, kBlock };

  Tensor x, w, bias, w_scale, y;
  Scaling scaling = Scaling::kTensor;
};

using Request = std::variant<Elementwise, Reduction, Cumsum, ArgExtreme, TopK, Rope, RopeFromBase,
                             Embedding, CacheAppend, PagedDecode, BlockProduct, Fp8Product>;

}  // namespace opcert::kernels
