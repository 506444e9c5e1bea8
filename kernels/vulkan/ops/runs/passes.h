// The one skeleton of all reductions and normalizations: the passes over a tensor's runs.
#pragma once

#include "kernels/vulkan/ops/runs/placement.h"

namespace opcert::kernels::vulkan {

struct RunWork {
  // With the runs' geometry and what to compute. The passes add how threads share it.
  RunParams params;
  bool lines = true;  // Or else groups of channels.
  Flavour wanted = Flavour::kPlain;
  RegionId output = kNoRegion;
  RegionId x = kNoRegion, gamma = kNoRegion, beta = kNoRegion;
  RegionId residual = kNoRegion, added = kNoRegion;
};

void AddPasses(Plan& plan, RunWork work);

}  // namespace opcert::kernels::vulkan
