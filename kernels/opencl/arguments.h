// The arguments of every kernel. The host includes this file and each program starts with it, so
// it holds only 32-bit members, which both sides lay out alike.
#ifdef __cplusplus
#pragma once
namespace opcert::kernels::opencl {
#endif

// Fixed, because PoCL compiles a kernel again for each new work-group size.
enum { kGroupSize = 256, kAttentionGroupSize = 128 };
// What one work-group of attention computes.
enum { kQueryTile = 32, kValueTile = 128 };
// A work-item of a normalization holds this many quads of its run in registers.
enum { kHeldQuads = 4 };
// In the order of kernels::Type.
enum { kTypeF32, kTypeF16, kTypeBf16, kTypeU8, kTypeS8, kTypeS32, kTypeU4, kTypeS4, kTypeBool };

// A region of the arena. A canary lies at 0, so that offset means an absent tensor.
struct Ref {
  int at;
  int type;
  int bytes;
};

// What a checked kernel leaves at the start of the arena after an index outside its region.
enum { kStrayMark = 0x53545259 };
struct Stray {
  int mark;
  int region;  // Its `at`.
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

struct Weights {
  struct Ref data, scale, zero_point, offset;
  int first;
  int matrix, filter, channel, row, column;  // Strides.
  int blocks_per_filter;                     // 0 if all filters share one scale.
  struct Divisor block;
  int quads;  // Four channels are one aligned vector of floats.
};

// Weights as [matrix][tap][channel][column], 32 bits each, with zeros as padding.
struct Packed {
  struct Ref data;
  struct Divisor depth;  // Padded channels.
  struct Divisor rows;   // Padded taps * depth.
  struct Divisor pitch;  // Padded columns.
  int columns;
  int count;
};

// Every op with weights is a convolution of `slices` independent groups or batches.
struct Linear {
  struct View x, y;
  struct Window window;
  struct Weights w;
  struct Packed packed;
  struct Ref bias, multipliers;
  struct Ref batches;  // For each slice, the offsets of x and y and the matrix of w.
  int slices;
  int channels;  // For one slice, as is `filters`.
  struct Divisor filters;
  int x_zero_point;
  float y_zero_point, low, high;
};

struct GemmArguments {
  struct Linear op;
  struct Divisor filter_tiles, pixel_tiles, splits;
  int rows_per_split;
  struct Ref partials;  // [split][slice][pixel][pitch], if there are several splits.
  int pixel_quads;      // Four output pixels are one aligned vector.
};

struct GemvArguments {
  struct Linear op;
  struct Team team;
};

struct DirectArguments {
  struct Linear op;
  struct Sites sites;
};

// Compressed rows of blocks that are `height` filters high.
struct SparseArguments {
  struct Linear op;
  struct Ref starts;
  struct Ref taps;    // For each block: its offset in x, its row and its column in the window.
  struct Ref values;  // Four for each block.
  int height;
  struct Divisor pixel_quads;
  int count;
};

struct PoolArguments {
  struct View x, y;
  struct Window window;
  struct Sites sites;
  struct Team team;
  int channels;
  int average, count_pad, bottom, right;
  int zero_point;
};

// Moves a tensor between the arena and an image. Each group starts a new texel.
struct ImageArguments {
  struct View tensor;
  struct Divisor width, height, quads, quads_per_group;
  int channels_per_group;
  int count;
  float zero_point;
};

// A run is one image's group of channels. It is walked `width` interleaved channels at a time.
struct RunArguments {
  struct View x;
  struct Ref y, gamma, beta;
  struct Ref partials, totals;  // Pairs of statistics: for each chunk, and for each run.
  struct Divisor groups, width, pixels, chunks;
  struct Team team;
  int runs, channels, length;
  int quads;
  int centred;
  float eps;
};

struct AttentionArguments {
  struct Ref x, key, value, mask, y;
  struct Divisor query_tiles, value_tiles, heads, heads_per_key;
  int queries, keys, depth, value_depth;
  int mask_batch, mask_head, mask_query;  // Strides.
  int reach;                              // Query i sees the keys up to i + reach.
  float scale;
};

struct ConversionArguments {
  struct Ref x, y, scale, zero_point;
  struct Divisor plane, blocks;  // Offset / plane % blocks is the block of channels.
  int block_shift;
  int scales;
  int count;
};

struct RangeArguments {
  struct Ref x, extremes, scale, zero_point;
  int count;
};

#ifdef __cplusplus
}  // namespace opcert::kernels::opencl
#endif
