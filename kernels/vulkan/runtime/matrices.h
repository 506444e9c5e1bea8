// Finds and enables cooperative matrices. Only this needs headers newer than Vulkan 1.3's first.
#pragma once

#include <vector>

#include "kernels/vulkan/matrix/units.h"
#include "kernels/vulkan/runtime/api.h"

namespace opcert::kernels::vulkan {

// Those that the device has and that the build has shaders for. The device must have Vulkan 1.3.
MatrixUnits FindMatrixUnits(VkInstance instance, VkPhysicalDevice device);

// Appends the extensions that `units` need, and returns their features as a chain for pNext.
std::shared_ptr<void> EnableMatrixUnits(const MatrixUnits& units,
                                        std::vector<const char*>& extensions);

}  // namespace opcert::kernels::vulkan
