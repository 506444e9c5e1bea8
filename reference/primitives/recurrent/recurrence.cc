#include "reference/primitives/recurrent/recurrence.h"

#include "reference/bounds/decay.h"
#include "reference/primitives/elementwise/elementwise.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/movement/view.h"

namespace opcert {
namespace {

// The errors of one line, a step at a time.
//
// Whatever a kernel forms on the way is the sum of a run of terms, decayed to some step. That is a
// difference of two states, so it is at most twice the largest state, decayed likewise.
class LineRule {
 public:
  LineRule(const Arithmetic& arithmetic, std::span<const double> logs, const Uncertain& initial)
      : arithmetic_(arithmetic),
        decays_(arithmetic, logs),
        narrowing_(ChunkNarrowing(arithmetic)),
        flushed_(arithmetic.InnerUnderflow()),
        state_(initial.value),
        magnitude_(std::abs(initial.value)),
        peak_(magnitude_),
        largest_(std::isfinite(magnitude_) ? magnitude_ : 0),
        carried_(initial.error.About(initial.value)),
        lost_(initial.error.HasNoBound()) {}

  Error Next(const Uncertain& term, const Uncertain& log, double value) {
    const int64_t t = step_++;
    const double before = std::abs(std::exchange(state_, value));
    const Spread log_error = log.error.About(log.value);
    const double decay = std::exp(log.value);
    const double most = log_error.radius == 0 ? decay : std::exp(log.error.high);
    rise_ = std::max(1.0, rise_) * most;
    fall_ = std::min(1.0, fall_) * decay;
    underflows_ = underflows_ || fall_ < arithmetic_.tiny / arithmetic_.u;
    lost_ = lost_ || !std::isfinite(log.value) || log.error.HasNoBound() ||
            term.error.HasNoBound() || arithmetic_.InnerMayOverflow(rise_);
    if (lost_) return Error::Anything();
    if (!std::isfinite(value)) {
      // A product of decays that underflows makes NaN of an infinity.
      return std::isinf(value) && underflows_ ? Error::Anything() : arithmetic_.Nonfinite(value);
    }

    const double earlier = (RunSize() + carried_.radius) * most;
    magnitude_ = magnitude_ * decay + std::abs(term.value);
    peak_ = std::max(peak_ * decay, std::abs(value));
    largest_ = std::max(largest_, 2 * peak_);
    const Spread given = term.error.About(term.value);
    const double size = RunSize() + carried_.radius * most + given.radius;
    // A step has a product of decays, a product with a run and a sum. Where the state has settled,
    // these round the same way each time.
    carried_ = carried_ * most + given + log_error * (before * most) +
               decays_.Lasting(t) * earlier + Spread::Smooth(3 * arithmetic_.u_sum * size) +
               Repeated(narrowing_, 3) * std::abs(term.value) +
               Spread::Worst(arithmetic_.tiny * (2 + (underflows_ ? largest_ : 0)));
    if (std::abs(term.value) - given.radius < kF16.Tiny()) {
      carried_ += Spread::Worst(std::min(std::abs(term.value) + given.radius, flushed_));
    }
    // A narrowed run may be flushed, and so may a product of decays, in this chunk and the last.
    faded_ = faded_ || fall_ < kF16.Tiny();
    const Spread spread = carried_ + decays_.Passing(t) * earlier + Repeated(narrowing_, 3) * size +
                          Spread::Worst(flushed_ * (2 + (faded_ ? 2 * largest_ : 0)));
    lost_ = arithmetic_.InnerMayOverflow(size + spread.radius);
    return lost_ ? Error::Anything() : Error::Around(value, spread);
  }

 private:
  double RunSize() const { return std::min(magnitude_, 2 * peak_); }

  const Arithmetic& arithmetic_;
  Decays decays_;
  Spread narrowing_;
  double flushed_;
  int64_t step_ = 0;
  double state_;
  double magnitude_;  // The state, if every term were positive.
  double peak_;       // The largest state, decayed to this step.
  double largest_;    // Of any run, as it was.
  Spread carried_;
  // The largest and the smallest product of a run of decays that ends here.
  double rise_ = 1;
  double fall_ = 1;
  bool underflows_ = false;
  bool faded_ = false;  // Such a product has been too small for f16.
  bool lost_;
};

Shape OneStep(Shape shape) {
  shape.back() = 1;
  return shape;
}

class RecurrenceNode : public Primitive<RecurrenceNode> {
 public:
  explicit RecurrenceNode(Outputs of) {
    operands = std::move(of);
    shape = operands[0].shape();
    type = CommonType(operands[0], operands[1]);
    Check(IsFloat(type) && !shape.empty(), "a recurrence needs floats, and an axis to run along");
    Check(operands[1].shape() == shape && (!HasInitial() || operands[2].shape() == OneStep(shape)),
          "a recurrence needs a decay for each term, and an initial state for each line");
  }

  Record Save() const override { return {"linear_recurrence"}; }
  int64_t Work() const override { return Product({ElementCount(shape), 16}); }
  int64_t Reduction() const override { return shape.back(); }
  std::string_view Rule() const override { return "recurrence"; }
  int64_t ErrorGroup(int64_t index) const override { return index / shape.back(); }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    for (int64_t i = 0, line = 0; i < std::ssize(out); ++line) {
      T state = HasInitial() ? in[2][line] : T(0);
      for (const int64_t end = i + shape.back(); i < end; ++i) {
        out[i] = state = exp(in[1][i]) * state + in[0][i];
      }
    }
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor terms(frame, operands[0]);
    const UncertainTensor logs(frame, operands[1]);
    std::optional<UncertainTensor> initial;
    if (HasInitial()) initial.emplace(frame, operands[2]);
    const std::span<const double> y = frame.Values(this);
    Errors errors(y.size());
    for (int64_t i = 0, line = 0; i < std::ssize(y); ++line) {
      LineRule rule(frame.arithmetic, logs.values.subspan(i, shape.back()),
                    initial ? (*initial)[line] : Uncertain{0, Error::Exact(0)});
      for (const int64_t end = i + shape.back(); i < end; ++i) {
        errors[i] = rule.Next(terms[i], logs[i], y[i]);
      }
    }
    return errors;
  }

  Value Region(const Box& box, Slicer& slicer) const override {
    const size_t last = shape.size() - 1;
    const int64_t end = box.start[last] + box.shape[last];
    const Box head = box.Along(last, 0, end);
    Outputs parts = {slicer(operands[0], head), slicer(operands[1], head)};
    if (HasInitial()) parts.push_back(slicer(operands[2], box.Along(last, 0, 1)));
    return Slice(Apply<RecurrenceNode>(parts), -1, box.start[last], end);
  }

 private:
  bool HasInitial() const { return operands.size() > 2; }
};

}  // namespace

Value LinearRecurrence(const Value& terms, const Value& log_decays, const Value& initial) {
  Outputs operands = {terms, Broadcast(log_decays, terms.shape())};
  if (initial && terms.rank() > 0) operands.push_back(Broadcast(initial, OneStep(terms.shape())));
  return Apply<RecurrenceNode>(std::move(operands));
}

std::vector<Loader> RecurrenceLoaders() {
  return {{"linear_recurrence", 2, 3,
           [](const Record&, const Outputs& in) { return Apply<RecurrenceNode>(in); }}};
}

}  // namespace opcert
