// What every shader with cooperative matrices starts with. Operands travel as raw bits, in octets of
// eight values, so only the matrices themselves differ between f16 and bf16.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#ifdef MATRIX_BF16
#extension GL_EXT_bfloat16 : require
#define Operand bfloat16_t
#else
#define Operand float16_t
#endif

#define SUBGROUP
#include "common.glsl"

// The device multiplies kM x kK by kK x kN, in a subgroup of kLanes threads.
layout(constant_id = 4) const int kM = 16;
layout(constant_id = 5) const int kN = 16;
layout(constant_id = 6) const int kK = 16;
layout(constant_id = 7) const int kLanes = 32;

#define Left coopmat<Operand, gl_ScopeSubgroup, kM, kK, gl_MatrixUseA>
#define Right coopmat<Operand, gl_ScopeSubgroup, kK, kN, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, kM, kN, gl_MatrixUseAccumulator>
#define kByRows gl_CooperativeMatrixLayoutRowMajor
#define kByColumns gl_CooperativeMatrixLayoutColumnMajor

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
