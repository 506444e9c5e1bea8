// Puts new tokens' keys and values into a paged cache.
#include "reference/ops/attention/family.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

Value AsCached(const Value& x, const Value& scales, ElementType type) {
  const Value scale = scales ? Reshape(scales, {-1, 1}) : Value(1.0);
  if (!IsFloat(type)) return Quantize(x, scale, 0.0, type);
  const Value scaled = scales ? Widen(x) / scale : Widen(x);
  return Narrow(IsMiniFloat(type) ? Clamp(scaled, Lowest(type), Highest(type)) : scaled, type);
}

// Padding goes to one more slot, which is then cut off.
Value Appended(const Value& cache, const Value& slots, const Value& rows) {
  const int64_t count = cache.size(0) * cache.size(1);
  const Value places = Where(Less(slots, Indices({1}, {0})), Indices({1}, {count}), slots);
  const Value flat = Pad(Reshape(cache, {count, cache.size(2), cache.size(3)}), 0, 0, 1);
  const Value written = Scatter(flat, 0, Reshape(places, {-1, 1, 1}), rows);
  return Reshape(Slice(written, 0, 0, count), cache.shape());
}

}  // namespace

OpSpec CacheAppendOp() {
  return {
      .name = "cache_append",
      .summary =
          "k_out is k_cache, with k[t] in slot slots[t] % page_size of page slots[t] / page_size, "
          "and so with v_out. A token whose slot is -1 is padding, and is not written; the "
          "other slots differ. Each element is divided by its head's scale and rounded to the "
          "nearest of C, and the 8-bit types saturate.",
      .follows = "vLLM reshape_and_cache_flash",
      .inputs = {{"k", "T[tokens, kv_heads, d]"},
                 {"v", "T[tokens, kv_heads, vdim]"},
                 {"k_cache", "C[pages, page_size, kv_heads, d]"},
                 {"v_cache", "C[pages, page_size, kv_heads, vdim]"},
                 {"slots", "s64[tokens] range(-1, 2147483647)"},
                 {"k_scale", "f32[kv_heads] scale optional"},
                 {"v_scale", "f32[kv_heads] scale optional"}},
      .outputs = {"k_out", "v_out"},
      .types = {CacheTypes()},
      .define = [](const OpArguments& in) -> Outputs {
        const ElementType type = in.Type("C");
        return {Appended(in["k_cache"], in["slots"], AsCached(in["k"], in["k_scale"], type)),
                Appended(in["v_cache"], in["slots"], AsCached(in["v"], in["v_scale"], type))};
      }};
}

}  // namespace opcert
