// Attention with one query for each head. The keys of a sequence are cut into splits, each with its
// own online softmax, and those are merged. The cuts depend on the length alone, not on the
// threads.
#pragma once

#include "kernels/cpu/kernel.h"

namespace opcert::kernels::cpu {

struct KeyRange {
  int64_t begin, end;
};

// Any pointer but q, keys, values and y may be null.
struct SplitAttention {
  // The keys that each sequence sees. Its query stands at the last of them.
  std::vector<KeyRange> ranges;
  int64_t kv_heads, heads, depth, value_size;
  const float* q;  // [sequence][head][depth].

  Type cache_type;
  const std::byte *keys, *values;  // [page][page_size][kv_heads][depth or value_size].
  int64_t page_size;
  const int32_t* page_table = nullptr;  // Without it, sequence s has page s alone.
  int64_t max_pages = 1;

  float scale;
  float softcap = 0;
  const float *key_scales = nullptr, *value_scales = nullptr;
  const float *slopes = nullptr, *sinks = nullptr;
  // A mask of either kind, and where each query's row of it starts.
  const float* added = nullptr;
  const uint8_t* kept = nullptr;
  const int64_t* mask_rows = nullptr;

  float* y;
  float* log_sums = nullptr;
};

void Attend(Engine& engine, const SplitAttention& attention, Workspace& scratch);

}  // namespace opcert::kernels::cpu
