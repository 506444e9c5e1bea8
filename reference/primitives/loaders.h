// Every primitive that a stored program may name.
#pragma once

#include <vector>

#include "reference/program/record.h"

namespace opcert {

const std::vector<Loader>& AllLoaders();

}  // namespace opcert
