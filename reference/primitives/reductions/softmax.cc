#include "reference/primitives/reductions/softmax.h"

#include "reference/bounds/coherence.h"
#include "reference/bounds/weights.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/reductions/lines.h"
#include "reference/primitives/source.h"

namespace opcert {
namespace {

class SoftmaxNode : public Primitive<SoftmaxNode, AlongLines> {
 public:
  SoftmaxNode(const Value& x, int64_t axis, bool of_logs)
      : Primitive(x, axis, false), of_logs_(of_logs) {}

  Record Save() const override {
    Record record = {"softmax", {{"axis", axis_}}};
    if (of_logs_) record.fields["of_logs"] = int64_t{1};
    return record;
  }
  int64_t Work() const override { return Product({8, ElementCount(shape)}); }
  std::string_view Rule() const override { return "softmax"; }
  int64_t ErrorGroup(int64_t index) const override { return lines_.LineOf(index); }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    for (int64_t line = 0; line < lines_.count; ++line) {
      std::vector<T> row = Line(in[0], line);
      // Of logarithms it is 1, until confirmation injects an error that a kernel would keep.
      T total = of_logs_ ? 0 : 1;
      for (int64_t k = 0; of_logs_ && k < lines_.length; ++k) total += exp(row[k]);
      ToWeights<T>(row);
      const int64_t start = lines_.Start(line);
      for (int64_t k = 0; k < lines_.length; ++k) out[start + k * lines_.step] = row[k] * total;
    }
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor x(frame, operands[0]);
    const std::span<const double> y = frame.Values(this);
    const Coherences coherences(frame, this, 's', lines_.count, lines_.length,
                                [&](int64_t line) { return Line(y, line); });
    const bool given = IsGiven(operands[0]);
    Errors errors(y.size());
    for (int64_t line = 0; line < lines_.count; ++line) {
      const std::vector<double> scores = Line(x.values, line);
      const bool open =
          given && !frame.declared.propagates_nonfinite && !std::isfinite(LargestMagnitude(scores));
      const int64_t start = lines_.Start(line);
      const std::optional<Error> all =
          open ? Error::Anything() : BoundRow(frame, x, y, scores, start, coherences[line], errors);
      for (int64_t k = 0; all && k < lines_.length; ++k) errors[start + k * lines_.step] = *all;
    }
    return errors;
  }

 private:
  // Fills the row's errors, or returns one for all of them.
  std::optional<Error> BoundRow(Frame& frame, const UncertainTensor& x, std::span<const double> y,
                                std::span<const double> scores, int64_t start, double coherence,
                                const Errors& errors) const {
    const Arithmetic& arithmetic = frame.arithmetic;
    const WeightRule rule(arithmetic, scores);
    const FloatFormat narrow = frame.declared.Narrowed(Intermediate::kProbabilities);
    const Spread narrowing = arithmetic.Narrowing(narrow);
    // Exponentials underflow against the top one, and weights against 1.
    const double top = y[start + static_cast<int64_t>(rule.top) * lines_.step];
    const double lost = narrow == kF64 ? 0 : arithmetic.Underflow(narrow) * top;
    const double depth = arithmetic.Depth(lines_.length);
    Spread shared =
        arithmetic.Summing({depth, 1, 1, coherence}) + rule.Rescaling(depth) + rule.Normalizing();
    bool unbounded = false;
    // Each element first holds the error of its own exponential.
    for (int64_t k = 0, i = start; k < lines_.length; ++k, i += lines_.step) {
      const Error carried = x[i].error;
      if (carried.IsAnything()) return Error::Anything();
      unbounded = unbounded || carried.HasNoBound() ||
                  (y[i] == 0 && carried.high > rule.maximum - kBeyondAnyExp);
      Spread own;
      if (y[i] > 0) {
        const Spread argument = rule.Exponential(scores[k]) + carried.About(scores[k]) + narrowing;
        own = OfExponential(argument, frame.Reach(argument)) * y[i];
        if (y[i] < narrow.Tiny() * top) own += Spread::Worst(std::min(y[i], lost));
      }
      shared += own;
      errors[i] = {-own.radius, own.radius, own.variance, own.drift};
    }
    if (std::isnan(y[start])) {
      return x.errors.AllExact() ? arithmetic.Nonfinite(kNan) : Error::Anything();
    }
    shared.radius = frame.Reach(shared);
    if (unbounded || !(shared.radius <= kLargestShift)) {
      return rule.MayOverflow(rule.maximum, 1) ? Error::Anything() : Error::Unbounded();
    }
    const double gain = 1 / (1 - shared.radius);
    const bool narrows_result =
        narrow != kF64 && narrow != frame.declared.intermediates && !frame.IsStoredAs(this, narrow);
    for (int64_t k = 0, i = start; k < lines_.length; ++k, i += lines_.step) {
      const Spread own = {errors[i].high, errors[i].variance, errors[i].drift};
      errors[i] =
          Error::Around(y[i], (own + shared * y[i]) * gain + Spread::Worst(2 * arithmetic.tiny));
      if (narrows_result) errors[i] = arithmetic.MayRoundScaled(errors[i], y[i], narrow);
    }
    return std::nullopt;
  }

  bool of_logs_;
};

}  // namespace

Value Softmax(const Value& x, int64_t axis) { return Apply<SoftmaxNode>(x, axis, false); }
Value WeightsOfLogs(const Value& logs, int64_t axis) {
  return Apply<SoftmaxNode>(logs, axis, true);
}

std::vector<Loader> SoftmaxLoaders() {
  return {{"softmax", 1, 1, [](const Record& r, const Outputs& in) {
             const bool of_logs = r.fields.contains("of_logs") && r.Int("of_logs") != 0;
             return Apply<SoftmaxNode>(in[0], r.Int("axis"), of_logs);
           }}};
}

}  // namespace opcert
