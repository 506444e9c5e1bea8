// Access to tensors of any type and layout. Types are run-time values, which keeps the programs
// few; ALL_F32 folds them away.
#include "kernels/opencl/shared/arguments.h"

#define INLINE static inline __attribute__((always_inline))
#define KERNEL kernel __attribute__((reqd_work_group_size(kGroupSize, 1, 1))) void
#define START(element, ref) ((global element*)(arena + (size_t)(ref).at * kRegionAlignment))
#define AT(element, ref, index) START(element, ref)[checked(arena, ref, index, sizeof(element))]
#define LANES ((int4)(0, 1, 2, 3))

#ifdef ALL_F32
#define TYPE(ref) kTypeF32
#else
#define TYPE(ref) ((ref).type)
#endif

// A build for large tensors defines FIXED as assignments to a copy of the arguments, which the
// compiler then folds away. The general build keeps its loops, so that it compiles quickly.
#ifdef FIXED
#define IS_FIXED 1
#define UNROLLED _Pragma("unroll")
#else
#define FIXED
#define IS_FIXED 0
#define UNROLLED _Pragma("unroll 1")
#endif

// Every index passes through here. With CHECKED, one outside its region is recorded, and not used.
INLINE int checked(global uchar* arena, struct Ref ref, int index, int size) {
#ifdef CHECKED
  if (index < 0 || ((ulong)index + 1) * size > (ulong)ref.count * ref.element_bytes) {
    *(global struct Stray*)arena = (struct Stray){kStrayMark, ref.at, index};
    return 0;
  }
#endif
  return index;
}

// Oclgrind 21.10 miscomputes the overload of min() that takes a scalar.
INLINE int4 at_most(int4 values, int limit) { return min(values, (int4)(limit)); }

INLINE int divide(int n, struct Divisor d) {
  return (int)((mul_hi((uint)n, d.magic) + (uint)n) >> d.shift);
}

INLINE int4 divide4(int4 n, struct Divisor d) {
  return (int4)(divide(n.x, d), divide(n.y, d), divide(n.z, d), divide(n.w, d));
}

// Takes the fastest digit off a flat index.
INLINE int peel(int* index, struct Divisor d) {
  const int whole = *index;
  *index = divide(whole, d);
  return whole - *index * d.value;
}

INLINE float load_half(global uchar* arena, struct Ref ref, int at) {
  return vload_half(checked(arena, ref, at, 2), START(half, ref));
}

INLINE float load(global uchar* arena, struct Ref ref, int at) {
  if (TYPE(ref) == kTypeF32) return AT(float, ref, at);
  if (TYPE(ref) == kTypeF16) return load_half(arena, ref, at);
  if (TYPE(ref) == kTypeBf16) return as_float((uint)AT(ushort, ref, at) << 16);
  const int sign = TYPE(ref) == kTypeS8 ? 128 : 0;
  return (float)((AT(uchar, ref, at) ^ sign) - sign);
}

#define GATHER(element, ref, at)                                                              \
  ((element##4)(AT(element, ref, (at).x), AT(element, ref, (at).y), AT(element, ref, (at).z), \
                AT(element, ref, (at).w)))

INLINE float4 from_bf16(uint2 pairs) {
  return as_float4(
      (uint4)(pairs.x << 16, pairs.x & 0xFFFF0000u, pairs.y << 16, pairs.y & 0xFFFF0000u));
}

// With `whole`, the elements are the aligned vector at at.x.
INLINE float4 load4(global uchar* arena, struct Ref ref, int4 at, bool whole) {
  if (TYPE(ref) == kTypeF32) {
    return whole ? AT(float4, ref, at.x >> 2) : GATHER(float, ref, at);
  }
  if (TYPE(ref) == kTypeF16) {
    return whole ? vloada_half4(checked(arena, ref, at.x >> 2, 8), START(half, ref))
                 : (float4)(load_half(arena, ref, at.x), load_half(arena, ref, at.y),
                            load_half(arena, ref, at.z), load_half(arena, ref, at.w));
  }
  if (TYPE(ref) == kTypeBf16) {
    if (whole) return from_bf16(AT(uint2, ref, at.x >> 2));
    return as_float4(convert_uint4(GATHER(ushort, ref, at)) << 16);
  }
  const uchar4 bytes = whole ? AT(uchar4, ref, at.x >> 2) : GATHER(uchar, ref, at);
  const int sign = TYPE(ref) == kTypeS8 ? 128 : 0;
  return convert_float4((convert_int4(bytes) ^ sign) - sign);
}

INLINE ushort4 round_to_bf16(float4 value) {
#ifdef PTX_CONVERSIONS
  uint low, high;
  __asm__("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(low) : "f"(value.y), "f"(value.x));
  __asm__("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(high) : "f"(value.w), "f"(value.z));
  return as_ushort4((uint2)(low, high));
#else
  const uint4 bits = as_uint4(value);
  const uint4 rounded = (bits + 0x7FFFu + (bits >> 16 & 1u)) >> 16;
  return convert_ushort4(value != value ? (uint4)(0x7FC0u) : rounded);
#endif
}

#define SCATTER(element, ref, at, count, value)            \
  do {                                                     \
    AT(element, ref, (at).x) = (value).x;                  \
    if ((count) > 1) AT(element, ref, (at).y) = (value).y; \
    if ((count) > 2) AT(element, ref, (at).z) = (value).z; \
    if ((count) > 3) AT(element, ref, (at).w) = (value).w; \
  } while (0)

// Stores the first `count` values, at least one; with `whole`, the aligned vector at at.x. For an
// 8-bit type the values are whole numbers in its range.
INLINE void store4(global uchar* arena, struct Ref ref, int4 at, int count, bool whole,
                   float4 value) {
  if (TYPE(ref) == kTypeF32) {
    if (whole)
      AT(float4, ref, at.x >> 2) = value;
    else
      SCATTER(float, ref, at, count, value);
  } else if (TYPE(ref) == kTypeF16) {
    global half* p = START(half, ref);
    if (whole) {
      vstorea_half4_rte(value, checked(arena, ref, at.x >> 2, 8), p);
      return;
    }
#pragma unroll 1
    for (int i = min(count, 4); i > 0; --i) {
      vstore_half_rte(value.x, checked(arena, ref, at.x, 2), p);
      value = value.yzwx;
      at = at.yzwx;
    }
  } else if (TYPE(ref) == kTypeBf16) {
    const ushort4 bits = round_to_bf16(value);
    if (whole)
      AT(uint2, ref, at.x >> 2) = as_uint2(bits);
    else
      SCATTER(ushort, ref, at, count, bits);
  } else {
    const uchar4 bytes = convert_uchar4(convert_int4(value) & 255);
    if (whole)
      AT(uchar4, ref, at.x >> 2) = bytes;
    else
      SCATTER(uchar, ref, at, count, bytes);
  }
}

// The first `count` lanes, and `other` in the rest.
INLINE float4 keep(float4 value, int count, float other) {
  return LANES < count ? value : (float4)(other);
}

// Unlike clamp(), this lets NaN through.
INLINE float4 limit(float4 value, float low, float high) {
  return value < low ? (float4)(low) : value > high ? (float4)(high) : value;
}

INLINE int4 channel_offsets(struct View view, int4 channel) {
  return (channel >> view.block_shift) * view.channel + (channel & ((1 << view.block_shift) - 1));
}

struct Pixel {
  int image, row, column;
};

INLINE struct Pixel output_pixel(struct Window window, int index) {
  struct Pixel pixel;
  pixel.column = peel(&index, window.out_width);
  pixel.row = peel(&index, window.out_height);
  pixel.image = index;
  return pixel;
}

// Where the first tap of an output's window lies, perhaps in the padding.
INLINE struct Pixel window_origin(struct Window window, struct Pixel pixel) {
  pixel.row = pixel.row * window.stride_y - window.top;
  pixel.column = pixel.column * window.stride_x - window.left;
  return pixel;
}

INLINE struct Pixel tap_at(struct Window window, struct Pixel origin, int row, int column) {
  origin.row += row * window.dilation_y;
  origin.column += column * window.dilation_x;
  return origin;
}

INLINE bool inside(struct Window window, struct Pixel tap) {
  return ((uint)tap.row < (uint)window.in_height) & ((uint)tap.column < (uint)window.in_width);
}

INLINE int pixel_offset(struct View view, struct Pixel pixel) {
  return view.first + pixel.image * view.image + pixel.row * view.row + pixel.column * view.column;
}

// Lanes past `count` repeat the last channel, or hold a block's padding.
INLINE float4 load_channels(global uchar* arena, struct View view, int at, int channel, int count) {
  const int4 channels = channel + at_most(LANES, count - 1);
#ifdef ALL_F32
  // Each layout pays only for its own index arithmetic.
  if (view.quads) return load4(arena, view.data, at + channel_offsets(view, channel), true);
  if (!view.block_shift) return load4(arena, view.data, at + channels * view.channel, false);
#endif
  return load4(arena, view.data, at + channel_offsets(view, channels), view.quads);
}

INLINE void store_channels(global uchar* arena, struct View view, int at, int channel, int count,
                           float4 value) {
  store4(arena, view.data, at + channel_offsets(view, channel + LANES), count, view.quads, value);
}

// Returns the first channel of a site, and its output pixel in `pixel`.
INLINE int locate_site(struct Sites sites, struct Window window, bool channels_fastest, int index,
                       struct Pixel* pixel) {
  const int within = channels_fastest ? 0 : peel(&index, sites.plane);
  const int quad = peel(&index, sites.quads);
  *pixel = output_pixel(window, channels_fastest ? index : index * sites.plane.value + within);
  return 4 * quad;
}

// Images are [image * height + row][quad * width + column]. Reads outside them give zeros.
#define TEXELS (CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST)

INLINE int2 input_texel(struct Window window, struct Pixel pixel, int quad) {
  return (int2)(quad * window.in_width + pixel.column, pixel.image * window.in_height + pixel.row);
}

INLINE int2 output_texel(struct Window window, struct Pixel pixel, int quad) {
  return (int2)(quad * window.out_width.value + pixel.column,
                pixel.image * window.out_height.value + pixel.row);
}
