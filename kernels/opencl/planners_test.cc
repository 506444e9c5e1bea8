// Sweeps on a CPU device reach neither the builds for large tensors nor a large arena.
#include "kernels/opencl/planners.h"

#include <gmock/gmock.h>

#include <numeric>

#include "kernels/opencl/runtime/executor.h"

namespace opcert::kernels::opencl {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

template <class T>
Tensor Matrix(std::vector<T>& values, int64_t rows, Type type = Type::kF32) {
  const int64_t columns = std::ssize(values) / rows;
  return {.type = type,
          .shape = {rows, columns},
          .strides = {columns, 1},
          .data = values.data(),
          .bytes = values.size() * sizeof(T)};
}

class FixedBuild : public testing::Test {
 protected:
  static constexpr int kRows = 3, kColumns = 1500;

  FixedBuild() { std::iota(x_.begin(), x_.end(), 0.0F); }

  void Run(const Request& request) {
    DeviceTraits traits = device_.traits;
    traits.fixes_from = 1;
    Job job{MakePlan(request, traits)};
    EXPECT_NE(job.plan.Launches().back().kernel.fixed, "");
    Executor(device_, true).Run(job, 0x7B);
  }

  std::vector<float> x_ = std::vector<float>(size_t{kRows} * kColumns);
  std::vector<float> y_ = x_;
  Device device_{""};
};

TEST_F(FixedBuild, BroadcastsOverSeveralQuadsAndARaggedGroup) {
  std::vector<float> factors = {1, -2, 3};
  Run(Elementwise{
      Elementwise::Function::kMul, {Matrix(x_, kRows), Matrix(factors, kRows)}, Matrix(y_, kRows)});
  for (size_t i = 0; i < x_.size(); ++i) ASSERT_EQ(y_[i], x_[i] * factors[i / kColumns]) << i;
}

TEST_F(FixedBuild, ReducesWithoutAFirstStatistic) {
  y_.resize(kRows);
  Run(Reduction{
      Reduction::Function::kSum, Matrix(x_, kRows), Matrix(y_, kRows), {kRows, kColumns, 1}});
  EXPECT_THAT(y_, testing::ElementsAre(1124250, 3374250, 5624250));
}

TEST_F(FixedBuild, ChecksAnIndexThatComesFromData) {
  std::vector<int32_t> ids = {0, 2, 3};
  const Embedding op{Matrix(x_, kRows), Matrix(ids, 1, Type::kS32), Matrix(y_, kRows)};
  EXPECT_THAT([&] { Run(op); }, ThrowsMessage<CanaryHit>(HasSubstr("outside table")));
}

TEST(LargeTensors, MayPassFourGibibytesButNotAnIndex) {
  const Tensor large{.shape = {int64_t{1} << 30}, .strides = {1}, .bytes = size_t{1} << 32};
  Plan plan({.largest_buffer = int64_t{1} << 35});
  plan.Input(large, "a");
  const Ref second = plan.Input(large, "b");
  EXPECT_EQ(size_t{second.at} * kRegionAlignment, large.bytes + 2 * Plan::kCanaryBytes);
  EXPECT_EQ(second.count, 1U << 30);
  EXPECT_THAT([&] { plan.Temporary(Region::Role::kScratch, int64_t{1} << 31, "c"); },
              ThrowsMessage<Unsupported>(HasSubstr("c has over")));
}

}  // namespace
}  // namespace opcert::kernels::opencl
