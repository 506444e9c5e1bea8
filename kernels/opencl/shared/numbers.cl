// Quads of every scalar type. A program computes in `number`: a float, or with INTEGER a long.
#include "kernels/opencl/shared/small_floats.cl"

INLINE bool is_integer(int type) { return type >= kTypeU8 && type <= kTypeS64; }

INLINE long load_index(global uchar* arena, struct Ref ref, int at) {
  return ref.type == kTypeS64 ? AT(long, ref, at) : AT(int, ref, at);
}

INLINE void store_index(global uchar* arena, struct Ref ref, int at, int index) {
  if (ref.type == kTypeS64) {
    AT(long, ref, at) = index;
  } else {
    AT(int, ref, at) = index;
  }
}

INLINE uint4 load_nibbles(global uchar* arena, struct Ref ref, int4 at, bool whole) {
  if (whole) at = at.x + LANES;
  return convert_uint4(GATHER(uchar, ref, at >> 1)) >> as_uint4(at & 1) * 4 & 15u;
}

// As load4, which also gives the 8-bit integers.
INLINE float4 load_floats(global uchar* arena, struct Ref ref, int4 at, bool whole) {
  if (ref.type < kTypeE4m3fn) return load4(arena, ref, at, whole);
  const uint4 codes = ref.type == kTypeE2m1 ? load_nibbles(arena, ref, at, whole)
                      : whole               ? bytes_of(AT(uint, ref, at.x >> 2))
                                            : convert_uint4(GATHER(uchar, ref, at));
  return from_small_float(ref.type, codes);
}

INLINE long4 load_integers(global uchar* arena, struct Ref ref, int4 at, bool whole) {
  if (ref.type == kTypeS64) return whole ? AT(long4, ref, at.x >> 2) : GATHER(long, ref, at);
  if (ref.type == kTypeS32)
    return convert_long4(whole ? AT(int4, ref, at.x >> 2) : GATHER(int, ref, at));
  const uint4 codes = ref.type == kTypeU4 || ref.type == kTypeS4 ? load_nibbles(arena, ref, at, whole)
                      : whole ? bytes_of(AT(uint, ref, at.x >> 2))
                              : convert_uint4(GATHER(uchar, ref, at));
  const int sign = ref.type == kTypeS8 ? 128 : ref.type == kTypeS4 ? 8 : 0;
  return convert_long4((as_int4(codes) ^ sign) - sign);
}

#define STORE_QUAD(element, value)              \
  do {                                          \
    const element##4 stored = (value);          \
    if (whole) {                                \
      AT(element##4, ref, at.x >> 2) = stored;  \
    } else {                                    \
      SCATTER(element, ref, at, count, stored); \
    }                                           \
  } while (0)

// Both are as store4. An element of 4 bits gets a whole byte, since work-items cannot share one.
INLINE void store_floats(global uchar* arena, struct Ref ref, int4 at, int count, bool whole,
                         float4 value) {
  if (ref.type <= kTypeBf16) {
    store4(arena, ref, at, count, whole, value);
  } else {
    STORE_QUAD(uchar, convert_uchar4(to_small_float(ref.type, value)));
  }
}

INLINE void store_integers(global uchar* arena, struct Ref ref, int4 at, int count, bool whole,
                           long4 value) {
  const uint4 low = convert_uint4(as_ulong4(value) & 0xFFFFFFFFul);
  if (ref.type == kTypeS64) {
    STORE_QUAD(long, value);
  } else if (ref.type == kTypeS32) {
    STORE_QUAD(uint, low);
  } else {
    STORE_QUAD(uchar, convert_uchar4(low & 255u));
  }
}

#ifdef INTEGER
typedef long number;
typedef long4 number4;
#define LOWEST LONG_MIN
#define HIGHEST LONG_MAX
#define load_numbers load_integers
#define to_numbers convert_long4
#define to_mask convert_long4
#else
typedef float number;
typedef float4 number4;
#define LOWEST (-INFINITY)
#define HIGHEST INFINITY
#define load_numbers load_floats
#define to_numbers convert_float4
#define to_mask(condition) (condition)
#endif

// PoCL 3.1 gets the sine and cosine of a vector wrong in small lanes if another lane is huge.
#define BY_LANES(function, a) \
  ((float4)(function((a).x), function((a).y), function((a).z), function((a).w)))

#define IS_NAN(a) ((a) != (a))
// NaN wins both.
#define GREATER_OF(a, b) ((a) > (b) || IS_NAN(a) ? (a) : (b))
#define LESSER_OF(a, b) ((a) < (b) || IS_NAN(a) ? (a) : (b))

// Converts to the tensor's type as a cast does.
INLINE void store_numbers(global uchar* arena, struct Ref ref, int4 at, int count, bool whole,
                          number4 value) {
  if (!is_integer(ref.type)) {
    store_floats(arena, ref, at, count, whole, convert_float4(value));
    return;
  }
  const number4 zero = 0;
#ifndef INTEGER
  // Past this a cast is undefined.
  value = fmin(fmax(value != value ? zero + 1 : value, zero - 0x1p62f), zero + 0x1p62f);
#endif
  store_integers(arena, ref, at, count, whole,
                 ref.type == kTypeBool ? -convert_long4(value != zero) : convert_long4(value));
}
