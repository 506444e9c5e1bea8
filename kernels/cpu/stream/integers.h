// Integer arithmetic that is defined for any operands. It wraps, and a division by 0 gives 0.
#pragma once

#include <cstdint>

namespace opcert::kernels::cpu::stream {

constexpr int64_t Plus(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}
constexpr int64_t Minus(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
}
constexpr int64_t Times(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}

constexpr int64_t CutQuotient(int64_t a, int64_t b) {
  return b == 0 || b == -1 ? Times(a, b) : a / b;
}
constexpr int64_t CutRest(int64_t a, int64_t b) { return b == 0 || b == -1 ? 0 : a % b; }

// Whether cutting the quotient raised it.
constexpr bool CutsUp(int64_t a, int64_t b) { return CutRest(a, b) != 0 && (a < 0) != (b < 0); }
constexpr int64_t FlooredQuotient(int64_t a, int64_t b) { return CutQuotient(a, b) - CutsUp(a, b); }
constexpr int64_t FlooredRest(int64_t a, int64_t b) {
  return CutRest(a, b) + (CutsUp(a, b) ? b : 0);
}

constexpr int64_t Power(int64_t base, int64_t exponent) {
  int64_t power = 1;
  for (; exponent > 0; exponent >>= 1, base = Times(base, base)) {
    if (exponent & 1) power = Times(power, base);
  }
  return power;
}

}  // namespace opcert::kernels::cpu::stream
