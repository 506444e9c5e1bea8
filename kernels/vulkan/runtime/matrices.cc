#include "kernels/vulkan/runtime/matrices.h"

#include <algorithm>
#include <string_view>

// The build defines OPCERT_MATRICES, and perhaps OPCERT_GROUP_MATRICES and OPCERT_BF16_MATRICES,
// if both the headers and glslc know the extension.
namespace opcert::kernels::vulkan {

#ifdef OPCERT_MATRICES
namespace {

// `query` takes a count and an array, as Vulkan's own functions do.
template <class Item, class Query>
std::vector<Item> List(const Item& blank, Query query) {
  uint32_t count = 0;
  Check(query(&count, nullptr), "counting a device's properties");
  std::vector<Item> all(count, blank);
  Check(query(&count, all.data()), "listing a device's properties");
  return all;
}

bool HasExtension(VkPhysicalDevice device, std::string_view name) {
  const auto all = List(VkExtensionProperties{}, [&](uint32_t* count, VkExtensionProperties* out) {
    return vkEnumerateDeviceExtensionProperties(device, nullptr, count, out);
  });
  return std::ranges::any_of(all, [&](const auto& one) { return name == one.extensionName; });
}

template <class Features>
Features FeaturesOf(VkPhysicalDevice device, VkStructureType type) {
  Features wanted{type};
  VkPhysicalDeviceFeatures2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &wanted};
  vkGetPhysicalDeviceFeatures2(device, &all);
  return wanted;
}

template <class Properties>
Properties PropertiesOf(VkPhysicalDevice device, VkStructureType type) {
  Properties wanted{type};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &wanted};
  vkGetPhysicalDeviceProperties2(device, &all);
  return wanted;
}

// The products of `operand` with sums in f32 that the extension's function `name` lists.
template <class Product>
std::vector<Product> Products(VkInstance instance, VkPhysicalDevice device, const char* name,
                              VkStructureType type, VkComponentTypeKHR operand) {
  const auto query = reinterpret_cast<VkResult(VKAPI_PTR*)(VkPhysicalDevice, uint32_t*, Product*)>(
      vkGetInstanceProcAddr(instance, name));
  if (!query) return {};
  auto all =
      List(Product{type}, [&](uint32_t* count, Product* out) { return query(device, count, out); });
  std::erase_if(all, [&](const Product& product) {
    return product.AType != operand || product.BType != operand ||
           product.CType != VK_COMPONENT_TYPE_FLOAT32_KHR || product.ResultType != product.CType;
  });
  return all;
}

#ifdef OPCERT_GROUP_MATRICES
bool HasWholeGroups(VkInstance instance, VkPhysicalDevice device, VkComponentTypeKHR operand) {
  if (!HasExtension(device, VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME)) return false;
  const auto features = FeaturesOf<VkPhysicalDeviceCooperativeMatrix2FeaturesNV>(
      device, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_FEATURES_NV);
  const auto limits = PropertiesOf<VkPhysicalDeviceCooperativeMatrix2PropertiesNV>(
      device, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_PROPERTIES_NV);
  if (!features.cooperativeMatrixWorkgroupScope || !features.cooperativeMatrixFlexibleDimensions ||
      !features.cooperativeMatrixTensorAddressing ||
      !features.cooperativeMatrixPerElementOperations ||
      limits.cooperativeMatrixFlexibleDimensionsMaxDimension < 2 * kLeastGroupShape.columns) {
    return false;
  }
  const auto products = Products<VkCooperativeMatrixFlexibleDimensionsPropertiesNV>(
      instance, device, "vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV",
      VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_FLEXIBLE_DIMENSIONS_PROPERTIES_NV, operand);
  return std::ranges::any_of(products, [](const auto& product) {
    return product.scope == VK_SCOPE_WORKGROUP_KHR &&
           product.workgroupInvocations == kGroupThreads &&
           kLeastGroupShape.rows % product.MGranularity == 0 &&
           kLeastGroupShape.columns % product.NGranularity == 0 &&
           kLeastGroupShape.depth % product.KGranularity == 0;
  });
}
#endif

// The largest shape that the shaders can tile. Attention needs a thread for each row.
MatrixUnit FindUnit(VkInstance instance, VkPhysicalDevice device, VkComponentTypeKHR operand,
                    int lanes) {
  const auto fits = [](int size) { return size == 8 || size == 16; };
  const auto volume = [](MatrixShape shape) { return shape.rows * shape.columns * shape.depth; };
  MatrixUnit unit;
  for (const auto& product : Products<VkCooperativeMatrixPropertiesKHR>(
           instance, device, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR",
           VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR, operand)) {
    const MatrixShape shape{static_cast<int>(product.MSize), static_cast<int>(product.NSize),
                            static_cast<int>(product.KSize)};
    if (product.scope == VK_SCOPE_SUBGROUP_KHR && fits(shape.rows) && fits(shape.columns) &&
        fits(shape.depth) && shape.rows <= lanes && lanes <= 4 * shape.rows &&
        volume(shape) > volume(unit.shape)) {
      unit.shape = shape;
    }
  }
#ifdef OPCERT_GROUP_MATRICES
  unit.whole_groups = unit.shape && HasWholeGroups(instance, device, operand);
#endif
  return unit;
}

#ifdef OPCERT_BF16_MATRICES
bool HasBf16(VkPhysicalDevice device) {
  if (!HasExtension(device, VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME)) return false;
  const auto features = FeaturesOf<VkPhysicalDeviceShaderBfloat16FeaturesKHR>(
      device, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR);
  return features.shaderBFloat16Type && features.shaderBFloat16CooperativeMatrix;
}
#endif

// A chain that owns its links.
template <class Features>
std::shared_ptr<void> Prepend(Features features, const std::shared_ptr<void>& rest) {
  features.pNext = rest.get();
  const auto link = std::make_shared<std::pair<Features, std::shared_ptr<void>>>(features, rest);
  return {link, &link->first};
}

}  // namespace

MatrixUnits FindMatrixUnits(VkInstance instance, VkPhysicalDevice device) {
  if (!HasExtension(device, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME)) return {};
  const auto features = FeaturesOf<VkPhysicalDeviceCooperativeMatrixFeaturesKHR>(
      device, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR);
  const auto stages = PropertiesOf<VkPhysicalDeviceCooperativeMatrixPropertiesKHR>(
      device, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_PROPERTIES_KHR);
  if (!features.cooperativeMatrix ||
      !(stages.cooperativeMatrixSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT)) {
    return {};
  }
  const auto subgroups = PropertiesOf<VkPhysicalDeviceVulkan11Properties>(
      device, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
  VkPhysicalDeviceProperties properties;
  vkGetPhysicalDeviceProperties(device, &properties);
  MatrixUnits units{.lanes = static_cast<int>(subgroups.subgroupSize),
                    .shared_bytes = static_cast<int>(properties.limits.maxComputeSharedMemorySize)};
  units.f16 = FindUnit(instance, device, VK_COMPONENT_TYPE_FLOAT16_KHR, units.lanes);
#ifdef OPCERT_BF16_MATRICES
  if (HasBf16(device)) {
    units.bf16 = FindUnit(instance, device, VK_COMPONENT_TYPE_BFLOAT16_KHR, units.lanes);
  }
#endif
  return units;
}

std::shared_ptr<void> EnableMatrixUnits([[maybe_unused]] const MatrixUnits& units,
                                        std::vector<const char*>& extensions) {
  extensions.push_back(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME);
  std::shared_ptr<void> chain = Prepend(
      VkPhysicalDeviceCooperativeMatrixFeaturesKHR{
          .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR,
          .cooperativeMatrix = VK_TRUE},
      nullptr);
#ifdef OPCERT_GROUP_MATRICES
  if (units.f16.whole_groups || units.bf16.whole_groups) {
    extensions.push_back(VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME);
    chain = Prepend(
        VkPhysicalDeviceCooperativeMatrix2FeaturesNV{
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_FEATURES_NV,
            .cooperativeMatrixWorkgroupScope = VK_TRUE,
            .cooperativeMatrixFlexibleDimensions = VK_TRUE,
            .cooperativeMatrixPerElementOperations = VK_TRUE,
            .cooperativeMatrixTensorAddressing = VK_TRUE},
        chain);
  }
#endif
#ifdef OPCERT_BF16_MATRICES
  if (units.bf16.shape) {
    extensions.push_back(VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME);
    chain = Prepend(
        VkPhysicalDeviceShaderBfloat16FeaturesKHR{
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR,
            .shaderBFloat16Type = VK_TRUE,
            .shaderBFloat16CooperativeMatrix = VK_TRUE},
        chain);
  }
#endif
  return chain;
}

#else

MatrixUnits FindMatrixUnits(VkInstance /*instance*/, VkPhysicalDevice /*device*/) { return {}; }

std::shared_ptr<void> EnableMatrixUnits(const MatrixUnits& /*units*/,
                                        std::vector<const char*>& /*extensions*/) {
  return nullptr;
}

#endif

}  // namespace opcert::kernels::vulkan
