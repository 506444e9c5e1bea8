#include "generators/ops/attention/attention_sizes.h"

#include <algorithm>
#include <array>

#include "generators/draw/sizes.h"

namespace opcert {
namespace {

// The commonest come more than once.
constexpr auto kDepths = std::to_array<int64_t>({16,  32,  32,  40,  48,  64,  64,  64,  64,  64,
                                                 64,  72,  80,  80,  88,  96,  96,  104, 112, 128,
                                                 128, 128, 128, 128, 160, 192, 256, 256, 512, 576});
constexpr size_t kFirstWideDepth = 5;
constexpr auto kKvHeads = std::to_array<int64_t>({1, 1, 2, 2, 4, 5, 8, 8, 12, 16, 20, 32, 40, 64});
constexpr auto kSharing =
    std::to_array<int64_t>({1, 1, 1, 2, 3, 4, 4, 5, 6, 7, 8, 8, 12, 16, 32, 48, 71, 128});

// Elements of keys, for each unit of a budget's volume.
constexpr int64_t kKeyElements = 32;

int64_t WideDepth(Dice& dice, int64_t limit) {
  return SizeAmong(dice, std::span(kDepths).subspan(kFirstWideDepth), limit);
}

AttentionSizes AtEdges(Dice& dice, Budget budget) {
  const bool model_depth =
      dice.Since(3) && budget.long_size < 600 && dice.Chance(budget.long_size ? 10 : 20);
  const bool decoding = dice.Chance(18);
  const int64_t batch = dice.Chance(60) ? 1 : 3;
  const int64_t sharing = dice.Chance(55) ? 1 : 4;
  const int64_t depth = model_depth || budget.long_size > 5000 ? 1 : 130;
  const Shape drawn = DrawSizes(dice, budget.Per(model_depth ? 384 : 8),
                                {batch, 4, sharing, decoding ? 1 : 66, 260, depth}, 4);
  AttentionSizes sizes = {drawn[0], drawn[1], drawn[2], drawn[3], drawn[4], drawn[5]};
  if (sizes.keys == 1 && !dice.Chance(10)) sizes.keys = dice.Between(2, 5);
  if (!decoding && !budget.long_size && dice.Chance(25)) {
    sizes.queries = sizes.keys = (sizes.queries + sizes.keys + 2) / 3;
  }
  if (model_depth) sizes.depth = SizeAmong(dice, kDepths, budget.long_size ? 128 : INT64_MAX);
  return sizes;
}

// A model's heads, on a few tokens.
AttentionSizes OfModel(Dice& dice, Budget budget) {
  AttentionSizes sizes;
  sizes.depth = SizeAmong(dice, kDepths, INT64_MAX);
  const int64_t rows = 4 * budget.volume / sizes.depth;
  sizes.sharing = SizeAmong(dice, kSharing, rows / 2);
  sizes.kv_heads = SizeAmong(dice, kKvHeads, std::min<int64_t>(rows / 2, 128) / sizes.sharing);
  const int64_t heads = sizes.sharing * sizes.kv_heads;
  if (dice.Chance(30)) sizes.batch = ModelSize(dice, std::min<int64_t>(rows / heads / 2, 64));
  if (dice.Chance(55)) sizes.queries = ModelSize(dice, rows / heads / sizes.batch / 2);
  sizes.keys = 1 + ModelSize(dice, rows / sizes.kv_heads / sizes.batch);
  return sizes;
}

// Decoding, or a short chunk of a prompt, against a long cache.
AttentionSizes Deep(Dice& dice, Budget budget) {
  AttentionSizes sizes = {.keys = budget.long_size};
  const int64_t room = kKeyElements * budget.volume / sizes.keys;
  // Nearly every model with a long context has heads of 128.
  sizes.depth = room >= 128 && dice.Chance(35) ? 128 : WideDepth(dice, room);
  if (sizes.keys <= 2'048 && dice.Chance(40)) (dice.Chance(50) ? sizes.batch : sizes.kv_heads) = 2;
  sizes.sharing = SizeAmong(dice, kSharing, 8);
  if (dice.Chance(40)) sizes.queries = dice.EdgeSize(std::max<int64_t>(2, 17 / sizes.sharing));
  return sizes;
}

// A prompt of several tiles each way.
AttentionSizes Broad(Dice& dice, Budget budget) {
  const Shape drawn = DrawSizes(dice, budget, {2, 2, 2, 66, 260}, 4);
  AttentionSizes sizes = {drawn[0], drawn[1], drawn[2], drawn[3], drawn[4]};
  if (dice.Chance(45)) sizes.queries = sizes.keys = std::min(sizes.queries, sizes.keys);
  if (dice.Chance(25)) sizes.sharing = 2;
  sizes.depth = WideDepth(dice, budget.side > 128 ? 128 : 256);
  return sizes;
}

}  // namespace

AttentionSizes DrawAttentionSizes(Dice& dice, Budget budget) {
  AttentionSizes sizes;
  if (budget.reach == Reach::kBroad) {
    sizes = Broad(dice, budget);
  } else if (budget.reach == Reach::kDeep) {
    sizes = Deep(dice, budget);
  } else if (budget.reach == Reach::kModel && budget.long_size) {
    // A context as long as a vocabulary, which only a narrow head makes cheap.
    sizes = {.sharing = dice.Between(1, 4), .keys = budget.long_size, .depth = 2};
  } else {
    sizes = (budget.reach == Reach::kModel ? OfModel : AtEdges)(dice, budget);
  }
  if (!dice.Since(3) || sizes.depth < 32 || !IsModelDepth(sizes.depth)) {
    if (dice.Chance(25)) sizes.width = dice.EdgeSize(std::min<int64_t>(2 * sizes.depth + 2, 130));
  } else if (dice.Chance(sizes.depth == 192 || sizes.depth == 576 ? 60 : 10)) {
    // Latent attention has keys that are 64 wider than its values.
    sizes.width = sizes.depth >= 192 ? sizes.depth - 64 : SizeAmong(dice, kDepths, sizes.depth);
  }
  return sizes;
}

void DrawAttentionScale(Dice& dice, Params& params) {
  if (!dice.Chance(25)) return;
  // Models also scale by 1 / depth, by the root of another size, or with a factor for long
  // contexts.
  params.Set("scale", dice.Since(3) && dice.Chance(40)
                          ? dice.Pick({0.0078125, 0.015625, 0.0625, 0.083333, 0.1147, 0.1352})
                          : dice.Pick({1.0, 0.5, 0.125, 0.3, 2.0}));
}

bool IsModelDepth(int64_t depth) {
  return std::binary_search(kDepths.begin(), kDepths.end(), depth);
}

}  // namespace opcert
