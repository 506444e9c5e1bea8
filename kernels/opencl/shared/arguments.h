// What the kernels' arguments are made of. Both the host and the programs include each arguments.h,
// so they hold only members that both sides lay out alike.
#ifdef __cplusplus
#pragma once
namespace opcert::kernels::opencl {
#endif

// Fixed, because PoCL compiles a kernel again for each new work-group size.
enum { kGroupSize = 256 };
// In the order of kernels::Type.
enum {
  kTypeF32,
  kTypeF16,
  kTypeBf16,
  kTypeU8,
  kTypeS8,
  kTypeS32,
  kTypeU4,
  kTypeS4,
  kTypeBool,
  kTypeS64,
  kTypeE4m3fn,
  kTypeE5m2,
  kTypeE4m3fnuz,
  kTypeE5m2fnuz,
  kTypeE8m0,
  kTypeE2m1,
  kTypeQ40,
  kTypeQ80 = kTypeQ40 + 3,
  kTypeQ4K = kTypeQ40 + 8,
  kTypeQ6K = kTypeQ40 + 10
};

// Regions start at multiples of this many bytes.
enum { kRegionAlignment = 256 };

// A region of the arena. A canary lies at 0, so that offset means an absent tensor.
struct Ref {
  unsigned int at;  // In steps of kRegionAlignment, so that the arena may pass 4 GiB.
  int type;
  unsigned int count;  // Of elements; of bytes, for a 4-bit type.
  int element_bytes;
};

// What a checked kernel leaves at the start of the arena after an index outside its region.
enum { kStrayMark = 0x53545259 };
struct Stray {
  int mark;
  unsigned int region;  // Its `at`.
  int index;
};

// Divides any non-negative int by a multiplication and a shift.
struct Divisor {
  int value;
  unsigned int magic;
  int shift;
};

// A tensor as images, channels, rows and columns. Strides are in elements.
struct View {
  struct Ref data;
  int first;
  int image, channel, row, column;
  int block_shift;       // 2 if `channel` steps over blocks of four, else 0.
  int channels_fastest;  // Neighbouring work-items should take neighbouring channels.
  int quads;             // Each quad of channels that the kernel asks for is one aligned vector.
};

// The 2^log_lanes work-items that share one reduction.
struct Team {
  int log_lanes;
  int interleaved;  // Neighbouring work-items belong to different teams.
};

struct Window {
  int in_height, in_width;
  struct Divisor out_height, out_width;
  int pixels;  // Of the output, over all images.
  int height, width;
  int stride_y, stride_x;
  int dilation_y, dilation_x;  // Negative in a phase of a transposed convolution.
  int top, left;
};

// Numbers the pairs of an output pixel and a quad of channels in the order of memory.
struct Sites {
  struct Divisor quads, plane;
  int count;
};

#ifdef __cplusplus
}  // namespace opcert::kernels::opencl
#endif
