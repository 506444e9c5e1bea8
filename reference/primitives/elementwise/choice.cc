#include "reference/primitives/elementwise/choice.h"

#include "reference/primitives/elementwise/binary.h"
#include "reference/primitives/elementwise/elementwise.h"
#include "reference/primitives/loaders.h"

namespace opcert {
namespace {

class WhereNode : public Primitive<WhereNode, Elementwise> {
 public:
  // `either` is stored apart, since a gradient must not be split between two forms of one value.
  WhereNode(const Value& condition, const Value& a, const Value& b, bool either = false)
      : Primitive({condition, a, b}), either_(either) {
    type = a.type() == b.type() ? a.type() : CommonType(a, b);
  }

  Record Save() const override { return {either_ ? "either" : "where"}; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    const T zero = 0;
    ForEach<3>([&](int64_t i, const auto& at) {
      out[i] = in[0][at[0]] == zero ? in[2][at[2]] : in[1][at[1]];
    });
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor conditions(frame, operands[0]);
    const UncertainTensor as(frame, operands[1]);
    const UncertainTensor bs(frame, operands[2]);
    if (conditions.errors.AllExact() && as.errors.AllExact() && bs.errors.AllExact()) return {};
    const std::span<const double> y = frame.Values(this);
    Errors errors(y.size());
    ForEach<3>([&](int64_t i, const auto& at) {
      const auto [condition, doubt] = conditions[at[0]];
      const Error a = as[at[1]].error;
      const Error b = bs[at[2]].error;
      if (!(doubt.low < doubt.high && doubt.low <= 0 && doubt.high >= 0)) {
        errors[i] = condition == 0 ? b : a;
      } else if (!std::isfinite(as.values[at[1]] + bs.values[at[2]] + a.variance + b.variance)) {
        errors[i] = Error::Anything();
      } else {
        errors[i] = Error::Between(y[i], std::min(a.low, b.low), std::max(a.high, b.high));
      }
    });
    return errors;
  }

 private:
  bool either_;
};

class ClampNode : public Primitive<ClampNode, Elementwise> {
 public:
  ClampNode(const Value& x, Interval range) : Primitive({x}), range_(range) {
    type = x.type();
    Check(range.low <= range.high, "a clamp from {} to {} is empty", range.low, range.high);
  }

  Record Save() const override {
    return {"clamp", {{"range", std::vector{range_.low, range_.high}}}};
  }
  bool OnlySelects() const override { return Holds(range_.low) && Holds(range_.high); }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    const T low = range_.low;
    const T high = range_.high;
    std::ranges::transform(in[0], out.begin(), [&](const T& x) {
      return x < low ? low : high < x ? high : x;
    });
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor x(frame, operands[0]);
    const std::span<const double> y = frame.Values(this);
    const double tiny = FormatOf(type).Tiny();
    return EachError(y.size(), [&](size_t i) {
      const Error error = x[i].error;
      if (std::isnan(y[i]) && frame.declared.max_ignores_nan) return Error::Anything();
      if (error.IsAnything() || (range_.low <= error.low && error.high <= range_.high))
        return error;
      // A kernel may compare a subnormal input as zero, and then hand it on unchanged.
      const bool flushable = error.low == -tiny && error.high == tiny;
      if (flushable && range_.low <= 0 && range_.high >= 0) return error;
      const Interval ends = {std::clamp(error.low, range_.low, range_.high),
                             std::clamp(error.high, range_.low, range_.high)};
      if (error.HasNoBound() && !(ends.high - ends.low < kInfinity)) return error;
      if (error.HasNoBound() || ends.low == ends.high) {
        return Error::Between(y[i], ends.low, ends.high);
      }
      // Only the errors of one sign get past a limit.
      return Error{ends.low, ends.high, error.variance,
                   error.drift + std::sqrt(error.variance) / 2};
    });
  }

 private:
  bool Holds(double limit) const { return std::isinf(limit) || RoundTo(type, limit) == limit; }

  Interval range_;
};

}  // namespace

Value Where(const Value& condition, const Value& a, const Value& b) {
  return Apply<WhereNode>(condition, a, b);
}

// The two are equal, so the comparison is in doubt unless both are exact.
Value Either(const Value& a, const Value& b) { return Apply<WhereNode>(Less(a, b), a, b, true); }

Value Clamp(const Value& x, double low, double high) {
  if (low == -kInfinity && high == kInfinity) return x;
  return Apply<ClampNode>(x, Interval{low, high});
}

Value Relu(const Value& x) { return Clamp(x, 0, kInfinity); }

std::vector<Loader> ChoiceLoaders() {
  return {
      {"where", 3, 3, [](const Record&, const Outputs& in) { return Where(in[0], in[1], in[2]); }},
      {"either", 3, 3,
       [](const Record&, const Outputs& in) {
         return Apply<WhereNode>(in[0], in[1], in[2], true);
       }},
      {"clamp", 1, 1, [](const Record& r, const Outputs& in) {
         return Clamp(in[0], r.Reals("range", 2)[0], r.Reals("range", 2)[1]);
       }}};
}

}  // namespace opcert
