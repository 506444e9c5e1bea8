#include "reference/tensor/element_type.h"

#include <string>

#include "reference/input_error.h"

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
  if (IsFloat(type)) return RoundNearest(value, FormatOf(type));
  return std::clamp(std::nearbyint(value), Lowest(type), Highest(type));
}

}  // namespace opcert
