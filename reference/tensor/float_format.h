// Binary floating-point formats, and exact rounding of a double to one.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

namespace opcert {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// For exponents of normal doubles.
constexpr double Pow2(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

// floor(log2(|value|)) of a normal double.
constexpr int Exponent(double value) {
  return static_cast<int>(std::bit_cast<uint64_t>(value) >> 52 & 0x7FF) - 1023;
}

// What a format has beside finite numbers.
enum class Specials : uint8_t {
  kIeee,            // The top exponent is for infinities and NaN.
  kNanOnTop,        // No infinity. NaN takes the place of the largest magnitude.
  kNanAsMinusZero,  // No infinity, and one zero.
  kNone,
  kPowersAndNan  // Powers of two, with no sign and no zero. NaN has every bit set.
};

struct FloatFormat {
  int digits;        // Of the significand, the hidden one included.
  int min_exponent;  // Of normal numbers.
  int max_exponent = 1 - min_exponent;
  Specials specials = Specials::kIeee;

  constexpr double Roundoff() const { return Pow2(-digits); }
  constexpr double Tiny() const { return Pow2(min_exponent); }
  constexpr double Largest() const {
    return (2 - Pow2((specials == Specials::kNanOnTop ? 2 : 1) - digits)) * Pow2(max_exponent);
  }
  constexpr bool HasInfinity() const { return specials == Specials::kIeee; }
  constexpr bool HasNan() const { return specials != Specials::kNone; }
  constexpr bool HasZero() const { return specials != Specials::kPowersAndNan; }
  constexpr bool HasMinusZero() const { return HasZero() && specials != Specials::kNanAsMinusZero; }
  // Of 8 bits or fewer. Such a format only stores: nothing flushes its subnormals, and the declared
  // `overflow` says what becomes of a value beyond its range.
  constexpr bool IsMini() const { return digits <= 4; }
  // The distance between neighbours at this magnitude.
  constexpr double Ulp(double value) const {
    return Pow2(std::max(Exponent(value), min_exponent) - digits + 1);
  }
  // Whether every number of `other` is one of these.
  constexpr bool Holds(FloatFormat other) const {
    return digits >= other.digits && min_exponent <= other.min_exponent &&
           max_exponent >= other.max_exponent && (HasInfinity() || !other.HasInfinity());
  }
  bool operator==(const FloatFormat&) const = default;
};

// f64's range is cut short so that its subnormal step is still a normal double.
inline constexpr FloatFormat kF64{53, -900};
inline constexpr FloatFormat kF32{24, -126};
inline constexpr FloatFormat kTf32{11, -126};
inline constexpr FloatFormat kF16{11, -14};
inline constexpr FloatFormat kBf16{8, -126};
inline constexpr FloatFormat kE4m3fn{4, -6, 8, Specials::kNanOnTop};
inline constexpr FloatFormat kE5m2{3, -14};
inline constexpr FloatFormat kE4m3fnuz{4, -7, 7, Specials::kNanAsMinusZero};
inline constexpr FloatFormat kE5m2fnuz{3, -15, 15, Specials::kNanAsMinusZero};
inline constexpr FloatFormat kE8m0{1, -127, 127, Specials::kPowersAndNan};
inline constexpr FloatFormat kE2m1{2, 0, 2, Specials::kNone};

// Ties go to even, and overflow to infinity, even if the format has none.
inline double RoundNearest(double value, FloatFormat format) {
  if (format == kF64 || !std::isfinite(value)) return value;
  if (std::abs(value) > 2 * format.Largest()) return std::copysign(kInfinity, value);
  const double shift = 0x1.8p52 * format.Ulp(value);  // Doubles this large are one ulp apart.
  const double rounded = (value + shift) - shift;
  return std::copysign(std::abs(rounded) > format.Largest() ? kInfinity : rounded, value);
}

inline double RoundDown(double value, FloatFormat format) {
  const double nearest = RoundNearest(value, format);
  return nearest > value ? std::min(nearest - format.Ulp(value), format.Largest()) : nearest;
}

inline double RoundUp(double value, FloatFormat format) { return -RoundDown(-value, format); }

// The largest power of two that divides the value; infinity for zero and for what is not finite.
// It has no branch, so that loops over it vectorize.
[[gnu::always_inline]] inline double Granule(double value) {
  constexpr auto kInfinite = std::bit_cast<int64_t>(kInfinity);
  const int64_t size = std::bit_cast<int64_t>(value) & INT64_MAX;
  // Without its lowest bit. A power of two has only the hidden one.
  const int64_t rest = size & (size - 1) & -static_cast<int64_t>(size << 12 != 0);
  const double lowest = std::bit_cast<double>(size) - std::bit_cast<double>(rest);
  const int64_t own =
      (std::bit_cast<int64_t>(lowest) & INT64_MAX) | (kInfinite & -static_cast<int64_t>(size == 0));
  return std::bit_cast<double>(
      std::min(std::max(own, std::bit_cast<int64_t>(0x1p-1022)), +kInfinite));
}

}  // namespace opcert
