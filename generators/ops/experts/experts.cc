#include "generators/ops/experts/experts.h"

#include <fmt/core.h>

#include <numeric>
#include <set>

#include "generators/data/patterns.h"
#include "generators/draw/sizes.h"
#include "generators/ops/refining.h"
#include "reference/input_error.h"
#include "reference/ops/built_in.h"

namespace opcert {
namespace {

constexpr int64_t kMostExperts = 1024;

void DrawGroups(Dice& dice, Params& params) {
  Shape logits = params.Ints("logits");
  int64_t& experts = logits[1];
  int64_t groups = dice.Chance(45) ? 1 : dice.Pick<int64_t>({2, 3, 4, 4, 8, 8, 16});
  if (2 * groups > experts || RoundUpTo(groups, experts) > kMostExperts) groups = 1;
  experts = RoundUpTo(groups, experts);
  const int64_t kept = dice.Between(1, groups);
  const int64_t choices = experts / groups * kept;
  params.Set("logits", logits);
  params.SetInt("groups", groups);
  params.SetInt("kept_groups", kept);
  params.SetInt("k", std::min(choices, dice.Chance(70) ? dice.Pick<int64_t>({1, 2, 4, 6, 8, 8, 10})
                                                       : dice.EdgeSize(32)));
}

// Loads are seldom even: often a few experts get nearly all tokens, and the rest none.
void FillIds(const Params& params, const Signature& /*signature*/, Inputs& inputs) {
  Tensor& ids = *inputs.Find("ids");
  ids = BlankTensor(ids, true);
  const int64_t experts = params.Int("experts");
  const int64_t slots = ids.shape.back();
  const bool repeats = params.Int("repeats") != 0;
  Random random = StreamOf(params, "ids");
  Shape pool(experts);
  std::iota(pool.begin(), pool.end(), 0);
  if (random.OneIn(3)) {
    for (int64_t i = 1; i < experts; ++i) std::swap(pool[i], pool[random.Between(0, i)]);
    pool.resize(std::min(experts, slots + random.Between(0, 2)));
  }
  for (int64_t i = 0; i < std::ssize(ids.values); ++i) {
    const int64_t place = repeats ? 0 : i % slots;
    std::swap(pool[place], pool[random.Between(place, std::ssize(pool) - 1)]);
    ids.values[i] = static_cast<double>(pool[place]);
  }
}

// One given value stands for all.
void CheckIds(const Params& params, const TensorSpec& spec, std::span<const double> values) {
  if (params.Int("repeats")) return;
  const size_t slots = spec.shape.back();
  for (size_t first = 0; first < values.size(); first += slots) {
    const std::span row = values.subspan(first, std::min(slots, values.size()));
    if (std::set(row.begin(), row.end()).size() == slots) continue;
    throw InputError(fmt::format("values.ids gives token {} an expert twice, which needs repeats=1",
                                 first / slots));
  }
}

}  // namespace

void RefineRouting(OpGenerator& generator) {
  DrawAfterSizes(generator, ExpertOps(), {"k", "groups", "kept_groups"}, DrawGroups);
}

void RefineExpertIds(OpGenerator& generator) {
  FillAfter(generator, FillIds);
  CheckAfter(generator, "ids", CheckIds);
  KeepDistinct(generator, "ids");
}

}  // namespace opcert
