// An op in a few lines: a name, a signature and a function over values. Its keys, rules, data,
// sweep, shrinking and coverage all follow. docs/adding-an-op.md is the manual.
//
// Everything but the function is plain data, so that a front end can build one from strings.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "reference/op/params.h"
#include "reference/program/value.h"

namespace opcert {

struct InputSpec {
  std::string name;
  // A type or its variable, the axes, and perhaps a role: "T[..., n]", "s32[m] index(v)".
  std::string pattern;
};

// The types that a variable stands for. The first is the default.
struct TypeSpec {
  std::string name;
  std::vector<std::string> types;
};

// The values that a size may take.
struct SizeSpec {
  std::string name;
  int64_t low = 1;
  int64_t high = INT32_MAX;
  int64_t multiple = 1;
  Shape values = {};  // If any, only these.

  bool Admits(int64_t size) const;
  // The largest admitted value up to `size`, or else the smallest of all.
  int64_t AtMost(int64_t size) const;
};

// A scalar that a case may set. One of the functions below makes it.
struct AttributeSpec {
  Key key;
  double low = -kInfinity;
  double high = kInfinity;
};

// The definition and the kernel both get it rounded to f32.
AttributeSpec RealAttribute(std::string name, double fallback, double low = -kInfinity,
                            double high = kInfinity);
AttributeSpec IntAttribute(std::string name, int64_t fallback, int64_t low, int64_t high);
AttributeSpec FlagAttribute(std::string name, bool fallback);
// The first word is the default.
AttributeSpec WordAttribute(std::string name, std::vector<std::string> words);
// `axis`, one of the lead's and by default its last. The definition and the kernel get it counted
// from the front.
AttributeSpec AxisAttribute();
// The numbers from 0 to below `length`, in any order.
AttributeSpec OrderAttribute(std::string name, int64_t length);

// What one case makes of a signature. A look-up throws InputError for a name that it lacks.
struct OpArguments {
  template <class T>
  using ByName = std::vector<std::pair<std::string_view, T>>;

  // No value for an optional input that the case leaves out.
  Value operator[](std::string_view input) const;
  // A size, or a whole or flag attribute.
  int64_t Int(std::string_view name) const;
  const Shape& Ints(std::string_view name) const;
  double Real(std::string_view name) const;
  std::string_view Word(std::string_view name) const;
  ElementType Type(std::string_view variable) const;

  ByName<Value> inputs;  // In the signature's order.
  ByName<Setting> scalars;
  ByName<ElementType> types;
};

struct OpSpec {
  std::string name;
  // Enough to write a kernel from, and whose op has the same meaning. Both are for the manual.
  std::string summary = {};
  std::string follows = {};
  std::vector<InputSpec> inputs;
  // Names alone: shapes and types are those of the definition's results.
  std::vector<std::string> outputs = {"y"};
  // A variable that is not listed stands for f32, f16 and bf16, and a size for any from 1. One
  // whose name starts with Out needs no input: it is for the types of results.
  std::vector<TypeSpec> types = {};
  std::vector<SizeSpec> sizes = {};
  std::vector<AttributeSpec> attributes = {};
  // Further activations, whose types and shapes are those of the definition's `Input`s of these
  // names, as for the gradient of an output. They come after `inputs`.
  std::vector<std::string> derived_inputs = {};
  // Tensors that the kernel never gets as views, and inputs that it writes to.
  std::vector<std::string> dense = {};
  std::vector<std::string> overwritten = {};
  // Throws InputError for a case that the op does not take. Called from several threads.
  std::function<Outputs(const OpArguments& in)> define;
};

}  // namespace opcert
