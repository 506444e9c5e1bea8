// A buffer with its own memory.
#pragma once

#include <cstddef>

#include "kernels/vulkan/runtime/api.h"

namespace opcert::kernels::vulkan {

class Buffer {
 public:
  enum class Place : bool { kDevice, kHost };

  Buffer(VkPhysicalDevice physical, VkDevice device, size_t bytes, Place place);

  VkBuffer Handle() const { return buffer_.get(); }
  size_t Bytes() const { return bytes_; }
  // Coherent, and null unless the place is kHost.
  std::byte* Data() const { return static_cast<std::byte*>(data_); }

 private:
  size_t bytes_;
  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> buffer_;
  void* data_ = nullptr;
};

}  // namespace opcert::kernels::vulkan
