// The names that ops give their inputs.
#pragma once

#include <string>
#include <vector>

namespace opcert {

// Sorted. Which inputs an op has depends on its keys, so these are gathered from drawn cases.
const std::vector<std::string>& InputNames();

}  // namespace opcert
