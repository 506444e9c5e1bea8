// The greater of two uncertain numbers, for every primitive that takes a maximum.
#pragma once

#include "reference/primitives/elementwise/elementwise.h"

namespace opcert {

template <class T>
T Greater(const T& a, const T& b) {
  return a < b || IsNan(b) ? b : a;
}

inline Uncertain Negated(const Uncertain& a) {
  return {-a.value, {-a.error.high, -a.error.low, a.error.variance, a.error.drift}};
}

// The error of Greater(a.value, b.value).
inline Error GreaterError(const Arithmetic& arithmetic, const Uncertain& a, const Uncertain& b) {
  const Error& x = a.error;
  const Error& y = b.error;
  if (x.IsAnything() || y.IsAnything()) return Error::Anything();
  if (std::isnan(a.value) || std::isnan(b.value)) {
    return arithmetic.declared.max_ignores_nan ? Error::Anything() : arithmetic.Nonfinite(kNan);
  }
  if (x.low >= y.high) return x;
  if (y.low >= x.high) return y;
  if (x.HasNoBound() || y.HasNoBound()) return Error::Unbounded();
  // The greater of two close numbers tends to be the one that errs upwards.
  const double variance = std::max(x.variance, y.variance);
  return {std::max(x.low, y.low), std::max(x.high, y.high), variance,
          std::max(x.drift, y.drift) + std::sqrt(variance) / 2};
}

}  // namespace opcert
