// Loads and stores of every type, with no 8-bit or 16-bit storage. A quad is four neighbours that
// start at a multiple of four, in a type of 8 to 32 bits.
#include "numbers/formats.glsl"
#include "numbers/long.glsl"

// A pipeline for large tensors fixes some parameters as constants. The rest share one that has -1.
#define FIXED(constant, parameter) ((constant) >= 0 ? (constant) : (parameter))

// As Peel, without a division.
int Peel(inout int index, Divisor divisor) {
  uint high, low;
  umulExtended(uint(index) << 1, uint(divisor.multiplier), high, low);
  const int rest = int(high >> divisor.shift);
  const int digit = index - rest * divisor.size;
  index = rest;
  return digit;
}

uvec4 SplitHalves(uvec2 words) { return words.xxyy >> uvec4(0, 16, 0, 16) & 0xFFFFu; }
uvec4 SplitBytes(uint word) { return uvec4(word) >> uvec4(0, 8, 16, 24) & 0xFFu; }
int ShiftOf(int index, int type) { return index << (5 - PackingOf(type)) & 31; }

// Adds to TENSOR the bits of an element or a quad, an integer as a Long, and a quad of floats.
#define ELEMENTS(slot, Name) \
  TENSOR(slot, Name) \
  TABLE(slot, uvec2, Name##_pairs) \
  TABLE(slot, uvec4, Name##_lines) \
  uint Name##Bits(int index, int type) { \
    return READ(Name##_words, index >> PackingOf(type)) >> ShiftOf(index, type) & MaskOf(type); \
  } \
  uvec4 Name##QuadBits(int index, int type) { \
    if (PackingOf(type) == 0) return READ(Name##_lines, index >> 2); \
    if (PackingOf(type) == 1) return SplitHalves(READ(Name##_pairs, index >> 2)); \
    return SplitBytes(READ(Name##_words, index >> 2)); \
  } \
  Long Name##Long(int index, int type) { \
    if (type == kS64) return READ(Name##_pairs, index); \
    return LongOf(Name##Integer(index, type)); \
  } \
  vec4 Name##Floats(int index, int type) { \
    if (kHalfStorage) return Name##Quad(index); \
    if (type == kF32) return uintBitsToFloat(READ(Name##_lines, index >> 2)); \
    return DecodeFloats(SplitHalves(READ(Name##_pairs, index >> 2)), type); \
  }

// One narrow element shares its word with other threads' elements, and is stored by two atomics.
#define OUTPUT(slot, Name) \
  layout(binding = slot, std430) buffer Name##_word_block { uint Name##_words[]; }; \
  layout(binding = slot, std430) writeonly buffer Name##_pair_block { uvec2 Name##_pairs[]; }; \
  layout(binding = slot, std430) writeonly buffer Name##_line_block { uvec4 Name##_lines[]; }; \
  void Name##PutBits(int index, int type, uint bits) { \
    if (PackingOf(type) == 0) { \
      Name##_words[index] = bits; \
    } else { \
      atomicAnd(Name##_words[index >> PackingOf(type)], ~(MaskOf(type) << ShiftOf(index, type))); \
      atomicOr(Name##_words[index >> PackingOf(type)], bits << ShiftOf(index, type)); \
    } \
  } \
  void Name##PutQuadBits(int index, int type, uvec4 bits) { \
    if (PackingOf(type) == 0) { \
      Name##_lines[index >> 2] = bits; \
    } else if (PackingOf(type) == 1) { \
      Name##_pairs[index >> 2] = bits.xz | bits.yw << 16; \
    } else { \
      Name##_words[index >> 2] = bits.x | bits.y << 8 | bits.z << 16 | bits.w << 24; \
    } \
  } \
  void Name##PutLong(int index, int type, Long value) { \
    if (type == kS64) { \
      Name##_pairs[index] = value; \
    } else { \
      Name##PutBits(index, type, value.x & MaskOf(type)); \
    } \
  } \
  void Name##Put(int index, int type, float value) { \
    Name##PutBits(index, type, EncodeFloats(vec4(value), type).x); \
  } \
  void Name##PutFloats(int index, int type, vec4 value) { \
    Name##PutQuadBits(index, type, EncodeFloats(value, type)); \
  }
