#include "kernels/vulkan/runtime/instance.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "kernels/vulkan/runtime/matrices.h"

namespace opcert::kernels::vulkan {
namespace {

constexpr const char* kNoDriver =
    "no Vulkan device: install your GPU's Vulkan driver, or lavapipe (mesa-vulkan-drivers)";

std::string Lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

// `enumerate` takes a count and an array, as Vulkan's own functions do.
template <class Enumerate>
bool HasExtension(std::string_view name, Enumerate enumerate) {
  uint32_t count = 0;
  enumerate(&count, nullptr);
  std::vector<VkExtensionProperties> all(count);
  enumerate(&count, all.data());
  return std::ranges::any_of(
      all, [&](const auto& extension) { return name == extension.extensionName; });
}

bool FindQueue(DeviceInfo& info) {
  uint32_t count = 0;
  vkGetPhysicalDeviceQueueFamilyProperties(info.handle, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  vkGetPhysicalDeviceQueueFamilyProperties(info.handle, &count, families.data());
  for (uint32_t i = 0; i < count; ++i) {
    if (!(families[i].queueFlags & VK_QUEUE_COMPUTE_BIT)) continue;
    info.queue_family = i;
    info.timestamp_bits = families[i].timestampValidBits;
    return true;
  }
  return false;
}

RoundingTies TiesOf(const VkPhysicalDeviceVulkan12Properties& floats) {
  RoundingTies ties;
  if (floats.roundingModeIndependence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL) return ties;
  if (floats.shaderRoundingModeRTEFloat64) ties.to_16 = {64};
  if (floats.roundingModeIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE) return ties;
  ties.to_32 = ties.to_16;
  if (floats.shaderRoundingModeRTEFloat16) ties.to_32.push_back(16);
  return ties;
}

void FindFlavours(uint32_t api_version, DeviceInfo& info) {
  VkPhysicalDeviceVulkan12Properties floats{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceVulkan11Properties subgroups{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, &floats};
  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                         &subgroups};
  vkGetPhysicalDeviceProperties2(info.handle, &properties);
  VkPhysicalDeviceVulkan12Features math{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan11Features storage{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                           &math};
  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &storage};
  vkGetPhysicalDeviceFeatures2(info.handle, &features);
  info.driver = std::string(floats.driverName) + " " + floats.driverInfo;
  info.rounding_ties = TiesOf(floats);
  info.fma_keeps_nonfinite = floats.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY;
  info.largest_allocation = subgroups.maxMemoryAllocationSize;
  info.portability_subset =
      HasExtension(kPortabilitySubset, [&](uint32_t* count, VkExtensionProperties* all) {
        vkEnumerateDeviceExtensionProperties(info.handle, nullptr, count, all);
      });

  const VkPhysicalDeviceLimits& limits = info.limits;
  if (!floats.shaderRoundingModeRTEFloat32 || !floats.shaderSignedZeroInfNanPreserveFloat32) {
    info.lacks = "float controls for f32 (round to nearest; keep infinity and NaN)";
  } else if (limits.maxComputeSharedMemorySize < 32768 ||
             std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]) <
                 256 ||
             limits.maxPerStageDescriptorStorageBuffers <= kMaxInputs) {
    info.lacks = "groups of 256 threads with 32 KiB of shared memory and 8 buffers";
  } else if (!FindQueue(info)) {
    info.lacks = "a compute queue";
  }
  info.flavours = {Flavour::kPlain};
  // Vulkan 1.3 can promise full subgroups, if their size divides the smallest group.
  if (api_version >= VK_API_VERSION_1_3 && subgroups.subgroupSize <= 64 &&
      (subgroups.subgroupSupportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT)) {
    info.flavours.push_back(Flavour::kSubgroup);
  }
  if (storage.storageBuffer16BitAccess && floats.shaderRoundingModeRTEFloat16 &&
      floats.shaderSignedZeroInfNanPreserveFloat16) {
    info.flavours.push_back(Flavour::kHalf);
    if (math.shaderFloat16) info.flavours.push_back(Flavour::kHalfMath);
  }
}

// Their shaders also shuffle and round to f16. Vulkan 1.3 has the memory model that they need.
void FindMatrices(VkInstance instance, DeviceInfo& info) {
  const auto has = [&](Flavour flavour) { return std::ranges::count(info.flavours, flavour) > 0; };
  if (!has(Flavour::kSubgroup) || !has(Flavour::kHalfMath)) return;
  info.matrices = FindMatrixUnits(instance, info.handle);
  if (info.matrices.f16.shape) info.flavours.push_back(Flavour::kMatrix);
}

DeviceInfo Describe(VkInstance instance, VkPhysicalDevice handle) {
  VkPhysicalDeviceProperties properties;
  vkGetPhysicalDeviceProperties(handle, &properties);
  const uint32_t version = properties.apiVersion;
  DeviceInfo info{.handle = handle,
                  .name = properties.deviceName,
                  .api_version = std::to_string(VK_API_VERSION_MAJOR(version)) + "." +
                                 std::to_string(VK_API_VERSION_MINOR(version)) + "." +
                                 std::to_string(VK_API_VERSION_PATCH(version)),
                  .type = properties.deviceType,
                  .limits = properties.limits};
  if (version < VK_API_VERSION_1_2) {
    info.lacks = "Vulkan 1.2";
  } else {
    FindFlavours(version, info);
    FindMatrices(instance, info);
  }
  return info;
}

int Preference(const DeviceInfo& device) {
  if (!device.lacks.empty()) return 0;
  if (device.type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return 3;
  return device.type == VK_PHYSICAL_DEVICE_TYPE_CPU ? 1 : 2;
}

}  // namespace

DeviceInfo ChooseDevice(const std::vector<DeviceInfo>& devices, std::string_view wanted) {
  if (devices.empty()) throw Unsupported(kNoDriver);
  // Names hold digits too, so a number that is a valid index is taken as one.
  const DeviceInfo* indexed = nullptr;
  const DeviceInfo* named = nullptr;
  std::string listing;
  for (size_t i = 0; i < devices.size(); ++i) {
    const DeviceInfo& device = devices[i];
    listing += (i ? "; " : "") + std::to_string(i) + ": " + device.name;
    if (wanted == std::to_string(i)) indexed = &device;
    if (Lowercase(device.name).find(Lowercase(wanted)) != std::string::npos &&
        (!named || Preference(device) > Preference(*named))) {
      named = &device;
    }
  }
  const bool small_number =
      wanted.size() == 1 && std::isdigit(static_cast<unsigned char>(wanted[0]));
  const DeviceInfo* chosen = indexed || small_number ? indexed : named;
  if (!chosen) {
    throw Unsupported("no Vulkan device matches '" + std::string(wanted) + "' (" + listing + ")");
  }
  if (!chosen->lacks.empty()) throw Unsupported(chosen->name + " lacks " + chosen->lacks);
  return *chosen;
}

Instance::Instance(bool validate) {
  const VkDebugUtilsMessengerCreateInfoEXT messenger{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                         VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                     VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
      .pfnUserCallback = [](VkDebugUtilsMessageSeverityFlagBitsEXT, VkDebugUtilsMessageTypeFlagsEXT,
                            const VkDebugUtilsMessengerCallbackDataEXT* data,
                            void* user) -> VkBool32 {
        auto& self = *static_cast<Instance*>(user);
        const std::lock_guard lock(self.mutex_);
        (self.messages_ += data->pMessage) += '\n';
        return VK_FALSE;
      },
      .pUserData = this};
  const auto synchronization = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  const VkValidationFeaturesEXT features{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                         .enabledValidationFeatureCount = 1,
                                         .pEnabledValidationFeatures = &synchronization};
  const char* layer = "VK_LAYER_KHRONOS_validation";
  std::vector<const char*> extensions;
  if (validate)
    extensions = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
  // Without it, the loader hides drivers such as MoltenVK.
  const bool portability =
      HasExtension(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME,
                   [](uint32_t* count, VkExtensionProperties* all) {
                     vkEnumerateInstanceExtensionProperties(nullptr, count, all);
                   });
  if (portability) extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pApplicationName = "opcert",
                                      .apiVersion = VK_API_VERSION_1_3};
  const VkInstanceCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
      .pNext = validate ? &features : nullptr,
      .flags = portability ? VkInstanceCreateFlags{VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR}
                           : 0U,
      .pApplicationInfo = &application,
      .enabledLayerCount = validate ? 1U : 0U,
      .ppEnabledLayerNames = &layer,
      .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
      .ppEnabledExtensionNames = extensions.data()};
  VkInstance handle = nullptr;
  const VkResult result = vkCreateInstance(&info, nullptr, &handle);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) throw Unsupported(kNoDriver);
  if (result == VK_ERROR_LAYER_NOT_PRESENT) {
    throw std::runtime_error("validation needs the Khronos layer: install vulkan-validationlayers");
  }
  Check(result, "vkCreateInstance");
  instance_ = {handle, [](VkInstance owned) { vkDestroyInstance(owned, nullptr); }};
  if (!validate) return;
  messenger_ = Create(handle, messenger,
                      reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(
                          vkGetInstanceProcAddr(handle, "vkCreateDebugUtilsMessengerEXT")),
                      reinterpret_cast<PFN_vkDestroyDebugUtilsMessengerEXT>(
                          vkGetInstanceProcAddr(handle, "vkDestroyDebugUtilsMessengerEXT")),
                      "vkCreateDebugUtilsMessengerEXT");
}

std::vector<DeviceInfo> Instance::Devices() const {
  uint32_t count = 0;
  const VkResult result = vkEnumeratePhysicalDevices(instance_.get(), &count, nullptr);
  // The loader's answer when drivers are installed and none finds its hardware.
  if (result == VK_ERROR_INITIALIZATION_FAILED) return {};
  Check(result, "vkEnumeratePhysicalDevices");
  std::vector<VkPhysicalDevice> handles(count);
  Check(vkEnumeratePhysicalDevices(instance_.get(), &count, handles.data()),
        "vkEnumeratePhysicalDevices");
  std::vector<DeviceInfo> devices(count);
  std::transform(handles.begin(), handles.begin() + count, devices.begin(),
                 [&](VkPhysicalDevice handle) { return Describe(instance_.get(), handle); });
  return devices;
}

void Instance::CheckMessages() {
  const std::lock_guard lock(mutex_);
  if (!messages_.empty()) throw std::runtime_error(std::exchange(messages_, {}));
}

}  // namespace opcert::kernels::vulkan
