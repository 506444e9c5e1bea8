// A call of one of the ops in docs/ops.md, which share their tensors and attributes. Always valid.
// The library's ops have arguments of their own: see requests.h.
#pragma once

#include <array>

#include "kernels/common/tensor.h"

namespace opcert::kernels {

enum class OpKind : uint8_t {
  kConv2d,
  kConvTranspose2d,
  kFullyConnected,
  kMatmul,
  kMaxPool2d,
  kAvgPool2d,
  kGroupNorm,
  kLayerNorm,
  kRmsNorm,
  kSoftmax,
  kAttention,
  kQuantize,
  kDequantize,
  kQuantParams,
  kAddRmsNorm,
  kBiasGelu,
};

enum class Causal : uint8_t { kNone, kTopLeft, kBottomRight };

struct Problem {
  OpKind op = OpKind::kConv2d;

  Tensor x, w, bias, gamma, beta, key, value, mask, y;
  // y_scale and y_zero_point are the outputs of kQuantParams, which has no y.
  Tensor x_scale, x_zero_point, w_scale, w_zero_point, w_offset, y_scale, y_zero_point;
  Tensor residual, sum;

  std::array<int64_t, 2> kernel{1, 1}, stride{1, 1}, dilation{1, 1};
  std::array<int64_t, 4> pad{};  // Top, left, bottom, right.
  int64_t groups = 1;
  int64_t sparse = 0;
  int64_t block = 0;
  int64_t axis = 0;
  bool count_pad = false;
  bool transpose_x = false;
  bool transpose_w = false;
  Causal causal = Causal::kNone;
  float eps = 0;
  float scale = 0;
  // The fused activation, infinite where it is open; for integer ops, stored values.
  float clamp_low = 0;
  float clamp_high = 0;
};

}  // namespace opcert::kernels
