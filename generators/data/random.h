// The counter-based generator behind all tensor data. Its values are part of the case-line format.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace opcert {

// SplitMix64's finalizer.
constexpr uint64_t Mix(uint64_t z) {
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
  z = (z ^ z >> 27) * 0x94D049BB133111EB;
  return z ^ z >> 31;
}

// FNV-1a.
constexpr uint64_t Hash(std::string_view text) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const char c : text) hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001B3;
  return hash;
}

// Maps 64 random bits onto low..high, a range of any size, of which it reaches 2^32 values.
constexpr int64_t BitsBetween(uint64_t bits, int64_t low, int64_t high) {
  const auto size = static_cast<uint64_t>(high - low + 1);
  return low + static_cast<int64_t>((bits >> 32) * (size >> 32) +
                                    ((bits >> 32) * (size & UINT32_MAX) >> 32));
}

// Draw at most once per expression: C++ leaves the order of operands open.
class Random {
 public:
  Random(uint64_t seed, std::string_view stream) : key_(Mix(Mix(seed) ^ Hash(stream))) {}

  uint64_t Next() { return Mix(key_ + ++counter_ * 0x9E3779B97F4A7C15); }
  int64_t Between(int64_t low, int64_t high) { return BitsBetween(Next(), low, high); }
  bool OneIn(int64_t n) { return Between(1, n) == 1; }
  double Whole(double low, double high) {
    return static_cast<double>(Between(static_cast<int64_t>(low), static_cast<int64_t>(high)));
  }
  double Real(double low, double high) {
    return low + (high - low) * (static_cast<double>(Next() >> 11) * 0x1p-53);
  }
  double WithSign(double magnitude) {
    return std::bit_cast<double>(std::bit_cast<uint64_t>(magnitude) ^ Next() >> 63 << 63);
  }

  int64_t Drawn() const { return static_cast<int64_t>(counter_); }
  // The stream as it will be, in no time.
  Random After(int64_t draws) const {
    Random later = *this;
    later.counter_ += draws;
    return later;
  }

 private:
  uint64_t key_;
  uint64_t counter_ = 0;
};

}  // namespace opcert
