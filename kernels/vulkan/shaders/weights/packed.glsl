// The operands and results of a product with packed weights. Every vector here holds four columns.
// Subnormal codes and scales count in full, so none is left to the device to convert.
#include "common.glsl"
#include "elements.glsl"
#include "weights/interface.h"

layout(constant_id = 2) const int kPacking = kPackedQ4;
// With a fixed type, the depth is whole units.
layout(constant_id = 3) const int kType = -1;

const bool kFp8 = kPacking >= kPackedFiniteFp8;
const bool kNibbles = kPacking == kPackedQ4 || kPacking == kPackedQ4K;

PARAMS(PackedParams)
OUTPUT(1, Y)
ELEMENTS(2, X)
TABLE(3, uvec4, codes)
TABLE(4, uvec2, unit_scales)
TABLE(4, float, fp8_scales)
TABLE(5, uvec4, factors)
TENSOR(6, Bias)

// Steps k to k + 3 of a row of x, with zeros past its end.
vec4 Inputs(int row, int k) {
  const int at = row * p.depth + k;
  if (kType >= 0) return XFloats(at, kType);
  vec4 quad = vec4(0);
  [[dont_unroll]] for (int j = min(3, p.depth - 1 - k); j >= 0; --j) {
    quad = vec4(X(at + j, p.type), quad.xyz);
  }
  return quad;
}

// A weight is its code times the scale of its side of the unit, less the offset.
struct Scales {
  vec4 sides[2];
  vec4 offset;
};

vec4 FromHalves(uvec4 bits) {
  const vec4 least = uintBitsToFloat((bits & 0x8000u) << 16 | floatBitsToUint(exp2(-14.0)));
  precise const vec4 subnormal = uintBitsToFloat(floatBitsToUint(least) | bits << 13 & 0x7FE000u) - least;
  return mix(DecodeFloats(bits, kF16), subnormal, equal(bits & 0x7C00u, uvec4(0)));
}

// Hides a constant from the compiler, which then keeps it in a register. So a mask and a merge are
// one instruction, and a multiply-add is not turned into a shift and an addition.
uint Opaque(uint constant) { return constant + uint(p.rows >> 31); }

// The `bits` bits at `shift`, less `zero`. They go where a float's ulp is 1, which is far cheaper
// than a conversion.
vec4 Field(uvec4 words, int shift, int bits, float zero) {
  const uint anchor = uint(150 - (shift & 15)) << 23;
  const uvec4 field = words >> (shift & 16) & ((1u << bits) - 1u) << (shift & 15);
  precise const vec4 value = uintBitsToFloat(field | Opaque(anchor)) - (uintBitsToFloat(anchor) + zero);
  return value;
}

Scales ScalesOf(int panel, int entry) {
  Scales scales = Scales(vec4[](vec4(1), vec4(1)), vec4(0));
  if (kFp8) {
    if (p.scaling != kScaledByBlock) return scales;
    const vec4 block = vec4(READ(fp8_scales, (panel >> 3) * ((p.units + 3) >> 2) + (entry >> 4)));
    return Scales(vec4[](block, block), vec4(0));
  }
  const uvec4 own = SplitHalves(READ(unit_scales, panel * 4 * p.units + entry));
  if (kPacking == kPackedQ4 || kPacking == kPackedQ8) {
    scales.sides[0] = scales.sides[1] = FromHalves(own);
    return scales;
  }
  const uvec4 block = READ(factors, panel * (p.units >> 1) + (entry >> 5) * 4 + (entry & 3));
  const vec4 factor = FromHalves(block & 0xFFFFu);
  if (kPacking == kPackedQ6K) {
    scales.sides = vec4[](factor * Field(own, 0, 8, 128.0), factor * Field(own, 8, 8, 128.0));
  } else {
    scales.sides[0] = scales.sides[1] = factor * Field(own, 0, 8, 0.0);
    scales.offset = FromHalves(block >> 16) * Field(own, 8, 8, 0.0);
  }
  return scales;
}

uvec4 Plane(int panel, int entry, int plane) {
  return READ(codes, (panel * p.planes + plane) * 4 * p.units + entry);
}

// The words that hold steps 16 * side + 4 * j and the next three.
uvec4 CodeWords(int panel, int entry, int side, int j) {
  if (kNibbles) return Plane(panel, entry, j);
  if (kPacking != kPackedQ6K) return Plane(panel, entry, 4 * side + j);
  const uvec4 top = Plane(panel, entry, 4 + side);
  return Plane(panel, entry, j) >> 4 * side & 0x0F0F0F0Fu |
         (j < 2 ? top << 4 - 2 * j : top >> 2 * j - 4) & 0x30303030u;
}

// Read as if it were normal, a subnormal code is halfway from its value to the least normal one.
vec4 FiniteFp8(uvec4 words, int t) {
  const Format format = FormatOf(p.w_type);
  const uvec4 field = (t < 3 ? words : words >> 8) & 0x7Fu << 8 * min(t, 2);
  const uint place = Opaque(1u << 23 - format.fraction_bits - 8 * min(t, 2));
  const vec4 normal = uintBitsToFloat(field * place + uint(127 - format.bias << 23));
  const float two = uintBitsToFloat(Opaque(floatBitsToUint(2.0)));
  const float least = intBitsToFloat(128 - format.bias << 23);
  const vec4 magnitude = min(normal, fma(normal, vec4(two), vec4(-least)));
  return uintBitsToFloat(floatBitsToUint(magnitude) | words << 24 - 8 * t & kSignBit);
}

// Step t of those words.
vec4 Codes(uvec4 words, int side, int t) {
  if (kNibbles) return Field(words, 8 * t + 4 * side, 4, kPacking == kPackedQ4 ? 8.0 : 0.0);
  if (kPacking == kPackedFiniteFp8) return FiniteFp8(words, t);
  if (kPacking == kPackedFp8) return DecodeAny(words >> 8 * t & 0xFFu, p.w_type);
  return Field(words, 8 * t, 8, kPacking == kPackedQ8 ? 128.0 : 32.0);
}

void Emit(int row, int first_column, vec4 sums) {
  if (row >= p.rows) return;
  const int type = FIXED(kType, p.type);
  const int count = min(4, p.columns - first_column);
  [[dont_unroll]] for (int j = 0; kFp8 && j < count; ++j) {
    const int column = first_column + j;
    if (p.scaling != kScaledByBlock) sums[j] *= READ(fp8_scales, p.scaling == kScaledByRow ? column : 0);
    if (p.has_bias != 0) sums[j] += Bias(column, type);
  }
  const uvec4 bits = EncodeFloats(sums, type);
  const int at = row * p.columns + first_column;
  if (count == 4 && at % 4 == 0) {
    YPutQuadBits(at, type, bits);
  } else {
    [[dont_unroll]] for (int j = 0; j < count; ++j) YPutBits(at + j, type, bits[j]);
  }
}
