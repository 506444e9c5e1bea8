// Plans the ops that run on cooperative matrices.
#pragma once

#include "kernels/vulkan/matrix/units.h"
#include "kernels/vulkan/ops/ops.h"

namespace opcert::kernels::vulkan {

// Groups that keep a large GPU busy. With fewer, tiles shrink and a reduction is shared out.
inline constexpr int64_t kBusyGroups = 256;

inline bool HasMatrixPlan(OpKind op) {
  return op == OpKind::kMatmul || op == OpKind::kFullyConnected || op == OpKind::kAttention;
}

// For one of those ops. Throws Unsupported for a type that the device has no matrices of.
Plan MakeMatrixPlan(const Problem& problem, const MatrixUnits& units);

// The flavour that `planning` wants is that of the unit's type.
void PlanMatrixProduct(Planning& planning, const MatrixUnit& unit, const MatrixUnits& units);
void PlanMatrixAttention(Planning& planning, const MatrixUnit& unit, const MatrixUnits& units);

}  // namespace opcert::kernels::vulkan
