// Emulates narrow floating-point types in doubles.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>

#include "kernels/common/problem.h"

namespace opcert::calibration {

struct Format {
  int digits = 24;
  double tiny = 0x1p-126;
  double overflow = 0x1p128;
  bool truncates = false;
  bool flushes = false;

  bool operator==(const Format&) const = default;

  double operator()(double value) const {
    if (!std::isfinite(value)) return value;
    if (std::abs(value) < tiny) return flushes || value == 0 ? 0 : Subnormal(value);
    const int dropped = 53 - digits;
    const uint64_t rest = (uint64_t{1} << dropped) - 1;
    auto bits = std::bit_cast<uint64_t>(value);
    if (!truncates) bits += rest / 2 + (bits >> dropped & 1);
    const auto rounded = std::bit_cast<double>(bits & ~rest);
    return std::abs(rounded) < overflow ? rounded : std::copysign(INFINITY, value);
  }

  double Subnormal(double value) const {
    const double step = std::ldexp(tiny, 1 - digits);
    return step * (truncates ? std::trunc(value / step) : std::nearbyint(value / step));
  }
};

inline constexpr Format kSingle;
inline constexpr Format kHalf{11, 0x1p-14, 0x1p16};
inline constexpr Format kBrain{8};
inline constexpr Format kTensorFloat{11};
inline constexpr Format kTruncatedTensorFloat{.digits = 11, .truncates = true};

// A rounding that a kernel may leave out.
struct Narrowing {
  std::optional<Format> format;

  double operator()(double value) const { return format ? (*format)(value) : value; }
};

constexpr Format FormatOf(kernels::Type type) {
  return type == kernels::Type::kF16 ? kHalf : type == kernels::Type::kBf16 ? kBrain : kSingle;
}

}  // namespace opcert::calibration
