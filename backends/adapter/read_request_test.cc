#include "backends/adapter/read_request.h"

#include <gtest/gtest.h>

#include "kernels/common/walk.h"

namespace opcert::adapter {
namespace {

using kernels::Elementwise;
using kernels::Tensor;

Tensor Strided(std::vector<int64_t> shape, std::vector<int64_t> strides) {
  return {.shape = std::move(shape), .strides = std::move(strides)};
}

TEST(Walk, MergesAxesOnlyWhereEveryTensorAllows) {
  const Tensor dense = Strided({2, 1, 3, 4}, {12, 12, 4, 1});
  EXPECT_EQ(Walk(Elementwise{.inputs = {dense, dense}, .y = dense}).size(), 1);

  const auto axes = Walk(Elementwise{.inputs = {dense, Strided({4}, {1})}, .y = dense});
  ASSERT_EQ(axes.size(), 2);
  EXPECT_EQ(axes[0].size, 6);
  EXPECT_EQ(axes[0].strides, (std::array<int64_t, 3>{4, 0, 0}));
  EXPECT_EQ(axes[1].strides, (std::array<int64_t, 3>{1, 1, 0}));
}

TEST(Walk, FollowsTheOutputsMemory) {
  const Tensor transposed = Strided({3, 4}, {1, 3});
  const auto axes = Walk(Elementwise{.inputs = {Strided({3, 4}, {4, 1})}, .y = transposed});
  ASSERT_EQ(axes.size(), 2);
  EXPECT_EQ(axes[1].y_stride, 1);
  EXPECT_EQ(axes[1].strides[0], 4);
}

TEST(ReadRequest, GivesAGatedActivationBothHalvesOfEachRow) {
  std::array<float, 12> values{};
  const std::array<int64_t, 2> wide{2, 6}, narrow{2, 3}, wide_strides{6, 1}, narrow_strides{3, 1};
  const opcert_tensor x{.name = "x",
                        .rank = 2,
                        .shape = wide.data(),
                        .strides = wide_strides.data(),
                        .data = values.data(),
                        .bytes = sizeof values};
  const opcert_tensor y{
      .name = "y", .rank = 2, .shape = narrow.data(), .strides = narrow_strides.data()};
  const std::array tensors{&x, &y};
  const opcert_call call{.op = "swiglu",
                         .input_count = 1,
                         .output_count = 1,
                         .inputs = &tensors[0],
                         .outputs = &tensors[1]};

  const auto op = std::get<Elementwise>(FindRequestReader(call.op)(call));
  ASSERT_EQ(op.inputs.size(), 2);
  EXPECT_EQ(op.inputs[0].shape, op.y.shape);
  EXPECT_EQ(op.inputs[1].data, &values[3]);
  EXPECT_EQ(op.inputs[1].bytes, 9 * sizeof(float));
  EXPECT_EQ(FindRequestReader("conv2d"), nullptr);
}

}  // namespace
}  // namespace opcert::adapter
