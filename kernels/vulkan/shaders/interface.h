// What the host tells the shaders. This file is both C++ and GLSL. Its structs hold only 4-byte
// scalars, so both languages lay them out alike. Offsets and strides count elements.
#ifndef OPCERT_KERNELS_VULKAN_SHADERS_INTERFACE_H_
#define OPCERT_KERNELS_VULKAN_SHADERS_INTERFACE_H_

#ifdef __cplusplus
namespace opcert::kernels::vulkan {
#endif

// The specialization constant that has a shader test each index that it reads at, and what the
// shader leaves behind if one is outside its input.
const int kCheckedId = 15;
const int kStrayMark = 0x53545259;

// The one that lets a shader use fma() on values that may not be finite.
const int kFusesId = 14;

// How a pipeline reads its inputs.
const int kNativeLoads = 0;       // f32, or f16 in the half flavours.
const int kDecodedLoads = 1;      // Any type, cut out of 32-bit words.
const int kQuantizedWeights = 2;  // As above, and weights are scaled as they are read.

// Divides by multiplying. A uniform block aligns a struct to 16 bytes, so these come first in
// theirs.
struct Divisor {
  int size, multiplier, shift, unused;
};

// A linear op is a list of jobs, each a matrix product. Its rows are output pixels, its columns
// are output channels, and its reduction follows a stretch of the table of taps.
struct Job {
  int x, w, y;  // Where each tensor's part starts.
  int channel, columns;
  int first_tap, depth;
  int height, width;
};

struct Tap {
  int x, w;    // Added to the row's place in x, and to the column's place in w.
  int dy, dx;  // Added to the row's coordinates, to find padding.
};

struct WeightScale {
  float scale, zero_point, offset, unused;
};

// The most taps that a tile takes at once. The table has three times this many spare entries.
const int kDeepestTile = 16;

// Which four values of an operand are one aligned vector. A line is a row of x or a column of w.
const int kGather = 0;
const int kTapQuads = 1;
const int kLineQuads = 2;

// Which four outputs are one aligned vector.
const int kNoQuads = 0;
const int kColumnQuads = 1;
const int kRowQuads = 2;

struct LinearParams {
  int x_type, w_type;
  int images, x_height, x_width, stride_y, stride_x;
  int x_image, x_row, x_column;
  int y_image, y_row, y_column, y_channel, y_lane_bits;
  int w_column;
  int x_zero_point, scales_per_channel, block;
  int jobs, row_tiles, column_tiles;
  int splits, split_depth, split_stride;
  int x_along_k, w_along_k, y_along_columns, y_quads, lanes;
  int has_bias, partial;
  float low, high;
};

const int kMaxWindow = 0;
const int kAverageWindow = 1;
const int kDepthwiseWindow = 2;

// Every layout is [planes, height, width, inner].
struct WindowParams {
  int type, w_type, items;
  int inner, planes_per_image, channels;
  int x_height, x_width, y_height, y_width;
  int kernel_y, kernel_x, stride_y, stride_x, dilation_y, dilation_x, pad_top, pad_left;
  int counted_top, counted_left, counted_bottom, counted_right;
  int lanes_y, lanes_x;
  int zero_point, w_tap, has_bias;
  float low, high;
};

struct AttentionParams {
  int type, mask_type, has_mask;
  int batches, heads, kv_heads, queries, keys, depth, value_size;
  int mask_batch, mask_head, mask_query;
  int diagonal;  // Query i sees the keys up to i + diagonal.
  int query_tiles, value_tiles, splits, split_keys;
  float scale;
};

const int kFinishFloats = 0;
const int kRequantize = 1;
const int kQuantize = 2;
const int kDequantize = 3;

struct FinishParams {
  int x_type, y_type, bias_type, count, splits;
  int channels, channel_stride, lane_bits;
  int has_bias, scales_per_channel;
  float low, high;
};

#ifdef __cplusplus
}  // namespace opcert::kernels::vulkan
#endif

#endif  // OPCERT_KERNELS_VULKAN_SHADERS_INTERFACE_H_
