// Plans the product of packed weights, whoever packs them.
#pragma once

#include "kernels/opencl/linear/arguments.h"
#include "kernels/opencl/runtime/plan.h"

namespace opcert::kernels::opencl {

constexpr int64_t kLongestStep = 16;  // Rows of packed weights that a GEMM stages at once.

struct PackedShape {
  int64_t matrices, taps, depth, columns;
};

// Each matrix is padded to a multiple of `row_step` rows.
Packed AddPacked(Region::Role role, PackedShape shape, int64_t row_step, Plan& plan);

struct GemmOptions {
  std::string defines;
  bool all_f32 = false;
  bool forces_large_tile = false;
  bool pixel_quads = false;
};

// Returns the name of what it chose.
std::string PlanGemm(const Linear& op, const GemmOptions& options, Plan& plan);

}  // namespace opcert::kernels::opencl
