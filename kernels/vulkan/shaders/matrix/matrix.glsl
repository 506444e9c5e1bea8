// What every shader with cooperative matrices starts with.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#ifdef MATRIX_BF16
#extension GL_EXT_bfloat16 : require
#define Operand bfloat16_t
#else
#define Operand float16_t
#endif

#include "operand.glsl"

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
