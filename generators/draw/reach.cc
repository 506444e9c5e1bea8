#include "generators/draw/reach.h"

#include <algorithm>

#include "generators/draw/sizes.h"

namespace opcert {
namespace {

constexpr int64_t kMostOutputs = 1'000'000;
// What any case may cost. A large window on the least sizes comes to this.
constexpr int64_t kAnyCaseWork = 8'000'000;
constexpr int64_t kAnyCaseElements = 250'000;
// What all the runs of one case may cost, in multiply-adds, and what an element costs in a run.
constexpr int64_t kRaceWork = 160'000'000;
constexpr int64_t kElementPrice = 100;
// Many cases with a few runs each find more than a few with many, since they differ in type.
constexpr int64_t kLeastBroadRuns = 4;

// Ops that take no notice of a reach draw by the work.
Budget Model(int64_t volume, int64_t long_size = 0) {
  return {.work = 32'000, .long_size = long_size, .reach = Reach::kModel, .volume = volume};
}

Budget Deep(int64_t length, int64_t breadth) {
  return {.work = 32'000, .long_size = length, .reach = Reach::kDeep, .volume = length * breadth};
}

Budget Broad(int64_t side) {
  return {.work = 32'000, .reach = Reach::kBroad, .side = side, .volume = side * side};
}

// From 2^low to 2^high: whole splits, a few terms beyond them, or any.
int64_t LongSum(Dice& dice, int64_t low, int64_t high) {
  const int64_t edge = int64_t{1} << dice.Between(low, high - 1);
  const int64_t whole = edge + edge / 8 * dice.Between(1, 8);
  return dice.Weighted<int64_t>(
      {{3, whole}, {2, whole + 1}, {1, whole + 32}, {4, dice.Between(edge + 1, 2 * edge)}});
}

Budget LongestSum(Dice& dice) {
  return Deep(32'768 + dice.Pick<int64_t>({0, 1, dice.Between(2, 600)}), 2);
}

Budget Logits(Dice& dice) {
  const int64_t size = VocabularySize(dice);
  return Model(size / 4, size);
}

struct Place {
  int64_t period;
  int64_t offset;
  Budget (*draw)(Dice& dice);
};

// No two meet, and none meets the schedule's long axes. The last ones are for long sweeps alone.
constexpr Place kPlainPlaces[] = {
    {50, 12,
     [](Dice& dice) {
       return Model(dice.Pick<int64_t>({2'048, 2'048, 8'192, 8'192, 32'768}));
     }},
    {125, 36, [](Dice& dice) { return Deep(LongSum(dice, 9, 12), 4); }},
    {125, 58,
     [](Dice& dice) {
       return Broad(dice.Pick<int64_t>({64, 64, 64, 128}));
     }},
    {250, 110, [](Dice& /*dice*/) { return Broad(256); }},
    {250, 190,
     [](Dice& dice) {
       return Broad(dice.Pick<int64_t>({128, 256}));
     }},
    {1'000, 170, LongestSum},
    {1'000, 670, [](Dice& dice) { return Deep(LongSum(dice, 12, 14), 4); }},
    {500, 420, Logits},
    {5'000, 2'005, [](Dice& /*dice*/) { return Broad(512); }},
    {5'000, 3'005, [](Dice& /*dice*/) { return Model(262'144); }},
};

constexpr Place kStressPlaces[] = {
    {20, 3, [](Dice& /*dice*/) { return Model(500'000); }},
    {20, 7, [](Dice& dice) { return Deep(LongSum(dice, 13, 16), 8); }},
    {20, 11,
     [](Dice& dice) {
       return Broad(dice.Pick<int64_t>({256, 512}));
     }},
    {50, 15, Logits},
};

// Special values meet other code in a long loop than in a short one.
constexpr Place kSpecialPlaces[] = {
    {10, 4, [](Dice& /*dice*/) { return Model(2'048); }},
    {20, 7, [](Dice& dice) { return Deep(LongSum(dice, 6, 11), 8); }},
    {20, 17, [](Dice& /*dice*/) { return Broad(32); }},
};

std::span<const Place> PlacesIn(SweepMode mode) {
  if (mode == SweepMode::kPlain) return kPlainPlaces;
  if (mode == SweepMode::kStress) return kStressPlaces;
  if (mode == SweepMode::kInvalid) return {};
  return kSpecialPlaces;
}

int64_t Elements(const Signature& signature) {
  return signature.InputElements() + signature.OutputElements();
}

std::string_view AlignmentLevel(int64_t n) {
  if (n % 16 != 0) return "none";
  return n % 32 != 0 ? "16" : n % 64 != 0 ? "32" : n % 128 != 0 ? "64" : "128";
}

}  // namespace

std::optional<Budget> ReachAt(int64_t index, SweepMode mode, Dice& dice) {
  if (!dice.Since(3)) return std::nullopt;
  for (const Place& place : PlacesIn(mode)) {
    if (index % place.period == place.offset) return place.draw(dice);
  }
  return std::nullopt;
}

bool FitsPlainSweep(const Signature& signature, int64_t count) {
  return signature.OutputElements() <= kMostOutputs / count &&
         Elements(signature) <= kMostSweptElements / count;
}

bool FitsBudget(const Signature& signature, Budget budget) {
  if (!FitsPlainSweep(signature)) return false;
  if (budget.reach == Reach::kDeep) return true;
  const int64_t work = 4 * budget.work + 5 * budget.side * budget.volume;
  const int64_t elements = budget.work / 2 + 10 * (budget.volume + budget.long_size);
  return signature.work <= kAnyCaseWork + work &&
         Elements(signature) <= kAnyCaseElements + elements;
}

void DrawManyRuns(Budget budget, Dice& dice, Case& test) {
  if (!dice.Since(3)) return;
  const bool broad = budget.reach == Reach::kBroad;
  const int percent = broad ? (budget.side >= 256 ? 100 : 40) : budget.volume > 0 ? 12 : 1;
  if (!dice.Chance(percent)) return;
  const Signature signature = test.Describe();
  const int64_t affordable = kRaceWork / (1 + signature.work + kElementPrice * Elements(signature));
  const int64_t least = broad ? kLeastBroadRuns : 1;
  test.params.SetInt("repeat", std::clamp(affordable, least, dice.Between(8, 40)));
}

void AddReachFeatures(const Params& params, const Signature& signature, Features& features) {
  const int64_t terms = signature.reduction;
  features.insert(features.end(),
                  {{"many runs", YesNo(params.Int("repeat") >= 8)},
                   {"over 16384 outputs", YesNo(signature.OutputElements() > 16'384)},
                   {"over 4096 terms", YesNo(terms > 4'096)},
                   {"alignment of terms", AlignmentLevel(terms)}});
}

}  // namespace opcert
