// Runs plans on one device. They take turns in one device-local buffer, which a host buffer
// mirrors, so a case allocates nothing. A plan that runs again finds its constants still there.
#pragma once

#include <optional>

#include "kernels/vulkan/runtime/buffer.h"
#include "kernels/vulkan/runtime/instance.h"
#include "kernels/vulkan/runtime/pipelines.h"

namespace opcert::kernels::vulkan {

class Device {
 public:
  // `checked` shaders report a read outside an input.
  // Enables only the features that `flavour` needs. The instance must outlive it.
  Device(Instance& instance, DeviceInfo info, Flavour flavour, bool checked = false);

  // Compiles the plan's kernels. Throws Unsupported if a region is too large for the device.
  std::shared_ptr<const Plan> Prepare(Plan plan);
  // Returns the seconds that the kernels took, if the device has a timer. Throws CanaryHit if one
  // wrote outside its region.
  std::optional<double> Run(const std::shared_ptr<const Plan>& plan, uint8_t poison);

 private:
  void Reserve(size_t bytes);
  void RecordUpload(const Plan& plan, uint8_t poison, bool resident);
  void RecordDispatch(const Plan& plan, const Dispatch& dispatch);
  void RecordDownload(const Plan& plan);
  void RecordBarrier(VkPipelineStageFlags from, VkPipelineStageFlags to);
  void RecordTimestamp(uint32_t query);
  void SubmitAndWait();
  void CheckCanaries(const Plan& plan) const;
  std::optional<double> KernelSeconds() const;

  Instance& instance_;
  DeviceInfo info_;
  Owned<VkDevice> device_;
  VkQueue queue_ = nullptr;
  Pipelines pipelines_;
  Owned<VkCommandPool> command_pool_;
  VkCommandBuffer commands_ = nullptr;
  Owned<VkDescriptorPool> descriptor_pool_;
  Owned<VkQueryPool> timestamps_;
  Owned<VkFence> fence_;
  std::optional<Buffer> arena_, mirror_;
  std::weak_ptr<const Plan> resident_;
};

}  // namespace opcert::kernels::vulkan
