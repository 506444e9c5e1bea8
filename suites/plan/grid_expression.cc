#include "suites/plan/grid_expression.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "reference/input_error.h"

namespace opcert {
namespace {

// Operands stay within this, so no single operation can overflow 64 bits.
constexpr int64_t kLargest = int64_t{1} << 31;
// Bounds the depth of parsing and of evaluation.
constexpr int kMostOperands = 200;
// Each axis can double the text of the one before.
constexpr size_t kLongestText = 1 << 20;

int64_t InRange(int64_t value) {
  if (value >= -kLargest && value <= kLargest) return value;
  throw InputError(fmt::format("{} is out of range; a grid's numbers go up to 2^31", value));
}

int64_t Divisor(int64_t value) {
  if (value == 0) throw InputError("the grid divides by zero");
  return value;
}

struct Operator {
  std::string_view symbol;
  int strength;
  int64_t (*apply)(int64_t, int64_t);
};

// A symbol comes before any that is a prefix of it.
constexpr Operator kOperators[] = {
    {"||", 1, nullptr},
    {"&&", 2, nullptr},
    {"==", 3, [](int64_t a, int64_t b) -> int64_t { return a == b; }},
    {"!=", 3, [](int64_t a, int64_t b) -> int64_t { return a != b; }},
    {"<=", 3, [](int64_t a, int64_t b) -> int64_t { return a <= b; }},
    {">=", 3, [](int64_t a, int64_t b) -> int64_t { return a >= b; }},
    {"<", 3, [](int64_t a, int64_t b) -> int64_t { return a < b; }},
    {">", 3, [](int64_t a, int64_t b) -> int64_t { return a > b; }},
    {"+", 4, [](int64_t a, int64_t b) { return a + b; }},
    {"-", 4, [](int64_t a, int64_t b) { return a - b; }},
    {"*", 5, [](int64_t a, int64_t b) { return a * b; }},
    {"/", 5, [](int64_t a, int64_t b) { return a / Divisor(b); }},
    {"%", 5, [](int64_t a, int64_t b) { return a % Divisor(b); }},
};
constexpr int kComparison = 3;

constexpr Operator kFunctions[] = {
    {"min", 0, [](int64_t a, int64_t b) { return std::min(a, b); }},
    {"max", 0, [](int64_t a, int64_t b) { return std::max(a, b); }},
};

GridExpression Constant(int64_t value) {
  return [value](const GridPoint&) { return value; };
}

GridExpression Combine(const Operator& op, GridExpression left, GridExpression right) {
  return [&op, a = std::move(left), b = std::move(right)](const GridPoint& point) -> int64_t {
    if (op.apply) return InRange(op.apply(a(point), b(point)));
    return op.symbol == "&&" ? a(point) && b(point) : a(point) || b(point);
  };
}

class Parser {
 public:
  Parser(std::string_view source, const std::vector<GridAxis>& axes)
      : source_(source), rest_(source), axes_(axes) {}

  GridAxis Axis() {
    GridAxis axis{std::string(Name())};
    if (axis.name.empty()) Fail("a name");
    if (IndexOf(axis.name) < axes_.size()) throw InputError(axis.name + " is given twice");
    Expect("=");
    const bool texts = Sees("'");
    do {
      operands_ = 0;
      if (texts) {
        axis.texts.push_back(Quoted());
      } else {
        axis.ranges.push_back(Range());
      }
    } while (Take(","));
    return axis;
  }

  GridExpression Expression(int weakest = 1) {
    GridExpression left = Operand();
    for (bool compared = false;;) {
      const Operator* op = std::find_if(std::begin(kOperators), std::end(kOperators),
                                        [&](const Operator& known) { return Sees(known.symbol); });
      if (op == std::end(kOperators) || op->strength < weakest) return left;
      if (compared && op->strength == kComparison) Fail("&& between two comparisons");
      compared = op->strength == kComparison;
      Take(op->symbol);
      left = Combine(*op, std::move(left), Expression(op->strength + 1));
    }
  }

  GridText Text() {
    std::vector<GridText> parts;
    while (!rest_.empty()) {
      const std::string_view literal = rest_.substr(0, rest_.find('{'));
      rest_.remove_prefix(literal.size());
      parts.emplace_back([text = std::string(literal)](const GridPoint&) { return text; });
      if (Take("{")) parts.push_back(Placeholder());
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

  void ExpectEnd() {
    SkipBlanks();
    if (!rest_.empty()) Fail("nothing more");
  }

 private:
  GridAxis::Range Range() {
    GridExpression first = Expression();
    if (!Take("..")) return {first, first, Constant(1)};
    return {std::move(first), Expression(), Take("step") ? Expression() : Constant(1)};
  }

  GridText Quoted() {
    Expect("'");
    const std::string_view text = rest_.substr(0, rest_.find('\''));
    rest_.remove_prefix(text.size());
    Expect("'");
    return Parser(text, axes_).Text();
  }

  GridText Placeholder() {
    const std::string_view start = rest_;
    const size_t index = IndexOf(Name());
    if (index < axes_.size() && !axes_[index].texts.empty() && Take("}")) {
      return [index](const GridPoint& point) { return point[index].text; };
    }
    rest_ = start;
    operands_ = 0;
    GridExpression number = Expression();
    Expect("}");
    return [number = std::move(number)](const GridPoint& point) {
      return std::to_string(number(point));
    };
  }

  GridExpression Operand() {
    if (++operands_ > kMostOperands) {
      throw InputError(fmt::format("an expression may have {} operands", kMostOperands));
    }
    if (Take("-")) {
      return [operand = Operand()](const GridPoint& point) { return -operand(point); };
    }
    if (Take("(")) {
      GridExpression inner = Expression();
      Expect(")");
      return inner;
    }
    const std::string_view name = Name();
    if (name.empty()) return Number();
    for (const Operator& function : kFunctions) {
      if (name != function.symbol || !Take("(")) continue;
      GridExpression result = Expression();
      while (Take(",")) result = Combine(function, std::move(result), Expression());
      Expect(")");
      return result;
    }
    return Variable(name);
  }

  GridExpression Number() {
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) Fail("a number up to 2^31, or an axis,");
    rest_.remove_prefix(end - rest_.data());
    return Constant(InRange(value));
  }

  GridExpression Variable(std::string_view name) const {
    const size_t index = IndexOf(name);
    if (index == axes_.size()) {
      throw InputError(fmt::format("{} is not an earlier axis, in \"{}\"; text goes in 'quotes'",
                                   name, source_));
    }
    if (!axes_[index].texts.empty()) {
      throw InputError(fmt::format("{} holds text, but \"{}\" needs a number", name, source_));
    }
    return [index](const GridPoint& point) { return point[index].number; };
  }

  size_t IndexOf(std::string_view name) const {
    const auto named = [&](const GridAxis& axis) { return axis.name == name; };
    return std::find_if(axes_.begin(), axes_.end(), named) - axes_.begin();
  }

  // Empty if no name comes next.
  std::string_view Name() {
    SkipBlanks();
    const auto in_name = [](unsigned char c) { return std::isalnum(c) || c == '_'; };
    if (rest_.empty() || std::isdigit(static_cast<unsigned char>(rest_[0]))) return {};
    const std::string_view name(rest_.begin(),
                                std::find_if_not(rest_.begin(), rest_.end(), in_name));
    rest_.remove_prefix(name.size());
    return name;
  }

  void SkipBlanks() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool Sees(std::string_view token) {
    SkipBlanks();
    return rest_.starts_with(token);
  }

  bool Take(std::string_view token) {
    if (!Sees(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void Expect(std::string_view token) {
    if (!Take(token)) Fail(token);
  }

  [[noreturn]] void Fail(std::string_view wanted) const {
    throw InputError(fmt::format("expected {} at column {} of \"{}\"", wanted,
                                 source_.size() - rest_.size() + 1, source_));
  }

  std::string_view source_;
  std::string_view rest_;
  const std::vector<GridAxis>& axes_;
  int operands_ = 0;
};

}  // namespace

GridAxis ParseGridAxis(std::string_view source, const std::vector<GridAxis>& earlier) {
  Parser parser(source, earlier);
  GridAxis axis = parser.Axis();
  parser.ExpectEnd();
  return axis;
}

GridExpression ParseGridExpression(std::string_view source, const std::vector<GridAxis>& earlier) {
  Parser parser(source, earlier);
  GridExpression expression = parser.Expression();
  parser.ExpectEnd();
  return expression;
}

GridText ParseGridText(std::string_view source, const std::vector<GridAxis>& earlier) {
  return Parser(source, earlier).Text();
}

}  // namespace opcert
