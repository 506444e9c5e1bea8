#include "kernels/vulkan/runtime/api.h"

#include <string>

#include "kernels/common/problem.h"

namespace opcert::kernels::vulkan {

void Check(VkResult result, const char* call) {
  if (result == VK_SUCCESS) return;
  const std::string name = call;
  if (result == VK_ERROR_DEVICE_LOST) throw DeviceLost(name + " lost the device");
  if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY) {
    throw std::runtime_error(name + " ran out of memory");
  }
  throw std::runtime_error(name + " failed with VkResult " + std::to_string(result));
}

}  // namespace opcert::kernels::vulkan
