// Plans for devices that CI does not have. The suites check the kernels themselves.
#include "kernels/vulkan/matrix/planner.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace opcert::kernels::vulkan {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Pair;
using ::testing::StrEq;
using ::testing::ThrowsMessage;

constexpr MatrixUnit kUnit{{16, 16, 16}};

Problem Product(Type type, int64_t size) {
  Problem problem{.op = OpKind::kMatmul};
  problem.x = problem.w = problem.y = {.type = type,
                                       .shape = {size, size},
                                       .strides = {size, 1},
                                       .bytes = static_cast<size_t>(2 * size * size)};
  return problem;
}

TEST(MatrixPlanner, KeepsToTheSharedMemoryOfTheDevice) {
  const Problem problem = Product(Type::kF16, 4096);
  const auto kernel = [&](int lanes, int shared_bytes) {
    return MakeMatrixPlan(problem, {kUnit, {}, lanes, shared_bytes}).implementation;
  };
  EXPECT_EQ(kernel(32, 48 << 10), "matrix_product128x128");
  EXPECT_EQ(kernel(64, 64 << 10), "matrix_product128x128");
  EXPECT_EQ(kernel(32, 32 << 10), "matrix_product64x64");
}

TEST(MatrixPlanner, RefusesATypeThatTheDeviceLacks) {
  const Problem problem = Product(Type::kBf16, 64);
  const MatrixUnits only_f16{kUnit, {}, 32, 48 << 10};
  EXPECT_THAT([&] { MakeMatrixPlan(problem, only_f16); },
              ThrowsMessage<Unsupported>(HasSubstr("bf16")));
}

// lavapipe rounds its sums to nearest, so no case there would miss this.
TEST(MatrixPlanner, DeclaresTruncatedSums) {
  const Problem problem = Product(Type::kBf16, 64);
  EXPECT_THAT(MakeMatrixPlan(problem, {kUnit, kUnit, 32, 48 << 10}).declarations,
              Contains(Pair(StrEq("accumulator_rounding"), "truncate")));
}

}  // namespace
}  // namespace opcert::kernels::vulkan
