// Memory of our own, aligned for any vector and with room for a vector read past the end.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <new>

namespace opcert::kernels::cpu {

constexpr int64_t DivideUp(int64_t count, int64_t step) { return (count + step - 1) / step; }
constexpr int64_t RoundUp(int64_t count, int64_t step) { return DivideUp(count, step) * step; }

class Buffer {
 public:
  // Only ever grows. The contents are unspecified.
  template <class T>
  T* Reserve(int64_t count) {
    const size_t bytes = static_cast<size_t>(count) * sizeof(T);
    if (!memory_ || bytes > capacity_) {
      memory_.reset(new std::byte[bytes + 2 * kVectorBytes]);
      capacity_ = bytes;
      data_ = memory_.get() + (-reinterpret_cast<uintptr_t>(memory_.get()) & (kVectorBytes - 1));
      std::memset(data_ + bytes, 0, kVectorBytes);
    }
    return As<T>();
  }

  template <class T>
  T* As() const {
    return reinterpret_cast<T*>(data_);
  }

 private:
  static constexpr size_t kVectorBytes = 64;

  std::unique_ptr<std::byte[]> memory_;
  std::byte* data_ = nullptr;
  size_t capacity_ = 0;
};

}  // namespace opcert::kernels::cpu
