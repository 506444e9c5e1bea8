#include "kernels/vulkan/runtime/shader_code.h"

namespace opcert::kernels::vulkan {
namespace {

struct Embedded {
  std::string_view shader;
  Flavour flavour;
  std::span<const uint32_t> code;
};

// Defines kEmbedded.
#include "embedded_shaders.inc"

// GLSL can ask for a float control at one width only. This repeats each one for 16 bits.
std::vector<uint32_t> WithHalfControls(std::span<const uint32_t> code) {
  constexpr size_t kHeaderWords = 5;
  constexpr uint32_t kExecutionModeWithWidth = 4 << 16 | 16;
  std::vector<uint32_t> result(code.begin(), code.begin() + kHeaderWords);
  for (size_t at = kHeaderWords; at < code.size(); at += code[at] >> 16) {
    const std::span<const uint32_t> words = code.subspan(at, code[at] >> 16);
    result.insert(result.end(), words.begin(), words.end());
    if (words[0] == kExecutionModeWithWidth) {
      result.insert(result.end(), {words[0], words[1], words[2], 16});
    }
  }
  return result;
}

}  // namespace

std::vector<uint32_t> ShaderCode(std::string_view shader, Flavour flavour) {
  for (const Embedded& entry : kEmbedded) {
    if (entry.shader != shader || entry.flavour != flavour) continue;
    if (flavour == Flavour::kHalf || flavour == Flavour::kHalfMath) {
      return WithHalfControls(entry.code);
    }
    return {entry.code.begin(), entry.code.end()};
  }
  throw std::logic_error("the shader " + std::string(shader) + " is not built in this flavour");
}

}  // namespace opcert::kernels::vulkan
