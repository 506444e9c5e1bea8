// Bit patterns of values that a type holds exactly. Inline, so that a constant type costs no
// branch.
#pragma once

#include <type_traits>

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

// For a format of powers of two alone. Any other value becomes NaN.
uint64_t EncodePower(Encoding type, double value);
// For the floats without infinity.
double DecodeFinite(Encoding type, uint64_t bits);

// Only the type's own bits of the result count.
[[gnu::always_inline]] inline uint64_t Encode(Encoding type, double value) {
  if (type.bits == 64) return static_cast<uint64_t>(static_cast<int64_t>(value));
  if (!type.is_float) return static_cast<uint32_t>(static_cast<int32_t>(value));
  const FloatFormat format = type.format;
  if (!format.HasZero()) return EncodePower(type, value);
  if (type.IsTopOfF32())
    return std::bit_cast<uint32_t>(static_cast<float>(value)) >> (32 - type.bits);
  const int fraction_bits = format.digits - 1;
  const uint32_t sign_bit = 1U << (type.bits - 1);
  const uint32_t infinity = sign_bit - (1U << fraction_bits);
  const auto bits = std::bit_cast<uint64_t>(value);
  // Scaled so that the exponent and the fraction of the double are the type's own, subnormals too.
  const double scaled = std::abs(value) * Pow2(-1022 - format.min_exponent);
  const uint64_t fields = std::bit_cast<uint64_t>(scaled) >> (kF64.digits - format.digits);
  // Where there is no infinity, NaN stands in for one.
  const uint64_t top = format.HasInfinity() ? infinity : sign_bit - 1;
  const uint64_t number = bits >> 63 << (type.bits - 1) | std::min(fields, top);
  if (!format.HasMinusZero()) return fields > top ? sign_bit : fields == 0 ? 0 : number;
  if (!format.HasInfinity()) return number;
  const bool nan = bits << 1 > std::bit_cast<uint64_t>(kInfinity) << 1;
  return static_cast<uint32_t>(nan ? infinity | 1U << (fraction_bits - 1) : number);
}

// `word` holds nothing beyond the type's own.
[[gnu::always_inline]] inline double Decode(Encoding type, uint64_t word) {
  if (type.bits == 64) return static_cast<double>(static_cast<int64_t>(word));
  if (!type.format.HasInfinity()) return DecodeFinite(type, word);
  const auto bits = static_cast<uint32_t>(word);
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

template <ElementType kType>
using TypeConstant = std::integral_constant<ElementType, kType>;

template <int kBits>
using WordOf = std::conditional_t<
    kBits == 64, uint64_t,
    std::conditional_t<kBits == 32, uint32_t, std::conditional_t<kBits == 16, uint16_t, uint8_t>>>;

// Calls visit(type, word) with the type as a constant, and a word of its size. Not for 4-bit types.
template <size_t kRow = 0, class Visit>
void WithWord(ElementType type, Visit visit) {
  if (kRow == 0 && IsBlock(type)) type = ElementType::kU8;
  if constexpr (kRow < kTypeTable.size()) {
    constexpr TypeRow kCandidate = kTypeTable[kRow];
    if constexpr (kCandidate.bits >= 8 && kCandidate.block_bytes == 0) {
      static_assert(8 * sizeof(WordOf<kCandidate.bits>) == kCandidate.bits);
      if (type == kCandidate.type)
        return visit(TypeConstant<kCandidate.type>(), WordOf<kCandidate.bits>{});
    }
    WithWord<kRow + 1>(type, visit);
  }
}

}  // namespace opcert
