// The microkernels of decoding, where a few rows meet far more weights or keys than fit in cache.
// Those are read once, in the type that they are stored in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "kernels/common/tensor.h"

namespace opcert::kernels::cpu {

// Row j starts indices[j] * stride bytes after the origin.
struct StoredRows {
  const std::byte* origin;
  const int64_t* indices;
  int64_t stride;
};

// Some rows of f32 and `count` stored rows of `length` elements. Each line that is read from
// `rows` prefetches the same line of `ahead`.
struct RowProduct {
  const float* x;
  int64_t x_rows, x_stride;
  StoredRows rows, ahead;
  int64_t count, length;
  float* y;
  int64_t y_stride;
};

struct RowKernels {
  // y[i][j] = the sum over k of x[i][k] * rows[j][k]. The count is rounded up to a multiple of 4.
  void (*dot)(const RowProduct&);
  // y[i][k] += the sum over j of x[i][j] * rows[j][k].
  void (*blend)(const RowProduct&);
};

// Adds rows of f32 times one panel of integer weights to y. The panel has a filter in each lane,
// and for each block these vectors: any zero points, `words` of unsigned codes, scales, any
// offsets. Each block of x is padded with zeros to as many terms, and followed by its sum.
struct CodeProduct {
  const float* x;
  int64_t x_rows;
  const std::byte* panel;
  int64_t blocks, words, columns;
  bool has_zero_points, has_offsets;
  float zero_point;  // Of every block, if the panel has none.
  float* y;
  int64_t y_stride;
};

// Neighbouring activations as codes times one scale.
struct QuantizedRun {
  static constexpr int kLength = 32;

  int8_t codes[kLength];
  float scale;
  // What the weights' zero point adds to a product: over each half of the run, and over all of it.
  int32_t half_offsets[2], offset;
  float code_sum;
};

// Adds rows of activations times one panel of GGUF weights to y. The panel has a filter in each
// lane, and for each block in turn the block's 32-bit words as vectors, and then any lone f16
// scales.
struct PanelProduct {
  const QuantizedRun* x;
  int64_t x_rows;
  const std::byte* panel;
  int64_t blocks, columns;
  float* y;
  int64_t y_stride;
};

// A GGUF block is `words` 32-bit words from byte `words_at`, and may have a lone f16 scale.
struct BlockLayout {
  int values, words, words_at;
  int scale_at;  // Negative if the scale is among the words.
  int zero_point;

  constexpr int Bytes() const { return 4 * words + (scale_at < 0 ? 0 : 2); }
};

struct BlockKernel {
  const char* name;
  BlockLayout layout;
  void (*multiply)(const PanelProduct&);
};

struct DecodeIsa {
  // Both throw Unsupported for a type that has no kernel.
  const RowKernels& RowsOf(Type type) const;
  const BlockKernel& BlocksOf(Type type) const;

  int64_t lanes;  // Of f32.
  RowKernels f32, f16, bf16, s8, e4m3fn, e5m2;
  void (*codes_4bit)(const CodeProduct&);
  void (*codes_8bit)(const CodeProduct&);
  BlockKernel q4_0, q8_0, q4_k, q6_k;
  // Returns whether x is finite. A run that is not counts as zeros.
  bool (*quantize)(const float* x, int64_t runs, int zero_point, QuantizedRun* y);
};

DecodeIsa LoadDecodeIsa(std::string_view target);

}  // namespace opcert::kernels::cpu
