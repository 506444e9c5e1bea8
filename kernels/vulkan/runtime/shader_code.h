// The SPIR-V that the build embeds.
#pragma once

#include "kernels/vulkan/plan.h"

namespace opcert::kernels::vulkan {

// The other widths that a device wants to round as 32 bits do, and as 16 bits do.
struct RoundingTies {
  std::vector<uint32_t> to_32, to_16;
};

std::vector<uint32_t> ShaderCode(std::string_view shader, Flavour flavour,
                                 const RoundingTies& ties);

}  // namespace opcert::kernels::vulkan
