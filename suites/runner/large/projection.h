// Random projections of a whole output. Each line along one axis is cut into cells, and a cell's
// elements are added up with random signs. An error anywhere moves the sum of its cell.
//
// A product is linear in its weights, so its sums are the product of folded weights, at a small
// share of its cost. Any other result is computed without error bounds, if that is cheap enough.
#pragma once

#include <optional>

#include "reference/program/tiling.h"
#include "suites/runner/large/stored_output.h"
#include "suites/runner/large/suspects.h"

namespace opcert {

class Projection {
 public:
  // Empty if the right sums cost too much. `blocks` are those of `result`.
  static std::optional<Projection> Of(const Value& result, const Tiling& blocks,
                                      const Inputs& inputs, uint64_t seed, int64_t threads);

  // The `count` cells whose sums are furthest off. A weight is that error over the cell's norm.
  std::vector<Suspect> Suspects(const StoredOutput& output, int64_t count, int64_t threads) const;

 private:
  struct Block {
    Box box;  // Of the result.
    std::vector<double> sums;
  };

  static std::optional<Projection> ThroughWeights(const Value& result, const Inputs& inputs,
                                                  uint64_t seed, int64_t threads);
  Projection(size_t axis, int64_t cell, uint64_t seed);

  // Of the sums of a tensor of this shape, along `axis`.
  Shape Folded(Shape shape, size_t axis) const;
  // Calls visit(cell, its sign times the value) for elements of such a tensor, from `first` on.
  template <class Visit>
  void Fold(const Shape& shape, size_t axis, int64_t first, std::span<const double> values,
            Visit visit) const;
  Value FoldedOperand(const Value& operand, size_t axis, const Inputs& inputs,
                      int64_t threads) const;
  std::vector<Suspect> SuspectsIn(const Block& block, const StoredOutput& output,
                                  int64_t count) const;

  size_t axis_;
  std::vector<double> signs_;  // One for each place in a cell.
  std::vector<Block> blocks_;
};

}  // namespace opcert
