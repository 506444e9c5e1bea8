// The generator of attention on a padded batch, a ragged one or a paged cache. The keys that an op
// has tell which it is.
#include "generators/ops/attention/attention_data.h"
#include "generators/ops/attention/attention_sizes.h"
#include "generators/ops/attention/cache.h"
#include "generators/ops/attention/fused_data.h"
#include "generators/ops/attention/refinements.h"
#include "generators/ops/attention/sequences.h"
#include "generators/ops/common_draws.h"

namespace opcert {
namespace {

// What making and judging one element of a cache costs, in multiply-adds.
constexpr int64_t kCachePrice = 32;

bool IsPaged(const Params& params) { return params.FindKey("page_size"); }
bool Decodes(const Params& params) { return !params.FindKey("causal"); }

// Anywhere in the keys, or just short of them all.
int64_t DrawWindow(Dice& dice, int64_t keys) {
  if (dice.Chance(12)) return std::max<int64_t>(0, keys - dice.Between(0, 2));
  if (keys > 130 && dice.Chance(70)) return ModelSize(dice, keys) - 1;
  return dice.EdgeSize(std::min<int64_t>(keys, 130)) - dice.Between(0, 1);
}

void DrawOptions(Dice& dice, int64_t keys, Params& params) {
  DrawAttentionScale(dice, params);
  if (dice.Chance(25)) params.Set("softcap", dice.Pick({50.0, 50.0, 30.0, 20.0, 5.0, 1.5}));
  params.SetInt("slopes", dice.Chance(20));
  params.SetInt("sinks", dice.Chance(25));
  if (dice.Chance(35)) params.SetInt("window_left", DrawWindow(dice, keys));
  if (Decodes(params)) return;
  const bool causal = dice.Chance(IsPaged(params) ? 75 : 55);
  params.SetInt("causal", causal);
  if (dice.Chance(causal ? 3 : 30)) params.SetInt("window_right", DrawWindow(dice, keys));
}

int64_t DrawSequences(Dice& dice, int64_t most) {
  return dice.EdgeSize(std::clamp<int64_t>(most, 1, dice.Chance(85) ? 6 : 130));
}

// Returns the number of sequences.
int64_t DrawCache(Dice& dice, Budget budget, const AttentionSizes& sizes, Params& params) {
  DrawCacheType(dice, params);
  const int64_t page_size = DrawPageSize(dice, sizes.keys);
  const int64_t room = RoundUpTo(page_size, sizes.keys);
  const int64_t affordable = budget.work / (kCachePrice * room * sizes.kv_heads * sizes.depth);
  const int64_t seqs =
      std::max(sizes.batch, dice.Chance(30) ? 1 : DrawSequences(dice, affordable + 1));
  const int64_t spare_entries = dice.Chance(15) ? dice.Between(1, 3) : 0;
  params.SetInt("page_size", page_size);
  params.SetInt("max_pages", room / page_size + spare_entries);
  params.SetInt("slack", room - sizes.keys + spare_entries * page_size);
  params.SetInt("pages", seqs * (room / page_size) + dice.Pick<int64_t>({0, 1, 1, 2}));
  return seqs;
}

void DrawFused(Dice& dice, Budget budget, Params& params) {
  params.SetWord("type", DrawFloatType(dice));
  AttentionSizes sizes = DrawAttentionSizes(dice, budget.Per(2));
  // Only now and then do the first queries stand before all the keys.
  if (sizes.queries > sizes.keys && dice.Chance(75)) std::swap(sizes.queries, sizes.keys);
  const int64_t heads = sizes.kv_heads * sizes.sharing;
  const int64_t tokens = sizes.batch * sizes.queries;
  params.SetInt("kv_heads", sizes.kv_heads);
  params.SetInt("vdim", sizes.width > 0 ? sizes.width : sizes.depth);
  DrawOptions(dice, sizes.keys, params);
  if (IsPaged(params)) {
    const int64_t seqs = DrawCache(dice, budget, sizes, params);
    params.Set("q", Shape{Decodes(params) ? seqs : tokens, heads, sizes.depth});
    if (!Decodes(params)) params.SetInt("seqs", seqs);
  } else if (params.FindKey("seqs")) {
    params.Set("q", Shape{tokens, heads, sizes.depth});
    params.SetInt("keys", sizes.batch * sizes.keys);
    params.SetInt("seqs", dice.Chance(25) ? sizes.batch : DrawSequences(dice, tokens + 2));
  } else {
    params.Set("q", Shape{sizes.batch, sizes.queries, heads, sizes.depth});
    params.SetInt("keys", sizes.keys);
  }
}

void DrawFusedData(Dice& dice, const Signature& signature, Params& params) {
  const std::string_view pattern =
      DrawAttentionPattern(dice, signature.reduction, params.Ints("q").back(), params.Int("vdim"));
  // Eight bits cannot keep those scores apart.
  const bool coarse = IsPaged(params) && Bits(params.Type("ctype")) <= 8;
  params.SetWord("data", coarse && pattern == "very_negative" ? "uniform" : pattern);
  if (!params.FindKey("spans")) return;
  params.SetWord("spans",
                 dice.WeightedWord("spans", {{2, "even"}, {6, "mixed"}, {2, "unrelated"}}));
  if (!IsPaged(params)) return;
  DrawPageOrder(dice, params);
  params.SetInt("shared_prefix", dice.Chance(15));
  params.SetWord("unused", dice.WeightedWord("unused", {{1, "zeros"}, {2, "stale"}, {5, "nan"}}));
}

void AddFusedFeatures(const Params& params, const Signature& signature, Features& features) {
  const Shape& q = params.Ints("q");
  const int64_t kv_heads = params.Int("kv_heads");
  features.insert(features.end(), {{"heads for a key head", SizeLevel(q.end()[-2] / kv_heads)},
                                   {"keys in sight", SizeLevel(signature.reduction)},
                                   {"a model's head size", YesNo(IsModelDepth(q.back()))},
                                   {"other value size", YesNo(params.Int("vdim") != q.back())}});
  if (IsPaged(params)) features.push_back({"last page full", YesNo(params.Int("slack") == 0)});
}

// Sizes that divide or follow each other.
void AddSimpler(const Params& params, std::vector<Params>& steps) {
  Shape q = params.Ints("q");
  const int64_t heads = q.end()[-2];
  const int64_t kv_heads = std::max<int64_t>(params.Int("kv_heads"), 1);
  const int64_t sharing = heads / kv_heads;
  for (const auto& [groups, each] : {std::pair<int64_t, int64_t>(1, 1),
                                     {1, sharing},
                                     {2, sharing},
                                     {kv_heads, 1},
                                     {kv_heads, 2}}) {
    if (groups * each >= heads) continue;
    q.end()[-2] = groups * each;
    steps.emplace_back(params).Set("q", q);
    steps.back().SetInt("kv_heads", groups);
  }
  if (!IsPaged(params)) return;
  const int64_t longest = params.Int("max_pages") * params.Int("page_size") - params.Int("slack");
  if (params.Int("max_pages") > 1 && longest >= 1 && longest <= INT32_MAX) {
    Params& one_page = steps.emplace_back(params);
    one_page.SetInt("page_size", longest);
    one_page.SetInt("max_pages", 1);
    one_page.Reset("slack");
  }
}

}  // namespace

void RefineFusedAttention(OpGenerator& generator) {
  const auto has = [&](std::string_view tensor) {
    return !generator.TraitsOf(tensor).name.empty();
  };
  generator.data_keys = {AttentionDataKey()};
  if (has("q_offsets") || has("lengths")) generator.data_keys.push_back(SpansKey());
  if (has("lengths")) {
    for (const Key& key : PageKeys()) generator.data_keys.push_back(key);
    generator.data_keys.push_back(UnusedKey());
  }
  generator.draw = DrawFused;
  generator.draw_data = DrawFusedData;
  generator.fill = FillFusedAttention;
  generator.features = [generic = generator.features](
                           const Params& params, const Signature& signature, Features& features) {
    generic(params, signature, features);
    AddFusedFeatures(params, signature, features);
  };
  generator.simpler = [generic = generator.simpler](const Params& params,
                                                    std::vector<Params>& steps) {
    AddSimpler(params, steps);
    generic(params, steps);
  };
  // One such key or value leaves its whole head unchecked, and one such query only its row.
  for (TensorTraits& tensor : generator.tensors) tensor.takes_specials = tensor.name == "q";
  // These four must agree on which slots are unused, so none may repeat another's values.
  for (Viewable& view : generator.views) {
    if (view.name.ends_with("_cache") || view.name == "page_table" || view.name == "lengths") {
      view.kind = Viewable::Kind::kDistinct;
    }
  }
  generator.works_in_place = nullptr;
}

}  // namespace opcert
