#include "generators/shrink/shrink.h"

#include <rapidcheck.h>

#include <numeric>
#include <unordered_set>

#include "generators/case/case_line.h"

namespace opcert {
namespace {

constexpr int64_t kOtherSeeds = 4;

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
  if (!test.values.empty() || test.ExpectsRefusal()) return steps;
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
  Case smallest = LocalMinimum(test, simpler_shapes, fails);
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
