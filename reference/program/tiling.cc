#include "reference/program/tiling.h"

#include <optional>

#include "reference/program/program.h"
#include "reference/program/region.h"

namespace opcert {
namespace {

// For each element: of a value that is only picked, and of one that has errors or a tolerance.
constexpr int64_t kPickedBytes = 16;
constexpr int64_t kBoundedBytes = 72;
// Of making any block's program and keeping its finding. It rules out a block for each element.
constexpr int64_t kLeastPrice = 1 << 18;
// To fit the memory, blocks may repeat work this many times over.
constexpr double kMostRepeats = 32;
// Below this, a cut must save about as much memory as it costs in time.
constexpr int64_t kTolerableBytes = 8 * kBlockBytes;
// Blocks within these stay in the cache, and spread over the cores.
constexpr int64_t kHandyElements = 1 << 15;
constexpr int64_t kHandyPrice = int64_t{1} << 31;

double Ratio(int64_t a, int64_t b) {
  return static_cast<double>(a) / static_cast<double>(std::max<int64_t>(b, 1));
}

}  // namespace

Cost CostOf(const Outputs& outputs) {
  constexpr int64_t kVast = INT64_MAX / 4;
  Cost cost = {.price = kLeastPrice};
  const auto hold = [&](const Shape& shape, int64_t bytes) {
    cost.bytes = std::min(kVast, cost.bytes + Product({bytes, ElementCount(shape)}));
  };
  const Program program(outputs);
  for (const Node* node : program.Nodes()) {
    cost.price = std::min(kVast, cost.price + node->Price());
    if (node->Price() == 0) continue;
    // An identity has a price only if it gives each element an error.
    hold(node->shape, node->OnlySelects() && !node->IsIdentity() ? kPickedBytes : kBoundedBytes);
  }
  for (const Value& output : outputs) hold(output.shape(), kBoundedBytes);
  return cost;
}

Tiling::Tiling(Value value, Box part) : value_(std::move(value)), part_(std::move(part)) {
  SetTile(part_.shape);
  const double whole = std::max(1.0, TotalPrice());
  const auto saves_memory = [&](const Tiling& cut) {
    const double bytes = Ratio(cut.each_.bytes, each_.bytes);
    const bool dear = each_.bytes <= kTolerableBytes &&
                      std::max(bytes, 0.125) * cut.TotalPrice() > 1.2 * TotalPrice();
    if (dear || bytes > 0.9 || cut.TotalPrice() > kMostRepeats * whole) return kInfinity;
    return std::max(bytes, 0.5) * cut.TotalPrice();
  };
  while (each_.bytes > kBlockBytes && Cut(saves_memory)) {
  }
  const double fitting = TotalPrice();
  const auto comes_free = [&](const Tiling& cut) {
    return cut.TotalPrice() > 1.2 * fitting ? kInfinity : cut.TotalPrice();
  };
  while ((ElementCount(tile_) > kHandyElements || each_.price > kHandyPrice) && Cut(comes_free)) {
  }
}

Tiling Tiling::Finer(int64_t price, int64_t elements) const {
  Tiling finer = *this;
  const auto helps = [&](const Tiling& cut) {
    const bool cheaper = Ratio(cut.each_.price, finer.each_.price) < 0.7;
    return cheaper || ElementCount(finer.tile_) > elements ? cut.TotalPrice() : kInfinity;
  };
  while ((finer.each_.price > price || ElementCount(finer.tile_) > elements) && finer.Cut(helps)) {
  }
  return finer;
}

Shape Tiling::Grid() const {
  Shape grid = part_.shape;
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    grid[axis] = (grid[axis] + tile_[axis] - 1) / tile_[axis];
  }
  return grid;
}

Box Tiling::operator[](int64_t block) const {
  Box box = {Coordinates(Grid(), block), tile_};
  for (size_t axis = 0; axis < tile_.size(); ++axis) {
    const int64_t before = box.start[axis] * tile_[axis];
    box.start[axis] = part_.start[axis] + before;
    box.shape[axis] = std::min(tile_[axis], part_.shape[axis] - before);
  }
  return box;
}

int64_t Tiling::BlockAt(const Shape& coordinates) const {
  Shape at = coordinates;
  for (size_t axis = 0; axis < at.size(); ++axis) {
    at[axis] = (at[axis] - part_.start[axis]) / tile_[axis];
  }
  return OffsetOf(at, DenseStrides(Grid()));
}

void Tiling::SetTile(Shape tile) {
  tile_ = std::move(tile);
  Shape middle = Grid();
  for (int64_t& place : middle) place = (place - 1) / 2;
  each_ = CostOf({RegionOf(value_, (*this)[OffsetOf(middle, DenseStrides(Grid()))])});
}

// Half an axis may straddle what a reshape joined, and so need all of it. One element never does.
bool Tiling::Cut(const std::function<double(const Tiling& cut)>& score) {
  for (const bool halves : {true, false}) {
    std::optional<Tiling> best;
    double lowest = kInfinity;
    for (size_t axis = 0; axis < tile_.size(); ++axis) {
      if (tile_[axis] <= (halves ? 1 : 2)) continue;
      Shape tile = tile_;
      tile[axis] = halves ? (tile[axis] + 1) / 2 : 1;
      Tiling cut = *this;
      cut.SetTile(std::move(tile));
      // Outer axes win ties, since they leave the longer runs.
      if (const double own = score(cut); own < 0.99 * lowest) {
        lowest = own;
        best = std::move(cut);
      }
    }
    if (!best) continue;
    *this = std::move(*best);
    return true;
  }
  return false;
}

}  // namespace opcert
