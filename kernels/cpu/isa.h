// The microkernels of one SIMD target. Everything else in kernels/cpu is compiled once, and reaches
// vector code only through this table.
//
// A microkernel touches exactly the elements that it is given, except where a comment says "slack":
// there it may read one vector past the end, so the memory must be a Buffer's.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "kernels/cpu/targets.h"

namespace opcert::kernels::cpu {

// What turns a sum into an output. The arrays have one entry per output channel, and slack.
struct Epilogue {
  const void* bias = nullptr;         // f32 or s32. Only a float GEMM may leave it out.
  const float* multiplier = nullptr;  // Integer ops.
  float low = -__builtin_inff();      // For integer ops, before the zero point is added.
  float high = __builtin_inff();
  int32_t zero_point = 0;

  Epilogue From(int64_t channel) const {
    Epilogue rest = *this;
    if (bias) rest.bias = static_cast<const int32_t*>(bias) + channel;
    if (multiplier) rest.multiplier += channel;
    return rest;
  }
};

// Some rows of A times one panel of B. Both are made of 32-bit words: an f32, two s16 or four
// bytes. A row is `run` words at each of the byte offsets `taps`, which is how a window is read in
// place. The panel is [tap_count * run][columns rounded up to whole vectors].
struct GemmBlock {
  const uint8_t* const* rows;
  int64_t row_count;
  const int64_t* taps;
  int64_t tap_count;
  int64_t run;
  const void* panel;
  int64_t columns;
  void* y;
  int64_t y_stride;
  bool accumulate;  // f32: start from y, not from the bias.
  Epilogue epilogue;
  bool compact;  // The panel's rows are `columns` words apart, and not whole vectors.
};

// Adjacent channels-last output pixels whose windows hold the same real taps. Steps are in
// elements. `x` needs slack if a pixel is narrower than a vector.
struct WindowBlock {
  const void* x;
  void* y;
  int64_t pixels, channels;
  int64_t rows, columns;
  int64_t pixel_step, row_step, column_step;
  const void* weights;  // [row][column][channel], with slack: f32 or s16.
  int64_t weight_row_step;
  float scale;  // Of an average.
  int32_t x_zero_point;
  Epilogue epilogue;
};

// A stretch of the reduction of one or four filters that share their non-zero positions. Sums wait
// in y from one stretch to the next.
struct SparseFilters {
  int64_t first;
  int64_t count;  // Of non-zero blocks.
  int32_t height;
  bool opens, closes;
};

// Planar pixels times block-sparse filters. `x` needs slack if the pixels do not fill a vector.
struct SparseBlock {
  const float* x;
  int64_t pixels;
  const SparseFilters* filters;
  int64_t filter_blocks;
  const int64_t* offsets;  // Into x, per non-zero block.
  const float* weights;
  float* y;
  int64_t y_stride;
  Epilogue epilogue;
};

// Of x - pivot, and of its square.
struct Sums {
  double first = 0;
  double second = 0;
};

// One query's scores against one block of keys, and the softmax so far.
struct ScoreRow {
  float* scores;  // With slack. Replaced by the weights, which are 0 from `visible` to `count`.
  int64_t visible, count;
  float scale;
  const float* added;
  const uint8_t* kept;
  float* sums;  // The weighted values so far.
  int64_t value_size;
};
struct RunningSoftmax {
  float maximum = -__builtin_inff();
  double total = 0;
};

// Real = scale * (q - zero_point) + offset. The arrays hold one value, or one per element.
struct Affine {
  const float* scale;
  const int32_t* zero_point;
  bool per_element;
  bool is_signed;
  float offset = 0;
};

struct Isa {
  std::string name;
  int64_t lanes;  // Of f32.
  int64_t panel_columns;

  using Gemm = void (*)(const GemmBlock&);
  Gemm gemm_f32, gemm_s16;
  Gemm gemm_u8s8;  // Null without an int8 dot-product instruction.
  bool amx;        // Products of u8 and s8 go to MultiplyOnAmx.
  void (*sparse)(const SparseBlock&);

  // Each is indexed by the input: f32, u8, s8.
  using Window = void (*)(const WindowBlock&);
  Window depthwise[3], average[3], maximum[3];

  // F(2,3). The 16 planes are `plane_step` apart; they and `x` have slack.
  void (*winograd_input)(const float* x, int64_t row_step, int64_t channels, float* planes,
                         int64_t plane_step);
  void (*winograd_output)(const float* planes, int64_t plane_step, int64_t channels,
                          const Epilogue& epilogue, float* const corners[4]);

  Sums (*sum_run)(const float* x, int64_t count, float pivot);
  // Adds to `first` and `second`, which have room for whole vectors. `pivots` has slack.
  void (*sum_columns)(const float* x, int64_t rows, int64_t columns, const float* pivots,
                      double* first, double* second);
  // y = (x - mean) * scale * gamma + beta + shift, where gamma and beta may be null.
  void (*normalize_run)(const float* x, int64_t count, float mean, float scale, float shift,
                        const float* gamma, const float* beta, float* y);
  // The three arrays have slack.
  void (*normalize_columns)(const float* x, int64_t rows, int64_t columns, const float* means,
                            const float* scales, const float* shifts, float* y);
  // sum = x + residual. Returns the sum of its squares.
  double (*add_and_square)(const float* x, const float* residual, int64_t count, float* sum);
  void (*bias_gelu)(const float* x, const float* bias, int64_t count, float* y);
  void (*softmax_run)(const float* x, int64_t count, float* y);
  // At most one vector of columns.
  void (*softmax_columns)(const float* x, int64_t rows, int64_t stride, int64_t columns, float* y);
  void (*softmax_step)(const ScoreRow& row, RunningSoftmax& running);

  // Each is indexed by the 16-bit type: f16, bf16.
  void (*widen[2])(const uint16_t* x, int64_t count, float* y);
  void (*narrow[2])(const float* x, int64_t count, uint16_t* y);
  void (*quantize)(const float* x, int64_t count, const Affine& affine, uint8_t* y);
  void (*dequantize)(const uint8_t* x, int64_t count, const Affine& affine, float* y);
  void (*centre)(const uint8_t* x, int64_t count, bool is_signed, int32_t zero_point, int16_t* y);
  void (*flip_signs)(const uint8_t* x, int64_t count, uint8_t* y);
  void (*clamp)(float* y, int64_t count, float low, float high);
  // Widens [low, high] to hold every element.
  void (*range)(const float* x, int64_t count, float& low, float& high);
  // Of 32-bit words: y[column][row] = x[row][column].
  void (*transpose)(const void* x, int64_t rows, int64_t columns, int64_t x_stride, void* y,
                    int64_t y_stride);
};

// The best target, with AMX for int8 products.
inline constexpr std::string_view kAmx = "amx";

// One of IsaNames(), or kAmx if HasAmx().
Isa LoadIsa(std::string_view name);

}  // namespace opcert::kernels::cpu
