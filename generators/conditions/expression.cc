#include "generators/conditions/expression.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <map>
#include <utility>

#include "reference/input_error.h"

namespace opcert {
namespace {

using Text = std::string_view;
using Numbers = std::vector<double>;
using Argument = const FieldValue&;
using Arithmetic = double (*)(double, double);

constexpr Text kBlanks = " \t\n\v\f\r";
// These bound the stack that evaluation and parsing take.
constexpr int kMostOperands = 1000;
constexpr int kMostNesting = 100;
// Whole numbers stay within this, so that doubles hold every result that is kept.
constexpr double kLargestWhole = 0x1p31;

bool IsDigit(char c) { return std::isdigit(static_cast<unsigned char>(c)); }
bool IsNameCharacter(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }
bool IsName(Text token) {
  return !token.empty() && IsNameCharacter(token[0]) && !IsDigit(token[0]);
}

template <class Range, class Item>
bool Contains(const Range& range, const Item& item) {
  return std::find(range.begin(), range.end(), item) != range.end();
}

double InRange(double whole) {
  if (std::abs(whole) <= kLargestWhole) return whole;
  throw InputError(fmt::format("{:.0f} is out of range; a grid's numbers go up to 2^31", whole));
}

double Divisor(double whole) {
  if (whole == 0) throw InputError("the grid divides by zero");
  return whole;
}

Arithmetic Operator(Text symbol, bool whole) {
  if (whole && symbol == "/") return [](double a, double b) { return std::trunc(a / Divisor(b)); };
  if (whole && symbol == "%") return [](double a, double b) { return std::fmod(a, Divisor(b)); };
  static const std::map<Text, Arithmetic> kOperators = {
      {"+", [](double a, double b) { return a + b; }},
      {"-", [](double a, double b) { return a - b; }},
      {"*", [](double a, double b) { return a * b; }},
      {"/", [](double a, double b) { return std::floor(a / b); }},
      {"%", [](double a, double b) { return std::fmod(a, b); }},
      {"<", [](double a, double b) -> double { return a < b; }},
      {"<=", [](double a, double b) -> double { return a <= b; }},
      {">", [](double a, double b) -> double { return a > b; }},
      {">=", [](double a, double b) -> double { return a >= b; }},
      {"min", [](double a, double b) { return std::min(a, b); }},
      {"max", [](double a, double b) { return std::max(a, b); }},
  };
  return kOperators.at(symbol);
}

// Axis by axis; one number stands for every axis. Empty if the lengths do not fit.
Numbers Zip(const Numbers& a, const Numbers& b, Arithmetic apply) {
  if (a.empty() || b.empty() || (a.size() != b.size() && a.size() > 1 && b.size() > 1)) return {};
  Numbers result(std::max(a.size(), b.size()));
  for (size_t i = 0; i < result.size(); ++i) result[i] = apply(a[i % a.size()], b[i % b.size()]);
  return result;
}

bool Present(Argument value) { return !value.numbers.empty() || !value.word.empty(); }

bool Equal(Argument a, Argument b) {
  if (a.numbers.empty() || b.numbers.empty()) return !a.word.empty() && a.word == b.word;
  const Numbers differences = Zip(a.numbers, b.numbers, [](double x, double y) { return x - y; });
  return !differences.empty() && !IsTrue({differences});
}

FieldValue Truth(bool holds) { return {{holds ? 1.0 : 0.0}}; }

Expression Constant(FieldValue value) {
  return [value = std::move(value)](const Bindings&) { return value; };
}

template <class Apply>
Expression Transform(Expression inner, Apply apply) {
  return [inner = std::move(inner), apply](const Bindings& at) { return apply(inner(at)); };
}

// `a or b` if `decisive` is true, and `a and b` if not. Where a decides, b is not evaluated.
Expression Logic(bool decisive, Expression a, Expression b) {
  return [decisive, a = std::move(a), b = std::move(b)](const Bindings& at) {
    return Truth(IsTrue(a(at)) == decisive ? decisive : IsTrue(b(at)));
  };
}

// Counts from the end if negative.
Expression Axis(Expression of, int64_t axis) {
  return Transform(std::move(of), [axis](Argument value) {
    const int64_t i = axis < 0 ? axis + std::ssize(value.numbers) : axis;
    return i >= 0 && i < std::ssize(value.numbers) ? FieldValue{{value.numbers[i]}} : FieldValue{};
  });
}

std::map<std::string, int64_t> AxisNames(const Key& key) {
  if (key.kind == Key::Kind::kShape) return {{"n", 0}, {"c", 1}, {"h", -2}, {"w", -1}};
  if (key.kind == Key::Kind::kPair) return {{"h", 0}, {"w", 1}};
  if (key.length == 4) return {{"top", 0}, {"left", 1}, {"bottom", 2}, {"right", 3}};
  return {{"low", 0}, {"high", 1}};
}

}  // namespace

bool IsTrue(const FieldValue& value) {
  if (value.numbers.empty()) return !value.word.empty() && value.word != "none";
  return std::ranges::any_of(value.numbers, [](double number) { return number != 0; });
}

struct ExpressionParser::Node {
  Expression evaluate;
  std::vector<std::string> words;  // Those that it can be equal to.
  bool numeric = true;
  std::shared_ptr<const Formula> formula;
};

// What has been read so far, of which each test takes its own stretch.
struct ExpressionParser::Notes {
  std::vector<std::string> names;
  std::vector<Formula::Remainder> remainders;
};

Expression ParseExpression(Text source, const Scope& scope) {
  ExpressionParser parser(source, scope);
  Expression whole = parser.TakeExpression();
  parser.ExpectEnd();
  return whole;
}

std::shared_ptr<const Formula> ParseFormula(Text source, const Scope& scope) {
  ExpressionParser parser(source, scope);
  std::shared_ptr<const Formula> whole = parser.TakeFormula();
  parser.ExpectEnd();
  return whole;
}

Expression ExpressionParser::TakeExpression() {
  operands_ = 0;
  return Or().evaluate;
}

std::shared_ptr<const Formula> ExpressionParser::TakeFormula() {
  Notes notes;
  notes_ = &notes;
  operands_ = 0;
  std::shared_ptr<const Formula> formula = Or().formula;
  notes_ = nullptr;
  return formula;
}

std::string ExpressionParser::TextSince(Text start) const {
  start.remove_suffix(rest_.size());
  const size_t first = start.find_first_not_of(kBlanks);
  return std::string(start.substr(first, start.find_last_not_of(kBlanks) + 1 - first));
}

ExpressionParser::Node ExpressionParser::Join(Formula::Kind kind,
                                              std::initializer_list<Text> symbols,
                                              Node (ExpressionParser::*operand)()) {
  const Text start = rest_;
  Node left = (this->*operand)();
  Formula joined{.kind = kind, .parts = {left.formula}};
  while (!TakeAny(symbols).empty()) {
    Node right = (this->*operand)();
    joined.parts.push_back(right.formula);
    left = {Logic(kind == Formula::Kind::kOr, std::move(left.evaluate), std::move(right.evaluate))};
  }
  if (notes_ && joined.parts.size() > 1) {
    joined.text = TextSince(start);
    left.formula = std::make_shared<const Formula>(std::move(joined));
  }
  return left;
}

ExpressionParser::Node ExpressionParser::Or() {
  // Each parenthesis comes back here. What was read is kept, so the count can be had from it.
  const Text read = source_.substr(0, source_.size() - rest_.size());
  if (std::ranges::count(read, '(') - std::ranges::count(read, ')') > kMostNesting) {
    Refuse(fmt::format("the expression is too long; parentheses may nest {} deep", kMostNesting));
  }
  return Join(Formula::Kind::kOr, {"or", "||"}, &ExpressionParser::And);
}

ExpressionParser::Node ExpressionParser::And() {
  return Join(Formula::Kind::kAnd, {"and", "&&"}, &ExpressionParser::Not);
}

ExpressionParser::Node ExpressionParser::Not() {
  const Text start = rest_;
  // No word is reserved: a grid may call an axis anything.
  if (Find("not") || TakeAny({"not"}).empty()) return Comparison();
  CountOperand();
  Node inner = Not();
  Node negated{
      Transform(std::move(inner.evaluate), [](Argument value) { return Truth(!IsTrue(value)); })};
  if (notes_) {
    negated.formula = std::make_shared<const Formula>(
        Formula{Formula::Kind::kNot, TextSince(start), {inner.formula}});
  }
  return negated;
}

ExpressionParser::Node ExpressionParser::Comparison() {
  const Text start = rest_;
  const int64_t names = notes_ ? std::ssize(notes_->names) : 0;
  const int64_t remainders = notes_ ? std::ssize(notes_->remainders) : 0;
  Node left = Sum();
  Formula test;
  if (notes_) test.left = left.evaluate;
  if (const Text order = TakeAny({"<=", "<", ">=", ">"}); !order.empty()) {
    Node right = Sum();
    test.relation = Formula::Relation::kOrder;
    if (notes_) test.rights = {right.evaluate};
    left = Compute(order, std::move(left), std::move(right));
  } else if (const Text relation = TakeAny({"==", "!=", "in", "not"}); !relation.empty()) {
    left = Equality(std::move(left), relation, test);
  }
  if (Sees("<") || Sees(">") || Sees("==") || Sees("!="))
    Unexpected("'and' or && between two comparisons");
  if (Sees("=")) Refuse("write == to compare");
  // What stands alone in parentheses has its formula already.
  if (!notes_ || left.formula) return left;
  test.text = TextSince(start);
  test.evaluate = left.evaluate;
  test.names.assign(notes_->names.begin() + names, notes_->names.end());
  test.remainders.assign(notes_->remainders.begin() + remainders, notes_->remainders.end());
  left.formula = std::make_shared<const Formula>(std::move(test));
  return left;
}

ExpressionParser::Node ExpressionParser::Equality(Node left, Text relation, Formula& test) {
  if (relation == "not" && TakeAny({"in"}).empty()) Unexpected("in");
  const bool list = relation == "in" || relation == "not";
  if (list) Expect("[");
  std::vector<Expression> choices;
  do {
    choices.push_back(ComparedWith(left).evaluate);
  } while (list && Take(","));
  if (list) Expect("]");
  const bool wanted = relation == "==" || relation == "in";
  test.relation = wanted ? Formula::Relation::kEqual : Formula::Relation::kUnequal;
  if (notes_) test.rights = choices;
  return {
      [left = std::move(left.evaluate), choices = std::move(choices), wanted](const Bindings& at) {
        const FieldValue value = left(at);
        bool equal = false;
        bool present = Present(value);
        for (const Expression& choice : choices) {
          const FieldValue other = choice(at);
          present = present && Present(other);
          equal = equal || Equal(value, other);
        }
        return Truth(present && equal == wanted);
      }};
}

// A word of the left side wins over a field of the same name.
ExpressionParser::Node ExpressionParser::ComparedWith(const Node& left) {
  const Text next = Peek();
  if (Contains(left.words, next)) {
    rest_.remove_prefix(next.size());
    return {Constant({{}, std::string(next)})};
  }
  const Key* key = Find(next);
  const bool stray =
      left.numeric ? IsName(next) && !key && !SeesFunction() : !key || key->words.empty();
  if (!left.words.empty() && stray) Refuse(UnknownName("value", next, left.words));
  Node right = Sum();
  if (left.words.empty() && !right.numeric) Refuse("a number cannot equal a word");
  return right;
}

ExpressionParser::Node ExpressionParser::Compute(Text symbol, Node a, Node b) const {
  if (!a.numeric || !b.numeric) Refuse(fmt::format("{} needs numbers", symbol));
  if (notes_ && symbol == "%") notes_->remainders.push_back({a.evaluate, b.evaluate});
  const bool whole = scope_.numbers == Scope::Numbers::kWhole;
  return {[whole, apply = Operator(symbol, whole), left = std::move(a.evaluate),
           right = std::move(b.evaluate)](const Bindings& at) {
    FieldValue result{Zip(left(at).numbers, right(at).numbers, apply)};
    if (whole) InRange(result.numbers[0]);
    return result;
  }};
}

ExpressionParser::Node ExpressionParser::Chain(std::initializer_list<Text> symbols,
                                               Node (ExpressionParser::*operand)()) {
  Node left = (this->*operand)();
  for (Text symbol = TakeAny(symbols); !symbol.empty(); symbol = TakeAny(symbols)) {
    left = Compute(symbol, std::move(left), (this->*operand)());
  }
  return left;
}

ExpressionParser::Node ExpressionParser::Sum() {
  return Chain({"+", "-"}, &ExpressionParser::Term);
}

ExpressionParser::Node ExpressionParser::Term() {
  return Chain({"*", "/", "%"}, &ExpressionParser::Operand);
}

ExpressionParser::Node ExpressionParser::Operand() {
  CountOperand();
  if (Take("-")) return Compute("-", {Constant({{0}})}, Operand());
  if (Take("(")) {
    Node inner = Or();
    Expect(")");
    return inner;
  }
  if (SeesFunction()) {
    const Text function = TakeName();
    Expect("(");
    Node result = Or();
    while (Take(",")) result = Compute(function, std::move(result), Or());
    Expect(")");
    return result;
  }
  if (IsName(Peek())) return Named(TakeName());
  if (rest_.empty() || !IsDigit(rest_[0])) Unexpected("a name or a number");
  return {Constant({Literal()})};
}

// 3; and among real numbers, 1e-5 or 3x3.
Numbers ExpressionParser::Literal() {
  const Text token = Peek();
  if (token.empty()) Unexpected("a number");
  Numbers numbers;
  const char* end = token.data() + token.size();
  for (const char* at = token.data(); at; at = at == end ? nullptr : at + 1) {
    const auto read = std::from_chars(at, end, numbers.emplace_back());
    at = read.ptr;
    if (read.ec != std::errc() || (at != end && *at != 'x')) Unexpected("a number");
  }
  if (scope_.numbers == Scope::Numbers::kWhole) InRange(numbers[0]);
  rest_.remove_prefix(token.size());
  return numbers;
}

ExpressionParser::Node ExpressionParser::Named(Text name) {
  const Key* key = Find(name);
  if (!key) Refuse(scope_.why_unknown(name));
  if (notes_) notes_->names.push_back(key->name);
  Node field{.evaluate = [name = key->name](const Bindings& at) { return at[name]; },
             .numeric = key->kind != Key::Kind::kWord};
  for (const Key& namesake : scope_.names) {
    if (namesake.name != name) continue;
    // What is one number in one op may have axes in another.
    if (key->kind == Key::Kind::kInt && namesake.kind == Key::Kind::kPair) key = &namesake;
    for (const std::string& word : namesake.words) {
      if (!Contains(field.words, word)) field.words.push_back(word);
    }
  }
  // Two dots belong to a grid's range.
  const Text selector = Sees("..") ? Text() : TakeAny({".", "["});
  if (selector.empty()) return field;
  if (!field.numeric || key->kind == Key::Kind::kInt || key->kind == Key::Kind::kReal) {
    Refuse(key->name + " has no axes");
  }
  if (selector == ".") return Part(std::move(field), *key);
  const double sign = Take("-") ? -1 : 1;
  const Numbers axis = Literal();
  if (axis.size() > 1 || axis[0] > 8) Refuse(key->name + " has no such axis");
  Expect("]");
  return {Axis(std::move(field.evaluate), std::lround(sign * axis[0]))};
}

ExpressionParser::Node ExpressionParser::Part(Node field, const Key& key) {
  if (const Text total = TakeAny({"rank", "size"}); !total.empty()) {
    return {Transform(std::move(field.evaluate), [rank = total == "rank"](Argument value) {
      double result = rank ? 0 : 1;
      for (const double size : value.numbers) result = rank ? result + 1 : result * size;
      return Present(value) ? FieldValue{{result}} : value;
    })};
  }
  std::vector<std::string> names = {"rank", "size"};
  for (const auto& [name, axis] : AxisNames(key)) {
    if (!TakeAny({name}).empty()) return {Axis(std::move(field.evaluate), axis)};
    names.push_back(name);
  }
  Refuse(UnknownName("axis", Peek(), names));
}

Text ExpressionParser::Peek() {
  while (!rest_.empty() && std::isspace(static_cast<unsigned char>(rest_[0])))
    rest_.remove_prefix(1);
  if (rest_.empty() || !IsNameCharacter(rest_[0])) return rest_.substr(0, 1);
  const auto continues = [&](size_t at) {
    const char c = rest_[at];
    if (!IsDigit(rest_[0])) return IsNameCharacter(c);
    if (scope_.numbers == Scope::Numbers::kWhole) return IsDigit(c);
    return IsNameCharacter(c) || c == '.' || (c == '-' && rest_[at - 1] == 'e');
  };
  size_t end = 1;
  while (end < rest_.size() && continues(end)) ++end;
  return rest_.substr(0, end);
}

Text ExpressionParser::TakeAny(std::initializer_list<Text> choices) {
  for (const Text choice : choices) {
    if ((!IsName(choice) || Peek() == choice) && Take(choice)) return choice;
  }
  return {};
}

Text ExpressionParser::TakeName() { return IsName(Peek()) ? TakeAny({Peek()}) : Text(); }

Text ExpressionParser::TakeUntil(char end) {
  const Text taken = rest_.substr(0, rest_.find(end));
  rest_.remove_prefix(taken.size());
  return taken;
}

bool ExpressionParser::Sees(Text symbol) { return !Peek().empty() && rest_.starts_with(symbol); }

bool ExpressionParser::SeesFunction() {
  ExpressionParser ahead = *this;
  return !ahead.TakeAny({"min", "max"}).empty() && ahead.Sees("(");
}

bool ExpressionParser::Take(Text symbol) {
  if (!Sees(symbol)) return false;
  rest_.remove_prefix(symbol.size());
  return true;
}

void ExpressionParser::Expect(Text symbol) {
  if (!Take(symbol)) Unexpected(symbol);
}

void ExpressionParser::ExpectEnd() {
  if (!Peek().empty()) Unexpected("an operator or the end");
}

const Key* ExpressionParser::Find(Text name) const {
  const auto key = std::ranges::find(scope_.names, name, &Key::name);
  return key == scope_.names.end() ? nullptr : &*key;
}

void ExpressionParser::CountOperand() {
  if (++operands_ <= kMostOperands) return;
  Refuse(fmt::format("the expression is too long; it may have {} operands", kMostOperands));
}

void ExpressionParser::Unexpected(Text wanted) {
  const Text found = Peek();
  if (found.empty()) Refuse(fmt::format("expected {} at the end", wanted));
  // The rest of a character of several bytes.
  size_t size = found.size();
  while (size < rest_.size() && (rest_[size] & 0xC0) == 0x80) ++size;
  Refuse(fmt::format("expected {} at column {}, not '{}'", wanted,
                     source_.size() - rest_.size() + 1, rest_.substr(0, size)));
}

void ExpressionParser::Refuse(Text cause) const {
  throw InputError(fmt::format("in \"{}\": {}", source_, cause));
}

}  // namespace opcert
