// A grid's axes, and its text with {expressions} in it. docs/suites.md has the notation. Everything
// here throws InputError.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "generators/conditions/expression.h"

namespace opcert {

class GridPoint;
using GridText = std::function<std::string(const GridPoint&)>;

struct GridAxis {
  struct Range {
    Expression first, last, step;
  };

  std::string name;
  // An axis has one or the other.
  std::vector<Range> ranges;
  std::vector<GridText> texts;
};

// What each axis holds at one point of a grid.
class GridPoint : public Bindings {
 public:
  struct Value {
    int64_t number = 0;
    std::string text;
  };

  explicit GridPoint(const std::vector<GridAxis>& axes) : values(axes.size()), axes_(axes) {}

  FieldValue operator[](std::string_view name) const override;
  int64_t Evaluate(const Expression& expression) const;

  std::vector<Value> values;

 private:
  const std::vector<GridAxis>& axes_;
};

// Each may name the axes in `earlier`.
GridAxis ParseGridAxis(std::string_view source, const std::vector<GridAxis>& earlier);
GridText ParseGridText(std::string_view source, const std::vector<GridAxis>& earlier);
Scope GridScope(const std::vector<GridAxis>& earlier);

}  // namespace opcert
