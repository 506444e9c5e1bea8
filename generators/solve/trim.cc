#include "generators/solve/trim.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace opcert {
namespace {

// Up to here a case costs little more than its trip to the worker. Beyond it, the allowance grows
// with the root of what the constraints made of the case, so that the other sizes still vary.
constexpr double kCheap = 5e5;
constexpr int64_t kGrowth = 4;
// Beyond some such price, sizes are cut whatever they were drawn for.
constexpr int64_t kHugeGrowth = 64;
constexpr int64_t kLeastHuge = 32'000'000;
constexpr int64_t kMostHuge = 160'000'000;

// A size next to an edge stays next to one.
int64_t Half(int64_t size) { return size / 2 + (size % 4 == 1 ? 1 : 0); }

// Halves knobs, the larger first, until the price is met or none can give.
template <class Try>
void Halve(Point& point, std::vector<Knob> knobs, int64_t price, Dice& dice, const Try& attempt) {
  while (point.price > price) {
    std::erase_if(knobs, [&](const Knob& knob) {
      const auto* numbers = std::get_if<Shape>(&point.params[*knob.key]);
      return !numbers || knob.axis >= numbers->size() || knob.In(point.params) < 2;
    });
    if (knobs.empty()) return;
    auto chosen = knobs.begin() + dice.Between(0, std::ssize(knobs) - 1);
    const auto rival = knobs.begin() + dice.Between(0, std::ssize(knobs) - 1);
    if (rival->In(point.params) > chosen->In(point.params)) chosen = rival;
    std::optional<Point> smaller = attempt(*chosen, Half(chosen->In(point.params)));
    if (smaller && smaller->price < point.price) {
      point = std::move(*smaller);
    } else {
      knobs.erase(chosen);
    }
  }
}

}  // namespace

Point Trim(Point repaired, const Point& drawn, bool long_axis, const Keys& keys, const Goal& goal,
           Repairer& repairer, Dice& dice) {
  const auto fair = static_cast<int64_t>(std::sqrt(static_cast<double>(repaired.price) * kCheap));
  if (repaired.price <= kGrowth * drawn.price + fair) return repaired;
  std::vector<Knob> sizes = KnobsOf(repaired.params, keys);
  std::erase_if(sizes, [](const Knob& knob) { return knob.key->role == Key::Role::kPlacement; });
  std::vector<Knob> free = sizes;
  std::erase_if(free, [&](const Knob& knob) {
    const auto* before = std::get_if<Shape>(&drawn.params[*knob.key]);
    return knob.key->role == Key::Role::kWindow || !before || knob.axis >= before->size() ||
           knob.In(drawn.params) != knob.In(repaired.params);
  });
  int64_t longest = 0;
  for (const Knob& knob : KnobsOf(drawn.params, keys)) {
    longest = std::max(longest, knob.In(drawn.params));
  }
  std::erase_if(free,
                [&](const Knob& knob) { return long_axis && knob.In(drawn.params) == longest; });
  Halve(repaired, free, kGrowth * drawn.price + fair, dice, [&](Knob knob, int64_t half) {
    std::optional<Point> smaller = repairer.Turned(repaired, knob, half, keys);
    return smaller && goal.Met(smaller->fields) ? std::move(smaller) : std::nullopt;
  });
  const int64_t huge =
      std::max(kGrowth * drawn.price,
               std::clamp(kHugeGrowth * std::min(drawn.price, kMostHuge), kLeastHuge, kMostHuge));
  Halve(repaired, sizes, huge, dice, [&](Knob knob, int64_t half) -> std::optional<Point> {
    // A constraint may tie sizes, and repair would as soon undo the cut as follow it.
    Params together = repaired.params;
    for (const Knob& other : KnobsOf(together, keys)) {
      if (other.In(repaired.params) == knob.In(repaired.params)) other.Set(half, together);
    }
    Point cut = repairer.Look(std::move(together));
    if (cut.flaw.empty() && goal.Met(cut.fields)) return cut;
    std::optional<Point> alone = repairer.Turned(repaired, knob, half, keys);
    return alone ? repairer.Repair(std::move(*alone), keys, Taste::kNearest) : std::nullopt;
  });
  return repaired;
}

}  // namespace opcert
