#include "generators/shrink/shrink.h"

#include <rapidcheck.h>

#include <bit>
#include <numeric>
#include <unordered_set>

#include "generators/case/case_line.h"

namespace opcert {
namespace {

constexpr int64_t kOtherSeeds = 4;
// A case that costs more is not tried again on other seeds.
constexpr int64_t kSlowPrice = 1 << 19;
// The steps of SimplerShapes reach every size below this.
constexpr int64_t kLeastBisected = 16;

using Steps = std::function<std::vector<Case>(const Case&)>;

Case LocalMinimum(const Case& start, const Steps& simpler,
                  const std::function<bool(const Case&)>& fails) {
  const auto tree = rc::shrinkable::shrinkRecur(
      start, [&simpler](const Case& test) { return rc::seq::fromContainer(simpler(test)); });
  return rc::shrinkable::findLocalMin(tree, fails).first;
}

// A failure that depends on its values may survive a step only with other ones.
std::vector<Case> SimplerOnOtherData(const Constraints& where, const Case& test) {
  std::vector<Case> steps = SimplerShapesWithin(where, test);
  if (!test.values.empty() || test.ExpectsRefusal() || Price(test.Describe()) > kSlowPrice)
    return steps;
  const size_t count = steps.size();
  std::vector<int64_t> seeds(kOtherSeeds);
  std::iota(seeds.begin(), seeds.end(), 1);
  // A second run has this seed, and may fail by its data alone.
  if (test.SecondRun()) seeds.push_back(test.SecondRun()->Int("seed"));
  for (const int64_t seed : seeds) {
    for (size_t i = 0; i < count; ++i) {
      if (steps[i].params["seed"] != test.params["seed"]) continue;
      steps.push_back(Case(steps[i]));
      steps.back().params.SetInt("seed", seed);
    }
  }
  return steps;
}

// Takes each power of two off each size in turn, from the largest. That finds a threshold in as
// many checks as the size has bits, and keeps the remainder that a fault or a block size needs.
Case Bisected(Case test, const std::function<bool(const Case&)>& fails) {
  for (const Knob& knob : KnobsOf(test.params, OpKeysOf(*test.kind))) {
    const int64_t size = knob.In(test.params);
    if (size <= kLeastBisected || test.params.IsDefault(*knob.key)) continue;
    for (auto less = static_cast<int64_t>(std::bit_floor<uint64_t>(size)); less > 0; less /= 2) {
      const int64_t smaller = knob.In(test.params) - less;
      std::optional<Case> step = smaller > 0 ? WithSize(test, knob, smaller) : std::nullopt;
      if (step && fails(*step)) test = std::move(*step);
    }
  }
  return test;
}

}  // namespace

Case Shrink(const Case& test, const std::function<bool(const Case&)>& still_fails, int64_t budget,
            bool values_too, const Constraints& where) {
  // Never trying a case twice saves runs, and ends any cycle of steps.
  std::unordered_set<std::string> tried = {CaseLine(test)};
  const auto fails = [&](const Case& candidate) {
    return budget > 0 && tried.insert(CaseLine(candidate)).second && where.Admit(candidate) &&
           budget-- > 0 && still_fails(candidate);
  };
  const Steps simpler_shapes = std::bind_front(SimplerShapesWithin, where);
  Case smallest = test;
  for (bool bisected = true; bisected;) {
    const Case stepped = LocalMinimum(smallest, simpler_shapes, fails);
    smallest = Bisected(stepped, fails);
    bisected = smallest.params != stepped.params;
  }
  smallest = LocalMinimum(smallest, std::bind_front(SimplerOnOtherData, where), fails);
  while (values_too && budget > 0) {
    const Case plainer = LocalMinimum(smallest, SimplerValues, fails);
    // With its values fixed, a case that depends on them may now lose more of its shape.
    smallest = LocalMinimum(plainer, simpler_shapes, fails);
    // By their lines, since a case that holds a NaN does not equal itself.
    if (CaseLine(smallest) == CaseLine(plainer)) break;
  }
  return smallest;
}

}  // namespace opcert
