// The small language of a suite's grids: whole-number expressions, and text with {expressions} in
// it. docs/suites.md has the grammar. Everything here throws InputError.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace opcert {

// What an axis holds at one point of a grid.
struct AxisValue {
  int64_t number = 0;
  std::string text;
};

using GridPoint = std::vector<AxisValue>;  // One value for each axis, in order.
using GridExpression = std::function<int64_t(const GridPoint&)>;
using GridText = std::function<std::string(const GridPoint&)>;

struct GridAxis {
  struct Range {
    GridExpression first, last, step;
  };

  std::string name;
  // An axis has one or the other.
  std::vector<Range> ranges;
  std::vector<GridText> texts;
};

// Each may name the axes in `earlier`.
GridAxis ParseGridAxis(std::string_view source, const std::vector<GridAxis>& earlier);
GridExpression ParseGridExpression(std::string_view source, const std::vector<GridAxis>& earlier);
GridText ParseGridText(std::string_view source, const std::vector<GridAxis>& earlier);

}  // namespace opcert
