// The expression language of grids and conditions. docs/expressions.md has the grammar. Everything
// here throws InputError, naming the cause.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "reference/op/params.h"

namespace opcert {

// Both parts are empty for a field that a case lacks. Padding in a SAME mode has both.
struct FieldValue {
  std::vector<double> numbers;
  std::string word;
};

bool IsTrue(const FieldValue& value);

// What the names in an expression stand for, at one evaluation.
class Bindings {
 public:
  virtual ~Bindings() = default;
  virtual FieldValue operator[](std::string_view name) const = 0;
};

using Expression = std::function<FieldValue(const Bindings&)>;

// What an expression may name, and what its numbers are.
struct Scope {
  enum class Numbers : uint8_t {
    kReal,   // With several axes too. Division rounds down.
    kWhole,  // Up to 2^31. Division truncates, and a divisor of 0 is an error.
  };

  Numbers numbers = Numbers::kReal;
  Schema names;  // One that is listed twice has the words of both.
  std::function<std::string(std::string_view name)> why_unknown;
};

// The logic of an expression, and the parts of its tests, for a search that must make it true.
struct Formula {
  enum class Kind : uint8_t { kTest, kNot, kAnd, kOr };
  // Of `left` to `rights`. A test with none asks whether `left` is true.
  enum class Relation : uint8_t { kNone, kEqual, kUnequal, kOrder };
  struct Remainder {
    Expression dividend, divisor;
  };

  Kind kind = Kind::kTest;
  std::string text;
  std::vector<std::shared_ptr<const Formula>> parts;

  // The rest is of a test.
  Expression evaluate;
  Relation relation = Relation::kNone;
  Expression left;
  std::vector<Expression> rights;
  std::vector<std::string> names;
  std::vector<Remainder> remainders;
};

// Reads a text from its front. A notation that holds expressions reads its own parts in between.
class ExpressionParser {
 public:
  // Both must outlive the parser, but not what it returns.
  ExpressionParser(std::string_view source, const Scope& scope)
      : source_(source), rest_(source), scope_(scope) {}

  // As long an expression as the text allows.
  Expression TakeExpression();
  std::shared_ptr<const Formula> TakeFormula();
  // Empty if no name comes next.
  std::string_view TakeName();
  // Up to `end` or the end of the text, with its blanks.
  std::string_view TakeUntil(char end);
  bool Take(std::string_view symbol);
  bool Sees(std::string_view symbol);
  void Expect(std::string_view symbol);
  void ExpectEnd();

  [[noreturn]] void Unexpected(std::string_view wanted);
  [[noreturn]] void Refuse(std::string_view cause) const;

 private:
  struct Node;
  struct Notes;

  // One for each level of precedence, the loosest first.
  Node Or();
  Node And();
  Node Not();
  Node Comparison();
  Node Sum();
  Node Term();
  Node Operand();

  Node Join(Formula::Kind kind, std::initializer_list<std::string_view> symbols,
            Node (ExpressionParser::*operand)());
  // What was read since the rest was `start`.
  std::string TextSince(std::string_view start) const;
  Node Equality(Node left, std::string_view relation, Formula& test);
  Node ComparedWith(const Node& left);
  Node Chain(std::initializer_list<std::string_view> symbols, Node (ExpressionParser::*operand)());
  Node Compute(std::string_view symbol, Node a, Node b) const;
  Node Named(std::string_view name);
  Node Part(Node field, const Key& key);
  std::vector<double> Literal();

  // The next name, number or character. Empty at the end.
  std::string_view Peek();
  // Returns the symbol or keyword that it took, or nothing.
  std::string_view TakeAny(std::initializer_list<std::string_view> choices);
  bool SeesFunction();
  const Key* Find(std::string_view name) const;
  void CountOperand();

  std::string_view source_;
  std::string_view rest_;
  const Scope& scope_;
  int operands_ = 0;
  Notes* notes_ = nullptr;  // While a formula is read.
};

// For a text that is one expression.
Expression ParseExpression(std::string_view source, const Scope& scope);
std::shared_ptr<const Formula> ParseFormula(std::string_view source, const Scope& scope);

}  // namespace opcert
