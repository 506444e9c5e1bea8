#include "backends/calibration/plain/tensor_core.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "backends/calibration/plain/format.h"

namespace opcert::calibration {
namespace {

constexpr int kBias = 1023;
constexpr int kFractionBits = 52;
constexpr int kLeastSumExponent = -126;
constexpr Format kTruncatedSingle{.truncates = true};

int ExponentOf(double value, int least) {
  const auto field = static_cast<int>(std::bit_cast<uint64_t>(std::abs(value)) >> kFractionBits);
  return std::max(field - kBias, least);
}

double PowerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + kBias) << kFractionBits);
}

double Step(const TensorCore& core, std::span<const double> a, const double* b, double sum) {
  int top = ExponentOf(sum, kLeastSumExponent);
  double unaligned = sum;
  for (size_t i = 0; i < a.size(); ++i) {
    const double product = a[i] * b[i];
    unaligned += product;
    if (product == 0) continue;
    // A product is not normalized: its exponent is the sum of its operands'.
    top = std::max(top,
                   ExponentOf(a[i], core.least_exponent) + ExponentOf(b[i], core.least_exponent));
  }
  if (!std::isfinite(unaligned)) return unaligned;
  const double to_units = PowerOfTwo(core.fraction_bits - top);
  auto units = static_cast<int64_t>(sum * to_units);
  for (size_t i = 0; i < a.size(); ++i) units += static_cast<int64_t>(a[i] * b[i] * to_units);
  return kTruncatedSingle(static_cast<double>(units) * PowerOfTwo(top - core.fraction_bits));
}

}  // namespace

double TensorCore::Dot(std::span<const double> a, const double* b, double sum) const {
  for (int64_t first = 0; first < std::ssize(a); first += terms) {
    sum = Step(*this, a.subspan(first, std::min(terms, std::ssize(a) - first)), b + first, sum);
  }
  return sum;
}

}  // namespace opcert::calibration
