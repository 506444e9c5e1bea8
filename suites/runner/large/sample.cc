#include "suites/runner/large/sample.h"

#include <set>

#include "generators/data/random.h"

namespace opcert {
namespace {

// For all the patches of a sample.
constexpr int64_t kPrice = int64_t{1} << 36;
constexpr int64_t kElements = 1 << 20;
constexpr int64_t kPatches = 256;
constexpr int64_t kFewestPatches = 8;
constexpr int64_t kMostSuspects = 32;

// Both sides of each place at which a kernel's tile, or a thread's share, is likely to end.
Shape Edges(int64_t size) {
  std::set<int64_t> sides = {0, size - 1};
  const auto add = [&](int64_t edge) {
    if (0 < edge && edge < size) sides.insert({edge - 1, edge});
  };
  for (int64_t tile = 4; tile < size; tile *= 2) {
    add(tile);
    add((size - 1) / tile * tile);
  }
  for (const int64_t shares : {3, 4}) {
    for (int64_t share = 1; share < shares; ++share) add(size * share / shares);
  }
  return {sides.begin(), sides.end()};
}

std::set<int64_t> ChoosePatches(const Shape& shape, const Tiling& patches, int64_t count,
                                uint64_t seed) {
  const int64_t elements = ElementCount(shape);
  std::set<int64_t> chosen = {0, patches.Count() - 1};
  // Where an offset of 32 bits wraps, whether it counts elements or bytes.
  for (int64_t offset = 1 << 29; offset < elements; offset *= 2) {
    for (const int64_t side : {offset - 1, offset}) {
      chosen.insert(patches.BlockAt(Coordinates(shape, side)));
    }
  }
  Random random(seed, "regions");
  std::vector<Shape> edges;
  size_t most = 0;
  for (const int64_t size : shape) most = std::max(most, edges.emplace_back(Edges(size)).size());
  // The first round goes through every edge of every axis, and the second crosses them anew.
  for (int round = 0; round < 2; ++round) {
    for (Shape& sides : edges) {
      for (int64_t i = std::ssize(sides); i-- > 1;)
        std::swap(sides[i], sides[random.Between(0, i)]);
    }
    for (size_t i = 0; i < most && 2 * std::ssize(chosen) < count; ++i) {
      Shape at;
      for (const Shape& sides : edges) at.push_back(sides[i % sides.size()]);
      chosen.insert(patches.BlockAt(at));
    }
  }
  while (std::ssize(chosen) < std::min(count, patches.Count())) {
    chosen.insert(random.Between(0, patches.Count() - 1));
  }
  return chosen;
}

void AddAll(const Tiling& blocks, std::vector<Box>& regions) {
  for (int64_t block = 0; block < blocks.Count(); ++block) regions.push_back(blocks[block]);
}

// Each may take an eighth of what the patches do.
void AddOuterSlices(const Value& result, std::vector<Box>& regions) {
  const Shape& shape = result.shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1 || ElementCount(shape) / shape[axis] > kElements / 8) continue;
    for (const int64_t place : {int64_t{0}, shape[axis] - 1}) {
      const Tiling slice(result, Box::Whole(shape).Along(axis, place, 1));
      if (8 * slice.TotalPrice() <= kPrice) AddAll(slice, regions);
    }
  }
}

}  // namespace

RegionPlan PlanRegions(const Value& result, const Tiling& blocks, bool all, uint64_t seed) {
  RegionPlan plan;
  const int64_t elements = ElementCount(result.shape());
  if (all || (blocks.TotalPrice() <= kPrice && elements <= 2 * kElements)) {
    AddAll(blocks, plan.regions);
    plan.elements = elements;
  } else {
    const Tiling patches = blocks.Finer(kPrice / kPatches, kElements / kPatches);
    const int64_t affordable = kPrice / std::max<int64_t>(1, patches.Each().price);
    const int64_t count = std::clamp(affordable, kFewestPatches, kPatches);
    for (const int64_t patch : ChoosePatches(result.shape(), patches, count, seed)) {
      plan.elements += ElementCount(plan.regions.emplace_back(patches[patch]).shape);
    }
    plan.suspects = std::clamp<int64_t>(affordable / 8, 4, kMostSuspects);
    if (plan.elements < elements) AddOuterSlices(result, plan.regions);
  }
  plan.complete = plan.elements == elements;
  return plan;
}

}  // namespace opcert
