#include "reference/primitives/elementwise.h"

#include "reference/primitives/source.h"

namespace opcert {

ElementType CommonType(const Value& a, const Value& b) {
  if (IsConstant(a) != IsConstant(b)) {
    const ElementType other = (IsConstant(a) ? b : a).type();
    return IsFloat(other) ? other : ElementType::kF32;
  }
  if (IsFloat(a.type()) != IsFloat(b.type())) return (IsFloat(a.type()) ? a : b).type();
  if (!IsFloat(a.type())) return ElementType::kS32;
  return a.type() == b.type() ? a.type() : ElementType::kF32;
}

}  // namespace opcert
