// The SPIR-V that the build embeds.
#pragma once

#include "kernels/vulkan/plan.h"

namespace opcert::kernels::vulkan {

std::vector<uint32_t> ShaderCode(std::string_view shader, Flavour flavour);

}  // namespace opcert::kernels::vulkan
