#include "generators/data/patterns.h"
#include "generators/ops/attention/refinements.h"
#include "generators/ops/common_draws.h"

namespace opcert {
namespace {

constexpr int64_t kElementPrice = 64;  // In multiply-adds.
constexpr int64_t kWidestHead = 600;
constexpr auto kHeadSizes = std::to_array<int64_t>({32, 64, 64, 80, 96, 128, 128, 128, 256});

struct RopeSizes {
  int64_t batch;
  int64_t heads;
  int64_t tokens;
  int64_t depth;
};

// Also sets the keys that both ops have.
RopeSizes DrawRope(Dice& dice, Budget budget, int64_t batch_limit, Params& params) {
  params.SetWord("type", DrawFloatType(dice));
  params.SetInt("interleaved", dice.Chance(50));
  const bool of_model = budget.long_size == 0 && budget.volume == 0 && dice.Chance(25);
  const Shape drawn = DrawSizes(dice, budget.Per(kElementPrice * (of_model ? 32 : 1)),
                                {batch_limit, 40, dice.Chance(20) ? 1 : 66, of_model ? 1 : 260}, 2);
  RopeSizes sizes = {drawn[0], drawn[1], drawn[2], drawn[3]};
  if (of_model) sizes.depth = SizeAmong(dice, kHeadSizes, INT64_MAX);
  // No head is that long, so the length goes to the tokens.
  if (sizes.depth > kWidestHead) std::swap(sizes.depth, sizes.tokens);
  if (sizes.depth == 1 || dice.Chance(90)) sizes.depth = RoundUpTo(2, sizes.depth);
  const int64_t most = sizes.depth / 2;
  params.SetInt("pairs",
                std::max<int64_t>(
                    1, dice.Weighted<int64_t>(
                           {{5, most}, {2, most / 2}, {1, most / 4}, {2, dice.EdgeSize(most)}})));
  return sizes;
}

void DrawWithTables(Dice& dice, Budget budget, Params& params) {
  const RopeSizes sizes = DrawRope(dice, budget, dice.BatchLimit(), params);
  params.Set("x", Shape{sizes.batch, sizes.heads, sizes.tokens, sizes.depth});
  const int64_t affordable = std::max(sizes.tokens, budget.work / 16 / params.Int("pairs"));
  params.SetInt("context", 1 + ModelSize(dice, std::max<int64_t>(affordable, 2)));
}

void DrawFromBase(Dice& dice, Budget budget, Params& params) {
  const RopeSizes sizes = DrawRope(dice, budget, 1, params);
  params.Set("x", Shape{sizes.tokens, sizes.heads, sizes.depth});
  params.SetInt("freq_factors", dice.Chance(30));
  if (dice.Chance(60)) params.Set("base", dice.Pick({5e5, 5e5, 1e6, 1e6, 1e7, 150000.0, 100.0}));
  if (dice.Chance(30)) params.Set("freq_scale", dice.Pick({0.5, 0.25, 0.03125, 0.025, 0.7}));
  if (dice.Chance(25)) params.Set("attn_factor", dice.Pick({1.1386, 1.3466, 0.707}));
}

// An angle's error grows with it, so small positions make the sharpest checks. Each power of two
// is as likely as the next, up to a context of 131072.
void FillPositions(const Params& params, Tensor& positions) {
  Random random = StreamOf(params, "positions");
  FillWith(positions, random, [](Random& from) {
    const double limit = Pow2(static_cast<int>(from.Between(1, 17)));
    return from.Whole(0, limit - 1);
  });
}

}  // namespace

void RefineRope(OpGenerator& generator) {
  generator.draw = DrawWithTables;
  // Engines rotate in place.
  generator.works_in_place = [](const Params&, const Signature&) { return true; };
}

void RefineRopeFromBase(OpGenerator& generator) {
  RefineRope(generator);
  generator.draw = DrawFromBase;
  generator.fill = [generic = generator.fill](const Params& params, const Signature& signature,
                                              Inputs& inputs) {
    generic(params, signature, inputs);
    FillPositions(params, *inputs.Find("positions"));
  };
}

}  // namespace opcert
