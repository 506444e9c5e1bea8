// What gather and scatter share: where an index points, and where a kernel's version of it may.
#pragma once

#include <algorithm>
#include <cmath>

#include "reference/primitives/elementwise/elementwise.h"

namespace opcert {

// A negative index counts from the back. Throws InputError unless it is a whole number in range.
inline int64_t PositionOf(double index, int64_t length) {
  const auto limit = static_cast<double>(length);
  Check(-limit <= index && index < limit, "the index {} is out of range for an axis of {}", index,
        length);
  Check(index == std::floor(index), "the index {} is not a whole number", index);
  return static_cast<int64_t>(index < 0 ? index + limit : index);
}

// Calls visit(position) once for each that the index may stand for.
template <class Visit>
void ForEachPosition(const Uncertain& index, int64_t length, Visit visit) {
  const auto limit = static_cast<double>(length);
  const auto first = static_cast<int64_t>(std::clamp(std::ceil(index.error.low), -limit, limit));
  const auto last = static_cast<int64_t>(std::clamp(std::floor(index.error.high), -limit, limit));
  for (int64_t i = first; i <= last && i < length && i < first + length; ++i) {
    visit(i < 0 ? i + length : i);
  }
}

// The error of `value`, where a kernel may have `other` in its place.
inline Error OrElse(double value, const Error& error, const Uncertain& other) {
  const bool same = other.value == value || (std::isnan(other.value) && std::isnan(value));
  if (error.IsAnything() || other.error.IsAnything()) return Error::Anything();
  if (!std::isfinite(value + other.value)) return same ? error : Error::Anything();
  if (error.HasNoBound() || other.error.HasNoBound()) return Error::Unbounded();
  return Error::Between(value, std::min(error.low, other.error.low),
                        std::max(error.high, other.error.high));
}

}  // namespace opcert
