// The storage types of tensor elements. Every value of every type is exact in a double.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "reference/tensor/float_format.h"

namespace opcert {

// NOLINTBEGIN(readability-identifier-naming): kQ40 would read as forty.
enum class ElementType : uint8_t {
  kF32,
  kF16,
  kBf16,
  kU8,
  kS8,
  kS32,
  kU4,
  kS4,
  kBool,
  kS64,
  kE4m3fn,
  kE5m2,
  kE4m3fnuz,
  kE5m2fnuz,
  kE8m0,
  kE2m1,
  kQ4_0,
  kQ4_1,
  kQ5_0,
  kQ8_0,
  kIq4Nl,
  kMxfp4,
  kQ2K,
  kQ3K,
  kQ4K,
  kQ5K,
  kQ6K
};
// NOLINTEND(readability-identifier-naming)

// All that is known of a type. Other code asks its row, and never orders or counts types.
struct TypeRow {
  ElementType type;
  std::string_view name;
  int bits;
  // The finite range.
  double lowest;
  double highest;
  std::optional<FloatFormat> format;  // None for an integer.
  // Of a GGUF type, and 0 for the rest. Its tensors hold ggml's own bytes: each element is a byte,
  // and the last axis counts bytes.
  int block_values = 0;
  int block_bytes = 0;
};

constexpr TypeRow FloatRow(ElementType type, std::string_view name, int bits, FloatFormat format) {
  const double lowest = format.HasZero() ? -format.Largest() : format.Tiny();
  return {type, name, bits, lowest, format.Largest(), format};
}

constexpr TypeRow BlockRow(ElementType type, std::string_view name, int values, int bytes) {
  return {type, name, 8, 0, 255, std::nullopt, values, bytes};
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
    TypeRow{ElementType::kS64, "s64", 64, -0x1p53, 0x1p53 - 1},  // What a double holds.
    FloatRow(ElementType::kE4m3fn, "e4m3fn", 8, kE4m3fn),
    FloatRow(ElementType::kE5m2, "e5m2", 8, kE5m2),
    FloatRow(ElementType::kE4m3fnuz, "e4m3fnuz", 8, kE4m3fnuz),
    FloatRow(ElementType::kE5m2fnuz, "e5m2fnuz", 8, kE5m2fnuz),
    FloatRow(ElementType::kE8m0, "e8m0", 8, kE8m0),
    FloatRow(ElementType::kE2m1, "e2m1", 4, kE2m1),
    BlockRow(ElementType::kQ4_0, "q4_0", 32, 18),
    BlockRow(ElementType::kQ4_1, "q4_1", 32, 20),
    BlockRow(ElementType::kQ5_0, "q5_0", 32, 22),
    BlockRow(ElementType::kQ8_0, "q8_0", 32, 34),
    BlockRow(ElementType::kIq4Nl, "iq4_nl", 32, 18),
    BlockRow(ElementType::kMxfp4, "mxfp4", 32, 17),
    BlockRow(ElementType::kQ2K, "q2_k", 256, 84),
    BlockRow(ElementType::kQ3K, "q3_k", 256, 110),
    BlockRow(ElementType::kQ4K, "q4_k", 256, 144),
    BlockRow(ElementType::kQ5K, "q5_k", 256, 176),
    BlockRow(ElementType::kQ6K, "q6_k", 256, 210),
};

constexpr const TypeRow& RowOf(ElementType type) { return kTypeTable[static_cast<size_t>(type)]; }
static_assert(std::all_of(kTypeTable.begin(), kTypeTable.end(),
                          [](const TypeRow& row) { return &RowOf(row.type) == &row; }));

constexpr std::string_view Name(ElementType type) { return RowOf(type).name; }
constexpr int Bits(ElementType type) { return RowOf(type).bits; }
constexpr double Lowest(ElementType type) { return RowOf(type).lowest; }
constexpr double Highest(ElementType type) { return RowOf(type).highest; }
constexpr bool IsFloat(ElementType type) { return RowOf(type).format.has_value(); }
constexpr bool IsMiniFloat(ElementType type) { return IsFloat(type) && Bits(type) <= 8; }
constexpr bool IsBlock(ElementType type) { return RowOf(type).block_bytes > 0; }
// Integers are converted to f32 before they meet a float.
constexpr FloatFormat FormatOf(ElementType type) { return RowOf(type).format.value_or(kF32); }
constexpr bool HasInfinity(ElementType type) {
  return IsFloat(type) && FormatOf(type).HasInfinity();
}
constexpr bool HasNan(ElementType type) { return IsFloat(type) && FormatOf(type).HasNan(); }
// 0 for signed types, 128 for u8 and 8 for u4.
constexpr double Middle(ElementType integer) {
  return (Lowest(integer) + Highest(integer) + 1) / 2;
}

// Throws InputError for an unknown name.
ElementType ParseElementType(std::string_view name);

// The nearest value of the type. A type without infinity saturates.
double RoundTo(ElementType type, double value);

// What an element reads as if every byte of its tensor is `byte`.
double FilledWith(ElementType type, uint8_t byte);

}  // namespace opcert
