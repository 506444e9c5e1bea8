#include "reference/tensor/element_type.h"

#include <string>

#include "reference/input_error.h"
#include "reference/tensor/encoding.h"

namespace opcert {

ElementType ParseElementType(std::string_view name) {
  std::vector<std::string> names;
  for (const TypeRow& row : kTypeTable) {
    if (row.name == name) return row.type;
    names.emplace_back(row.name);
  }
  throw InputError(UnknownName("type", name, names));
}

double RoundTo(ElementType type, double value) {
  if (!IsFloat(type)) return std::clamp(std::nearbyint(value), Lowest(type), Highest(type));
  const FloatFormat format = FormatOf(type);
  const double rounded = RoundNearest(value, format);
  if (format.HasInfinity()) return rounded;
  if (std::isnan(value)) return format.HasNan() ? value : 0;
  const double kept = std::clamp(rounded, Lowest(type), Highest(type));
  return kept == 0 && !format.HasMinusZero() ? 0 : kept;
}

double FilledWith(ElementType type, uint8_t byte) {
  return Decode(type, uint64_t{0x0101010101010101} * byte >> (64 - Bits(type)));
}

}  // namespace opcert
