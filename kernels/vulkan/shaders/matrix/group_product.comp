#version 450
// A matrix product on VK_NV_cooperative_matrix2. A whole group holds each matrix, and the driver
// stages the operands. Their rows must be whole, aligned octets.
#extension GL_NV_cooperative_matrix2 : require
#include "matrix.glsl"
#include "linear/linear.glsl"

// The sizes of a tile are kM, kN and kK.
layout(constant_id = 8) const int kUnrolled = 1;

#define GroupLeft coopmat<Operand, gl_ScopeWorkgroup, kM, kK, gl_MatrixUseA>
#define GroupRight coopmat<Operand, gl_ScopeWorkgroup, kK, kN, gl_MatrixUseB>
#define GroupSums coopmat<float, gl_ScopeWorkgroup, kM, kN, gl_MatrixUseAccumulator>
#define GroupResults coopmat<Operand, gl_ScopeWorkgroup, kM, kN, gl_MatrixUseAccumulator>

TABLE(2, uvec4, x_octets)
TABLE(3, uvec4, w_octets)
layout(binding = 1, std430) buffer Octets { uvec4 y_octets[]; };

// The mask tells the compiler that rows are aligned.
#define LAYOUT(name, edges, rows, columns, stride) \
  tensorLayoutNV<2, edges> name = createTensorLayoutNV(2, edges); \
  name = setTensorLayoutDimensionNV(name, rows, columns); \
  name = setTensorLayoutStrideNV(name, uint(stride) & ~7u, 1);

// Defines Name(first, k, sums), which adds kK steps. `edges` says what lies outside a matrix.
#define STEP(Name, edges) \
  void Name(uvec2 first, uint k, ivec2 tap_stride, inout GroupSums sums) { \
    tensorViewNV<2, false, 1, 0> transposed = createTensorViewNV(2, false, 1, 0); \
    GroupLeft left; \
    GroupRight right; \
    if (kFetchX == kTapQuads) { \
      LAYOUT(x, edges, p.images, job.depth, p.x_image) \
      coopMatLoadTensorNV(left, x_octets, job.x >> 3, sliceTensorLayoutNV(x, first.x, kM, k, kK)); \
    } else { \
      LAYOUT(x, edges, job.depth, p.images, tap_stride.x) \
      coopMatLoadTensorNV(left, x_octets, job.x >> 3, sliceTensorLayoutNV(x, k, kK, first.x, kM), \
                          transposed); \
    } \
    if (kFetchW == kTapQuads) { \
      LAYOUT(w, edges, job.columns, job.depth, p.w_column) \
      coopMatLoadTensorNV(right, w_octets, job.w >> 3, sliceTensorLayoutNV(w, first.y, kN, k, kK), \
                          transposed); \
    } else { \
      LAYOUT(w, edges, job.depth, job.columns, tap_stride.y) \
      coopMatLoadTensorNV(right, w_octets, job.w >> 3, sliceTensorLayoutNV(w, k, kK, first.y, kN)); \
    } \
    sums = coopMatMulAdd(left, right, sums); \
  }
STEP(AddInside, gl_CooperativeMatrixClampModeUndefinedNV)
STEP(AddAtEdge, gl_CooperativeMatrixClampModeConstantNV)

float Finished(const in uint row, const in uint column, const in float sum, const in uint first) {
  const int channel = min(int(first + column), job.columns - 1);
  return Result(vec4(sum), vec4(p.has_bias != 0 ? Bias(channel, p.x_type) : 0.0)).x;
}

// An H100 truncates when it converts a matrix to bf16, so it gets only values that fit.
float RoundedToBf16(const in uint row, const in uint column, const in float value) {
  return uintBitsToFloat(NarrowQuad(vec4(value)).x << 16);
}

void main() {
  int index = Group();
  uvec2 first;
  first.y = Peel(index, p.column_tiles) * kN;
  first.x = Peel(index, p.row_tiles) * kM;
  if (!TakeJob(index)) return;
  const ivec2 tap_stride = TapAt(1).xy;
  const bool inside = first.x + kM <= p.images && first.y + kN <= job.columns;

  GroupSums sums = GroupSums(0.0);
  const uint passes = inside ? uint(job.depth) / uint(kUnrolled * kK) : 0u;
  [[dont_unroll]] for (uint pass = 0; pass < passes; ++pass) {
    [[unroll]] for (uint i = 0; i < kUnrolled; ++i) {
      AddInside(first, (pass * kUnrolled + i) * kK, tap_stride, sums);
    }
  }
  [[dont_unroll]] for (uint step = passes * kUnrolled; step * kK < job.depth; ++step) {
    AddAtEdge(first, step * kK, tap_stride, sums);
  }

  if (p.has_bias != 0 || p.low > -kInfinity || p.high < kInfinity) {
    coopMatPerElementNV(sums, sums, Finished, first.y);
  }
#ifdef MATRIX_BF16
  coopMatPerElementNV(sums, sums, RoundedToBf16);
#endif
  const GroupResults results = GroupResults(sums);
  if (inside) {
    LAYOUT(y, gl_CooperativeMatrixClampModeUndefinedNV, p.images, job.columns, p.y_image)
    coopMatStoreTensorNV(results, y_octets, job.y >> 3,
                         sliceTensorLayoutNV(y, first.x, kM, first.y, kN));
  } else {
    LAYOUT(y, gl_CooperativeMatrixClampModeConstantNV, p.images, job.columns, p.y_image)
    coopMatStoreTensorNV(results, y_octets, job.y >> 3,
                         sliceTensorLayoutNV(y, first.x, kM, first.y, kN));
  }
}
