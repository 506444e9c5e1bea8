// A tensor as kernels see it, and what a kernel may throw.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <vector>

namespace opcert::kernels {

// In the order of the C header's types. A tensor of GGUF blocks counts bytes on its last axis.
enum class Type : uint8_t {
  kF32,
  kF16,
  kBf16,
  kU8,
  kS8,
  kS32,
  kU4,
  kS4,
  kBool,
  kS64,
  kE4m3fn,
  kE5m2,
  kE4m3fnuz,
  kE5m2fnuz,
  kE8m0,
  kE2m1,
  kQ4_0,
  kQ4_1,
  kQ5_0,
  kQ8_0,
  kIq4Nl,
  kMxfp4,
  kQ2K,
  kQ3K,
  kQ4K,
  kQ5K,
  kQ6K,
};
enum class Layout : uint8_t { kNchw, kNhwc, kNc4hw4 };

// Floats of 8 bits or fewer are only stored, and do not count.
constexpr bool IsFloat(Type type) { return type <= Type::kBf16; }

constexpr int ElementBits(Type type) {
  if (type == Type::kS64) return 64;
  if (type == Type::kF32 || type == Type::kS32) return 32;
  if (type == Type::kF16 || type == Type::kBf16) return 16;
  return type == Type::kU4 || type == Type::kS4 || type == Type::kE2m1 ? 4 : 8;
}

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
