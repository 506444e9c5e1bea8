#include "reference/ops/activations/formulas.h"

#include <numbers>

#include "reference/program/builder.h"

namespace opcert {

Value Silu(const Value& x) {
  const Value h = Widen(x);
  return h * Sigmoid(h);
}

// Both forms halve last, since a kernel that does may overflow before.
Value Gelu(const Value& x) {
  const Value h = Widen(x);
  return h * (1 + Erf(h / std::numbers::sqrt2)) * 0.5;
}

Value GeluByTanh(const Value& x) {
  const Value h = Widen(x);
  // Further out the tanh is 1 in any format, even if the cube overflows.
  const Value near = Clamp(h, -16, 16);
  const Value angle =
      (near + 0.044715 * Square(near) * near) * (std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  return h * (1 + Tanh(angle)) * 0.5;
}

}  // namespace opcert
