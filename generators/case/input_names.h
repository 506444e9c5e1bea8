// The names that ops give their inputs.
#pragma once

#include <string>
#include <vector>

namespace opcert {

// Sorted.
std::vector<std::string> InputNames();

}  // namespace opcert
