#include "reference/element_type.h"

#include <array>
#include <string>

#include "reference/input_error.h"

namespace opcert {
namespace {

struct Traits {
  std::string_view name;
  int bits;
  double lowest;
  double highest;
};

constexpr std::array<Traits, 9> kTraits = {{
    {"f32", 32, -kF32.Largest(), kF32.Largest()},
    {"f16", 16, -kF16.Largest(), kF16.Largest()},
    {"bf16", 16, -kBf16.Largest(), kBf16.Largest()},
    {"u8", 8, 0, 255},
    {"s8", 8, -128, 127},
    {"s32", 32, INT32_MIN, INT32_MAX},
    {"u4", 4, 0, 15},
    {"s4", 4, -8, 7},
    {"bool", 8, 0, 1},
}};

const Traits& TraitsOf(ElementType type) { return kTraits[static_cast<size_t>(type)]; }

}  // namespace

std::string_view Name(ElementType type) { return TraitsOf(type).name; }
int Bits(ElementType type) { return TraitsOf(type).bits; }
double Lowest(ElementType type) { return TraitsOf(type).lowest; }
double Highest(ElementType type) { return TraitsOf(type).highest; }
double Middle(ElementType type) { return (Lowest(type) + Highest(type) + 1) / 2; }

ElementType ParseElementType(std::string_view name) {
  for (size_t i = 0; i < kTraits.size(); ++i) {
    if (kTraits[i].name == name) return static_cast<ElementType>(i);
  }
  std::vector<std::string> names;
  names.reserve(kTraits.size());
  for (const Traits& traits : kTraits) names.emplace_back(traits.name);
  throw InputError(UnknownName("type", name, names));
}

double RoundTo(ElementType type, double value) {
  if (IsFloat(type)) return RoundNearest(value, FormatOf(type));
  return std::clamp(std::nearbyint(value), Lowest(type), Highest(type));
}

}  // namespace opcert
