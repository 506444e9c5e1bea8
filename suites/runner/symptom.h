// How a mismatch looks, and how far off it is.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "reference/tensor/tensor.h"
#include "suites/report/cause.h"

namespace opcert {

constexpr OutputSet OnlyOutput(size_t output) { return OutputSet{1} << output % 64; }

inline Symptom SymptomOf(ElementType type, std::span<const double> expected,
                         std::span<const double> actual, std::span<const int64_t> wrong) {
  constexpr double kSlightError = 0x1p-6;
  constexpr double kNextToZero = 0x1p-100;
  const auto all = [&](auto holds) { return std::all_of(wrong.begin(), wrong.end(), holds); };
  if (!all([&](int64_t i) { return std::isfinite(actual[i]); })) return Symptom::kNotFinite;
  const double slight = IsFloat(type) ? kSlightError * LargestMagnitude(expected) : 1.5;
  if (all([&](int64_t i) { return std::abs(actual[i] - expected[i]) < slight; })) {
    return Symptom::kSlight;
  }
  const bool vanished = all([&](int64_t i) { return std::abs(actual[i]) < kNextToZero; });
  return vanished ? Symptom::kVanished : Symptom::kGross;
}

// Of element `i`, as a share of the largest expected value.
inline double RelativeError(std::span<const double> expected, std::span<const double> actual,
                            int64_t i) {
  const double error = std::abs(actual[i] - expected[i]);
  if (!std::isfinite(error)) return HUGE_VAL;
  const double largest = LargestMagnitude(expected);
  if (largest > 0 && std::isfinite(largest)) return error / largest;
  return error == 0 ? 0 : error / std::max(std::abs(expected[i]), std::abs(actual[i]));
}

}  // namespace opcert
