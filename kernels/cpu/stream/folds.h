// The scalar side of a fold.
#pragma once

#include <limits>

#include "kernels/cpu/stream/integers.h"
#include "kernels/cpu/stream/loops.h"

namespace opcert::kernels::cpu::stream {

// The total of no elements.
template <class T>
constexpr T Identity(Fold fold) {
  using Limits = std::numeric_limits<T>;
  if (fold == Fold::kMax) return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  if (fold == Fold::kMin) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  return fold == Fold::kProduct ? 1 : 0;
}

template <class T>
constexpr bool IsNan(T value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

// The total of two totals. NaN wins a maximum or a minimum.
template <class T>
constexpr T Merge(Fold fold, T a, T b) {
  if (fold == Fold::kMax) return b > a || IsNan(b) ? b : a;
  if (fold == Fold::kMin) return b < a || IsNan(b) ? b : a;
  if constexpr (std::is_integral_v<T>) {
    return fold == Fold::kProduct ? Times(a, b) : Plus(a, b);
  } else {
    return fold == Fold::kProduct ? a * b : a + b;
  }
}

}  // namespace opcert::kernels::cpu::stream
