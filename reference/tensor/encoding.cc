#include "reference/tensor/encoding.h"

namespace opcert {

uint64_t EncodePower(Encoding type, double value) {
  const bool held = value >= type.format.Tiny() && value <= type.format.Largest();
  return held ? Exponent(value) - type.format.min_exponent : (uint64_t{1} << type.bits) - 1;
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
