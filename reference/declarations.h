// What a backend says of its arithmetic. Every tolerance follows from these and from the data.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "reference/float_format.h"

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

struct Declarations {
  FloatFormat accumulator = kF32;
  FloatFormat operands = kF64;  // Inputs are rounded to this before they are multiplied.
  Rounding accumulator_rounding = Rounding::kNearest;
  Rounding store_rounding = Rounding::kNearest;
  bool keeps_subnormals = false;
  bool propagates_nonfinite = false;
  bool max_ignores_nan = false;
  bool online_softmax = false;
  int64_t sum_depth = 0;  // 0 admits any order.
  int64_t winograd_tile = 0;
  int64_t activation_bits = 0;  // Of activations that are quantized on the fly.
  double division_ulps = 0.5;
  Requantization requantization = Requantization::kAny;
  Ties quantize_ties = Ties::kEven;
  std::map<std::string, std::pair<double, double>, std::less<>> ranges;  // By input name.

  // Throws InputError for an unknown name or a bad value.
  void Set(std::string_view name, std::string_view value);

  bool operator==(const Declarations&) const = default;
};

// Throws InputError unless `value` is a number from `low` to `high`.
double DeclaredNumber(std::string_view name, std::string_view value, double low, double high);

}  // namespace opcert
