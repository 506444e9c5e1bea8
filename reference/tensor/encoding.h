// Bit patterns of values that a type holds exactly. Inline, so that a constant type costs no
// branch.
#pragma once

#include "reference/tensor/element_type.h"

namespace opcert {

// A row of the type table, as plain numbers that the compiler can fold.
struct Encoding {
  // Implicit, since most callers have a type and no need for speed.
  constexpr Encoding(ElementType type)
      : bits(Bits(type)),
        is_float(IsFloat(type)),
        is_signed(Lowest(type) < 0),
        format(FormatOf(type)) {}

  // A float with the exponents of f32 is the top bits of one.
  constexpr bool IsTopOfF32() const { return format.min_exponent == kF32.min_exponent; }

  int bits;
  bool is_float;
  bool is_signed;
  FloatFormat format;
};

// Only the type's own bits of the result count.
[[gnu::always_inline]] inline uint32_t Encode(Encoding type, double value) {
  if (!type.is_float) return static_cast<uint32_t>(static_cast<int32_t>(value));
  const FloatFormat format = type.format;
  if (type.IsTopOfF32())
    return std::bit_cast<uint32_t>(static_cast<float>(value)) >> (32 - type.bits);
  const int fraction_bits = format.digits - 1;
  const uint32_t sign_bit = 1U << (type.bits - 1);
  const uint32_t infinity = sign_bit - (1U << fraction_bits);
  if (std::isnan(value)) return infinity | 1U << (fraction_bits - 1);
  const uint32_t sign = std::signbit(value) ? sign_bit : 0;
  if (std::isinf(value)) return sign | infinity;
  const int exponent = std::max(Exponent(value), format.min_exponent);
  const auto significand = static_cast<uint32_t>(std::abs(value) * Pow2(fraction_bits - exponent));
  return sign |
         ((static_cast<uint32_t>(exponent - format.min_exponent) << fraction_bits) + significand);
}

// `bits` holds nothing beyond the type's own.
[[gnu::always_inline]] inline double Decode(Encoding type, uint32_t bits) {
  const int unused = 32 - type.bits;
  if (!type.is_float) {
    if (!type.is_signed) return bits;
    return static_cast<int32_t>(bits << unused) >> unused;
  }
  const FloatFormat format = type.format;
  if (type.IsTopOfF32()) return std::bit_cast<float>(bits << unused);
  const int fraction_bits = format.digits - 1;
  const uint32_t sign_bit = 1U << (type.bits - 1);
  const uint32_t hidden = 1U << fraction_bits;
  const uint32_t fraction = bits & (hidden - 1);
  const auto exponent = static_cast<int>((bits & (sign_bit - 1)) >> fraction_bits);
  double magnitude = (fraction + (exponent ? hidden : 0)) *
                     Pow2(std::max(exponent, 1) - 1 + format.min_exponent - fraction_bits);
  if ((bits & (sign_bit - 1)) >= sign_bit - hidden) magnitude = fraction ? kNan : kInfinity;
  // A branch on the sign would be mispredicted half of the time.
  const uint64_t sign = uint64_t{bits & sign_bit} << (64 - type.bits);
  return std::bit_cast<double>(std::bit_cast<uint64_t>(magnitude) | sign);
}

}  // namespace opcert
