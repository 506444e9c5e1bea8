// The storage types of tensor elements. Every value of every type is exact in a double.
#pragma once

#include <cstdint>
#include <string_view>

#include "reference/float_format.h"

namespace opcert {

enum class ElementType : uint8_t { kF32, kF16, kBf16, kU8, kS8, kS32, kU4, kS4, kBool };

std::string_view Name(ElementType type);
ElementType ParseElementType(std::string_view name);
int Bits(ElementType type);

constexpr bool IsFloat(ElementType type) { return type <= ElementType::kBf16; }

constexpr FloatFormat FormatOf(ElementType float_type) {
  return float_type == ElementType::kF16 ? kF16 : float_type == ElementType::kBf16 ? kBf16 : kF32;
}

// The finite range.
double Lowest(ElementType type);
double Highest(ElementType type);
// 0 for signed types, 128 for u8 and 8 for u4.
double Middle(ElementType integer_type);

// The nearest value of the type. Integers saturate.
double RoundTo(ElementType type, double value);

}  // namespace opcert
