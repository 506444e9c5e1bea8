// The floats of 8 bits or fewer.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>

namespace opcert::kernels::cpu::stream {

constexpr float PowerOfTwo(int exponent) {
  return std::bit_cast<float>(static_cast<uint32_t>(exponent + 127) << 23);
}

struct TinyFloat {
  constexpr float Magnitude(uint32_t code) const {
    const auto exponent = static_cast<int>(code >> fraction_bits);
    const uint32_t hidden = 1U << fraction_bits;
    const uint32_t significand = (code & (hidden - 1)) + (exponent > 0 ? hidden : 0);
    return static_cast<float>(significand) *
           PowerOfTwo(std::max(exponent, 1) - bias - fraction_bits);
  }

  constexpr std::array<float, 256> Values() const {
    using Limits = std::numeric_limits<float>;
    std::array<float, 256> values{};
    for (uint32_t code = 0; code < sign; ++code) {
      const bool infinite = has_infinity && code == largest + 1;
      values[code] = code <= largest ? Magnitude(code)
                     : infinite      ? Limits::infinity()
                                     : Limits::quiet_NaN();
      values[code + sign] = -values[code];
    }
    if (nan == sign) values[nan] = Limits::quiet_NaN();
    return values;
  }

  int fraction_bits, bias;
  uint32_t largest, nan, sign;  // Codes.
  bool has_infinity = false;
};

inline constexpr TinyFloat kE4m3fn = {3, 7, 0x7E, 0x7F, 0x80};
inline constexpr TinyFloat kE5m2 = {2, 15, 0x7B, 0x7F, 0x80, true};
inline constexpr TinyFloat kE4m3fnuz = {3, 8, 0x7F, 0x80, 0x80};
inline constexpr TinyFloat kE5m2fnuz = {2, 16, 0x7F, 0x80, 0x80};
inline constexpr TinyFloat kE2m1 = {1, 1, 0x7, 0, 0x8};  // It has no NaN.

// e8m0 is an f32's exponent alone.
constexpr float FromE8m0(uint8_t code) {
  if (code == 0xFF) return std::numeric_limits<float>::quiet_NaN();
  return code == 0 ? 0x1p-127F : PowerOfTwo(code - 127);
}

}  // namespace opcert::kernels::cpu::stream
