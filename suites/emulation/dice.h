// Seeded choices that are the same on every platform.
#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <numbers>
#include <random>

namespace opcert::emulation {

// Draw at most once per expression: C++ leaves the order of operands open.
class Dice {
 public:
  Dice(uint64_t seed, uint64_t stream) : engine_(seed * 0x9E3779B97F4A7C15 + stream) {}

  int64_t Between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % static_cast<uint64_t>(high - low + 1));
  }
  bool OneIn(int64_t n) { return Between(1, n) == 1; }
  double Real(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_() >> 11) * 0x1p-53;
  }
  double Normal() {
    const double radius = std::sqrt(-2 * std::log(1 - Real(0, 1)));
    return radius * std::cos(Real(0, 2 * std::numbers::pi));
  }
  template <class T>
  T Among(std::initializer_list<T> choices) {
    return choices.begin()[Between(0, std::ssize(choices) - 1)];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace opcert::emulation
