// Operands travel as raw bits, in octets of eight values, so only this rounding and the matrices
// themselves differ between f16 and bf16.
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

#define SUBGROUP
#include "common.glsl"

layout(binding = 1, std430) writeonly buffer NarrowValues { uint16_t y_narrow_values[]; };
layout(binding = 1, std430) writeonly buffer NarrowQuads { uvec2 y_narrow_quads[]; };

// Rounds to the operands' type. No float control covers a conversion to bf16.
uvec2 NarrowQuad(vec4 values) {
#ifdef MATRIX_BF16
  const uvec4 bits = floatBitsToUint(values);
  const uvec4 rounded = mix((bits + 0x7FFFu + (bits >> 16 & 1u)) >> 16, uvec4(0x7FC0), isnan(values));
  return rounded.xz | rounded.yw << 16;
#else
  return uvec2(packFloat2x16(f16vec2(values.xy)), packFloat2x16(f16vec2(values.zw)));
#endif
}

void StoreNarrow(int index, float value) {
  y_narrow_values[index] = uint16_t(NarrowQuad(vec4(value)).x & 0xFFFFu);
}

void StoreNarrowQuad(int index, vec4 values) { y_narrow_quads[index >> 2] = NarrowQuad(values); }
