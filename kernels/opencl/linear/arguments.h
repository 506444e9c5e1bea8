#ifdef __cplusplus
#pragma once
#include "kernels/opencl/shared/arguments.h"
namespace opcert::kernels::opencl {
#endif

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

#ifdef __cplusplus
}  // namespace opcert::kernels::opencl
#endif
