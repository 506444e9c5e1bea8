// A matrix product in which each row chooses its weights, as a token chooses its experts. It costs
// what the kernel does: each chosen matrix is read once, and the others not at all.
#pragma once

#include "reference/program/value.h"

namespace opcert {

// y[..., j] = Σ x[..., i] · w[ids[...], j, i], of floats. The other axes of x broadcast with the
// ids, which are indices as a gather takes them.
Value MatMulById(const Value& x, const Value& w, const Value& ids);

}  // namespace opcert
