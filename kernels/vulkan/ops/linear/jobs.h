// Describes every linear op in one form: jobs that are matrix products, and taps that say where
// each step of a reduction lies. Groups, batches, sparse blocks and the phases of a transposed
// convolution are all just jobs.
#pragma once

#include "kernels/vulkan/ops/ops.h"

namespace opcert::kernels::vulkan {

struct Jobs {
  std::vector<Job> jobs;
  std::vector<Tap> taps;
  // Shapes, strides, and which way memory runs. The work sizes are left to the caller.
  LinearParams params;
  bool skips_zeros;
};

Jobs DescribeJobs(const Problem& problem);

// Sets the operands' types and scales, and pads the taps. `depth` is the deepest job's.
void DescribeOperands(const Problem& problem, int64_t depth, Jobs& all);
// Adds a kernel that includes linear.glsl, once those and the work sizes are set. Unless the kernel
// writes y `direct`ly, finish.comp follows it.
void AddJobs(Planning& planning, const Kernel& kernel, int64_t groups, bool direct, Jobs& all,
             RegionId x, RegionId w);

}  // namespace opcert::kernels::vulkan
