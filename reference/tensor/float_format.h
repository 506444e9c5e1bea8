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

struct FloatFormat {
  int digits;        // Of the significand, the hidden one included.
  int min_exponent;  // Of normal numbers.

  constexpr double Roundoff() const { return Pow2(-digits); }
  constexpr double Tiny() const { return Pow2(min_exponent); }
  constexpr double Largest() const { return (2 - Pow2(1 - digits)) * Pow2(1 - min_exponent); }
  // The distance between neighbours at this magnitude.
  constexpr double Ulp(double value) const {
    return Pow2(std::max(Exponent(value), min_exponent) - digits + 1);
  }
  // Whether every number of `other` is one of these.
  constexpr bool Holds(FloatFormat other) const {
    return digits >= other.digits && min_exponent <= other.min_exponent;
  }
  bool operator==(const FloatFormat&) const = default;
};

// f64's range is cut short so that its subnormal step is still a normal double.
inline constexpr FloatFormat kF64{53, -900};
inline constexpr FloatFormat kF32{24, -126};
inline constexpr FloatFormat kTf32{11, -126};
inline constexpr FloatFormat kF16{11, -14};
inline constexpr FloatFormat kBf16{8, -126};

// Ties go to even, and overflow to infinity.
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

// The largest power of two that divides every finite value; infinity if all are zero.
inline double Granule(std::span<const double> values) {
  int lowest = 1024;
  for (const double value : values) {
    if (value == 0 || !std::isfinite(value)) continue;
    const uint64_t significand = std::bit_cast<uint64_t>(value) | uint64_t{1} << 52;
    lowest = std::min(lowest, Exponent(value) - 52 + std::countr_zero(significand));
  }
  return lowest == 1024 ? kInfinity : Pow2(std::max(lowest, -1022));
}

}  // namespace opcert
