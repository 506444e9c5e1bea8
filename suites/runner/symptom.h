// How a mismatch looks. Two failures that look different often have different causes.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "reference/tensor/tensor.h"

namespace opcert {

// Bit i stands for output i.
using OutputSet = uint64_t;

constexpr OutputSet OnlyOutput(size_t output) { return OutputSet{1} << output % 64; }

// From the mildest.
enum class Symptom : uint8_t {
  kNone,      // Not a mismatch.
  kSlight,    // Nearly right, as after a loss of precision.
  kGross,     // Some other number.
  kVanished,  // Every wrong element is zero, or next to it.
  kNotFinite,
};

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

}  // namespace opcert
