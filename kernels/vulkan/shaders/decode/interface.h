// The parameters of paged decode attention, in both C++ and GLSL.
#ifndef OPCERT_KERNELS_VULKAN_SHADERS_DECODE_INTERFACE_H_
#define OPCERT_KERNELS_VULKAN_SHADERS_DECODE_INTERFACE_H_

#ifdef __cplusplus
#include "kernels/vulkan/shaders/interface.h"

namespace opcert::kernels::vulkan {
#endif

// The features of its queries that a group keeps in shared memory at once.
const int kStagedFeatures = 256;

// The partial results are [sequence, head, split], each its sums, its maximum and its total weight.
struct DecodeParams {
  Divisor page;
  int type, cache_type;
  int seqs, heads, kv_heads, depth, value_size, pages, max_pages, window;
  int head_tiles, value_tiles, columns, splits, split_keys;
  int has_key_scales, has_value_scales, has_slopes, has_sinks;
  float scale, softcap;
};

#ifdef __cplusplus
}  // namespace opcert::kernels::vulkan
#endif

#endif  // OPCERT_KERNELS_VULKAN_SHADERS_DECODE_INTERFACE_H_
