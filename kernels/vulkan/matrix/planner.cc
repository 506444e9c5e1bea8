#include "kernels/vulkan/matrix/planner.h"

namespace opcert::kernels::vulkan {

Plan MakeMatrixPlan(const Problem& problem, const MatrixUnits& units) {
  const bool half = problem.x.type == Type::kF16;
  if (!half && problem.x.type != Type::kBf16)
    throw Unsupported("this variant has only 16-bit floats");
  const MatrixUnit& unit = half ? units.f16 : units.bf16;
  if (!unit.shape) throw Unsupported("the device or the build has no matrices of bf16");

  Planning planning{problem, half ? Flavour::kMatrix : Flavour::kMatrixBf16, {}};
  auto& declarations = planning.plan.declarations;
  const char* type = half ? "f16" : "bf16";
  // Vulkan leaves the sums' rounding to the device, and tensor cores truncate.
  declarations.emplace_back("accumulator_rounding", "truncate");
  if (problem.op == OpKind::kAttention) {
    PlanMatrixAttention(planning, unit, units);
    declarations.emplace_back("intermediates.probabilities", type);
    declarations.emplace_back("math", "fast");
  } else {
    PlanMatrixProduct(planning, unit, units);
    if (problem.w.type != problem.x.type) declarations.emplace_back("operands", type);
  }
  return std::move(planning.plan);
}

}  // namespace opcert::kernels::vulkan
