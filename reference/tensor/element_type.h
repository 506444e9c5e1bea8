// The storage types of tensor elements. Every value of every type is exact in a double.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "reference/tensor/float_format.h"

namespace opcert {

enum class ElementType : uint8_t { kF32, kF16, kBf16, kU8, kS8, kS32, kU4, kS4, kBool };

// All that is known of a type. Other code asks its row, and never orders or counts types.
struct TypeRow {
  ElementType type;
  std::string_view name;
  int bits;
  // The finite range.
  double lowest;
  double highest;
  std::optional<FloatFormat> format;  // None for an integer.
};

constexpr TypeRow FloatRow(ElementType type, std::string_view name, int bits, FloatFormat format) {
  return {type, name, bits, -format.Largest(), format.Largest(), format};
}

inline constexpr std::array kTypeTable = {
    FloatRow(ElementType::kF32, "f32", 32, kF32),
    FloatRow(ElementType::kF16, "f16", 16, kF16),
    FloatRow(ElementType::kBf16, "bf16", 16, kBf16),
    TypeRow{ElementType::kU8, "u8", 8, 0, 255},
    TypeRow{ElementType::kS8, "s8", 8, -128, 127},
    TypeRow{ElementType::kS32, "s32", 32, INT32_MIN, INT32_MAX},
    TypeRow{ElementType::kU4, "u4", 4, 0, 15},
    TypeRow{ElementType::kS4, "s4", 4, -8, 7},
    TypeRow{ElementType::kBool, "bool", 8, 0, 1},
};

constexpr const TypeRow& RowOf(ElementType type) { return kTypeTable[static_cast<size_t>(type)]; }
static_assert(std::all_of(kTypeTable.begin(), kTypeTable.end(),
                          [](const TypeRow& row) { return &RowOf(row.type) == &row; }));

constexpr std::string_view Name(ElementType type) { return RowOf(type).name; }
constexpr int Bits(ElementType type) { return RowOf(type).bits; }
constexpr double Lowest(ElementType type) { return RowOf(type).lowest; }
constexpr double Highest(ElementType type) { return RowOf(type).highest; }
constexpr bool IsFloat(ElementType type) { return RowOf(type).format.has_value(); }
// Integers are converted to f32 before they meet a float.
constexpr FloatFormat FormatOf(ElementType type) { return RowOf(type).format.value_or(kF32); }
// 0 for signed types, 128 for u8 and 8 for u4.
constexpr double Middle(ElementType integer) {
  return (Lowest(integer) + Highest(integer) + 1) / 2;
}

// Throws InputError for an unknown name.
ElementType ParseElementType(std::string_view name);

// The nearest value of the type. Integers saturate.
double RoundTo(ElementType type, double value);

}  // namespace opcert
