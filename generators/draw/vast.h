// Cases with a tensor of over a million elements, where engines take other paths: a pipeline of
// their own, a second level of reduction, more threads. Any op's case is grown into one.
#pragma once

#include <functional>

#include "generators/case/case.h"

namespace opcert {

constexpr int64_t kVastElements = 1 << 20;

// Whether the case at this index of a plain sweep is one. The first comes within a tenth of
// `quick`.
constexpr bool IsVastPlace(int64_t index) { return index % 500 == 180; }

// The same options on larger sizes, with new data. It stops short where an op's limits, the cost or
// `admits` allow no more.
Case GrowVast(const Case& small, const std::function<bool(const Case&)>& admits, Dice& dice);

}  // namespace opcert
