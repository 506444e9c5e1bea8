// A primitive as it is stored: its name and its settings, without its operands.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "reference/program/value.h"

namespace opcert {

struct Record {
  using Field = std::variant<int64_t, Shape, std::vector<double>, std::string>;

  std::string primitive;
  std::map<std::string, Field, std::less<>> fields;

  // These throw InputError for a field that is missing or of another kind.
  int64_t Int(std::string_view name) const;
  Shape Ints(std::string_view name) const;
  std::vector<double> Reals(std::string_view name, size_t count) const;
  const std::string& Word(std::string_view name) const;
  ElementType Type() const { return ParseElementType(Word("type")); }
};

// How to make a stored primitive again.
struct Loader {
  std::string_view primitive;
  size_t least_operands;
  size_t most_operands;
  Value (*load)(const Record& record, const std::vector<Value>& operands);
};

// Throws InputError for an unknown primitive, or one that does not fit its operands.
Value Load(const Record& record, const std::vector<Value>& operands);

}  // namespace opcert
