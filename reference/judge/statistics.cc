#include "reference/judge/statistics.h"

#include <bit>
#include <utility>

namespace opcert {
namespace {

// The false-alarm rate in docs/tolerances.md needs this many elements.
constexpr size_t kLeastSamples = 64;

// Equal significands round alike, so only the first is a sample. A collision lets a repeat in.
class Repeats {
 public:
  explicit Repeats(size_t count)
      : bits_(std::min<int>(std::bit_width(count), 14)), seen_(size_t{1} << bits_) {}

  bool IsNew(double value) {
    // The oracle's last bits depend on its order of summation.
    const auto key = static_cast<uint32_t>(std::bit_cast<uint64_t>(value) >> 21 | 1U << 31);
    return std::exchange(seen_[key * 0x9E3779B1U >> (32 - bits_)], key) != key;
  }

 private:
  int bits_;
  std::vector<uint32_t> seen_;
};

}  // namespace

Statistics StatisticsOf(std::span<const double> expected, std::span<const double> sigma,
                        std::span<const double> actual) {
  Statistics sums;
  double count = 0;
  for (size_t i = 0; i < sigma.size(); ++i) {
    if (sigma[i] == 0) continue;
    const double z = (actual[i] - expected[i]) / sigma[i];
    sums.rms += z * z;
    sums.outward += z * std::copysign(1.0, expected[i]);
    sums.upward += z;
    ++count;
  }
  return {std::sqrt(sums.rms / count), sums.outward / count, sums.upward / count};
}

void AddStatistics(const Arithmetic& arithmetic, FloatFormat format, std::span<const double> values,
                   const Errors& errors, Tolerance& tolerance) {
  if (errors.AllExact() || values.size() < kLeastSamples) return;
  const bool nearest = arithmetic.declared.store_rounding == Rounding::kNearest;
  std::vector<double> sigma(values.size());
  Repeats repeats(values.size());
  double samples = 0;
  double drifts = 0;
  // A sum with a term that was narrowed often lands on a tie, and then the store loses half an ulp.
  const double tie_share = format.Holds(arithmetic.declared.accumulator) ? 0 : 0.25;
  double at_ties = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const double value = values[i];
    const Error& error = errors[i];
    const Interval& allowed = tolerance.allowed[i];
    const double ulp = format.Ulp(value);
    const double squares = error.variance + error.drift * error.drift;
    // Where the store is all of the error, the interval already holds the result to its last bit.
    if (!(squares > ulp * ulp / 256 && squares < kInfinity && allowed.low < allowed.high &&
          allowed.high - allowed.low < format.Largest() && std::abs(value) > 2 * format.Tiny()) ||
        !repeats.IsNew(value)) {
      continue;
    }
    const double miss = RoundInRange(value, format) - value;
    const double store = nearest ? std::max(miss * miss, ulp * ulp / 12) : ulp * ulp;
    sigma[i] = std::sqrt(squares + store);
    drifts += (error.drift + (nearest ? 0 : ulp)) / sigma[i];
    at_ties += (squares + std::max(store, tie_share * ulp * ulp)) / (squares + store);
    ++samples;
  }
  if (samples < kLeastSamples) return;
  const double chance = 1 / std::sqrt(samples);
  tolerance.sigma = std::move(sigma);
  tolerance.limits = {.rms = (1.2 + 4 * chance) * std::sqrt(at_ties / samples),
                      .bias = drifts / samples + 0.25 + 6 * chance};
}

}  // namespace opcert
