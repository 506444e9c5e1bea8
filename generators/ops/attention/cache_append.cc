#include <fmt/core.h>

#include <set>

#include "generators/data/patterns.h"
#include "generators/ops/attention/cache.h"
#include "generators/ops/attention/refinements.h"
#include "generators/ops/common_draws.h"
#include "reference/input_error.h"

namespace opcert {
namespace {

// In multiply-adds, for one element of k. The caches are several times as large, and judged whole.
constexpr int64_t kAppendPrice = 160;

void DrawCacheAppend(Dice& dice, Budget budget, Params& params) {
  params.SetWord("type", DrawFloatType(dice));
  DrawCacheType(dice, params);
  const Shape k = DrawSizes(dice, VolumePer(4, budget.Per(kAppendPrice)), {130, 9, 260}, 0);
  params.Set("k", k);
  params.SetInt("vdim", dice.Chance(85) ? k[2] : dice.EdgeSize(std::min<int64_t>(k[2] + 2, 260)));
  const int64_t page_size = DrawPageSize(dice, k[0]);
  params.SetInt("page_size", page_size);
  params.SetInt("pages", RoundUpTo(page_size, k[0]) / page_size + dice.Between(0, 1));
}

// Tokens come in runs, as sequences do: each begins anywhere in a page, and goes on into the next.
// Those that find no room are padding too.
void FillSlots(const Params& params, Tensor& slots) {
  const int64_t page_size = params.Int("page_size");
  const Shape pages = PagesInOrder(params, params.Int("pages"));
  const int64_t room = std::ssize(pages) * page_size;
  const int64_t tokens = slots.shape[0];
  const std::string_view padding = params.Word("padding");
  const bool gaps = params.Word("page_order") == "shuffled";
  Random random = StreamOf(params, "slots");
  const int64_t real = padding == "tail" ? random.Between(tokens / 2, tokens - 1) : tokens;
  std::vector<double> values(tokens, -1);
  for (int64_t token = 0, next = 0; token < real && next < room; ++token) {
    if (padding == "scattered" && random.OneIn(3)) continue;
    if (gaps && (token == 0 || random.OneIn(4))) {
      next += random.Between(0, std::clamp<int64_t>(room - next - (real - token), 0, page_size));
    }
    const int64_t slot = pages[next / page_size] * page_size + next % page_size;
    values[token] = static_cast<double>(slot);
    ++next;
  }
  slots = {TensorSpec(slots), std::move(values)};
}

void CheckSlots(const Params& params, const TensorSpec& spec, std::span<const double> slots) {
  const int64_t room = params.Int("pages") * params.Int("page_size");
  const bool one_for_all = std::ssize(slots) < ElementCount(spec.shape);
  std::set<double> taken;
  for (const double slot : slots) {
    if (slot < -1 || slot >= static_cast<double>(room)) {
      throw InputError(fmt::format("values.slots has {}, but takes -1 to {}", slot, room - 1));
    }
    if (slot >= 0 && (one_for_all || !taken.insert(slot).second)) {
      throw InputError(fmt::format("values.slots repeats {}, but slots must differ", slot));
    }
  }
}

}  // namespace

void RefineCacheAppend(OpGenerator& generator) {
  generator.data_keys.push_back(PageOrderKey());
  generator.data_keys.push_back(WordKey("padding", {"none", "tail", "scattered"}));
  generator.draw = DrawCacheAppend;
  generator.draw_data = [generic = generator.draw_data](Dice& dice, const Signature& signature,
                                                        Params& params) {
    generic(dice, signature, params);
    DrawPageOrder(dice, params);
    params.SetWord("padding", dice.PickWord("padding", {"none", "none", "tail", "scattered"}));
  };
  generator.fill = [generic = generator.fill](const Params& params, const Signature& signature,
                                              Inputs& inputs) {
    generic(params, signature, inputs);
    FillSlots(params, *inputs.Find("slots"));
  };
  std::ranges::find(generator.tensors, "slots", &TensorTraits::name)->check = CheckSlots;
  std::ranges::find(generator.views, "slots", &Viewable::name)->kind = Viewable::Kind::kDistinct;
  // Engines do write over the caches, but a sweep would as soon put an output over k or v.
  generator.works_in_place = nullptr;
}

}  // namespace opcert
