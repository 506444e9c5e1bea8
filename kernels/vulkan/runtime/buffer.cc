#include "kernels/vulkan/runtime/buffer.h"

#include <stdexcept>

namespace opcert::kernels::vulkan {
namespace {

uint32_t MemoryType(VkPhysicalDevice physical, uint32_t allowed, Buffer::Place place) {
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(physical, &memory);
  const VkMemoryPropertyFlags needed =
      place == Buffer::Place::kDevice
          ? VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
          : VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  // Reading results from uncached memory is very slow.
  const VkMemoryPropertyFlags liked =
      place == Buffer::Place::kHost ? needed | VK_MEMORY_PROPERTY_HOST_CACHED_BIT : needed;
  for (const VkMemoryPropertyFlags flags : {liked, needed}) {
    for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
      if ((allowed >> i & 1) && (memory.memoryTypes[i].propertyFlags & flags) == flags) return i;
    }
  }
  throw std::runtime_error("the device has no memory type for a buffer");
}

}  // namespace

Buffer::Buffer(VkPhysicalDevice physical, VkDevice device, size_t bytes, Place place)
    : bytes_(bytes) {
  VkBufferCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = bytes,
      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  if (place == Place::kDevice) {
    info.usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
  }
  buffer_ = Create(device, info, vkCreateBuffer, vkDestroyBuffer, "vkCreateBuffer");
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device, Handle(), &needs);
  const VkMemoryAllocateInfo allocation{
      .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
      .allocationSize = needs.size,
      .memoryTypeIndex = MemoryType(physical, needs.memoryTypeBits, place)};
  memory_ = Create(device, allocation, vkAllocateMemory, vkFreeMemory, "vkAllocateMemory");
  Check(vkBindBufferMemory(device, Handle(), memory_.get(), 0), "vkBindBufferMemory");
  if (place == Place::kHost) {
    Check(vkMapMemory(device, memory_.get(), 0, VK_WHOLE_SIZE, 0, &data_), "vkMapMemory");
  }
}

}  // namespace opcert::kernels::vulkan
