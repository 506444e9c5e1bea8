// An op as the reference defines it: its keys, its rules of validity, and its program.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "reference/op/params.h"
#include "reference/op/signature.h"
#include "reference/program/value.h"

namespace opcert {

// An op's inputs, as the values that its program starts from.
class Operands {
 public:
  explicit Operands(const Signature& signature);

  // No value if the op has no such input under these parameters.
  Value Find(std::string_view name) const;
  // Throws InputError if it has none.
  Value operator[](std::string_view name) const;

 private:
  std::vector<std::pair<std::string_view, Value>> values_;
};

struct Op {
  std::string_view name;
  Schema keys;
  std::function<Signature(const Params& params)> describe;
  // The oracle and the tolerance both follow from this. It sees valid parameters alone.
  std::function<Outputs(const Params& params, const Operands& in)> define;
  // Adds the attributes that depend on constant inputs. May be null.
  void (*resolve)(const Params& params, const Inputs& inputs, Attributes& attributes) = nullptr;
};

// The op's outputs, in the types of the signature. Throws InputError if their shapes differ from
// it.
Outputs Define(const Op& op, const Params& params, const Signature& signature);

}  // namespace opcert
