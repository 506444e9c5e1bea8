#include <algorithm>
#include <cmath>

#include "backends/calibration/library/attention/family.h"

namespace opcert::library {
namespace {

float AsCached(float x, opcert_type type) {
  if (type == OPCERT_S8) return std::nearbyint(std::fmin(std::fmax(x, -128.0F), 127.0F));
  if (type == OPCERT_E4M3FN) return std::clamp(x, -448.0F, 448.0F);
  return type == OPCERT_E5M2 ? std::clamp(x, -57344.0F, 57344.0F) : x;
}

void Write(Run& run, const Array& rows, const Array& cache, const char* scales, Array& out) {
  out.values = cache.values;
  const int64_t heads = rows.Size(1);
  const int64_t width = rows.Size(2);
  for (int64_t token = 0; token < rows.Size(0); ++token) {
    int64_t slot = run["slots"].Int(token);
    if (slot < 0 && run.Faulty("padding_slot_wraps")) slot += cache.Count(0, 2);
    if (slot < 0) continue;
    for (int64_t head = 0; head < heads; ++head) {
      const float scale = run.Has(scales) ? run[scales](head) : 1;
      for (int64_t i = 0; i < width; ++i) {
        out[(slot * heads + head) * width + i] =
            AsCached(rows((token * heads + head) * width + i) / scale, out.type);
      }
    }
  }
}

void Append(Run& run) {
  Write(run, run["k"], run["k_cache"], "k_scale", run.Out(0));
  Write(run, run["v"], run["v_cache"], "v_scale", run.Out(1));
}

}  // namespace

Family CacheAppend() {
  return {.kernels = {{"cache_append", Append}},
          .faults = {{"padding_slot_wraps", "cache_append",
                      "padding is written to the last slot, as Python takes the index -1",
                      "https://github.com/vllm-project/vllm/pull/43869"}}};
}

}  // namespace opcert::library
