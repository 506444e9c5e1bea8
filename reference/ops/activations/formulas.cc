#include "reference/ops/activations/formulas.h"

#include <numbers>

#include "reference/primitives/elementwise/finite_only.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

// x times a share that falls to 0. At -infinity the formula gives NaN, and a kernel that stops
// early gives 0.
Value Tapering(const Value& x, const Value& y) {
  return Where(Equal(x, -kInfinity), FiniteOnly(y), y);
}

}  // namespace

Value Silu(const Value& x) {
  const Value h = Widen(x);
  return Tapering(h, h * Sigmoid(h));
}

// Both forms halve last, since a kernel that does may overflow before.
Value Gelu(const Value& x) {
  const Value h = Widen(x);
  return Tapering(h, h * (1 + Erf(h / std::numbers::sqrt2)) * 0.5);
}

Value GeluByTanh(const Value& x) {
  const Value h = Widen(x);
  // Further out the tanh is 1 in any format, even if the cube overflows.
  const Value near = Clamp(h, -16, 16);
  const Value angle =
      (near + 0.044715 * Square(near) * near) * (std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  return Tapering(h, h * (1 + Tanh(angle)) * 0.5);
}

Value HardSwish(const Value& x) {
  const Value h = Widen(x);
  return Tapering(h, Either(h * Clamp(h + 3, 0, 6) / 6, h * Clamp(h / 6 + 0.5, 0, 1)));
}

}  // namespace opcert
