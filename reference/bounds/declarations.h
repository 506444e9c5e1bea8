// What a backend says of its arithmetic. Every tolerance follows from these and from the data.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "reference/tensor/float_format.h"

namespace opcert {

enum class Rounding : uint8_t { kNearest, kTruncate, kAny };
enum class Requantization : uint8_t {
  kAny,
  kFloatEven,
  kFloatAway,
  kSingleRound,
  kDoubleRound,
  kQ15
};
enum class Ties : uint8_t { kEven, kAway, kAny };
enum class Math : uint8_t { kPrecise, kLibrary, kFast };
enum class EmptyRows : uint8_t { kZero, kNan, kAny };
// What a float of 8 bits stores for a value beyond its range. kNan gives e5m2 its infinity.
enum class Overflow : uint8_t { kAny, kSaturate, kNan };

// The values that a kernel can declare one by one that it narrows.
enum class Intermediate : uint8_t {
  kProbabilities,
  kScores,
  kNormalized,
  kStatistics,
  kPartialSums
};
inline constexpr std::array<std::string_view, 5> kIntermediateNames = {
    "probabilities", "scores", "normalized", "statistics", "partial_sums"};

inline std::string_view Name(Intermediate value) {
  return kIntermediateNames[static_cast<size_t>(value)];
}
// Throws InputError for an unknown name.
Intermediate ParseIntermediate(std::string_view name);

struct Declarations {
  FloatFormat accumulator = kF32;
  FloatFormat operands = kF64;       // Inputs are rounded to this before they are multiplied.
  FloatFormat intermediates = kF64;  // Any value between two primitives may be rounded to this.
  std::map<Intermediate, FloatFormat> named_intermediates;
  Rounding operand_rounding = Rounding::kNearest;
  Rounding accumulator_rounding = Rounding::kNearest;
  Rounding store_rounding = Rounding::kNearest;
  Overflow overflow = Overflow::kAny;
  bool keeps_subnormals = false;
  bool propagates_nonfinite = false;
  bool max_ignores_nan = false;
  bool online_softmax = false;
  bool rewrites = false;  // Sums and products may be regrouped and distributed.
  Math math = Math::kPrecise;
  bool fourier = false;  // Convolutions may go through a Fourier transform.
  EmptyRows empty_rows = EmptyRows::kZero;
  int64_t sum_depth = 0;  // 0 admits any order.
  int64_t winograd_tile = 0;
  int64_t activation_bits = 0;   // Of activations that are quantized on the fly.
  int64_t activation_block = 0;  // So many terms of a sum share a scale. 0 if all may.
  FloatFormat activation_scale = kF32;
  double division_ulps = 0.5;
  Requantization requantization = Requantization::kAny;
  Ties quantize_ties = Ties::kEven;
  std::map<std::string, std::pair<double, double>, std::less<>> ranges;  // By input name.

  // What the value may be rounded to, by its own declaration or else the general one.
  FloatFormat Narrowed(Intermediate value) const {
    const auto named = named_intermediates.find(value);
    return named == named_intermediates.end() || named->second == kF64 ? intermediates
                                                                       : named->second;
  }

  // Throws InputError for an unknown name or a bad value.
  void Set(std::string_view name, std::string_view value);

  bool operator==(const Declarations&) const = default;
};

// Throws InputError unless `value` is a number from `low` to `high`.
double DeclaredNumber(std::string_view name, std::string_view value, double low, double high);

}  // namespace opcert
