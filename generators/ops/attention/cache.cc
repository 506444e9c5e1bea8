#include "generators/ops/attention/cache.h"

#include <array>
#include <numeric>

#include "generators/data/patterns.h"
#include "generators/draw/sizes.h"

namespace opcert {
namespace {

// The commonest come more than once. Hybrid models pad pages to sizes that are no power of two.
constexpr auto kPageSizes = std::to_array<int64_t>(
    {1, 2, 4, 8, 16, 16, 16, 16, 32, 32, 48, 64, 64, 96, 128, 128, 192, 256, 256, 544, 1024});

}  // namespace

void DrawCacheType(Dice& dice, Params& params) {
  const bool quantized = dice.Chance(40);
  if (quantized) {
    params.SetWord("ctype", dice.PickWord("ctype", {"s8", "s8", "e4m3fn", "e4m3fn", "e5m2"}));
  } else if (dice.Chance(15)) {
    params.SetWord("ctype", dice.PickWord("ctype", {"f32", "f16", "bf16"}));
  } else {
    params.SetWord("ctype", params.Word("type"));
  }
  const bool scaled = dice.Chance(quantized ? 85 : 3);
  for (const char* key : {"k_scale", "v_scale"}) params.SetInt(key, scaled && !dice.Chance(5));
}

int64_t DrawPageSize(Dice& dice, int64_t slots) {
  if (dice.Chance(20)) return dice.EdgeSize(std::min<int64_t>(slots + 1, 130));
  return SizeAmong(dice, kPageSizes, std::max<int64_t>(dice.Chance(30) ? 16 : 4, slots));
}

Key PageOrderKey() { return WordKey("page_order", {"ascending", "shuffled"}); }

void DrawPageOrder(Dice& dice, Params& params) {
  params.SetWord("page_order",
                 dice.WeightedWord("page_order", {{1, "ascending"}, {6, "shuffled"}}));
}

Shape PagesInOrder(const Params& params, int64_t pages) {
  Shape order(pages);
  std::iota(order.begin(), order.end(), 0);
  if (params.Word("page_order") == "ascending") return order;
  Random random = StreamOf(params, "page_order");
  for (int64_t i = pages - 1; i > 0; --i) std::swap(order[i], order[random.Between(0, i)]);
  return order;
}

}  // namespace opcert
