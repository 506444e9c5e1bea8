#include "suites/plan/grid_axis.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "reference/input_error.h"

namespace opcert {
namespace {

// Each axis can double the text of the one before.
constexpr size_t kLongestText = 1 << 20;

size_t IndexOf(std::string_view name, const std::vector<GridAxis>& axes) {
  return std::ranges::find(axes, name, &GridAxis::name) - axes.begin();
}

GridAxis::Range TakeRange(ExpressionParser& parser) {
  const Expression one = [](const Bindings&) { return FieldValue{{1}}; };
  Expression first = parser.TakeExpression();
  if (!parser.Take("..")) return {first, first, one};
  return {std::move(first), parser.TakeExpression(),
          parser.Take("step") ? parser.TakeExpression() : one};
}

GridText TakeQuoted(ExpressionParser& parser, const std::vector<GridAxis>& earlier) {
  parser.Expect("'");
  const std::string_view text = parser.TakeUntil('\'');
  parser.Expect("'");
  return ParseGridText(text, earlier);
}

// What stands between braces: an axis that holds text, or an expression.
GridText TakePlaceholder(ExpressionParser& parser, const std::vector<GridAxis>& earlier) {
  ExpressionParser ahead = parser;
  const size_t index = IndexOf(ahead.TakeName(), earlier);
  if (index < earlier.size() && !earlier[index].texts.empty() && ahead.Sees("}")) {
    parser.TakeName();
    return [index](const GridPoint& point) { return point.values[index].text; };
  }
  return [number = parser.TakeExpression()](const GridPoint& point) {
    return std::to_string(point.Evaluate(number));
  };
}

}  // namespace

FieldValue GridPoint::operator[](std::string_view name) const {
  return {{static_cast<double>(values[IndexOf(name, axes_)].number)}};
}

int64_t GridPoint::Evaluate(const Expression& expression) const {
  return static_cast<int64_t>(expression(*this).numbers[0]);
}

Scope GridScope(const std::vector<GridAxis>& earlier) {
  Scope scope{.numbers = Scope::Numbers::kWhole};
  for (const GridAxis& axis : earlier) {
    if (axis.texts.empty()) scope.names.push_back({.name = axis.name});
  }
  scope.why_unknown = [&earlier](std::string_view name) {
    return std::string(name) + (IndexOf(name, earlier) < earlier.size()
                                    ? " holds text, where a number is needed"
                                    : " is not an earlier axis; text goes in 'quotes'");
  };
  return scope;
}

GridAxis ParseGridAxis(std::string_view source, const std::vector<GridAxis>& earlier) {
  const Scope scope = GridScope(earlier);
  ExpressionParser parser(source, scope);
  GridAxis axis{std::string(parser.TakeName())};
  if (axis.name.empty()) parser.Unexpected("a name");
  if (IndexOf(axis.name, earlier) < earlier.size()) parser.Refuse(axis.name + " is given twice");
  parser.Expect("=");
  const bool texts = parser.Sees("'");
  do {
    if (texts) {
      axis.texts.push_back(TakeQuoted(parser, earlier));
    } else {
      axis.ranges.push_back(TakeRange(parser));
    }
  } while (parser.Take(","));
  parser.ExpectEnd();
  return axis;
}

GridText ParseGridText(std::string_view source, const std::vector<GridAxis>& earlier) {
  const Scope scope = GridScope(earlier);
  ExpressionParser parser(source, scope);
  std::vector<GridText> parts;
  for (;;) {
    parts.emplace_back(
        [text = std::string(parser.TakeUntil('{'))](const GridPoint&) { return text; });
    if (!parser.Take("{")) break;
    parts.push_back(TakePlaceholder(parser, earlier));
    parser.Expect("}");
  }
  return [parts = std::move(parts)](const GridPoint& point) {
    std::string text;
    for (const GridText& part : parts) {
      text += part(point);
      if (text.size() > kLongestText) {
        throw InputError(fmt::format("a text in a grid may have {} characters", kLongestText));
      }
    }
    return text;
  };
}

}  // namespace opcert
