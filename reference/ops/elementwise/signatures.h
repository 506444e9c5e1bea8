// The two signatures that most elementwise ops and activations have.
#pragma once

#include "reference/spec/op_spec.h"

namespace opcert {

// What T stands for in an op that engines have for integers too.
TypeSpec FloatsAndIntegers();

struct Meaning {
  std::string name;
  std::string summary;
  std::string follows;
};

// y = function(x). Without `types`, of floats.
OpSpec OfOneElement(Meaning meaning, Value (*function)(const Value& x),
                    std::vector<TypeSpec> types = {});
// y = function(a, b), where either may broadcast.
OpSpec OfTwoElements(Meaning meaning, Value (*function)(const Value& a, const Value& b));

}  // namespace opcert
