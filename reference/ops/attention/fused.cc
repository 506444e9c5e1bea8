// Attention as serving engines call it: on a padded batch, on a ragged one, and on a paged cache.
#include "reference/ops/attention/family.h"
#include "reference/primitives/attention/span_attention.h"
#include "reference/primitives/movement/pages.h"
#include "reference/program/builder.h"
#include "reference/program/node.h"

namespace opcert {
namespace {

// What all four have beyond their own inputs. A decoding query has no keys after it.
OpSpec WithOptions(OpSpec spec, bool decodes = false) {
  spec.inputs.insert(spec.inputs.end(), {{"slopes", "f32[heads] range(0, 1) optional"},
                                         {"sinks", "f32[heads] range(-30, 30) optional"}});
  spec.outputs = {"y", "lse"};
  spec.attributes = {RealAttribute("scale", 0, 0, 1e4), RealAttribute("softcap", 0, 0, 1e4),
                     IntAttribute("window_left", -1, -1, INT32_MAX)};
  if (decodes) return spec;
  spec.attributes.push_back(IntAttribute("window_right", -1, -1, INT32_MAX));
  spec.attributes.push_back(FlagAttribute("causal", false));
  return spec;
}

int64_t KeysAfter(const OpArguments& in) { return in.Int("causal") ? 0 : in.Int("window_right"); }

// One number for each head of queries, from one for each of those or for each head of keys.
Value ByHead(const OpArguments& in, const Value& numbers) {
  if (!numbers) return {};
  const int64_t count = numbers.size(0);
  return Reshape(Strided(numbers, {count, in.Int("heads") / count}, {1, 0}), {-1, 1, 1});
}

// The tensors are [batch, head, position, feature], and `options` has the queries' places.
AttentionState Attend(const OpArguments& in, const Value& q, const Value& k, const Value& v,
                      SpanAttentionOptions options) {
  const double scale = in.Real("scale");
  options.scale = scale > 0 ? scale : 1 / std::sqrt(static_cast<double>(in.Int("d")));
  options.cap = in.Real("softcap");
  options.before = in.Int("window_left");
  options.slope = ByHead(in, in["slopes"]);
  options.sink = ByHead(in, in["sinks"]);
  const AttentionState state = SpanAttention(q, k, v, options);
  return {Narrow(Transpose(state.output, 1, 2), in.Type("T")), state.log_sum};
}

void CheckHeads(const OpArguments& in) {
  Check(in.Int("heads") % in.Int("kv_heads") == 0, "kv_heads={} does not divide {} heads",
        in.Int("kv_heads"), in.Int("heads"));
}

// [token, head, feature] as a batch of one.
Value HeadsFirst(const Value& x) {
  return Reshape(Transpose(x, 0, 1), {1, x.size(1), x.size(0), x.size(2)});
}

// Each sequence's queries are the last of its positions.
SpanAttentionOptions RaggedPlaces(const OpArguments& in, const Value& firsts,
                                  const Value& lengths) {
  const Value token = Reshape(Iota(in.Int("tokens")), {-1, 1});
  const Value starts = Slice(in["q_offsets"], 0, 0, in.Int("seqs"));
  const Value ends = Slice(in["q_offsets"], 0, 1, in.Int("seqs") + 1);
  const Value sequence = Indices({1}, {in.Int("seqs") - 1}) - Sum(Less(token, starts), -1);
  const Value length = Take(lengths, 0, sequence);
  return {.first = Take(firsts, 0, sequence),
          .length = length,
          .position = length + token - Take(ends, 0, sequence),
          .after = KeysAfter(in)};
}

Outputs ByToken(const AttentionState& state) {
  const Shape& y = state.output.shape();
  return {Reshape(state.output, {y[1], y[2], y[3]}), Reshape(state.log_sum, {y[2], y[1]})};
}

OpSpec FlashAttention() {
  return WithOptions(
      {.name = "flash_attention",
       .summary =
           "Query i stands at p = i + keys - queries, and sees the keys j from p - window_left to "
           "p + window_right, where -1 is no limit and causal makes window_right 0; head h uses "
           "the keys' head h / (heads / kv_heads). With s = scale * q . k, a score is softcap * "
           "tanh(s / softcap) - slopes[h] * |p - j|; scale=0 stands for 1 / sqrt(d), and softcap=0 "
           "for s itself. y = softmax(scores) * v, where sinks[h] is one more score with a value "
           "of zeros. lse, f32 [batch, heads, queries], is ln sum exp(scores), and a query without "
           "a score gets zeros and -infinity.",
       .follows = "FlashAttention flash_attn_func",
       .inputs = {{"q", "T[batch, queries, heads, d]"},
                  {"k", "T[batch, keys, kv_heads, d]"},
                  {"v", "T[batch, keys, kv_heads, vdim]"}},
       .define = [](const OpArguments& in) -> Outputs {
         CheckHeads(in);
         const int64_t queries = in.Int("queries");
         const Value keys = Indices({1}, {in.Int("keys")});
         const auto [y, lse] = Attend(
             in, Transpose(in["q"], 1, 2), Transpose(in["k"], 1, 2), Transpose(in["v"], 1, 2),
             {.first = 0.0,
              .length = keys,
              .position = Reshape(Iota(queries), {-1, 1}) + keys - Indices({1}, {queries}),
              .after = KeysAfter(in)});
         return {y, Reshape(lse, {in.Int("batch"), in.Int("heads"), queries})};
       }});
}

OpSpec RaggedAttention() {
  return WithOptions(
      {.name = "ragged_attention",
       .summary =
           "flash_attention on each of seqs sequences. Sequence s has the queries from "
           "q_offsets[s] up to q_offsets[s + 1], and the keys and values that k_offsets gives it "
           "likewise; it may have none of either. lse is f32 [heads, tokens].",
       .follows = "FlashAttention flash_attn_varlen_func",
       .inputs = {{"q", "T[tokens, heads, d]"},
                  {"k", "T[keys, kv_heads, d]"},
                  {"v", "T[keys, kv_heads, vdim]"},
                  {"q_offsets", "s32[seqs+1] offsets(tokens)"},
                  {"k_offsets", "s32[seqs+1] offsets(keys)"}},
       .define = [](const OpArguments& in) -> Outputs {
         CheckHeads(in);
         const Value firsts = Slice(in["k_offsets"], 0, 0, in.Int("seqs"));
         const Value lengths = Slice(in["k_offsets"], 0, 1, in.Int("seqs") + 1) - firsts;
         return ByToken(Attend(in, HeadsFirst(in["q"]), HeadsFirst(in["k"]), HeadsFirst(in["v"]),
                               RaggedPlaces(in, firsts, lengths)));
       }});
}

// The inputs of a paged op, after its queries.
std::vector<InputSpec> WithCache(std::vector<InputSpec> inputs) {
  inputs.insert(inputs.end(), {{"k_cache", "C[pages, page_size, kv_heads, d]"},
                               {"v_cache", "C[pages, page_size, kv_heads, vdim]"},
                               {"page_table", "s32[seqs, max_pages] index(pages)"},
                               {"lengths", "s32[seqs] index(max_pages*page_size+1)"},
                               {"k_scale", "f32[kv_heads] scale optional"},
                               {"v_scale", "f32[kv_heads] scale optional"}});
  return inputs;
}

Value Cached(const OpArguments& in, std::string_view cache) {
  return Pages(in[cache], in["page_table"], in["lengths"]);
}

SpanAttentionOptions WithScales(const OpArguments& in, SpanAttentionOptions options) {
  options.key_scale = ByHead(in, in["k_scale"]);
  options.value_scale = ByHead(in, in["v_scale"]);
  return options;
}

OpSpec PagedPrefill() {
  return WithOptions(
      {.name = "paged_prefill",
       .summary =
           "ragged_attention, where sequence s has lengths[s] keys, its queries' own among them. "
           "Key j is k_cache[page_table[s, j / page_size], j % page_size] times its head's "
           "k_scale, and so with the values. Other slots and pages may hold anything, NaN too. "
           "lse is f32 [heads, tokens].",
       .follows = "vLLM unified_attention",
       .inputs =
           WithCache({{"q", "T[tokens, heads, d]"}, {"q_offsets", "s32[seqs+1] offsets(tokens)"}}),
       .types = {CacheTypes()},
       .define = [](const OpArguments& in) -> Outputs {
         CheckHeads(in);
         const auto in_a_row = [&](const Value& x) {
           return Reshape(Transpose(x, 0, 1), {1, x.size(1), -1, x.size(3)});
         };
         const int64_t room = in.Int("max_pages") * in.Int("page_size");
         Check(Product({room, in.Int("seqs")}) <= INT32_MAX,
               "the page table spans over 2^31 slots");
         SpanAttentionOptions places =
             RaggedPlaces(in, Iota(in.Int("seqs")) * Indices({1}, {room}), in["lengths"]);
         places.longest = room;
         return ByToken(Attend(in, HeadsFirst(in["q"]), in_a_row(Cached(in, "k_cache")),
                               in_a_row(Cached(in, "v_cache")), WithScales(in, places)));
       }});
}

OpSpec PagedDecode() {
  return WithOptions(
      {.name = "paged_decode",
       .summary = "paged_prefill with one query for each sequence, which stands at the last of its "
                  "lengths[s] keys. A length may be 0. lse is f32 [seqs, heads].",
       .follows = "vLLM paged_attention, with the cache of FlashInfer's layout NHD",
       .inputs = WithCache({{"q", "T[seqs, heads, d]"}}),
       .types = {CacheTypes()},
       .define = [](const OpArguments& in) -> Outputs {
         CheckHeads(in);
         const int64_t seqs = in.Int("seqs");
         const Value length = Reshape(in["lengths"], {seqs, 1, 1, 1});
         const Value last = length - Indices({1}, {1});
         const auto [y, lse] =
             Attend(in, Reshape(in["q"], {seqs, -1, 1, in.Int("d")}), Cached(in, "k_cache"),
                    Cached(in, "v_cache"),
                    WithScales(in, {.first = 0.0, .length = length, .position = last, .after = 0}));
         return {Reshape(y, {seqs, -1, in.Int("vdim")}), Reshape(lse, {seqs, -1})};
       }},
      /*decodes=*/true);
}

}  // namespace

std::vector<OpSpec> FusedAttentionOps() {
  return {FlashAttention(), RaggedAttention(), PagedPrefill(), PagedDecode()};
}

}  // namespace opcert
