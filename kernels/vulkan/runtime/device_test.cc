// The guards round the kernels, each shown to fire. The suites check the kernels themselves.
#include "kernels/vulkan/runtime/device.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <numeric>

#include "kernels/vulkan/planner.h"

namespace opcert::kernels::vulkan {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr uint8_t kPoison = 0x7E;

// A 1 x 1 maximum, which copies x to y.
class DeviceTest : public ::testing::Test {
 protected:
  static constexpr int64_t kCount = 1000;

  DeviceTest() {
    std::iota(x_.begin(), x_.end(), 1.0F);
    problem_.op = OpKind::kMaxPool2d;
    problem_.x = problem_.y = {.shape = {1, 1, 1, kCount},
                               .strides = {kCount, kCount, kCount, 1},
                               .data = x_.data(),
                               .bytes = kCount * sizeof(float)};
    problem_.y.data = y_.data();
  }

  Plan Copying() const { return MakePlan(problem_, Flavour::kPlain); }

  void Run(Plan plan, bool checked = false) {
    Device device(instance_, info_, Flavour::kPlain, checked);
    device.Run(device.Prepare(std::move(plan)), kPoison);
  }

  Instance instance_{/*validate=*/true};
  DeviceInfo info_ = ChooseDevice(instance_.Devices(), "");
  std::vector<float> x_ = std::vector<float>(kCount), y_ = x_;
  Problem problem_;
};

TEST_F(DeviceTest, SplitsADispatchThatIsTooWide) {
  info_.limits.maxComputeWorkGroupCount[0] = 3;
  ASSERT_GT(Copying().dispatches[0].groups, 3);
  Run(Copying());
  EXPECT_EQ(y_, x_);
}

TEST_F(DeviceTest, LeavesPoisonWhereNothingIsWritten) {
  Plan plan = Copying();
  --plan.dispatches[0].groups;
  Run(plan);
  EXPECT_EQ(y_.front(), x_.front());
  EXPECT_EQ(std::bit_cast<uint32_t>(y_.back()), kPoison * 0x01010101U);
}

TEST_F(DeviceTest, ReportsAWritePastTheOutput) {
  problem_.y.bytes -= sizeof(float);
  EXPECT_THAT([&] { Run(Copying()); }, ThrowsMessage<CanaryHit>(HasSubstr("past a device buffer")));
}

TEST_F(DeviceTest, OnlyACheckedShaderReportsAReadPastAnInput) {
  Run(Copying(), true);
  EXPECT_EQ(y_, x_);
  problem_.x.bytes -= sizeof(float);
  EXPECT_NO_THROW(Run(Copying()));
  EXPECT_THAT([&] { Run(Copying(), true); }, ThrowsMessage<CanaryHit>(HasSubstr("read outside")));
}

TEST_F(DeviceTest, ACheckedShaderReportsAVectorThatEndsPastAnInput) {
  int32_t id = 1;
  Request request = Embedding{
      .table = {.shape = {2, kCount / 2}, .data = x_.data(), .bytes = kCount * sizeof(float)},
      .ids = {.type = Type::kS32, .shape = {1}, .data = &id, .bytes = sizeof id},
      .y = {.shape = {1, kCount / 2}, .data = y_.data(), .bytes = kCount / 2 * sizeof(float)}};
  Run(MakePlan(request, Flavour::kPlain).value_or(Plan()), true);
  EXPECT_EQ(y_.front(), x_[kCount / 2]);
  std::get<Embedding>(request).table.bytes -= sizeof(float);
  EXPECT_THAT([&] { Run(MakePlan(request, Flavour::kPlain).value_or(Plan()), true); },
              ThrowsMessage<CanaryHit>(HasSubstr("read outside")));
}

TEST_F(DeviceTest, RefusesWhatPassesTheLimitsOfAnAllocationOrADispatch) {
  info_.limits.maxComputeWorkGroupCount[0] = info_.limits.maxComputeWorkGroupCount[1] = 1;
  EXPECT_THAT([&] { Run(Copying()); }, ThrowsMessage<Unsupported>(HasSubstr("cannot dispatch")));
  info_.largest_allocation = 4096;
  EXPECT_THAT([&] { Run(Copying()); }, ThrowsMessage<Unsupported>(HasSubstr("an allocation")));
}

TEST_F(DeviceTest, RoundsTiedWidthsAlike) {
  const size_t alone = ShaderCode("finish", Flavour::kPlain, {}).size();
  EXPECT_EQ(ShaderCode("finish", Flavour::kPlain, {.to_32 = {16, 64}}).size(), alone + 8);
  EXPECT_EQ(ShaderCode("finish", Flavour::kPlain, {.to_16 = {64}}).size(), alone);
  info_.rounding_ties.to_32 = {16};
  Run(Copying());
  EXPECT_EQ(y_, x_);
}

TEST_F(DeviceTest, RefusesATensorAboveTheBufferLimit) {
  info_.limits.maxStorageBufferRange = 1024;
  EXPECT_THROW(Run(Copying()), Unsupported);
}

TEST_F(DeviceTest, FailsOnASynchronizationHazard) {
  Plan plan = Copying();
  // The fill that poisons this twin races with the upload of x.
  plan.regions.push_back(plan.regions[plan.dispatches[0].inputs[0]]);
  plan.regions.back().role = Region::Role::kWritten;
  plan.regions.back().band = plan.regions.back().bytes = 4;
  EXPECT_THAT([&] { Run(plan); }, ThrowsMessage<std::runtime_error>(HasSubstr("SYNC-HAZARD")));
}

TEST_F(DeviceTest, UploadsConstantsAgainAfterAnotherPlan) {
  Device device(instance_, info_, Flavour::kPlain);
  problem_.x.constant = true;
  const auto first = device.Prepare(Copying());
  device.Run(first, kPoison);
  std::vector<float> zeros(kCount);
  Problem other = problem_;
  other.x.data = zeros.data();
  device.Run(device.Prepare(MakePlan(other, Flavour::kPlain)), kPoison);
  ASSERT_EQ(y_, zeros);
  device.Run(first, kPoison);
  EXPECT_EQ(y_, x_);
}

TEST(CheckTest, TellsALostDeviceFromOtherErrors) {
  EXPECT_THROW(Check(VK_ERROR_DEVICE_LOST, "vkQueueSubmit"), DeviceLost);
  EXPECT_THAT([] { Check(VK_ERROR_OUT_OF_DEVICE_MEMORY, "vkAllocateMemory"); },
              ThrowsMessage<std::runtime_error>("vkAllocateMemory ran out of memory"));
}

TEST(ChooseDeviceTest, TakesAnIndexOrPartOfAName) {
  const std::vector<DeviceInfo> devices = {
      {.name = "llvmpipe 15", .type = VK_PHYSICAL_DEVICE_TYPE_CPU},
      {.name = "Old", .type = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, .lacks = "Vulkan 1.2"},
      {.name = "Card 4090", .type = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU}};
  EXPECT_EQ(ChooseDevice(devices, "").name, "Card 4090");
  EXPECT_EQ(ChooseDevice(devices, "0").name, "llvmpipe 15");
  EXPECT_EQ(ChooseDevice(devices, "LLVM").name, "llvmpipe 15");
  EXPECT_EQ(ChooseDevice(devices, "4090").name, "Card 4090");
  EXPECT_THAT([&] { ChooseDevice(devices, "1"); },
              ThrowsMessage<Unsupported>("Old lacks Vulkan 1.2"));
  EXPECT_THAT([&] { ChooseDevice(devices, "5"); },
              ThrowsMessage<Unsupported>(HasSubstr("2: Card 4090")));
  EXPECT_THAT([] { ChooseDevice({}, ""); }, ThrowsMessage<Unsupported>(HasSubstr("install")));
}

}  // namespace
}  // namespace opcert::kernels::vulkan
