// Restates every op with weights as ordinary convolutions, so that one set of kernels serves all.
#pragma once

#include "kernels/common/problem.h"
#include "kernels/opencl/linear/arguments.h"
#include "kernels/opencl/runtime/plan.h"

namespace opcert::kernels::opencl {

// Adds the problem's tensors to the plan. There is one convolution, or for conv_transpose2d one for
// each phase of the stride. Their weights are not packed yet.
std::vector<Linear> Lower(const Problem& problem, Plan& plan);

}  // namespace opcert::kernels::opencl
