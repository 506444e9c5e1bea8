// The harness judges the kernels' results. These tests cover what it cannot provoke.
#include "kernels/opencl/runtime/executor.h"

#include <gmock/gmock.h>

#include <bit>
#include <thread>

#include "kernels/opencl/linear/arguments.h"
#include "kernels/opencl/planners.h"
#include "kernels/opencl/pooling/arguments.h"

namespace opcert::kernels::opencl {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Tensor Row(std::vector<float>& values) {
  const int64_t count = std::ssize(values);
  return {.shape = {1, 1, 1, count},
          .strides = {count, count, count, 1},
          .data = values.data(),
          .bytes = values.size() * sizeof(float)};
}

class Running : public testing::Test {
 protected:
  double Run(Plan plan) {
    Job job{std::move(plan)};
    return executor_.Run(job, 0x7B);
  }

  std::vector<float> x_ = {1, 5, 2, 0};
  std::vector<float> y_ = {0, 0, 0};
  Problem problem_{.op = OpKind::kMaxPool2d, .x = Row(x_), .y = Row(y_), .kernel = {1, 2}};
  Device device_{""};
  Executor executor_{device_};
};

TEST_F(Running, GivesTheOutputAndTheDevicesTime) {
  EXPECT_GT(Run(MakePlan(problem_, device_.traits, Variant::kBuffer)), 0);
  EXPECT_THAT(y_, ElementsAre(5, 5, 2));
}

TEST_F(Running, AWritePastTheOutputHitsACanary) {
  problem_.y.bytes -= sizeof(float);
  EXPECT_THAT([&] { Run(MakePlan(problem_, device_.traits, Variant::kBuffer)); },
              ThrowsMessage<CanaryHit>(HasSubstr("past the end of y")));
}

TEST_F(Running, OnlyACheckedKernelReportsAReadPastAnInput) {
  problem_.x.bytes -= sizeof(float);
  EXPECT_NO_THROW(Run(MakePlan(problem_, device_.traits, Variant::kBuffer)));
  Job job{MakePlan(problem_, device_.traits, Variant::kBuffer)};
  EXPECT_THAT([&] { Executor(device_, true).Run(job, 0); },
              ThrowsMessage<CanaryHit>(HasSubstr("index 3, which is outside x")));
}

TEST_F(Running, AKernelThatPassesALimitOfTheDeviceIsUnsupported) {
  device_.local_bytes = 0;
  Problem softmax = {.op = OpKind::kSoftmax, .x = Row(x_), .y = Row(x_), .axis = 3};
  Job job{MakePlan(softmax, device_.traits, Variant::kBuffer)};
  EXPECT_THAT([&] { executor_.Run(job, 0); },
              ThrowsMessage<Unsupported>(HasSubstr("local memory, and the device allows 0")));
  device_.largest_group = 128;
  EXPECT_THAT([&] { Run(MakePlan(problem_, device_.traits, Variant::kBuffer)); },
              ThrowsMessage<Unsupported>(HasSubstr("needs 256 work-items")));
}

TEST_F(Running, AnOutputThatNoKernelWritesComesBackAsPoison) {
  Plan plan(device_.traits);
  plan.Output(problem_.y, "y");
  Run(plan);
  EXPECT_THAT(y_, testing::Each(std::bit_cast<float>(0x7B7B7B7B)));
}

TEST_F(Running, ACommandThatFailsMeansALostDevice) {
  Plan plan(device_.traits);
  plan.Run({"pooling/pool.cl", "pool"}, PoolArguments{}, 1).group_size = kGroupSize / 2;
  // A busy queue lets ASan see any transfer that outlives the failed job's memory.
  const cl::UserEvent idle(device_.context);
  const std::vector<cl::Event> awaited = {idle};
  device_.queue.enqueueBarrierWithWaitList(&awaited);
  const std::jthread release([&] {
    std::this_thread::sleep_for(std::chrono::seconds(1));
    clSetUserEventStatus(idle(), CL_COMPLETE);
  });
  EXPECT_THAT([&] { Run(plan); }, ThrowsMessage<DeviceLost>(HasSubstr("clEnqueueNDRangeKernel")));
  device_.queue.finish();
}

TEST_F(Running, AProgramThatDoesNotBuildShowsTheCompilersLog) {
  Plan plan(device_.traits);
  plan.Run({"linear/gemm.cl", "gemm"}, GemmArguments{}, 1);
  EXPECT_THAT([&] { Run(plan); }, ThrowsMessage<std::runtime_error>(AllOf(
                                      HasSubstr("gemm.cl does not build"), HasSubstr("TILE"))));
}

TEST_F(Running, WhatPassesTheDevicesLimitsIsUnsupported) {
  EXPECT_NO_THROW(MakePlan(problem_, {.image_width = 4, .image_height = 1}, Variant::kImage));
  EXPECT_THAT([&] { MakePlan(problem_, {.image_width = 3, .image_height = 1}, Variant::kImage); },
              ThrowsMessage<Unsupported>(HasSubstr("3x1 texels")));
  EXPECT_THAT([&] { MakePlan(problem_, {.largest_buffer = 1000}, Variant::kBuffer); },
              ThrowsMessage<Unsupported>(HasSubstr("1000 bytes")));
}

TEST(Choosing, TakesAnIndexOrPartOfAName) {
  const std::string name = Device::Choose("0").getInfo<CL_DEVICE_NAME>();
  EXPECT_EQ(Device::Choose(name.substr(1)).getInfo<CL_DEVICE_NAME>(), name);
  EXPECT_THAT([] { Device::Choose("999"); }, ThrowsMessage<Unsupported>(HasSubstr("0: " + name)));
}

}  // namespace
}  // namespace opcert::kernels::opencl
