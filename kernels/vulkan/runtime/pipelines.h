// Compute pipelines, each compiled when it is first needed. All share one layout: parameters,
// an output, and kMaxInputs inputs.
#pragma once

#include <map>

#include "kernels/vulkan/plan.h"
#include "kernels/vulkan/runtime/api.h"
#include "kernels/vulkan/runtime/shader_code.h"

namespace opcert::kernels::vulkan {

inline constexpr uint32_t kBindings = 2 + kMaxInputs;

inline VkDescriptorType TypeOfBinding(uint32_t binding) {
  return binding == 0 ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

class Pipelines {
 public:
  // `checked` shaders test each index that they read at. With `fuses`, they use fma() on any value.
  Pipelines(VkDevice device, RoundingTies ties, bool fuses, bool checked);

  bool Checked() const { return checked_; }

  VkPipeline Get(const Kernel& kernel);
  VkDescriptorSetLayout SetLayout() const { return set_layout_.get(); }
  VkPipelineLayout Layout() const { return layout_.get(); }

 private:
  Owned<VkPipeline> Compile(const Kernel& kernel) const;

  VkDevice device_;
  RoundingTies ties_;
  bool fuses_, checked_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipelineCache> cache_;
  std::map<Kernel, Owned<VkPipeline>> compiled_;
};

}  // namespace opcert::kernels::vulkan
