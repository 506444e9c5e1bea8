#include "kernels/vulkan/runtime/pipelines.h"

#include "kernels/vulkan/shaders/interface.h"

namespace opcert::kernels::vulkan {

Pipelines::Pipelines(VkDevice device, RoundingTies ties, bool fuses, bool checked)
    : device_(device), ties_(std::move(ties)), fuses_(fuses), checked_(checked) {
  std::array<VkDescriptorSetLayoutBinding, kBindings> bindings;
  for (uint32_t i = 0; i < kBindings; ++i) {
    bindings[i] = {i, TypeOfBinding(i), 1, VK_SHADER_STAGE_COMPUTE_BIT};
  }
  const VkDescriptorSetLayoutCreateInfo set_info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = kBindings,
      .pBindings = bindings.data()};
  set_layout_ = Create(device, set_info, vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
                       "vkCreateDescriptorSetLayout");
  VkDescriptorSetLayout set_layout = set_layout_.get();
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .setLayoutCount = 1,
                                        .pSetLayouts = &set_layout};
  layout_ = Create(device, info, vkCreatePipelineLayout, vkDestroyPipelineLayout,
                   "vkCreatePipelineLayout");
  cache_ = Create(device, VkPipelineCacheCreateInfo{VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO},
                  vkCreatePipelineCache, vkDestroyPipelineCache, "vkCreatePipelineCache");
}

VkPipeline Pipelines::Get(const Kernel& kernel) {
  Owned<VkPipeline>& pipeline = compiled_[kernel];
  if (!pipeline) pipeline = Compile(kernel);
  return pipeline.get();
}

Owned<VkPipeline> Pipelines::Compile(const Kernel& kernel) const {
  const std::vector<uint32_t> code = ShaderCode(kernel.shader, kernel.flavour, ties_);
  const VkShaderModuleCreateInfo module_info{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                             .codeSize = code.size() * sizeof code[0],
                                             .pCode = code.data()};
  const auto module = Create(device_, module_info, vkCreateShaderModule, vkDestroyShaderModule,
                             "vkCreateShaderModule");
  std::vector<int32_t> values = kernel.constants;
  values.insert(values.end(), {fuses_, checked_});
  const auto count = static_cast<uint32_t>(values.size());
  std::vector<VkSpecializationMapEntry> entries(count);
  for (uint32_t i = 0; i < count; ++i) entries[i] = {i, 4 * i, 4};
  entries[count - 2].constantID = kFusesId;
  entries.back().constantID = kCheckedId;
  const VkSpecializationInfo constants{count, entries.data(), 4 * entries.size(), values.data()};
  VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = "main",
                .pSpecializationInfo = &constants},
      .layout = Layout()};
  if (kernel.flavour == Flavour::kSubgroup || HasMatrices(kernel.flavour)) {
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  }
  VkPipeline pipeline = nullptr;
  Check(vkCreateComputePipelines(device_, cache_.get(), 1, &info, nullptr, &pipeline),
        "vkCreateComputePipelines");
  return {pipeline,
          [device = device_](VkPipeline owned) { vkDestroyPipeline(device, owned, nullptr); }};
}

}  // namespace opcert::kernels::vulkan
