#include "reference/primitives/selection/sampling.h"

#include "reference/primitives/loaders.h"
#include "reference/primitives/reductions/running_sum.h"
#include "reference/primitives/selection/contest.h"
#include "reference/program/decision.h"

namespace opcert {
namespace {

// A threshold that may be off by this share of the total tells nothing.
constexpr double kBlindShare = 0.25;

// One row of weights, and how far a kernel's sum of any of them may be from the right one.
struct Masses {
  Masses(const Arithmetic& arithmetic, ElementType type, const UncertainTensor& of, int64_t line,
         int64_t length)
      : values(of.values.subspan(line * length, length)), all_(of), first_(line * length) {
    RunningSum sum;
    for (int64_t i = 0; i < length; ++i) {
      sum.Add({values[i], Error::Exact(values[i])});
      total += values[i];
      // These errors share that of a softmax's divisor, so they do not cancel.
      carried_ += values[i] >= 0 ? ErrorOf(i).About(values[i]).radius : kNan;
    }
    if (IsLawless()) return;
    const Error error =
        sum.Total(arithmetic, ElementType::kF32, total, arithmetic.Coherence(values));
    // A kernel may keep its sums in the weights' type, divide them, or count from the other end.
    const Spread relative = arithmetic.Narrowing(FormatOf(type)) + arithmetic.Operations(1, 2) +
                            arithmetic.Narrowing(arithmetic.declared.intermediates);
    slack = error.About(total) + Spread::Worst(carried_ + 2 * relative.radius * total);
  }

  // It is no distribution, so every choice is as good as any other.
  bool IsLawless() const { return !(total > 0 && std::isfinite(total + carried_)); }
  bool IsBlind() const { return !(slack.Likely() < kBlindShare * total); }
  Error ErrorOf(int64_t i) const { return all_[first_ + i].error; }

  std::span<const double> values;
  double total = 0;
  Spread slack = Spread::Worst(kInfinity);

 private:
  const UncertainTensor& all_;
  int64_t first_;
  double carried_ = 0;
};

// The sum of the weights whose key is above a threshold.
class MassAbove {
 public:
  MassAbove(const Masses& masses, double Error::*key) {
    for (int64_t i = 0; i < std::ssize(masses.values); ++i) {
      steps_.emplace_back(masses.ErrorOf(i).*key, masses.values[i]);
    }
    std::ranges::sort(steps_, std::greater());
    for (size_t i = 1; i < steps_.size(); ++i) steps_[i].second += steps_[i - 1].second;
  }

  double operator()(double threshold) const {
    const auto end = std::ranges::partition_point(
        steps_, [&](const auto& step) { return step.first > threshold; });
    return end == steps_.begin() ? 0 : end[-1].second;
  }

 private:
  std::vector<std::pair<double, double>> steps_;
};

class NucleusNode : public Primitive<NucleusNode, RowDecision> {
 public:
  NucleusNode(const Value& x, const Value& p) : Primitive({x, p}, x.size(-1)), n_(x.size(-1)) {
    Check(p.size(-1) == 1, "a nucleus takes one p for each row, not {}", p.size(-1));
    type = ElementType::kBool;
  }

  Record Save() const override { return {"nucleus"}; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    for (int64_t line = 0; line < std::ssize(in[1]); ++line) {
      Keep(in[0].subspan(line * n_, n_), in[1][line], out.subspan(line * n_, n_));
    }
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor x(frame, operands[0]);
    const UncertainTensor ps(frame, operands[1]);
    const std::span<const double> y = frame.Values(this);
    Errors errors = EachError(y.size(), [&](size_t i) { return Error::Between(y[i], 0, 1); });
    for (int64_t line = 0; line < std::ssize(ps.values); ++line) {
      const Masses masses(frame.arithmetic, operands[0].type(), x, line, n_);
      if (masses.IsLawless()) continue;
      const Error p = ps[line].error;
      const double slack = frame.Reach(masses.slack);
      const MassAbove surely(masses, &Error::low);
      const MassAbove perhaps(masses, &Error::high);
      for (int64_t i = 0; i < n_; ++i) {
        const Error own = masses.ErrorOf(i);
        const double least = surely(own.high);
        const double most = perhaps(std::nextafter(own.low, -kInfinity)) - masses.values[i];
        if (most + slack < p.low || (least > 0 && least - slack >= p.high)) {
          errors[line * n_ + i] = Error::Exact(y[line * n_ + i]);
        }
      }
    }
    return errors;
  }

  Admission Admit(const Declarations& declared, std::span<const UncertainTensor> in,
                  std::span<const double> picks) const override {
    const Arithmetic arithmetic(declared);
    Admission admission;
    admission.picks.reserve(picks.size());
    int64_t blind = 0;
    for (int64_t line = 0; line < std::ssize(in[1].values); ++line) {
      const Masses masses(arithmetic, operands[0].type(), in[0], line, n_);
      blind += masses.IsBlind();
      std::vector<double> kept(picks.begin() + line * n_, picks.begin() + (line + 1) * n_);
      if (!Admits(masses, in[1][line].error, kept)) {
        Keep<double>(masses.values, in[1].values[line], kept);
      }
      for (const double flag : kept) admission.picks.push_back(flag == 1 ? 1 : 0);
    }
    admission.blind = 2 * blind > std::ssize(in[1].values);
    return admission;
  }

 private:
  template <class T>
  void Keep(std::span<const T> row, const T& p, std::span<T> kept) const {
    T mass = 0;
    bool first = true;
    for (const int64_t i : BestOf(n_, n_, {}, [&](int64_t at) { return row[at]; })) {
      kept[i] = std::exchange(first, false) || mass < p ? 1 : 0;
      mass += row[i];
    }
  }

  bool Admits(const Masses& masses, const Error& p, std::span<const double> kept) const {
    if (masses.IsLawless()) return true;
    double least_kept = kInfinity;
    double most_dropped = -kInfinity;
    double mass = 0;
    for (int64_t i = 0; i < n_; ++i) {
      if (kept[i] == 1) {
        least_kept = std::min(least_kept, masses.ErrorOf(i).high);
        mass += masses.values[i];
      } else {
        most_dropped = std::max(most_dropped, masses.ErrorOf(i).low);
      }
    }
    double mass_before = 0;
    for (int64_t i = 0; i < n_; ++i) {
      if (masses.ErrorOf(i).low > least_kept) mass_before += masses.values[i];
    }
    const double slack = masses.slack.Likely();
    const bool enough = mass + slack >= p.low || most_dropped == -kInfinity;
    const bool needed = mass_before == 0 || mass_before - slack < p.high;
    return least_kept < kInfinity && most_dropped <= least_kept && enough && needed;
  }

  int64_t n_;
};

class SampleNode : public Primitive<SampleNode, RowDecision> {
 public:
  SampleNode(const Value& weights, const Value& uniform, ElementType index_type)
      : Primitive({weights, uniform}, uniform.size(-1)),
        n_(weights.size(-1)),
        draws_(uniform.size(-1)),
        lines_(ElementCount(shape) / draws_) {
    type = CheckedIndexType(index_type, n_);
  }

  Record Save() const override {
    Record record = {"sample"};
    SaveIndexType(type, record);
    return record;
  }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    for (int64_t line = 0; line < lines_; ++line) {
      const std::vector<T> sums = RunningSums(in[0].subspan(line * n_, n_));
      for (int64_t i = line * draws_; i < (line + 1) * draws_; ++i) {
        out[i] = static_cast<double>(PositionAt(sums, in[1][i] * sums.back()));
      }
    }
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor weights(frame, operands[0]);
    const UncertainTensor uniform(frame, operands[1]);
    const std::span<const double> y = frame.Values(this);
    Errors errors(y.size());
    for (int64_t line = 0; line < lines_; ++line) {
      const Masses masses(frame.arithmetic, operands[0].type(), weights, line, n_);
      const std::vector<double> sums = RunningSums(masses.values);
      for (int64_t i = line * draws_; i < (line + 1) * draws_; ++i) {
        const auto [low, high] = Candidates(masses, frame.Reach(masses.slack), sums, uniform[i]);
        errors[i] = Error::Between(y[i], low, high);
      }
    }
    return errors;
  }

  Admission Admit(const Declarations& declared, std::span<const UncertainTensor> in,
                  std::span<const double> picks) const override {
    const Arithmetic arithmetic(declared);
    Admission admission;
    int64_t blind = 0;
    for (int64_t line = 0; line < lines_; ++line) {
      const Masses masses(arithmetic, operands[0].type(), in[0], line, n_);
      const std::vector<double> sums = RunningSums(masses.values);
      blind += masses.IsBlind();
      for (int64_t i = line * draws_; i < (line + 1) * draws_; ++i) {
        const int64_t pick = PositionPicked(picks[i], n_);
        const bool right =
            pick >= 0 && (masses.IsLawless() || masses.values[pick] > 0) &&
            Candidates(masses, masses.slack.Likely(), sums, in[1][i]).Contains(picks[i]);
        admission.picks.push_back(right ? pick : PositionAt(sums, in[1].values[i] * sums.back()));
      }
    }
    admission.blind = 2 * blind > lines_;
    return admission;
  }

 private:
  template <class T>
  static std::vector<T> RunningSums(std::span<const T> weights) {
    std::vector<T> sums(weights.size());
    std::partial_sum(weights.begin(), weights.end(), sums.begin());
    return sums;
  }

  // From the total on, it is the last position that adds to it.
  template <class T>
  static int64_t PositionAt(const std::vector<T>& sums, const T& target) {
    int64_t low = 0;
    for (int64_t high = std::ssize(sums) - 1; low < high;) {
      const int64_t middle = (low + high) / 2;
      if (target < sums[middle] || sums[middle] == sums.back()) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }

  // Both the running sum and the total may err.
  Interval Candidates(const Masses& masses, double slack, const std::vector<double>& sums,
                      const Uncertain& uniform) const {
    const auto last = static_cast<double>(n_ - 1);
    const double low = uniform.error.low * masses.total - 2 * slack;
    const double high = uniform.error.high * masses.total + 2 * slack;
    if (!std::isfinite(high - low)) return {0, last};
    return {static_cast<double>(PositionAt(sums, low)),
            high >= masses.total ? last : static_cast<double>(PositionAt(sums, high))};
  }

  int64_t n_;
  int64_t draws_;
  int64_t lines_;
};

}  // namespace

Value Nucleus(const Value& probabilities, const Value& p) {
  return Apply<NucleusNode>(probabilities, p);
}

Value Sample(const Value& weights, const Value& uniform, ElementType index_type) {
  return Apply<SampleNode>(weights, uniform, index_type);
}

std::vector<Loader> SamplingLoaders() {
  return {{"nucleus", 2, 2, [](const Record&, const Outputs& in) { return Nucleus(in[0], in[1]); }},
          {"sample", 2, 2, [](const Record& r, const Outputs& in) {
             return Sample(in[0], in[1], IndexTypeOf(r));
           }}};
}

}  // namespace opcert
