// A built-in op as the reference of a kernel that takes tensors by position.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "reference/program/value.h"

namespace opcert::python {

// `line` is an op's name and any of its keys. The other keys are found from the inputs, which come
// in the op's order. Gives each output with its name. Throws InputError if no keys fit.
std::vector<std::pair<std::string, Value>> ApplyBuiltIn(std::string_view line,
                                                        const Outputs& inputs);

}  // namespace opcert::python
