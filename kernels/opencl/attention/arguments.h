#ifdef __cplusplus
#pragma once
#include "kernels/opencl/shared/arguments.h"
namespace opcert::kernels::opencl {
#endif

enum { kAttentionGroupSize = 128 };
// What one work-group of attention computes.
enum { kQueryTile = 32, kValueTile = 128 };

struct AttentionArguments {
  struct Ref x, key, value, mask, y;
  struct Divisor query_tiles, value_tiles, heads, heads_per_key;
  int queries, keys, depth, value_depth;
  int mask_batch, mask_head, mask_query;  // Strides.
  int reach;                              // Query i sees the keys up to i + reach.
  float scale;
};

struct DecodeArguments {
  struct Ref q, key, value, page_table, lengths, key_scale, value_scale, slopes, sinks, y, lse;
  struct Ref parts;       // [sequence][head][split][feature], not yet divided by their sums.
  struct Ref statistics;  // [sequence][head][split]: the greatest score, and the weights' sum.
  struct Divisor head_quads, value_tiles, key_heads, splits, heads, page_size;
  int sharing;  // Heads of queries for each head of keys.
  int depth, value_depth;
  int pages;  // In a row of the table.
  int keys_per_split;
  int window;  // The most keys that a query sees.
  int whole;   // Keys and values are aligned vectors of eight.
  float scale, softcap;
};

#ifdef __cplusplus
}  // namespace opcert::kernels::opencl
#endif
