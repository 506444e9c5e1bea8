// Bit patterns of values that a type holds exactly. Inline, so that a constant type costs no
// branch.
#pragma once

#include "reference/tensor/element_type.h"

namespace opcert {

inline uint32_t EncodeF16(double value) {
  if (std::isnan(value)) return 0x7E00;
  const uint32_t sign = std::bit_cast<uint64_t>(value) >> 48 & 0x8000;
  if (std::isinf(value)) return sign | 0x7C00;
  const int exponent = std::max(Exponent(value), kF16.min_exponent);
  const auto significand = static_cast<uint32_t>(std::abs(value) * Pow2(10 - exponent));
  return sign | ((static_cast<uint32_t>(exponent + 14) << 10) + significand);
}

inline double DecodeF16(uint32_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const uint32_t fraction = bits & 0x3FF;
  double magnitude = (fraction + (exponent ? 1024 : 0)) * Pow2(std::max(exponent, 1) - 25);
  if (exponent == 31) magnitude = fraction ? kNan : kInfinity;
  return std::bit_cast<double>(std::bit_cast<uint64_t>(magnitude) | uint64_t{bits & 0x8000} << 48);
}

// Only the type's own bits of the result count.
inline uint32_t Encode(ElementType type, double value) {
  switch (type) {
    case ElementType::kF32:
      return std::bit_cast<uint32_t>(static_cast<float>(value));
    case ElementType::kBf16:
      return std::bit_cast<uint32_t>(static_cast<float>(value)) >> 16;
    case ElementType::kF16:
      return EncodeF16(value);
    default:
      return static_cast<uint32_t>(static_cast<int32_t>(value));
  }
}

inline double Decode(ElementType type, uint32_t bits) {
  switch (type) {
    case ElementType::kF32:
      return std::bit_cast<float>(bits);
    case ElementType::kBf16:
      return std::bit_cast<float>(bits << 16);
    case ElementType::kF16:
      return DecodeF16(bits);
    case ElementType::kS32:
      return static_cast<int32_t>(bits);
    case ElementType::kS8:
      return static_cast<int8_t>(bits);
    case ElementType::kS4:
      return static_cast<int32_t>(bits ^ 8) - 8;
    default:
      return bits;
  }
}

}  // namespace opcert
