// Between floats and the stored bits of each type, four elements at a time. Bits lie at the low
// end of a word, with zeros above them.

const uint kSignBit = 0x80000000u;

// A float narrower than bf16. `top` is the code of whatever is too large, so 8 bits saturate.
struct Format {
  int fraction_bits, bias;
  uint sign, top, nan;
};

Format FormatOf(int type) {
  if (type == kF16) return Format(10, 15, 0x8000u, 0x7C00u, 0x7E00u);
  if (type == kE4m3fn) return Format(3, 7, 0x80u, 0x7Eu, 0x7Fu);
  if (type == kE5m2) return Format(2, 15, 0x80u, 0x7Bu, 0x7Eu);
  if (type == kE4m3fnuz) return Format(3, 8, 0x80u, 0x7Fu, 0x80u);
  if (type == kE5m2fnuz) return Format(2, 16, 0x80u, 0x7Fu, 0x80u);
  return Format(1, 1, 0x8u, 0x7u, 0u);
}

// packHalf2x16 does not promise a rounding direction. Adding a power of two whose ulp is the
// format's does the rounding here.
uvec4 RoundToFormat(vec4 value, Format format) {
  const uvec4 bits = min(floatBitsToUint(value) & ~kSignBit, floatBitsToUint(131072.0));
  const uint least = uint(128 - format.bias);
  const uvec4 exponent = max(bits >> 23, least);
  const uvec4 anchor = (exponent + uint(23 - format.fraction_bits)) << 23;
  precise const vec4 rounded = uintBitsToFloat(bits) + uintBitsToFloat(anchor);
  const uvec4 code = min(
      floatBitsToUint(rounded) - anchor + ((exponent - least) << format.fraction_bits), format.top);
  uvec4 sign = (floatBitsToUint(value) >> 31) * format.sign;
  // Where NaN has the code of -0, there is no -0.
  if (format.nan == format.sign) sign *= min(code, 1u);
  return mix(code | sign, uvec4(format.nan), isnan(value));
}

// For f32, f16 and bf16.
uvec4 EncodeFloats(vec4 value, int type) {
  const uvec4 bits = floatBitsToUint(value);
  if (type == kF32) return bits;
  if (type == kF16) return RoundToFormat(value, FormatOf(kF16));
  return mix(bits + 0x7FFFu + (bits >> 16 & 1u), uvec4(0x7FC00000u), isnan(value)) >> 16;
}

vec4 DecodeFloats(uvec4 bits, int type) {
  if (type != kF16) return uintBitsToFloat(type == kF32 ? bits : bits << 16);
  return vec4(unpackHalf2x16(bits.x).x, unpackHalf2x16(bits.y).x, unpackHalf2x16(bits.z).x,
              unpackHalf2x16(bits.w).x);
}

bool IsInteger(int type) { return type >= kU8 && type <= kS64; }
uint MaskOf(int type) { return 0xFFFFFFFFu >> (32 - (32 >> PackingOf(type))); }

// For any type of up to 32 bits. An integer is cut toward zero.
uvec4 EncodeAny(vec4 value, int type) {
  if (type <= kBf16) return EncodeFloats(value, type);
  if (type == kBool) return uvec4(not(equal(value, vec4(0))));
  if (IsInteger(type)) return uvec4(ivec4(value)) & MaskOf(type);
  if (type != kE8m0) return RoundToFormat(value, FormatOf(type));
  return mix(min(floatBitsToUint(value) >> 23 & 0xFFu, 0xFEu), uvec4(0xFFu), isnan(value));
}

vec4 DecodeAny(uvec4 bits, int type) {
  if (type <= kBf16) return DecodeFloats(bits, type);
  if (type == kS8) return vec4(ivec4(bits << 24) >> 24);
  if (IsInteger(type)) return vec4(bits);
  if (type == kE8m0) {
    const vec4 power = uintBitsToFloat(max(bits << 23, 1u << 22));
    return mix(power, vec4(kNan), equal(bits, uvec4(0xFFu)));
  }
  const Format format = FormatOf(type);
  const uvec4 code = bits & (format.sign - 1u);
  const vec4 normal =
      uintBitsToFloat((code << (23 - format.fraction_bits)) + uint((127 - format.bias) << 23));
  const float unit = intBitsToFloat((128 - format.bias - format.fraction_bits) << 23);
  vec4 value = mix(normal, vec4(code) * unit, lessThan(code, uvec4(1 << format.fraction_bits)));
  value = mix(value, vec4(kNan), greaterThan(code, uvec4(format.top)));
  if (type == kE5m2) value = mix(value, vec4(kInfinity), equal(code, uvec4(0x7Cu)));
  if (format.nan == format.sign) value = mix(value, vec4(kNan), equal(bits, uvec4(format.nan)));
  return mix(value, -value, notEqual(bits, code));
}
