#include "kernels/vulkan/runtime/device.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "kernels/vulkan/runtime/matrices.h"
#include "kernels/vulkan/shaders/interface.h"

namespace opcert::kernels::vulkan {
namespace {

constexpr uint32_t kMostDispatches = 12;
// NaN as f32, f16 and bf16, so a kernel that reads past an input shows it too.
constexpr uint32_t kCanary = 0x7FC17FC1;
constexpr std::chrono::milliseconds kLongestSpin(2);

Owned<VkDevice> CreateDevice(const DeviceInfo& info, Flavour flavour) {
  std::vector<const char*> extensions;
  // A device that has this extension must have it enabled.
  if (info.portability_subset) extensions.push_back(kPortabilitySubset);
  const bool matrices = HasMatrices(flavour);
  const std::shared_ptr<void> matrix_features =
      matrices ? EnableMatrixUnits(info.matrices, extensions) : nullptr;
  VkPhysicalDeviceVulkan13Features subgroups{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
      .pNext = matrix_features.get(),
      .computeFullSubgroups = VK_TRUE,
      .maintenance4 = matrices};
  VkPhysicalDeviceVulkan12Features math{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
      .pNext = flavour == Flavour::kSubgroup || matrices ? &subgroups : nullptr,
      .shaderFloat16 = flavour == Flavour::kHalfMath || matrices,
      .vulkanMemoryModel = matrices};
  const VkPhysicalDeviceVulkan11Features storage{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
      .pNext = &math,
      .storageBuffer16BitAccess =
          flavour == Flavour::kHalf || flavour == Flavour::kHalfMath || matrices};
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = info.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo create{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .pNext = &storage,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queue,
                                  .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                  .ppEnabledExtensionNames = extensions.data()};
  VkDevice device = nullptr;
  Check(vkCreateDevice(info.handle, &create, nullptr, &device), "vkCreateDevice");
  return {device, [](VkDevice owned) { vkDestroyDevice(owned, nullptr); }};
}

std::span<uint32_t> BandOf(const Region& region, const Buffer& mirror) {
  return {reinterpret_cast<uint32_t*>(mirror.Data() + region.offset + region.bytes),
          region.band / sizeof(uint32_t)};
}

// Extends the last copy if it can: each one has a fixed cost.
void Append(std::vector<VkBufferCopy>& copies, size_t offset, size_t bytes) {
  if (!copies.empty() && copies.back().srcOffset + copies.back().size == offset) {
    copies.back().size += bytes;
  } else {
    copies.push_back({offset, offset, bytes});
  }
}

}  // namespace

Device::Device(Instance& instance, DeviceInfo info, Flavour flavour, bool checked)
    : instance_(instance),
      info_(std::move(info)),
      device_(CreateDevice(info_, flavour)),
      pipelines_(device_.get(), info_.rounding_ties, info_.fma_keeps_nonfinite, checked) {
  VkDevice device = device_.get();
  vkGetDeviceQueue(device, info_.queue_family, 0, &queue_);
  const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .queueFamilyIndex = info_.queue_family};
  command_pool_ =
      Create(device, pool, vkCreateCommandPool, vkDestroyCommandPool, "vkCreateCommandPool");
  const VkCommandBufferAllocateInfo commands{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = command_pool_.get(),
      .commandBufferCount = 1};
  Check(vkAllocateCommandBuffers(device, &commands, &commands_), "vkAllocateCommandBuffers");
  const std::array<VkDescriptorPoolSize, 2> sizes = {
      {{TypeOfBinding(0), kMostDispatches}, {TypeOfBinding(1), kMostDispatches * kBindings}}};
  const VkDescriptorPoolCreateInfo descriptors{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
      .maxSets = kMostDispatches,
      .poolSizeCount = sizes.size(),
      .pPoolSizes = sizes.data()};
  descriptor_pool_ = Create(device, descriptors, vkCreateDescriptorPool, vkDestroyDescriptorPool,
                            "vkCreateDescriptorPool");
  const VkQueryPoolCreateInfo queries{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                      .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                      .queryCount = 2};
  timestamps_ = Create(device, queries, vkCreateQueryPool, vkDestroyQueryPool, "vkCreateQueryPool");
  fence_ = Create(device, VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, vkCreateFence,
                  vkDestroyFence, "vkCreateFence");
  instance_.CheckMessages();
}

std::shared_ptr<const Plan> Device::Prepare(Plan plan) {
  const size_t limit = info_.limits.maxStorageBufferRange;
  for (const Region& region : plan.regions) {
    if (region.bytes + region.band > limit) {
      throw Unsupported("the device limits a buffer to " + std::to_string(limit >> 20) + " MiB");
    }
  }
  if (plan.TotalBytes() > info_.largest_allocation) {
    throw Unsupported("the device limits an allocation to " +
                      std::to_string(info_.largest_allocation >> 20) + " MiB");
  }
  const uint32_t* most_groups = info_.limits.maxComputeWorkGroupCount;
  for (const Dispatch& dispatch : plan.dispatches) {
    if (dispatch.groups > int64_t{most_groups[0]} * most_groups[1]) {
      throw Unsupported("the device cannot dispatch " + std::to_string(dispatch.groups) +
                        " groups");
    }
    pipelines_.Get(dispatch.kernel);
  }
  instance_.CheckMessages();
  return std::make_shared<const Plan>(std::move(plan));
}

std::optional<double> Device::Run(const std::shared_ptr<const Plan>& plan, uint8_t poison) {
  const bool resident = resident_.lock() == plan;
  resident_.reset();
  Reserve(plan->TotalBytes());
  Check(vkResetCommandPool(device_.get(), command_pool_.get(), 0), "vkResetCommandPool");
  Check(vkResetDescriptorPool(device_.get(), descriptor_pool_.get(), 0), "vkResetDescriptorPool");
  const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                       .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  Check(vkBeginCommandBuffer(commands_, &begin), "vkBeginCommandBuffer");
  vkCmdResetQueryPool(commands_, timestamps_.get(), 0, 2);
  RecordUpload(*plan, poison, resident);
  RecordBarrier(VK_PIPELINE_STAGE_TRANSFER_BIT,
                VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT);
  RecordTimestamp(0);
  for (const Dispatch& dispatch : plan->dispatches) {
    if (&dispatch != plan->dispatches.data()) {
      RecordBarrier(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
    }
    RecordDispatch(*plan, dispatch);
  }
  RecordTimestamp(1);
  RecordBarrier(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT);
  RecordDownload(*plan);
  RecordBarrier(VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT);
  Check(vkEndCommandBuffer(commands_), "vkEndCommandBuffer");
  SubmitAndWait();

  const std::optional<double> seconds = KernelSeconds();
  instance_.CheckMessages();
  CheckCanaries(*plan);
  for (const auto& [region, offset, output] : plan->downloads) {
    const std::byte* start = mirror_->Data() + plan->regions[region].offset + offset;
    std::memcpy(output->data, start, output->bytes);
  }
  resident_ = plan;
  return seconds;
}

void Device::Reserve(size_t bytes) {
  if (mirror_ && mirror_->Bytes() >= bytes) return;
  const size_t capacity =
      std::min<size_t>(std::max<size_t>(bytes + bytes / 4, 1 << 20), info_.largest_allocation);
  mirror_.reset();
  arena_.emplace(info_.handle, device_.get(), capacity, Buffer::Place::kDevice);
  mirror_.emplace(info_.handle, device_.get(), capacity, Buffer::Place::kHost);
}

void Device::RecordUpload(const Plan& plan, uint8_t poison, bool resident) {
  std::vector<VkBufferCopy> copies;
  for (const Region& region : plan.regions) {
    std::byte* start = mirror_->Data() + region.offset;
    if (region.role == Region::Role::kWritten) {
      vkCmdFillBuffer(commands_, arena_->Handle(), region.offset, region.bytes,
                      poison * 0x01010101U);
    } else if (region.role == Region::Role::kTable && !resident) {
      std::copy(region.table.begin(), region.table.end(), start);
      Append(copies, region.offset, region.bytes);
    } else if (region.role != Region::Role::kTable) {
      const Tensor& input = *region.input;
      if (resident && input.constant && region.role == Region::Role::kInput) continue;
      std::memcpy(start, input.data, input.bytes);
      Append(copies, region.offset, region.bytes);
    }
    if (resident) continue;
    const std::span<uint32_t> band = BandOf(region, *mirror_);
    std::fill(band.begin(), band.end(), kCanary);
    Append(copies, region.offset + region.bytes, region.band);
  }
  vkCmdCopyBuffer(commands_, mirror_->Handle(), arena_->Handle(), copies.size(), copies.data());
}

void Device::RecordDispatch(const Plan& plan, const Dispatch& dispatch) {
  VkDescriptorSetLayout layout = pipelines_.SetLayout();
  const VkDescriptorSetAllocateInfo allocation{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
      .descriptorPool = descriptor_pool_.get(),
      .descriptorSetCount = 1,
      .pSetLayouts = &layout};
  VkDescriptorSet set = nullptr;
  Check(vkAllocateDescriptorSets(device_.get(), &allocation, &set), "vkAllocateDescriptorSets");
  std::vector<RegionId> bound = {dispatch.params, dispatch.output};
  bound.insert(bound.end(), dispatch.inputs.begin(), dispatch.inputs.end());
  bound.resize(kBindings, kNoRegion);
  std::array<VkDescriptorBufferInfo, kBindings> ranges;
  std::array<VkWriteDescriptorSet, kBindings> writes;
  for (uint32_t i = 0; i < kBindings; ++i) {
    // An absent input is never read, but must be bound to something.
    const Region& region = plan.regions[bound[i] == kNoRegion ? dispatch.params : bound[i]];
    // The range takes in the canaries, or a device that checks bounds would hide stray writes.
    // A checked shader learns from the range how long an input is.
    const size_t band = pipelines_.Checked() && i > 1 ? 0 : region.band;
    ranges[i] = {arena_->Handle(), region.offset, region.bytes + band};
    writes[i] = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                 .dstSet = set,
                 .dstBinding = i,
                 .descriptorCount = 1,
                 .descriptorType = TypeOfBinding(i),
                 .pBufferInfo = &ranges[i]};
  }
  vkUpdateDescriptorSets(device_.get(), kBindings, writes.data(), 0, nullptr);
  vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines_.Get(dispatch.kernel));
  vkCmdBindDescriptorSets(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines_.Layout(), 0, 1,
                          &set, 0, nullptr);
  const int64_t widest = info_.limits.maxComputeWorkGroupCount[0];
  const int64_t rows = (dispatch.groups + widest - 1) / widest;
  vkCmdDispatch(commands_, (dispatch.groups + rows - 1) / rows, rows, 1);
}

void Device::RecordDownload(const Plan& plan) {
  std::vector<VkBufferCopy> copies;
  for (RegionId id = 0; id < std::ssize(plan.regions); ++id) {
    const Region& region = plan.regions[id];
    if (std::any_of(plan.downloads.begin(), plan.downloads.end(),
                    [&](const Download& download) { return download.region == id; })) {
      Append(copies, region.offset, region.bytes);
    }
    Append(copies, region.offset + region.bytes, region.band);
  }
  vkCmdCopyBuffer(commands_, arena_->Handle(), mirror_->Handle(), copies.size(), copies.data());
}

void Device::RecordBarrier(VkPipelineStageFlags from, VkPipelineStageFlags to) {
  const VkMemoryBarrier barrier{
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  vkCmdPipelineBarrier(commands_, from, to, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

void Device::RecordTimestamp(uint32_t query) {
  if (info_.timestamp_bits == 0) return;
  vkCmdWriteTimestamp(commands_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps_.get(), query);
}

void Device::SubmitAndWait() {
  VkFence fence = fence_.get();
  Check(vkResetFences(device_.get(), 1, &fence), "vkResetFences");
  const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &commands_};
  Check(vkQueueSubmit(queue_, 1, &submit, fence), "vkQueueSubmit");
  // Waking from a wait takes longer than a small plan. A software device needs the core itself.
  const auto until = std::chrono::steady_clock::now() + kLongestSpin;
  while (info_.type != VK_PHYSICAL_DEVICE_TYPE_CPU && std::chrono::steady_clock::now() < until &&
         vkWaitForFences(device_.get(), 1, &fence, VK_TRUE, 0) == VK_TIMEOUT) {
  }
  Check(vkWaitForFences(device_.get(), 1, &fence, VK_TRUE, UINT64_MAX), "vkWaitForFences");
}

void Device::CheckCanaries(const Plan& plan) const {
  for (const Region& region : plan.regions) {
    const std::span<uint32_t> band = BandOf(region, *mirror_);
    const auto hit =
        std::find_if(band.begin(), band.end(), [](uint32_t word) { return word != kCanary; });
    if (hit == band.end()) continue;
    if (*hit == kStrayMark) throw CanaryHit(plan.implementation + " read outside a device buffer");
    throw CanaryHit(plan.implementation + " wrote " + std::to_string(4 * (hit - band.begin())) +
                    " bytes past a device buffer of " + std::to_string(region.bytes) + " bytes");
  }
}

std::optional<double> Device::KernelSeconds() const {
  if (info_.timestamp_bits == 0) return std::nullopt;
  std::array<uint64_t, 2> ticks{};
  Check(vkGetQueryPoolResults(device_.get(), timestamps_.get(), 0, 2, sizeof ticks, ticks.data(),
                              sizeof ticks[0], VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "vkGetQueryPoolResults");
  const uint64_t elapsed = (ticks[1] - ticks[0]) & (UINT64_MAX >> (64 - info_.timestamp_bits));
  return static_cast<double>(elapsed) * info_.limits.timestampPeriod * 1e-9;
}

}  // namespace opcert::kernels::vulkan
