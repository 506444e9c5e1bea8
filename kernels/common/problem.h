// What a kernel is asked to compute, as docs/ops.md defines it. Always valid.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <vector>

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

enum class Type : uint8_t { kF32, kF16, kBf16, kU8, kS8, kS32, kU4, kS4, kBool };
enum class Layout : uint8_t { kNchw, kNhwc, kNc4hw4 };
enum class Causal : uint8_t { kNone, kTopLeft, kBottomRight };

constexpr bool IsFloat(Type type) { return type <= Type::kBf16; }

struct Tensor {
  Type type = Type::kF32;
  Layout layout = Layout::kNchw;
  bool constant = false;
  std::vector<int64_t> shape;    // Logical. Empty if the tensor is absent.
  std::vector<int64_t> strides;  // In elements. In kNc4hw4, strides[1] steps over a block.
  void* data = nullptr;          // Null before a run, unless constant.
  size_t bytes = 0;

  explicit operator bool() const { return !shape.empty(); }

  // The product of the sizes from axis `first` up to, not including, `end`.
  int64_t Count(size_t first = 0, size_t end = SIZE_MAX) const {
    int64_t count = 1;
    for (size_t axis = first; axis < end && axis < shape.size(); ++axis) count *= shape[axis];
    return count;
  }

  template <class T>
  T* As() const {
    return static_cast<T*>(data);
  }
};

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

// What a kernel throws, beyond ordinary errors.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};
struct CanaryHit : std::runtime_error {
  using std::runtime_error::runtime_error;
};
struct DeviceLost : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace opcert::kernels
