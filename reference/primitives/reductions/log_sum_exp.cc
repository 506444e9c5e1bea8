#include "reference/primitives/reductions/log_sum_exp.h"

#include "reference/bounds/coherence.h"
#include "reference/bounds/weights.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/reductions/extremum.h"
#include "reference/primitives/reductions/lines.h"
#include "reference/primitives/source.h"

namespace opcert {
namespace {

// The two are kept apart, since a large maximum would swallow the logarithm.
template <class T>
struct LogSum {
  T maximum;
  T rest;
};

template <class T>
LogSum<T> LogSumOf(const std::vector<T>& scores) {
  T maximum = -kInfinity;
  for (const T& score : scores) maximum = Greater(maximum, score);
  if (!std::isfinite(static_cast<double>(maximum))) return {maximum, 0};
  T sum = 0;
  for (const T& score : scores) sum += exp(score - maximum);
  return {maximum, log(sum)};
}

class LogSumExpNode : public Primitive<LogSumExpNode, AlongLines> {
 public:
  LogSumExpNode(const Value& x, int64_t axis, bool reduces)
      : Primitive(x, axis, reduces), reduces_(reduces) {}

  Record Save() const override {
    return {reduces_ ? "log_sum_exp" : "log_softmax", {{"axis", axis_}}};
  }
  int64_t Work() const override { return Product({8, lines_.count, lines_.length}); }
  std::string_view Rule() const override { return "softmax"; }
  int64_t ErrorGroup(int64_t index) const override { return reduces_ ? -1 : lines_.LineOf(index); }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    for (int64_t line = 0; line < lines_.count; ++line) {
      const auto [maximum, rest] = LogSumOf(Line(in[0], line));
      if (reduces_) {
        out[line] = maximum + rest;
        continue;
      }
      for (int64_t k = 0, i = lines_.Start(line); k < lines_.length; ++k, i += lines_.step) {
        out[i] = in[0][i] - maximum - rest;
      }
    }
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor x(frame, operands[0]);
    const std::span<const double> y = frame.Values(this);
    const Coherences coherences(frame, this, 's', lines_.count, lines_.length, [&](int64_t line) {
      std::vector<double> weights = Line(x.values, line);
      ToWeights<double>(weights);
      return weights;
    });
    Errors errors(y.size());
    for (int64_t line = 0; line < lines_.count; ++line) {
      const std::vector<double> scores = Line(x.values, line);
      const WeightRule rule(frame.arithmetic, scores);
      const LogSum<double> sum = LogSumOf(scores);
      const Error total = BoundTotal(frame, Line(x, line), rule, sum, coherences[line]);
      if (reduces_) {
        errors[line] = total;
        continue;
      }
      for (int64_t k = 0, i = lines_.Start(line); k < lines_.length; ++k, i += lines_.step) {
        errors[i] =
            BoundElement(frame.arithmetic, rule, x[i], {sum.maximum + sum.rest, total}, y[i]);
      }
    }
    return errors;
  }

 private:
  // A relative error of the sum is an absolute one of its logarithm.
  Error BoundTotal(Frame& frame, const std::vector<Uncertain>& scores, const WeightRule& rule,
                   LogSum<double> sum, double coherence) const {
    const Arithmetic& arithmetic = frame.arithmetic;
    const double value = sum.maximum + sum.rest;
    const bool open = !frame.declared.propagates_nonfinite && IsGiven(operands[0]);
    bool unbounded = false;
    for (const auto& [score, error] : scores) {
      if (error.IsAnything() || (open && !std::isfinite(score))) return Error::Anything();
      unbounded = unbounded || error.HasNoBound();
    }
    if (!std::isfinite(value)) return arithmetic.Nonfinite(value);
    // In base 2, the maximum is half as large again.
    if (arithmetic.MayOverflow(2 * std::abs(sum.maximum)) ||
        arithmetic.MayOverflow(static_cast<double>(lines_.length))) {
      return Error::Anything();
    }
    const double depth = arithmetic.Depth(lines_.length);
    Spread summing = arithmetic.Summing({depth, 1, 1, coherence}) + rule.Rescaling(depth) +
                     Spread::Smooth(6 * arithmetic.u);
    if (const FloatFormat narrow = frame.declared.Narrowed(Intermediate::kProbabilities);
        narrow != kF64) {
      const double lost = static_cast<double>(lines_.length) * arithmetic.Underflow(narrow);
      summing += arithmetic.Narrowing(narrow) + Spread::Worst(lost * std::exp(-sum.rest));
    }
    const double reach = frame.Reach(summing);
    if (unbounded || reach > 0.5) return Error::Unbounded();

    // What every exponent may err by moves the result by no more, however large it is.
    const Spread common = rule.Exponential(sum.maximum);
    Spread spread = common + summing * (1 / (1 - reach));
    for (const auto& [score, error] : scores) {
      const double weight = std::exp(score - sum.maximum - sum.rest);
      if (weight == 0 && error.high > sum.maximum - kBeyondAnyExp) return Error::Unbounded();
      if (weight == 0) continue;
      const Spread own =
          Spread::Smooth(rule.Exponential(score).radius - common.radius) + error.About(score);
      spread += OfExponential(own, frame.Reach(own)) * weight;
    }
    const double near_one = frame.declared.math == Math::kFast ? 0x1p-21 : 0;
    spread += Spread::Smooth(6 * arithmetic.u * sum.rest + near_one) +
              arithmetic.Operations(std::abs(value)) +
              arithmetic.Narrowing(frame.declared.Narrowed(Intermediate::kStatistics)) *
                  (1 + sum.rest + std::abs(value));
    return FromSum(value, spread);
  }

  static Error BoundElement(const Arithmetic& arithmetic, const WeightRule& rule,
                            const Uncertain& score, const Uncertain& total, double y) {
    // Beside +infinity, one form gives NaN and the other -infinity.
    if (total.value == kInfinity) return Error::Anything();
    if (const auto degenerate = Degenerate(arithmetic, y, score, total)) return *degenerate;
    if (arithmetic.MayOverflow(2 * std::abs(y))) return Error::Anything();
    return Error::Around(y, total.error.About(total.value) + score.error.About(score.value) +
                                rule.Exponential(score.value) + arithmetic.Operations(std::abs(y)));
  }

  bool reduces_;
};

}  // namespace

Value LogSumExp(const Value& x, int64_t axis) { return Apply<LogSumExpNode>(x, axis, true); }
Value LogSoftmax(const Value& x, int64_t axis) { return Apply<LogSumExpNode>(x, axis, false); }

std::vector<Loader> LogSumExpLoaders() {
  return {{"log_sum_exp", 1, 1,
           [](const Record& r, const Outputs& in) { return LogSumExp(in[0], r.Int("axis")); }},
          {"log_softmax", 1, 1,
           [](const Record& r, const Outputs& in) { return LogSoftmax(in[0], r.Int("axis")); }}};
}

}  // namespace opcert
