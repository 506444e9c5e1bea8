// Floats of 8 bits or fewer. Nothing here passes through a subnormal f32, which a device may flush.
#include "kernels/opencl/shared/tensors.cl"

struct SmallFloat {
  int exponent_bits, fraction_bits, bias;
  float largest;
  bool one_zero;  // The code of -0 is the only NaN.
};

// For all but e8m0.
INLINE struct SmallFloat small_float(int type) {
  const bool one_zero = type == kTypeE4m3fnuz || type == kTypeE5m2fnuz;
  struct SmallFloat format = {5, 2, 15 + one_zero, 57344, one_zero};
  if (type == kTypeE4m3fn || type == kTypeE4m3fnuz) {
    format = (struct SmallFloat){4, 3, 7 + one_zero, one_zero ? 240 : 448, one_zero};
  }
  if (type == kTypeE2m1) format = (struct SmallFloat){2, 1, 1, 6, false};
  return format;
}

INLINE float power_of_two(int exponent) { return as_float((127 + exponent) << 23); }

INLINE float4 from_small_float(int type, uint4 codes) {
  if (type == kTypeE8m0) {
    return as_float4(codes == 0 || codes == 255 ? codes << 23 | 0x400000u : codes << 23);
  }
  const struct SmallFloat f = small_float(type);
  const uint sign_at = f.exponent_bits + f.fraction_bits;
  const uint4 magnitude = codes & ((1u << sign_at) - 1);
  const float4 normal =
      as_float4((magnitude << (uint)(23 - f.fraction_bits)) + (uint)((127 - f.bias) << 23));
  // The second is the less exactly where the exponent is 0.
  uint4 bits = as_uint4(fmin(normal, 2 * normal - power_of_two(1 - f.bias)));
  if (f.one_zero) {
    bits = codes == 128 ? (uint4)(0x7FC00000u) : bits;
  } else {
    bits = normal > f.largest ? bits | 0x7F800000u : bits;
  }
  return as_float4(bits | codes >> sign_at << 31);
}

INLINE uint4 bytes_of(uint word) { return (uint4)(word, word >> 8, word >> 16, word >> 24) & 255u; }

INLINE float4 from_fp8_word(int type, uint word) {
#ifdef PTX_CONVERSIONS
#define FROM_FP8(name)                                                                \
  __asm__(                                                                            \
      "{ .reg .b16 a, b, c, d; .reg .b32 low, high; mov.b32 {a, b}, %4;"              \
      "cvt.rn.f16x2." name "x2 low, a; cvt.rn.f16x2." name                            \
      "x2 high, b;"                                                                   \
      "mov.b32 {a, b}, low; mov.b32 {c, d}, high;"                                    \
      "cvt.f32.f16 %0, a; cvt.f32.f16 %1, b; cvt.f32.f16 %2, c; cvt.f32.f16 %3, d; }" \
      : "=f"(x), "=f"(y), "=f"(z), "=f"(w)                                            \
      : "r"(word))
  if (type == kTypeE4m3fn || type == kTypeE5m2) {
    float x, y, z, w;
    if (type == kTypeE4m3fn) {
      FROM_FP8("e4m3");
    } else {
      FROM_FP8("e5m2");
    }
    return (float4)(x, y, z, w);
  }
#endif
  return from_small_float(type, bytes_of(word));
}

// Rounds to nearest, and saturates. e8m0 takes the power of two below.
INLINE uint4 to_small_float(int type, float4 value) {
  if (type == kTypeE8m0) {
    return value != value ? (uint4)(255) : min(as_uint4(fabs(value)) >> 23, (uint4)(254));
  }
  const struct SmallFloat f = small_float(type);
  const float4 magnitude = fmin(fabs(value), (float4)(f.largest));
  const uint dropped = 23 - f.fraction_bits;
  const uint4 bits = as_uint4(magnitude) - (uint)((127 - f.bias) << 23);
  const uint4 normal = (bits + ((1u << (dropped - 1)) - 1) + (bits >> dropped & 1u)) >> dropped;
  const float least_normal = power_of_two(1 - f.bias);
  const float4 steps =
      fmin(magnitude, (float4)(least_normal)) * power_of_two(f.bias - 1 + f.fraction_bits);
  uint4 codes = magnitude < least_normal ? convert_uint4(rint(steps)) : normal;
  const uint4 sign = as_uint4(value) >> 31 << (uint)(f.exponent_bits + f.fraction_bits);
  codes = codes == 0 ? codes : codes | sign;
  return value != value ? (uint4)(f.one_zero ? 128 : 127) : codes;
}
