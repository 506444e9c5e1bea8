#include "reference/tensor/encoding.h"

namespace opcert {

uint64_t EncodeFinite(Encoding type, double value) {
  const FloatFormat format = type.format;
  const uint64_t sign_bit = uint64_t{1} << (type.bits - 1);
  if (!format.HasZero()) {
    const bool held = value >= format.Tiny() && value <= format.Largest();
    return held ? Exponent(value) - format.min_exponent : 2 * sign_bit - 1;
  }
  const uint64_t sign = std::signbit(value) ? sign_bit : 0;
  const double size = std::abs(value);
  if (!(size <= format.Largest())) return format.HasMinusZero() ? sign | (sign_bit - 1) : sign_bit;
  if (size == 0) return format.HasMinusZero() ? sign : 0;
  // The hidden bit of a normal number adds one to the exponent's field.
  const uint64_t binade = std::max(Exponent(size) - format.min_exponent, 0);
  return sign | ((binade << (format.digits - 1)) + static_cast<uint64_t>(size / format.Ulp(size)));
}

double DecodeFinite(Encoding type, uint64_t bits) {
  const FloatFormat format = type.format;
  const int word = static_cast<int>(bits);
  const int sign_bit = 1 << (type.bits - 1);
  if (!format.HasZero()) return word == 2 * sign_bit - 1 ? kNan : Pow2(word + format.min_exponent);
  if (word == sign_bit && !format.HasMinusZero()) return kNan;
  const int fraction_bits = format.digits - 1;
  const int fields = word & (sign_bit - 1);
  const int binade = std::max((fields >> fraction_bits) - 1, 0);
  const double size =
      (fields - (binade << fraction_bits)) * Pow2(binade + format.min_exponent - fraction_bits);
  return std::copysign(size > format.Largest() ? kNan : size, (word & sign_bit) != 0 ? -1 : 1);
}

}  // namespace opcert
