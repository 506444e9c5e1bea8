#include "generators/draw/near.h"

#include <rapidcheck/Random.h>

#include "generators/draw/draw.h"

namespace opcert {
namespace {

constexpr int kAttempts = 32;
constexpr uint64_t kStream = 0x6E656172;  // Keeps these draws apart from a sweep's.

// Moves one number. Equal sizes are often tied, as channels and groups are in a depthwise
// convolution, or the inner axes of a product, so half of the time they all move.
void Nudge(Dice& dice, Case& test) {
  std::vector<std::pair<const Key*, size_t>> places;
  for (const Key& key : test.Definition().keys) {
    const auto* numbers = std::get_if<Shape>(&test.params[key.name]);
    for (size_t i = 0; numbers && i < numbers->size(); ++i) places.emplace_back(&key, i);
  }
  const auto chosen = places[dice.Between(0, std::ssize(places) - 1)];
  const int64_t from = test.params.Ints(chosen.first->name)[chosen.second];
  const int64_t to = from + dice.Pick<int64_t>({-1, 1}) * (from > 8 ? dice.Between(1, 4) : 1);
  const bool together = from > 1 && dice.Chance(50);
  for (const auto& place : places) {
    const Key& key = *place.first;
    Shape numbers = test.params.Ints(key.name);
    const bool moves = place == chosen || (together && numbers[place.second] == from);
    if (!moves || to < key.min || to > key.max) continue;
    numbers[place.second] = to;
    test.params.Set(key.name, numbers);
  }
}

}  // namespace

Case DrawNear(const Case& centre, uint64_t seed, int64_t index) {
  rc::Random random(rc::Random::Key{seed, kStream, 0, static_cast<uint64_t>(index)});
  Dice dice(random);
  Case layer(*centre.kind);
  for (const Key& key : layer.Definition().keys)
    layer.params.Set(key.name, centre.params[key.name]);
  const int64_t most_work = 4 * layer.Describe().work + 4096;
  Case test = layer;
  for (int64_t attempt = 0, steps = dice.Between(1, 3); attempt < kAttempts && steps > 0;
       ++attempt) {
    Case moved = test;
    Nudge(dice, moved);
    if (moved == test || moved == layer) continue;
    if (!Runnable(moved) || moved.Describe().work > most_work) continue;
    test = moved;
    --steps;
  }
  DrawDataAndRun(SweepMode::kPlain, dice, test);
  return test;
}

}  // namespace opcert
