// The connection to the Vulkan loader, and the devices behind it.
#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/vulkan/matrix/units.h"
#include "kernels/vulkan/plan.h"
#include "kernels/vulkan/runtime/api.h"
#include "kernels/vulkan/runtime/shader_code.h"

namespace opcert::kernels::vulkan {

inline constexpr const char* kPortabilitySubset = "VK_KHR_portability_subset";

struct DeviceInfo {
  VkPhysicalDevice handle;
  std::string name, driver, api_version;
  VkPhysicalDeviceType type;
  VkPhysicalDeviceLimits limits;
  RoundingTies rounding_ties;
  VkDeviceSize largest_allocation;
  bool portability_subset;   // It is a layer over another API, as MoltenVK is.
  bool fma_keeps_nonfinite;  // Which Vulkan does not promise. The `special` suite checks it.
  uint32_t queue_family;
  uint32_t timestamp_bits;
  std::string lacks;              // What the plain kernels need and do not find; or empty.
  std::vector<Flavour> flavours;  // Those that it can run, kInteger and kMatrixBf16 apart.
  MatrixUnits matrices;
};

// `wanted` is an index, part of a name, or empty for the most capable kind of device.
// Throws Unsupported, and lists the devices, if none will do.
DeviceInfo ChooseDevice(const std::vector<DeviceInfo>& devices, std::string_view wanted);

class Instance {
 public:
  // `validate` turns on the Khronos layer with synchronization validation, which must be installed.
  // Throws Unsupported if there is no driver.
  explicit Instance(bool validate);

  std::vector<DeviceInfo> Devices() const;
  // Throws what the layer has reported since the last call, if anything.
  void CheckMessages();

 private:
  std::mutex mutex_;
  std::string messages_;
  Owned<VkInstance> instance_;
  Owned<VkDebugUtilsMessengerEXT> messenger_;
};

}  // namespace opcert::kernels::vulkan
