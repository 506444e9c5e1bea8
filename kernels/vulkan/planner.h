// Chooses kernels and work sizes for a problem. The choice does not depend on the device, so a
// software device tests the very paths that a GPU takes.
#pragma once

#include "kernels/vulkan/plan.h"

namespace opcert::kernels::vulkan {

// Prefers shaders of the flavour `wanted`, and throws Unsupported if that is not kPlain and the
// plan would use none.
Plan MakePlan(const Problem& problem, Flavour wanted);

}  // namespace opcert::kernels::vulkan
