#include "kernels/vulkan/runtime/shader_code.h"

#include <set>

namespace opcert::kernels::vulkan {
namespace {

struct Embedded {
  std::string_view shader;
  Flavour flavour;
  std::span<const uint32_t> code;
};

// Defines kEmbedded.
#include "embedded_shaders.inc"

// GLSL can ask for a float control at one width only. This repeats each for 16 bits in the half
// flavours, and the rounding mode for the widths that must then have it too.
std::vector<uint32_t> WithControls(std::span<const uint32_t> code, bool half,
                                   std::span<const uint32_t> tied_widths) {
  constexpr size_t kHeaderWords = 5;
  constexpr uint32_t kExecutionModeWithWidth = 4 << 16 | 16;
  constexpr uint32_t kRoundingModeRte = 4462;
  std::vector<uint32_t> result(code.begin(), code.begin() + kHeaderWords);
  for (size_t at = kHeaderWords; at < code.size(); at += code[at] >> 16) {
    const std::span<const uint32_t> words = code.subspan(at, code[at] >> 16);
    result.insert(result.end(), words.begin(), words.end());
    if (words[0] != kExecutionModeWithWidth) continue;
    std::set<uint32_t> widths;
    if (half) widths.insert(16);
    if (words[2] == kRoundingModeRte) widths.insert(tied_widths.begin(), tied_widths.end());
    for (const uint32_t width : widths)
      result.insert(result.end(), {words[0], words[1], words[2], width});
  }
  return result;
}

}  // namespace

std::vector<uint32_t> ShaderCode(std::string_view shader, Flavour flavour,
                                 const RoundingTies& ties) {
  for (const Embedded& entry : kEmbedded) {
    if (entry.shader != shader || entry.flavour != flavour) continue;
    const bool half =
        flavour == Flavour::kHalf || flavour == Flavour::kHalfMath || HasMatrices(flavour);
    return WithControls(entry.code, half, half ? ties.to_16 : ties.to_32);
  }
  throw std::logic_error("the shader " + std::string(shader) + " is not built in this flavour");
}

}  // namespace opcert::kernels::vulkan
