// Repacks constant weights into the one layout that shaders/weights/interface.h describes.
#pragma once

#include "kernels/common/tensor.h"

namespace opcert::kernels::vulkan {

struct PackedWeights {
  int packing = 0, planes = 0;
  std::vector<uint32_t> codes;
  std::vector<uint16_t> scales;   // Empty for fp8.
  std::vector<uint32_t> factors;  // Only for the K types.
};

// `w` has a row of `depth` values for each column of y. Throws Unsupported for another type than
// Q4_0, Q8_0, Q4_K, Q6_K and fp8.
PackedWeights PackWeights(const Tensor& w, int64_t depth);

}  // namespace opcert::kernels::vulkan
