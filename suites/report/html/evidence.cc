#include "suites/report/html/evidence.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <limits>

namespace opcert {
namespace {

struct HeatLevel {
  double up_to;  // In shares of the tolerance.
  const char* color;
  const char* label;
};
// Blue passes and red fails, which stay apart for colour-blind readers.
constexpr std::array<HeatLevel, 6> kHeatLevels = {{
    {0, "#f4f7fb", "0"},
    {0.5, "#cfe0f3", "≤ ½"},
    {1, "#8fb8e3", "≤ 1"},
    {10, "#ffc48a", "≤ 10"},
    {1000, "#f78a55", "≤ 1000"},
    {std::numeric_limits<double>::infinity(), "#f0585d", "more"},
}};

size_t LevelOf(double share) {
  size_t level = 0;
  while (level + 1 < kHeatLevels.size() && !(share <= kHeatLevels[level].up_to)) ++level;
  return level;
}

Html HeatHtml(const HeatMap& heat, const std::string& output) {
  if (heat.shape.size() != 2 || heat.values.empty() || heat.shape[1] < 1) return {};
  const int64_t columns = heat.shape[1];
  const int64_t rows = (std::ssize(heat.values) + columns - 1) / columns;
  // One path for each colour, and one rectangle for each run in a row, keep the page small.
  std::array<std::string, kHeatLevels.size()> paths;
  for (int64_t start = 0, end = 1; start < std::ssize(heat.values); start = end++) {
    const size_t level = LevelOf(heat.values[start]);
    while (end < std::ssize(heat.values) && end % columns && LevelOf(heat.values[end]) == level) {
      ++end;
    }
    paths[level] += fmt::format("M{} {}h{}v1H{}z", start % columns, start / columns, end - start,
                                start % columns);
  }
  Html shapes;
  Html legend;
  for (size_t level = 0; level < paths.size(); ++level) {
    const HeatLevel& shown = kHeatLevels[level];
    shapes += Html::Of(R"(<path fill="{}" d="{}"/>)", shown.color, paths[level]);
    legend += Html::Of(R"(<span style="background:{}">{}</span>)", shown.color, shown.label);
  }
  const int64_t side = std::clamp<int64_t>(240 / std::max(rows, columns), 1, 24);
  return Html::Of(
      "<div><h3>error ÷ tolerance, over the rows and columns of {}</h3><svg role=img "
      "aria-label=\"heat map of the error\" shape-rendering=crispEdges {}>{}</svg>"
      "<div class=legend>{}</div></div>\n",
      output,
      Html::Of(R"(width="{}" height="{}" viewBox="0 0 {} {}")", columns * side, rows * side,
               columns, rows),
      shapes, legend);
}

// The index of a row among all axes but the last.
std::string RowLabel(const std::vector<int64_t>& shape, int64_t row) {
  std::string label = ":";
  for (int64_t axis = std::ssize(shape) - 2; axis >= 0; --axis) {
    const int64_t size = std::max<int64_t>(1, shape[axis]);
    label.insert(0, fmt::format("{},", row % size));
    row /= size;
  }
  return label;
}

Html TensorHtml(const TensorValues& tensor, const std::optional<WrongElement>& worst) {
  const int64_t columns = tensor.shape.empty() ? 1 : std::max<int64_t>(1, tensor.shape.back());
  int64_t marked = -1;
  if (worst && worst->index.size() == tensor.shape.size() &&
      (tensor.name == "expected" || tensor.name == "actual")) {
    marked = 0;
    for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
      marked = marked * tensor.shape[axis] + worst->index[axis];
    }
  }
  Html rows;
  for (int64_t first = 0; first < std::ssize(tensor.values); first += columns) {
    Html cells;
    for (int64_t i = first; i < std::min(first + columns, std::ssize(tensor.values)); ++i) {
      const std::string value = fmt::format("{:.9g}", tensor.values[i]);
      cells += i == marked ? Html::Of("<td class={}>{}</td>",
                                      tensor.name == "actual" ? "bad" : "good", value)
                           : Html::Of("<td>{}</td>", value);
    }
    rows += Html::Of("<tr><th>{}</th>{}</tr>", RowLabel(tensor.shape, first / columns), cells);
  }
  return Html::Of(
      "<div><h3>{} <span class=dim>{}</span></h3><div class=scroll tabindex=0>"
      "<table class=values>{}</table></div></div>\n",
      tensor.name, fmt::to_string(fmt::join(tensor.shape, "×")), rows);
}

}  // namespace

Html EvidenceHtml(const FailureGroup& failure) {
  Html evidence = HeatHtml(failure.heat, failure.worst ? failure.worst->output : "the output");
  for (const TensorValues& tensor : failure.tensors) evidence += TensorHtml(tensor, failure.worst);
  return Html::Of("<div class=evidence>{}</div>", evidence);
}

}  // namespace opcert
