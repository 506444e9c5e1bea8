// Chooses kernels and work sizes for a problem. The choice does not depend on the device, so a
// software device tests the very paths that a GPU takes.
#pragma once

#include <optional>

#include "kernels/common/problem.h"
#include "kernels/common/requests.h"
#include "kernels/vulkan/plan.h"

namespace opcert::kernels::vulkan {

// Prefers shaders of the flavour `wanted`, and throws Unsupported if that is not kPlain and the
// plan would use none.
Plan MakePlan(const Problem& problem, Flavour wanted);
// The same. Empty if that flavour has nothing for any case of the op.
std::optional<Plan> MakePlan(const Request& request, Flavour wanted);

}  // namespace opcert::kernels::vulkan
