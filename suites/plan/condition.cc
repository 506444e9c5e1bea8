#include "suites/plan/condition.h"

#include <charconv>
#include <cmath>
#include <map>

#include "reference/input_error.h"

namespace opcert {
namespace {

using Text = std::string_view;
using Numbers = std::vector<double>;
using Arithmetic = double (*)(double, double);

// Bounds the depth of recursion.
constexpr size_t kMaxTokens = 1000;

struct Expression {
  std::function<FieldValue(const CaseFields&)> evaluate;
  std::vector<std::string> words;  // Those that it can be equal to.
  bool numeric = true;
};

bool IsNameCharacter(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

std::vector<Text> Tokens(Text text) {
  std::vector<Text> tokens;
  for (size_t start = 0, end = 1; start < text.size(); start = end++) {
    if (std::isspace(static_cast<unsigned char>(text[start]))) continue;
    const bool number = std::isdigit(static_cast<unsigned char>(text[start]));
    const auto continues = [&](char c) {
      if (!IsNameCharacter(text[start])) {
        return end == start + 1 && c == '=' && Text("=!<>").find(text[start]) != Text::npos;
      }
      return IsNameCharacter(c) || (number && (c == '.' || (c == '-' && text[end - 1] == 'e')));
    };
    while (end < text.size() && continues(text[end])) ++end;
    tokens.push_back(text.substr(start, end - start));
  }
  if (tokens.size() > kMaxTokens) throw InputError("the condition is too long; split it");
  return tokens;
}

// Axis by axis; one number stands for every axis. Empty if the lengths do not fit.
Numbers Zip(const Numbers& a, const Numbers& b, Arithmetic apply) {
  if (a.empty() || b.empty() || (a.size() != b.size() && a.size() > 1 && b.size() > 1)) return {};
  Numbers result(std::max(a.size(), b.size()));
  for (size_t i = 0; i < result.size(); ++i) result[i] = apply(a[i % a.size()], b[i % b.size()]);
  return result;
}

bool Present(const FieldValue& value) { return !value.numbers.empty() || !value.word.empty(); }

bool True(const FieldValue& value) {
  if (value.numbers.empty()) return !value.word.empty() && value.word != "none";
  return std::any_of(value.numbers.begin(), value.numbers.end(), [](double v) { return v != 0; });
}

bool Equal(const FieldValue& a, const FieldValue& b) {
  if (a.numbers.empty() || b.numbers.empty()) return !a.word.empty() && a.word == b.word;
  const Numbers differences = Zip(a.numbers, b.numbers, [](double x, double y) { return x - y; });
  return !differences.empty() && !True({differences});
}

FieldValue Truth(bool holds) { return {{holds ? 1.0 : 0.0}}; }

Expression Constant(FieldValue value) {
  return {[value = std::move(value)](const CaseFields&) { return value; }};
}

template <class Apply>
Expression Combine(const Expression& a, const Expression& b, Apply apply) {
  return {[left = a.evaluate, right = b.evaluate, apply](const CaseFields& fields) {
    return apply(left(fields), right(fields));
  }};
}

template <class Apply>
Expression Transform(const Expression& a, Apply apply) {
  return {[inner = a.evaluate, apply](const CaseFields& fields) { return apply(inner(fields)); }};
}

// Counts from the end if negative.
Expression Axis(const Expression& of, int64_t axis) {
  return Transform(of, [axis](const FieldValue& value) {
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

const std::map<Text, Arithmetic>& Operators() {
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
  };
  return kOperators;
}

// One method for each level of precedence, the loosest first.
class Parser {
 public:
  Parser(Text text, const Schema& keys) : tokens_(Tokens(text)), keys_(keys) {}

  Expression Whole() {
    Expression whole = Or();
    if (Peek() == "=") throw InputError("write == to compare");
    if (!Peek().empty()) Unexpected("an operator");
    return whole;
  }

 private:
  using Field = const FieldValue&;

  Text Peek() const { return next_ < tokens_.size() ? tokens_[next_] : Text(); }

  // Returns the token that it took, or nothing.
  Text Take(std::initializer_list<Text> choices) {
    if (std::find(choices.begin(), choices.end(), Peek()) == choices.end()) return {};
    return tokens_[next_++];
  }

  bool Accept(Text token) { return !Take({token}).empty(); }

  void Require(Text token) {
    if (!Accept(token)) Unexpected(token);
  }

  [[noreturn]] void Unexpected(Text wanted) const {
    throw InputError(Peek().empty() ? fmt::format("expected {} at the end", wanted)
                                    : fmt::format("expected {}, not '{}'", wanted, Peek()));
  }

  Expression Or() {
    Expression left = And();
    while (Accept("or")) {
      left = Combine(left, And(), [](Field a, Field b) { return Truth(True(a) || True(b)); });
    }
    return left;
  }

  Expression And() {
    Expression left = Not();
    while (Accept("and")) {
      left = Combine(left, Not(), [](Field a, Field b) { return Truth(True(a) && True(b)); });
    }
    return left;
  }

  Expression Not() {
    if (!Accept("not")) return Comparison();
    return Transform(Not(), [](Field a) { return Truth(!True(a)); });
  }

  Expression Comparison() {
    Expression left = Sum();
    if (const Text order = Take({"<", "<=", ">", ">="}); !order.empty()) {
      return Compute(order, left, Sum());
    }
    const Text relation = Take({"==", "!=", "in", "not"});
    if (relation.empty()) return left;
    if (relation == "not") Require("in");
    const bool list = relation == "in" || relation == "not";
    if (list) Require("[");
    std::vector<Expression> choices;
    do {
      choices.push_back(ComparedWith(left));
    } while (list && Accept(","));
    if (list) Require("]");
    const bool wanted = relation == "==" || relation == "in";
    return {[left, choices, wanted](const CaseFields& fields) {
      const FieldValue value = left.evaluate(fields);
      bool equal = false;
      bool present = Present(value);
      for (const Expression& choice : choices) {
        const FieldValue other = choice.evaluate(fields);
        present = present && Present(other);
        equal = equal || Equal(value, other);
      }
      return Truth(present && equal == wanted);
    }};
  }

  // A word of the left side wins over a field of the same name.
  Expression ComparedWith(const Expression& left) {
    if (std::find(left.words.begin(), left.words.end(), Peek()) != left.words.end()) {
      return Constant({{}, std::string(tokens_[next_++])});
    }
    const Key* key = Find(Peek());
    const bool name = !Peek().empty() && std::isalpha(static_cast<unsigned char>(Peek()[0]));
    if (!left.words.empty() && (left.numeric ? name && !key : !key || key->words.empty())) {
      throw InputError(UnknownName("value", Peek(), left.words));
    }
    Expression right = Sum();
    if (left.words.empty() && !right.numeric) throw InputError("a number cannot equal a word");
    return right;
  }

  static Expression Compute(Text symbol, const Expression& a, const Expression& b) {
    if (!a.numeric || !b.numeric) throw InputError(fmt::format("{} needs numbers", symbol));
    return Combine(a, b, [apply = Operators().at(symbol)](Field x, Field y) {
      return FieldValue{Zip(x.numbers, y.numbers, apply)};
    });
  }

  Expression Chain(std::initializer_list<Text> symbols, Expression (Parser::*operand)()) {
    Expression left = (this->*operand)();
    for (Text symbol = Take(symbols); !symbol.empty(); symbol = Take(symbols)) {
      left = Compute(symbol, left, (this->*operand)());
    }
    return left;
  }

  Expression Sum() { return Chain({"+", "-"}, &Parser::Term); }
  Expression Term() { return Chain({"*", "/", "%"}, &Parser::Operand); }

  Expression Operand() {
    if (Accept("-")) return Compute("-", Constant({{0}}), Operand());
    if (Accept("(")) {
      Expression inner = Or();
      Require(")");
      return inner;
    }
    if (Peek().empty() || !IsNameCharacter(Peek()[0])) Unexpected("a field or a number");
    return std::isdigit(static_cast<unsigned char>(Peek()[0])) ? Constant({Literal()}) : Named();
  }

  // 3, 1e-5 or 3x3.
  Numbers Literal() {
    if (Peek().empty()) Unexpected("a number");
    Numbers numbers;
    const char* end = Peek().data() + Peek().size();
    for (const char* at = Peek().data(); at; at = at == end ? nullptr : at + 1) {
      const auto read = std::from_chars(at, end, numbers.emplace_back());
      at = read.ptr;
      if (read.ec != std::errc() || (at != end && *at != 'x')) Unexpected("a number");
    }
    ++next_;
    return numbers;
  }

  const Key* Find(Text name) const {
    const auto key =
        std::find_if(keys_.begin(), keys_.end(), [&](const Key& k) { return k.name == name; });
    return key == keys_.end() ? nullptr : &*key;
  }

  Expression Named() {
    const std::string name(tokens_[next_++]);
    Expression field{[name](const CaseFields& fields) { return fields[name]; }};
    std::vector<std::string> names;
    const auto add = [](std::vector<std::string>& list, const std::string& item) {
      if (std::find(list.begin(), list.end(), item) == list.end()) list.push_back(item);
    };
    for (const Key& key : keys_) {
      add(names, key.name);
      if (key.name != name) continue;
      for (const std::string& word : key.words) add(field.words, word);
    }
    const Key* key = Find(name);
    if (!key) throw InputError(UnknownName("field", name, names));
    field.numeric = key->kind != Key::Kind::kWord;
    const Text selector = Take({".", "["});
    if (selector.empty()) return field;
    if (!field.numeric || key->kind == Key::Kind::kInt || key->kind == Key::Kind::kReal) {
      throw InputError(name + " has no axes");
    }
    if (selector == ".") return Part(field, *key);
    const double sign = Accept("-") ? -1 : 1;
    const Numbers axis = Literal();
    if (axis.size() > 1 || axis[0] > 8) throw InputError(name + " has no such axis");
    Require("]");
    return Axis(field, std::lround(sign * axis[0]));
  }

  Expression Part(const Expression& field, const Key& key) {
    if (const Text total = Take({"rank", "size"}); !total.empty()) {
      return Transform(field, [rank = total == "rank"](Field value) {
        double result = rank ? 0 : 1;
        for (const double size : value.numbers) result = rank ? result + 1 : result * size;
        return Present(value) ? FieldValue{{result}} : value;
      });
    }
    std::vector<std::string> names = {"rank", "size"};
    for (const auto& [name, axis] : AxisNames(key)) {
      if (Accept(name)) return Axis(field, axis);
      names.push_back(name);
    }
    throw InputError(UnknownName("axis", Peek(), names));
  }

  std::vector<Text> tokens_;
  size_t next_ = 0;
  const Schema& keys_;
};

}  // namespace

Condition ParseCondition(std::string_view text, const Schema& keys) {
  try {
    return [whole = Parser(text, keys).Whole()](const CaseFields& fields) {
      return True(whole.evaluate(fields));
    };
  } catch (const InputError& error) {
    throw InputError(fmt::format("in \"{}\": {}", text, error.what()));
  }
}

}  // namespace opcert
