// Where a fault lies in the output. Which elements one run gets wrong is partly chance, so this
// gathers those of many draws of fresh data, until further draws add nothing.
#pragma once

#include <functional>

#include "suites/diagnose/needs.h"

namespace opcert {

// In a shrunk case most axes have one element, and say nothing of where a fault lies. This grows
// each by a step that keeps the failure, and so its remainders.
Case WithRoom(Case test, const std::function<bool(const Case&)>& fails);

// In words. Empty if fresh data does not settle it.
std::string Locate(const Specimens& cases, const Cause& cause, Lab& lab);

}  // namespace opcert
