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

uint32_t EncodeF16(double value) {
  if (std::isnan(value)) return 0x7E00;
  const uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isinf(value)) return sign | 0x7C00;
  const int exponent = std::max(Exponent(value), kF16.min_exponent);
  const auto significand = static_cast<uint32_t>(std::abs(value) * Pow2(10 - exponent));
  return sign | ((static_cast<uint32_t>(exponent + 14) << 10) + significand);
}

double DecodeF16(uint32_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const uint32_t fraction = bits & 0x3FF;
  double magnitude = (fraction + (exponent ? 1024 : 0)) * Pow2(std::max(exponent, 1) - 25);
  if (exponent == 31) magnitude = fraction ? kNan : kInfinity;
  return bits & 0x8000 ? -magnitude : magnitude;
}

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

uint32_t Encode(ElementType type, double value) {
  switch (type) {
    case ElementType::kF32:
      return std::bit_cast<uint32_t>(static_cast<float>(value));
    case ElementType::kBf16:
      return std::bit_cast<uint32_t>(static_cast<float>(value)) >> 16;
    case ElementType::kF16:
      return EncodeF16(value);
    default:
      return static_cast<uint32_t>(static_cast<int32_t>(value)) & ~0U >> (32 - Bits(type));
  }
}

double Decode(ElementType type, uint32_t bits) {
  switch (type) {
    case ElementType::kF32:
      return std::bit_cast<float>(bits);
    case ElementType::kBf16:
      return std::bit_cast<float>(bits << 16);
    case ElementType::kF16:
      return DecodeF16(bits);
    default: {
      const double value = bits;
      return Lowest(type) < 0 && value > Highest(type) ? value - Pow2(Bits(type)) : value;
    }
  }
}

}  // namespace opcert
