#include "reference/judge/sensitivity.h"

#include <fmt/core.h>

#include <array>

#include "reference/judge/expectation.h"
#include "reference/judge/statistics.h"

namespace opcert {
namespace {

constexpr double kCoarsestResolution = 0.1;
constexpr double kLeastCheckedShare = 0.5;
constexpr double kNoiseShare = 0x1p-26;

struct WrongOutput {
  const char* name;
  double gain = 0;  // Of the right result.
  bool idle = false;
};

constexpr std::array<WrongOutput, 4> kWrongOutputs = {{
    {.name = "an output of zeros", .gain = 0},
    {.name = "an output that ignores the activations", .idle = true},
    {.name = "half the right result", .gain = 0.5},
    {.name = "the right result times 1.5", .gain = 1.5},
}};

// In rising order: one output's answer overrides a lower one of another's.
enum class Reception : uint8_t { kIsRight, kPasses, kFails };

// At a tie, an element of such a type has two right values that are far apart.
bool IsCoarse(ElementType type) { return !IsFloat(type) || IsMiniFloat(type); }

// One output, and what it is held to.
class OutputCheck {
 public:
  OutputCheck(const Expectation& expectation, size_t output, ElementType type,
              const Tolerance& tolerance)
      : expectation_(expectation),
        output_(output),
        type_(type),
        range_{Lowest(type), Highest(type)},
        expected_(expectation.Values()[output]),
        tolerance_(tolerance),
        has_statistic_(!tolerance.sigma.empty()) {}

  Sensitivity Measure() const {
    const double rms = Rms();
    double checked = 0;
    for (size_t i = 0; i < expected_.size(); ++i) {
      const Interval& allowed = tolerance_.allowed[i];
      // A declaration may ask for NaN in place of a finite value.
      if (!std::isfinite(expected_[i]) || std::isnan(allowed.low)) {
        checked += !allowed.IsAnything();
        continue;
      }
      const Interval stored = Storable(allowed);
      double spread = (stored.high - stored.low) / 2;
      if (InStatistic(i)) spread = std::min(spread, tolerance_.sigma[i]);
      const double size = std::min(std::max(Signal(i), rms), range_.high - range_.low);
      const double finest = IsCoarse(type_) ? Step(i) / 2 : 0;
      checked += spread <= std::max(kCoarsestResolution * size, finest);
    }
    return {.checked = checked / static_cast<double>(expected_.size()),
            .smallest_error = std::min(SmallestOutOfInterval(), SmallestOverStatistic())};
  }

  // Whether its terms cancel, as do those of the gradient of a bias before a norm. Then zero is the
  // right result, and what the oracle has is the noise of f64.
  bool Cancels() const {
    for (size_t i = 0; i < expected_.size(); ++i) {
      const double width = tolerance_.allowed[i].high - tolerance_.allowed[i].low;
      if (!Bounded(i) || !(Signal(i) <= kNoiseShare * width)) return false;
    }
    return IsFloat(type_);
  }

  Reception Try(const WrongOutput& wrong) const {
    bool differs = false;
    std::vector<double> values;
    for (size_t i = 0; i < expected_.size(); ++i) {
      const double right = RoundTo(type_, expected_[i]);
      const double value = RoundTo(type_, WrongValue(wrong, i, right));
      if (has_statistic_) values.push_back(value);
      if (value == right || std::isnan(value)) continue;
      if (!tolerance_.allowed[i].Contains(value)) return Reception::kFails;
      // The idle output has zeros for NaN, and that alone does not make it another output.
      differs = differs || !(wrong.idle && std::isnan(right));
    }
    if (!differs) return Reception::kIsRight;
    const bool alarm = has_statistic_ && Alarm(values) > 1;
    return alarm ? Reception::kFails : Reception::kPasses;
  }

 private:
  double Alarm(std::span<const double> values) const {
    return StatisticsOf(expected_, tolerance_.sigma, values).ShareOf(tolerance_.limits);
  }
  double Signal(size_t i) const { return std::abs(expected_[i] - tolerance_.zero); }
  double Step(size_t i) const { return IsFloat(type_) ? FormatOf(type_).Ulp(expected_[i]) : 1; }
  bool InStatistic(size_t i) const { return has_statistic_ && tolerance_.sigma[i] > 0; }
  Interval Storable(const Interval& allowed) const {
    return {std::clamp(allowed.low, range_.low, range_.high),
            std::clamp(allowed.high, range_.low, range_.high)};
  }
  bool Bounded(size_t i) const {
    const Interval& allowed = tolerance_.allowed[i];
    return Signal(i) <= range_.high - range_.low &&
           (range_.low < allowed.low || allowed.high < range_.high);
  }

  double WrongValue(const WrongOutput& wrong, size_t i, double right) const {
    if (wrong.idle) return expectation_.IdleValue(output_, static_cast<int64_t>(i));
    return tolerance_.zero + (wrong.gain == 0 ? 0 : wrong.gain * (right - tolerance_.zero));
  }

  // Of the elements that have a bound. An output of zeros has no size, and is measured against 1.
  double Rms() const {
    double squares = 0;
    double count = 0;
    for (size_t i = 0; i < expected_.size(); ++i) {
      if (!Bounded(i)) continue;
      squares += Signal(i) * Signal(i);
      ++count;
    }
    return squares > 0 ? std::sqrt(squares / count) : 1;
  }

  double SmallestOutOfInterval() const {
    double smallest = kInfinity;
    bool scalable = false;
    for (size_t i = 0; i < expected_.size(); ++i) {
      const double signal = Signal(i);
      if (signal == 0 || !(signal <= range_.high - range_.low)) continue;
      scalable = true;
      const Interval& allowed = tolerance_.allowed[i];
      const double room = std::max(allowed.high - expected_[i], expected_[i] - allowed.low);
      if (!(room < smallest * signal) || !Bounded(i)) continue;
      // Less than half a step is lost in the store.
      smallest = std::min(smallest, std::max(room, Step(i) / 2) / signal);
    }
    return scalable ? smallest : 0;
  }

  // The statistic grows in proportion to a relative error.
  double SmallestOverStatistic() const {
    if (!has_statistic_) return kInfinity;
    const std::vector<double> zeros(expected_.size(), tolerance_.zero);
    return 1 / Alarm(zeros);
  }

  const Expectation& expectation_;
  size_t output_;
  ElementType type_;
  Interval range_;
  std::span<const double> expected_;
  const Tolerance& tolerance_;
  bool has_statistic_;
};

}  // namespace

std::string CoarsenessDoubt(double checked, std::string_view output) {
  if (checked >= kLeastCheckedShare) return "";
  return fmt::format("only {:.0f}% of {} is held to a tenth of its size", std::floor(100 * checked),
                     output);
}

Discernment Discern(const Expectation& expectation, std::span<const TensorSpec> outputs,
                    std::span<const Tolerance> tolerances) {
  Discernment result;
  std::array<Reception, kWrongOutputs.size()> receptions{};
  std::array<bool, kWrongOutputs.size()> missed{};
  size_t cancelled = 0;
  for (size_t output = 0; output < outputs.size(); ++output) {
    const OutputCheck check(expectation, output, outputs[output].type, tolerances[output]);
    // It can lean on the others, so one output is always measured.
    if (cancelled + 1 < outputs.size() && check.Cancels()) {
      ++cancelled;
      continue;
    }
    result.cancels = outputs.size() == 1 && check.Cancels();
    const Sensitivity sensitivity = check.Measure();
    result.sensitivity = result.sensitivity.Weakest(sensitivity);
    if (std::string doubt = CoarsenessDoubt(sensitivity.checked, outputs[output].name);
        !doubt.empty()) {
      result.doubt = std::move(doubt);
    }
    for (size_t w = 0; w < kWrongOutputs.size(); ++w) {
      const Reception reception = check.Try(kWrongOutputs[w]);
      receptions[w] = std::max(receptions[w], reception);
      // With two right values, it can lean on the other outputs.
      if (reception == Reception::kPasses && !IsCoarse(outputs[output].type)) missed[w] = true;
    }
  }
  for (size_t w = kWrongOutputs.size(); w-- > 0;) {
    if (receptions[w] == Reception::kIsRight && kWrongOutputs[w].gain == 0) result.trivial = true;
    if (receptions[w] != Reception::kPasses && !missed[w]) continue;
    result.doubt = fmt::format("{} would pass too", kWrongOutputs[w].name);
  }
  return result;
}

}  // namespace opcert
