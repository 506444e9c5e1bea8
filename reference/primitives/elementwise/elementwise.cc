#include "reference/primitives/elementwise/elementwise.h"

#include "reference/primitives/source.h"

namespace opcert {

ElementType CommonType(const Value& a, const Value& b) {
  if (IsConstant(a) != IsConstant(b)) {
    const ElementType other = (IsConstant(a) ? b : a).type();
    return IsFloat(other) ? other : ElementType::kF32;
  }
  if (IsFloat(a.type()) != IsFloat(b.type())) return (IsFloat(a.type()) ? a : b).type();
  if (!IsFloat(a.type())) {
    return Bits(a.type()) > 32 ? a.type() : Bits(b.type()) > 32 ? b.type() : ElementType::kS32;
  }
  return a.type() == b.type() ? a.type() : ElementType::kF32;
}

bool HoldsWhole(ElementType type, double low, double high) {
  if (Bits(type) > 32) return low > -0x1p53 && high < 0x1p53;
  return low >= INT32_MIN && high <= INT32_MAX;
}

Error Overflowing(Frame& frame, const Node* node, const Error& carried) {
  // More than any function's own error.
  constexpr double kMargin = 1.125;
  const bool surely = std::max(carried.low, -carried.high) > kMargin * Highest(node->type);
  const bool owed = frame.declared.propagates_nonfinite && !frame.arithmetic.truncates;
  return surely && owed && frame.IsStored(node) ? carried : Error::Anything();
}

}  // namespace opcert
