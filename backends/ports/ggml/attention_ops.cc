// Attention, rotary embeddings and the cache of keys and values.
#include <cmath>

#include "backends/ports/ggml/ops.h"

namespace opcert::port::ggml {
namespace {

// ggml has one kind of mask: f16, added to the scores, with a row for each query.
Tensor Mask(Graph& g, const Call& call, int64_t queries, int64_t keys) {
  const opcert_tensor* given = call.Find("mask") ? &g.Values(call["mask"]) : nullptr;
  const std::string_view causal = call.Word("causal");
  if (!given && causal == "none") return nullptr;
  const int64_t ahead = causal == "none" ? keys : causal == "top_left" ? 0 : keys - queries;
  const Sizes sizes = {keys, queries, given ? given->shape[1] : 1, given ? given->shape[0] : 1};
  std::vector<uint16_t> mask;
  for (int64_t plane = 0; plane < sizes[2] * sizes[3]; ++plane) {
    for (int64_t i = 0; i < queries; ++i) {
      for (int64_t j = 0; j < keys; ++j) {
        float value = 0;
        if (given) {
          const int64_t row = plane * given->shape[2] + i % given->shape[2];
          value = static_cast<float>(opcert_load(given, row * keys + j));
          if (given->type == OPCERT_BOOL) value = value != 0 ? 0 : -INFINITY;
        }
        mask.push_back(opcert_to_f16(j > i + ahead ? -INFINITY : value));
      }
    }
  }
  return g.Constant(GGML_TYPE_F16, sizes, mask);
}

Tensor Attention(Graph& g, const Call& call) {
  Tensor q = call.X().type == OPCERT_F32 ? g.Rows(call.X()) : g.Floats(call.X());
  Tensor k = g.Rows(call["key"]);
  Tensor v = g.Rows(call["value"]);
  Tensor y =
      ggml_flash_attn_ext(g, q, k, v, Mask(g, call, q->ne[1], k->ne[1]), call.Real("scale"), 0, 0);
  ggml_flash_attn_ext_set_prec(y, GGML_PREC_F32);
  call.Declare("softmax", "online");
  DeclareProduct(g, call, k->type);
  // Whatever precision is asked for, the CPU sums f16 values in f16, but in its tiled kernel.
  const bool tiled = q->ne[1] >= 64 && v->ne[0] % 16 == 0;
  if (g.Target().IsCpu() && v->type == GGML_TYPE_F16 && !tiled) call.Declare("accumulator", "f16");
  if (!g.Target().IsCpu()) call.Declare("intermediates", "f16");
  return ggml_permute(g, y, 0, 2, 1, 3);
}

Tensor RopeFromBase(Graph& g, const Call& call) {
  Tensor factors = call.Find("freq_factors") ? g.Dense(call["freq_factors"]) : nullptr;
  return ggml_rope_ext(
      g, g.Rows(call.X()), g.Indices(call["positions"]), factors, 2 * Small(call, "pairs"),
      call.Int("interleaved") ? GGML_ROPE_TYPE_NORMAL : GGML_ROPE_TYPE_NEOX, 0, call.Real("base"),
      call.Real("freq_scale"), 0, call.Real("attn_factor"), 0, 0);
}

Tensor CacheAppend(Graph& g, const Call& call) {
  // ggml has no slot for padding, so those tokens are left out.
  const opcert_tensor& given = g.Values(call["slots"]);
  std::vector<int32_t> tokens;
  std::vector<int64_t> slots;
  for (int32_t t = 0; t < opcert_count(&given); ++t) {
    if (opcert_load(&given, t) < 0) continue;
    tokens.push_back(t);
    slots.push_back(static_cast<int64_t>(opcert_load(&given, t)));
  }
  const auto append = [&](const opcert_tensor& fresh, const opcert_tensor& old) {
    Tensor cache = g.Strided(old);
    if (tokens.empty()) return cache;
    const int64_t width = cache->ne[0] * cache->ne[1];
    const Sizes count = {std::ssize(tokens), 1, 1, 1};
    Tensor rows = ggml_get_rows(g, ggml_reshape_2d(g, g.Dense(fresh), width, fresh.shape[0]),
                                g.Constant(GGML_TYPE_I32, count, tokens));
    return ggml_set_rows(g, ggml_cont_2d(g, cache, width, cache->ne[2] * cache->ne[3]), rows,
                         g.Constant(GGML_TYPE_I64, count, slots));
  };
  g.Output(call, 1, append(call["v"], call["v_cache"]));
  return append(call["k"], call["k_cache"]);
}

}  // namespace

std::vector<Op> AttentionOps() {
  return {
      {"attention", "mask != add or type == f16", Attention},
      {"rope_from_base", "type != bf16", RopeFromBase},
      {"cache_append", "ctype in [f32, f16, bf16] and not k_scale and not v_scale", CacheAppend}};
}

}  // namespace opcert::port::ggml
