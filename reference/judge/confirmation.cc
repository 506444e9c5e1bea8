#include "reference/judge/confirmation.h"

#include <array>

#include "reference/bounds/frame.h"
#include "reference/judge/statistics.h"
#include "reference/primitives/products/product.h"
#include "reference/program/region.h"

namespace opcert {
namespace {

// What an injected error depends on.
enum class Sharing : uint8_t {
  kByValue,     // Equal magnitudes round alike.
  kGroupScale,  // A primitive's group is stretched as one.
  kGroupShift,  // It is moved as one.
  kByMiss,      // Each element loses what rounding really takes from it, which may be one-sided.
  kOnGrid,      // Neighbours become one number, and so share every later error.
};
constexpr std::array kSharings = {Sharing::kByValue, Sharing::kGroupScale, Sharing::kGroupShift,
                                  Sharing::kByMiss, Sharing::kOnGrid};
constexpr int kRunsOfEach = 12;

// Uniform, with the variance 1.
double Noise(uint64_t seed, uint64_t key) {
  for (const uint64_t word : {key, seed}) {
    key = (key ^ key >> 31) * 0x9E3779B97F4A7C15 + word;
    key = (key ^ key >> 29) * 0xBF58476D1CE4E5B9;
  }
  return (static_cast<double>((key ^ key >> 32) >> 11) * 0x1p-52 - 1) * std::sqrt(3.0);
}

// What the coarsest rounding that an error of this deviation stands for does to `value`.
double Miss(double value, double deviation) {
  for (const FloatFormat format : {kBf16, kF16, kTf32, kF32}) {
    const double miss = RoundNearest(value, format) - value;
    if (std::abs(miss) <= 2 * deviation) return std::clamp(miss, -deviation, deviation);
  }
  return 0;
}

// Rounds to a grid whose errors have at most this deviation, and that `noise` has shifted.
double OnGrid(double value, double deviation, double noise) {
  if (!std::isnormal(deviation)) return value;
  const double step = std::ldexp(1.0, std::ilogb(std::sqrt(12.0) * deviation));
  const double shift = std::copysign(step, value) * noise / std::sqrt(12.0);
  return value - std::remainder(value - shift, step);
}

// One value of a program, and its errors with their correlations kept.
class Ensemble {
 public:
  Ensemble(const Value& result, const Inputs& inputs, const Declarations& declared)
      : program_({result}),
        inputs_(inputs),
        declared_(declared),
        evaluation_(program_, inputs),
        values_(evaluation_.Output(0)),
        worst_(Bound(Frame::Mode::kWorstCase)) {}

  Interval WorstCase(size_t i) const { return Stored(worst_.At(i, values_[i]), i); }

  // Calls observe(sharing, the result of a run) for each, and keeps every element's spread.
  template <class Observe>
  void Run(Observe observe) {
    likely_ = Bound(Frame::Mode::kThorough);
    const std::vector<std::vector<double>> deviations = OwnDeviations();
    variances_.assign(values_.size(), 0);
    uint64_t seed = 0;
    for (const Sharing sharing : kSharings) {
      std::vector<double> squares(values_.size());
      for (int run = 0; run < kRunsOfEach; ++run) {
        const Evaluation<double> disturbed(
            program_, inputs_,
            [&](size_t node, std::span<const double> values, std::vector<double>& changed) {
              changed = Disturbed(node, values, deviations[node], sharing, ++seed);
            });
        const std::span<const double> result = disturbed.Output(0);
        for (size_t i = 0; i < squares.size(); ++i) {
          squares[i] += (result[i] - values_[i]) * (result[i] - values_[i]) / kRunsOfEach;
        }
        observe(sharing, result);
      }
      for (size_t i = 0; i < squares.size(); ++i)
        variances_[i] = std::max(variances_[i], squares[i]);
    }
  }

  // After Run.
  Interval Allowed(size_t i) const {
    const double value = values_[i];
    const Error likely = likely_.At(i, value);
    const Error worst = worst_.At(i, value);
    if (likely.HasNoBound() || !std::isfinite(value)) return Stored(likely, i);
    const double radius = likely.drift + kDeviations * std::sqrt(variances_[i]);
    return Stored({std::min(likely.low, std::max(worst.low, value - radius)),
                   std::max(likely.high, std::min(worst.high, value + radius)), 0, 0},
                  i);
  }
  double Drift(size_t i) const { return likely_.At(i, values_[i]).drift; }

 private:
  Errors Bound(Frame::Mode mode) {
    return Frame(evaluation_, inputs_, notes_, declared_, mode).Unstored(program_.Results()[0]);
  }

  Interval Stored(const Error& error, size_t i) const {
    return Arithmetic(declared_).Store(error, values_[i], program_.Results()[0].type());
  }

  // For each node, empty if it adds no error by chance.
  std::vector<std::vector<double>> OwnDeviations() {
    Frame frame(evaluation_, inputs_, notes_, declared_, Frame::Mode::kOwn);
    std::vector<std::vector<double>> all;
    for (const Node* node : program_.Nodes()) {
      const Errors own = IsFloat(node->type) ? frame.Own(node) : Errors();
      const std::span<const double> values = frame.Values(node);
      std::vector<double>& deviations = all.emplace_back(own.AllExact() ? 0 : values.size());
      for (size_t i = 0; i < deviations.size(); ++i) {
        const Spread spread = own[i].About(values[i]);
        if (!own[i].HasNoBound())
          deviations[i] = std::min(std::sqrt(spread.variance), spread.radius);
      }
    }
    return all;
  }

  // The part of each element that decides how it rounds. Equal sums of products round alike,
  // whatever bias each has.
  std::vector<double> Rounded(const Node& node) const {
    const std::span<const double> values = evaluation_.Of(&node);
    std::vector<double> parts(values.begin(), values.end());
    const auto* product = dynamic_cast<const ProductNode*>(&node);
    if (!product || node.operands.size() < 3) return parts;
    const std::span<const double> bias = evaluation_.Of(node.operands[2].get());
    const Lines channels(node.shape, product->ChannelAxis());
    for (int64_t i = 0; i < std::ssize(parts); ++i) {
      const double sum = parts[i] - bias[i / channels.step % channels.length];
      // Beside a large bias, the sum has lost its last bits.
      if (sum != 0) parts[i] = RoundNearest(sum, {32, kF64.min_exponent});
    }
    return parts;
  }

  std::vector<double> Disturbed(size_t index, std::span<const double> values,
                                std::span<const double> deviations, Sharing sharing,
                                uint64_t seed) const {
    const Node& node = *program_.Nodes()[index];
    const std::span<const double> undisturbed = evaluation_.Of(&node);
    std::vector<double> changed(deviations.size());
    if (changed.empty()) return changed;
    const std::vector<double> rounded = Rounded(node);
    for (size_t i = 0; i < changed.size(); ++i) {
      if (sharing == Sharing::kByMiss) {
        changed[i] = values[i] + Miss(undisturbed[i], deviations[i]) * Noise(seed, 0);
        continue;
      }
      if (sharing == Sharing::kOnGrid) {
        changed[i] = OnGrid(values[i], deviations[i], Noise(seed, 0));
        continue;
      }
      const int64_t group =
          sharing == Sharing::kByValue ? -1 : node.ErrorGroup(static_cast<int64_t>(i));
      // Scaling by a power of two changes no rounding, and the oracle's last bits are its own.
      const uint64_t key = group >= 0 ? group : std::bit_cast<uint64_t>(rounded[i]) << 12 >> 24;
      const bool signless = group >= 0 && sharing == Sharing::kGroupShift;
      const double sign = signless ? 1 : std::copysign(1.0, rounded[i]);
      changed[i] = values[i] + sign * deviations[i] * Noise(seed, key);
    }
    return changed;
  }

  Program program_;
  const Inputs& inputs_;
  const Declarations& declared_;
  Evaluation<double> evaluation_;
  Notes notes_;
  std::span<const double> values_;
  Errors worst_;
  Errors likely_;
  std::vector<double> variances_;
};

// The statistics of the runs of one kind of sharing.
struct Spreads {
  double rms = 0;
  double rms_squared = 0;
  double bias_squared = 0;

  void Add(const Statistics& run) {
    rms += run.rms / kRunsOfEach;
    rms_squared += run.rms * run.rms / kRunsOfEach;
    bias_squared += run.Bias() * run.Bias() / kRunsOfEach;
  }
};

}  // namespace

bool CorrelationsExplain(const Expectation& expectation, size_t output, const Tolerance& tolerance,
                         int64_t index, double actual) {
  if (!tolerance.declared || !std::isfinite(actual)) return false;
  if (!tolerance.cap.empty() && !tolerance.cap[index].Contains(actual)) return false;
  const Value& result = expectation.Results()[output];
  Ensemble ensemble(RegionOf(result, Box::Element(result.shape(), index)), expectation.Given(),
                    *tolerance.declared);
  if (!ensemble.WorstCase(0).Contains(actual)) return false;
  ensemble.Run([](Sharing, std::span<const double>) {});
  return ensemble.Allowed(0).Contains(actual);
}

Tolerance WithCorrelations(const Expectation& expectation, size_t output, Tolerance tolerance) {
  if (!tolerance.declared) return tolerance;
  const Value& result = expectation.Results()[output];
  const std::span<const double> expected = expectation.Values()[output];
  Ensemble ensemble(result, expectation.Given(), *tolerance.declared);
  const auto stored = [&](std::span<const double> values) {
    std::vector<double> rounded(values.begin(), values.end());
    for (double& value : rounded) value = RoundTo(result.type(), value);
    return StatisticsOf(expected, tolerance.sigma, rounded);
  };
  std::array<Spreads, kSharings.size()> spreads;
  ensemble.Run([&](Sharing sharing, std::span<const double> run) {
    if (tolerance.sigma.empty()) return;
    Spreads& kind = spreads[static_cast<size_t>(sharing)];
    // The store is the last rounding that merged numbers share.
    kind.Add(sharing == Sharing::kOnGrid ? stored(run)
                                         : StatisticsOf(expected, tolerance.sigma, run));
  });
  for (size_t i = 0; i < expected.size(); ++i) {
    Interval& allowed = tolerance.allowed[i];
    if (std::isnan(allowed.low)) continue;
    allowed = allowed.Hull(ensemble.Allowed(i));
    if (!tolerance.cap.empty()) allowed = allowed.Intersect(tolerance.cap[i]);
  }
  if (tolerance.sigma.empty()) return tolerance;

  // A thorough look at the data may find more drift than a sample of it did.
  std::vector<double> drifted(expected.begin(), expected.end());
  for (size_t i = 0; i < drifted.size(); ++i) drifted[i] += ensemble.Drift(i);
  const Statistics drift = StatisticsOf(expected, tolerance.sigma, drifted);
  // Results that lie closer together than the store can tell all round one way.
  const double steady = drift.upward + stored(expected).Bias();
  const StatisticLimits alone = tolerance.limits;
  for (const Spreads& kind : spreads) {
    const double scatter = std::sqrt(std::max(0.0, kind.rms_squared - kind.rms * kind.rms));
    const double rms = std::max(1.0, std::hypot(kind.rms, drift.rms));
    tolerance.limits = {
        .rms = std::max(tolerance.limits.rms, alone.rms * rms + 6 * scatter),
        .bias = std::max(tolerance.limits.bias, steady + 0.25 + 6 * std::sqrt(kind.bias_squared))};
  }
  return tolerance;
}

}  // namespace opcert
