// The choices that the plain implementation leaves open. The defaults are correct, and need no
// declaration; a variant changes one or two.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "backends/calibration/plain/format.h"
#include "backends/calibration/plain/tensor_core.h"

namespace opcert::calibration {

enum class Order : uint8_t { kSerial, kReversed, kPairwise, kLanes, kSplit };
enum class BiasPlace : uint8_t { kLast, kFirst, kAfterRounding, kAfterActivation };
enum class Rounding : uint8_t { kEven, kAway, kTruncate, kSingle, kDouble, kQ15 };
enum class Averaging : uint8_t { kDivide, kReciprocal, kScaleTerms };
enum class Variance : uint8_t { kTwoPass, kWelford, kMeanOfSquares };
enum class Gelu : uint8_t { kErf, kErfc, kTanh };
enum class Rescale : uint8_t { kBoth, kSumAlone, kNeither };

struct Method {
  // Every sum.
  Format round;
  Order order = Order::kLanes;
  int64_t lanes = 8;
  std::optional<Format> split_partials;
  bool fma = false;
  int64_t whole_blocks = 1;  // Terms after the last whole block of this size are lost.
  int64_t most_terms = INT64_MAX;
  bool truncating_store = false;
  bool flushing_store = false;
  bool finite_store = false;  // An infinity is stored as the largest finite value.
  bool reciprocal = false;    // Divides by multiplying.
  bool fast_math = false;

  // Values that may be narrowed on the way.
  Narrowing partial_sums;  // The running total of the parts of a sum.
  Narrowing statistics;
  Narrowing normalized;
  Narrowing scores;
  Narrowing exponentials;
  Narrowing weights;  // Attention's, which it then normalizes before their product with V.
  Narrowing between;  // The values that have no name.

  // Dot products.
  BiasPlace bias = BiasPlace::kLast;
  std::optional<TensorCore> tensor_core;
  bool sums_by_tap = false;
  int64_t activation_block = 0;  // So many activations are quantized to int8 with one scale.
  Format activation_scale;
  bool fourier = false;
  int64_t winograd = 0;
  Format winograd_weights;
  bool factors_zero_point = false;
  bool saturates_pairs = false;
  std::optional<double> padding;  // In place of the stored value that means zero.
  bool rows_wrap = false;         // A column outside the image is read from the neighbouring row.

  // Integer results.
  Rounding rounding = Rounding::kEven;
  bool saturates = true;

  // Pooling, and the maximum of a softmax.
  Averaging averaging = Averaging::kDivide;
  bool counts_overhang = false;
  double first_maximum = -INFINITY;
  bool maximum_drops_nan = false;  // So does a ReLU.
  int64_t nan_block = 1;           // A NaN after the last whole block of this size is dropped.

  // Normalization.
  Variance variance = Variance::kTwoPass;
  bool folded = false;  // y = x * a + b.
  bool sample_variance = false;
  bool eps_outside_root = false;
  int64_t extra_terms = 0;  // The statistics run on into what follows.

  // Fused ops.
  bool unfused = false;  // Each step stores its result in the output's type.
  Gelu gelu = Gelu::kErf;

  // Softmax and attention.
  int64_t online_block = 0;
  int64_t flash_tile = 0;
  bool sums_narrowed_exponentials = false;
  double empty_row = 0;
  std::pair<int64_t, int64_t> lost_keys;  // The first, and the end.
  Rescale rescale = Rescale::kBoth;
  bool subtracts_maximum = true;
  bool base_two = false;
  bool scales_queries = false;
  bool guards_empty_rows = true;
  bool heads_interleaved = false;
  int64_t causal_shift = 0;
  double masked_score = -INFINITY;

  int64_t Kept(int64_t terms) const {
    return std::min(most_terms, terms < whole_blocks ? terms : terms - terms % whole_blocks);
  }
  double Divide(double a, double b) const { return round(reciprocal ? a * Reciprocal(b) : a / b); }
  double Reciprocal(double value) const { return Elementary(1 / value, 1); }
  double Exp2(double value) const { return Elementary(std::exp2(value), 2); }
  double Exp(double value) const;
  // The result of a function, which under fast math errs by up to this many ulps.
  double Elementary(double exact, double ulps) const;
  // A product on its way into a sum.
  double Term(double a, double b) const { return fma ? a * b : round(a * b); }
  double Sum(std::span<const double> terms, double first = 0) const;
  double Dot(std::span<const double> a, const double* b, double first = 0) const;
  // Rounds `value * multiplier` to a whole number. The fixed-point schemes need a whole `value`.
  double Requantize(double value, double multiplier) const;
};

}  // namespace opcert::calibration
