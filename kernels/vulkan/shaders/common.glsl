// What every shader starts with: its flavour's types, float controls, and access to tensors.
// Binding 0 is the parameters, 1 the output, and inputs follow.
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_spirv_intrinsics : require

#ifdef SUBGROUP
#extension GL_KHR_shader_subgroup_shuffle : require
#endif
#ifdef HALF_MATH
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define HALF
#endif
#ifdef HALF
#extension GL_EXT_shader_16bit_storage : require
#endif

#include "interface.h"

// Without RoundingModeRTE and SignedZeroInfNanPreserve, a device may round either way and assume
// that every value is finite. shader_code.cc repeats both for f16.
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4467], 4462, 32);
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4466], 4461, 32);

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int kLoads = kNativeLoads;
layout(constant_id = kCheckedId) const bool kChecked = false;
layout(constant_id = kFusesId) const bool kFuses = false;
const int kThreads = int(gl_WorkGroupSize.x);

// Sum is the accumulator. Wide is what it widens to, once its products are added.
#if defined(INTEGER)
#define Sum int
#define Sum4 ivec4
#define Wide int
#define Wide4 ivec4
#else
#ifdef HALF_MATH
#define Sum float16_t
#define Sum4 f16vec4
#else
#define Sum float
#define Sum4 vec4
#endif
#define Wide float
#define Wide4 vec4
#endif

// SignedZeroInfNanPreserve covers arithmetic, comparisons and selection, but not fma(), max() or
// clamp(), so a value that may be infinite or NaN meets fma() only where the driver is known to keep
// it. Other compilers may fuse the plain form, which NVIDIA's does not under float controls.
#define MULTIPLY_ADD(Type) \
  Type MultiplyAdd(Type a, Type b, Type c) { return kFuses ? fma(a, b, c) : a * b + c; }
MULTIPLY_ADD(float)
MULTIPLY_ADD(vec4)
#ifdef HALF_MATH
MULTIPLY_ADD(f16vec4)
#endif
ivec4 MultiplyAdd(ivec4 a, ivec4 b, ivec4 c) { return a * b + c; }
vec4 MultiplyAdd(vec4 a, float b, vec4 c) { return MultiplyAdd(a, vec4(b), c); }
vec4 MultiplyAdd(vec4 a, vec4 b, float c) { return MultiplyAdd(a, b, vec4(c)); }
vec4 MultiplyAdd(vec4 a, float b, float c) { return MultiplyAdd(a, vec4(b), vec4(c)); }
// If either is NaN, the first.
float Max(float a, float b) { return b > a ? b : a; }
vec4 Max(vec4 a, vec4 b) { return mix(a, b, greaterThan(b, a)); }
ivec4 Max(ivec4 a, ivec4 b) { return max(a, b); }

#ifdef HALF
#define Native float16_t
#define Native4 f16vec4
#else
#define Native float
#define Native4 vec4
#endif

// In the order of kernels::Type.
const int kF32 = 0, kF16 = 1, kBf16 = 2, kU8 = 3, kS8 = 4, kS32 = 5, kU4 = 6, kS4 = 7, kBool = 8;
const int kS64 = 9, kE4m3fn = 10, kE5m2 = 11, kE4m3fnuz = 12, kE5m2fnuz = 13, kE8m0 = 14;

#define kInfinity uintBitsToFloat(0x7F800000u)
#define kNan uintBitsToFloat(0x7FC00000u)

// Groups come as a grid because one axis may hold only 65,535. The last row may have spare ones.
int Group() { return int(gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x); }

int Thread() {
#ifdef SUBGROUP
  // Nothing ties gl_LocalInvocationIndex to the lanes of a subgroup.
  return int(gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID);
#else
  return int(gl_LocalInvocationIndex);
#endif
}

// Takes the fastest digit off an index.
int Peel(inout int index, int size) {
  const int rest = int(uint(index) / uint(size));
  const int digit = index - rest * size;
  index = rest;
  return digit;
}

int CeilDiv(int a, int b) { return int(uint(a + b - 1) / uint(b)); }

// lane_bits is 2 in nc4hw4, and otherwise 0.
int ChannelOffset(int channel, int stride, int lane_bits) {
  return (channel >> lane_bits) * stride + (channel & ((1 << lane_bits) - 1));
}

// It keeps NaN.
vec4 Activate(vec4 value, float low, float high) {
  return mix(Max(value, vec4(low)), vec4(high), greaterThan(value, vec4(high)));
}

// A sum that no compiler regroups.
vec4 Ordered(vec4 first, vec4 second, vec4 third) {
  precise const vec4 sum = (first + second) + third;
  return sum;
}

// The first has few bits, so its product with an exponent is exact.
const float kLn2High = 0.693359375, kLn2Low = -2.12194440e-4;

// Gives r, where e^x = e^r * 2^power. Adding 1.5 * 2^23 rounds, and leaves the integer in the bits.
vec4 SplitExponent(vec4 x, out ivec4 power) {
  precise const vec4 shifted = MultiplyAdd(x, 1.44269504, 12582912.0);
  precise const vec4 whole = shifted - 12582912.0;
  power = floatBitsToInt(shifted) - 0x4B400000;
  if (kFuses) return fma(whole, vec4(-kLn2Low), fma(whole, vec4(-kLn2High), x));
  precise const vec4 rest = (x - whole * kLn2High) - whole * kLn2Low;
  return rest;
}

// 0 at a power of -127.
vec4 PowerOfTwo(ivec4 power) { return intBitsToFloat((power + 127) << 23); }

// exp() may err by 3 + 2|x| ulps, so it only gets what is left after a power of two. x <= 0.
vec4 Exp(vec4 x) {
  ivec4 power;
  const vec4 rest = SplitExponent(Max(vec4(-88.0), x), power);
  return mix(exp(rest) * PowerOfTwo(power), x, isnan(x));
}

// log2 of the elements in a word, two bits for each type. It is 0 for s64.
int PackingOf(int type) { return int(0xEAA2F294u >> (2 * type)) & 3; }

// Types are decoded without branches, so that one pipeline serves them all.
int DecodeInteger(uint word, int index, int type) {
  const int bits = 32 >> PackingOf(type);
  const uint top = word << (32 - bits - ((index * bits) & 31));
  return type == kS8 || type == kS4 ? int(top) >> (32 - bits) : int(top >> (32 - bits));
}

float DecodeFloat(uint word, int index, int type) {
  const uint low = word >> ((index & 1) * 16);
  const float other = uintBitsToFloat(type == kF32 ? word : low << 16);
  return type == kF16 ? unpackHalf2x16(low).x : other;
}

// The output's range ends with a band of canaries, whose last word takes the mark.
layout(binding = 1, std430) writeonly buffer Marks { int y_marks[]; };

int Within(int index, int length) {
  if (!kChecked || uint(index) < uint(length)) return index;
  y_marks[y_marks.length() - 1] = kStrayMark;
  return 0;
}

// Every input is read through this.
#define READ(name, index) name[Within(index, name.length())]

#define PARAMS(Type) layout(binding = 0) uniform Params { Type p; };

#define TABLE(slot, Type, name) \
  layout(binding = slot, std430) readonly buffer name##_block { Type name[]; };

// Defines Name(index, type), NameInteger(index, type), and NameQuad(index) for aligned native data.
#define TENSOR(slot, Name) \
  TABLE(slot, uint, Name##_words) \
  TABLE(slot, Native, Name##_values) \
  TABLE(slot, Native4, Name##_quads) \
  int Name##Integer(int index, int type) { \
    return DecodeInteger(READ(Name##_words, index >> PackingOf(type)), index, type); \
  } \
  float Name(int index, int type) { \
    if (kLoads == kNativeLoads || kHalfStorage) return float(READ(Name##_values, index)); \
    return DecodeFloat(READ(Name##_words, index >> PackingOf(type)), index, type); \
  } \
  vec4 Name##Quad(int index) { return vec4(READ(Name##_quads, index >> 2)); }

layout(binding = 1, std430) writeonly buffer WideValues { Wide y_values[]; };
layout(binding = 1, std430) writeonly buffer WideQuads { Wide4 y_quads[]; };

// Only the half flavours store a narrow type. The others leave that to finish.comp.
#ifdef HALF
const bool kHalfStorage = true;
layout(binding = 1, std430) writeonly buffer HalfValues { float16_t y_halves[]; };
layout(binding = 1, std430) writeonly buffer HalfQuads { f16vec4 y_half_quads[]; };
void Store(int index, float value) { y_halves[index] = float16_t(value); }
void StoreQuad(int index, vec4 value) { y_half_quads[index >> 2] = f16vec4(value); }
#else
const bool kHalfStorage = false;
void Store(int index, Wide value) { y_values[index] = value; }
void StoreQuad(int index, Wide4 value) { y_quads[index >> 2] = value; }
#endif
