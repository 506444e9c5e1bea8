#include "reference/primitives/elementwise/unary.h"

#include "reference/primitives/elementwise/elementwise.h"
#include "reference/primitives/loaders.h"

namespace opcert {
namespace {

// An implementation errs by up to (ulps + per_argument·|x|) ulps, plus `absolute` and
// `ulps_of_one`.
struct Accuracy {
  double ulps = 0;
  double per_argument = 0;
  double absolute = 0;
  double ulps_of_one = 0;
};

enum class Course : uint8_t {
  kMonotone,
  kOfExp,   // Rises as exp does at first, and then hides that function's error.
  kValley,  // Falls to 0 at 0, then rises.
  kWave,    // Has a slope of at most 1.
  kSteps,
};

struct Function {
  const char* name;
  double (*fast)(const double&);
  Precise (*precise)(const Precise&);
  Course course;
  Accuracy usual;
  Accuracy hasty;    // Under math=fast.
  Accuracy library;  // Under math=library.
};

template <class Formula>
constexpr Function Row(const char* name, Formula formula, Course course, Accuracy usual = {},
                       std::optional<Accuracy> hasty = {}, std::optional<Accuracy> library = {}) {
  return {name, formula, formula, course, usual, hasty.value_or(usual), library.value_or(usual)};
}

// The usual accuracy is the looser of CUDA's and OpenCL's; docs/tolerances.md has the sources.
using enum Course;
#define OPCERT_FORMULA(body) []<class T>(const T& x) -> T { return body; }
constexpr std::array kFunctions = {
    Row("negate", OPCERT_FORMULA(x * -1), kMonotone),
    Row("abs", OPCERT_FORMULA(x < T(0) ? x * -1 : x), kValley),
    Row("square", OPCERT_FORMULA(x* x), kValley, {0.5}),
    Row("sqrt", OPCERT_FORMULA(sqrt(x)), kMonotone, {3}),
    Row("rsqrt", OPCERT_FORMULA(T(1) / sqrt(x)), kMonotone, {2}),
    Row("exp", OPCERT_FORMULA(exp(x)), kMonotone, {3}, {{3, 2}}, {{3, 2}}),
    Row("log", OPCERT_FORMULA(log(x)), kMonotone, {3}, {{3, 0, 0x1p-21}}),
    Row("expm1", OPCERT_FORMULA(expm1(x)), kMonotone, {3}, {{3, 0, 0x1p-21}}),
    Row("log1p", OPCERT_FORMULA(log1p(x)), kMonotone, {2}, {{3, 0, 0x1p-21}}),
    Row("atan", OPCERT_FORMULA(atan(x)), kMonotone, {5}),
    Row("tanh", OPCERT_FORMULA(tanh(x)), kMonotone, {5}, {{0x1p12, 0, 1e-5}}),
    Row("erf", OPCERT_FORMULA(erf(x)), kMonotone, {16}, {{16, 0, 0x1p-20}}, {{16, 0, 0x1p-20}}),
    // An exp, a sum and a division. Fast forms go through tanh.
    Row("sigmoid", OPCERT_FORMULA(T(1) / (exp(x * -1) + 1)), kOfExp, {5}, {{6, 2, 0x1p-12}},
        {{6, 2}}),
    // An exp and a log, and between them perhaps a sum with 1.
    Row("softplus", OPCERT_FORMULA(x < T(0) ? log1p(exp(x)) : x + log1p(exp(x * -1))), kOfExp,
        {6, 0, 0, 0.5}, {{8, 2, 0x1p-21, 0.5}}, {{8, 2, 0, 0.5}}),
    Row("sin", OPCERT_FORMULA(sin(x)), kWave, {4}, {{4, 2, 0x1p-11}}),
    Row("cos", OPCERT_FORMULA(cos(x)), kWave, {4}, {{4, 2, 0x1p-11}}),
    Row("floor", OPCERT_FORMULA(floor(x)), kSteps),
    Row("round", OPCERT_FORMULA(RoundToEven(x)), kSteps),
};
#undef OPCERT_FORMULA

class Unary : public Primitive<Unary, Elementwise> {
 public:
  Unary(const Function& function, const Value& x) : Primitive({x}), f_(function) {
    if (IsFloat(x.type())) type = x.type();
  }

  Record Save() const override { return {f_.name}; }
  int64_t Work() const override {
    return Product({ElementCount(shape), f_.usual.ulps > 1 ? 8 : 1});
  }
  std::string_view Rule() const override { return "elementwise"; }

  void Define(const Arguments<double>& in, std::span<double> out) const {
    std::ranges::transform(in[0], out.begin(), f_.fast);
  }
  void Define(const Arguments<Precise>& in, std::span<Precise> out) const {
    std::ranges::transform(in[0], out.begin(), f_.precise);
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor x(frame, operands[0]);
    const std::span<const double> y = frame.Values(this);
    const Arithmetic& arithmetic = frame.arithmetic;
    const Accuracy accuracy = AccuracyUnder(frame.declared.math);
    // Whether it is finite for any argument that a kernel may have, where no bound is known.
    const bool total = std::isfinite(f_.fast(-1) + f_.fast(1e3));
    const auto error_of = [&](size_t i) {
      if (!total && x[i].error.HasNoBound()) return Error::Anything();
      // Beside a pole, the result may be finite, or no number at all.
      if (std::isinf(y[i]) && !x[i].error.IsExact(x.values[i])) return Error::Anything();
      if (const auto degenerate = Degenerate(arithmetic, y[i], x[i])) return *degenerate;
      const Error carried = Carry(x[i], y[i]);
      const double most = std::max(-carried.low, carried.high);
      if (carried.IsAnything()) return carried;
      if (arithmetic.MayOverflow(most)) return Overflowing(frame, this, carried);
      if (accuracy.ulps == 0) return carried;
      if (accuracy.ulps < 1) {
        const bool exact = carried.IsExact(y[i]) && arithmetic.Holds(y[i]);
        return exact ? carried : carried.Widened(arithmetic.Operations(most));
      }
      const double argument = std::isfinite(x.values[i]) ? x.values[i] : 0;
      const double reach = f_.course == kOfExp ? std::max(-argument, 0.25) : std::abs(argument);
      // A wave's argument is reduced first, so that error is not relative to the result.
      const double ulps = accuracy.ulps * most + accuracy.ulps_of_one +
                          accuracy.per_argument * reach * (f_.course == kWave ? 1 : most);
      // Where exp(-x) overflows the result is 0, even if subnormals are kept.
      const bool vanishes = f_.course == kOfExp && carried.low < frame.declared.accumulator.Tiny();
      const double lost = vanishes ? std::min(most, frame.declared.accumulator.Tiny()) : 0;
      return carried.Widened(Spread::Smooth(2 * arithmetic.u * ulps + accuracy.absolute) +
                             Spread::Worst(std::max(arithmetic.tiny, lost)));
    };
    // An exact tensor takes no memory, which matters when a minimum negates a long row.
    bool exact = accuracy.ulps == 0 && x.errors.AllExact();
    for (size_t i = 0; exact && i < y.size(); ++i) exact = error_of(i).IsExact(y[i]);
    return exact ? Errors() : EachError(y.size(), error_of);
  }

 private:
  // Over so short a stretch, no function here changes the way it bends by enough to matter.
  static constexpr double kStraight = 0x1p-4;

  Accuracy AccuracyUnder(Math math) const {
    return math == Math::kFast ? f_.hasty : math == Math::kLibrary ? f_.library : f_.usual;
  }

  static double Secant(double x, double y, double other_x, double other_y) {
    return other_x == x ? 0 : std::abs((other_y - y) / (other_x - x));
  }

  Error Carry(const Uncertain& x, double y) const {
    const Error& in = x.error;
    if (in.IsExact(x.value) || !std::isfinite(x.value)) return Error::Exact(y);
    if (f_.course == kWave) return Error::Around(y, in.About(x.value));
    const double below = f_.fast(in.low);
    const double above = f_.fast(in.high);
    if (std::isnan(below + above)) return Error::Anything();
    double low = std::min({below, above, y});
    const double high = std::max({below, above, y});
    if (f_.course == kSteps) return Error::Between(y, low, high);
    if (f_.course == kValley && in.low < 0 && in.high > 0) low = 0;
    double slope = std::max(Secant(x.value, y, in.low, below), Secant(x.value, y, in.high, above));
    // The secants to the ends are the steepest only if the curve bends one way between them.
    const bool straddles = in.low < 0 && in.high > 0;
    if (straddles) slope = std::max(slope, Secant(x.value, y, 0, f_.fast(0)));
    if (in.high - in.low > kStraight) {
      for (const double part : {0.5, 0.25, 0x1p-4, 0x1p-8}) {
        for (const double end : {in.low, in.high}) {
          const double at = x.value + part * (end - x.value);
          slope = std::max(slope, Secant(x.value, y, at, f_.fast(at)));
        }
      }
    }
    // A curve turns errors of either sign into errors of one.
    const double bend = std::abs((above - y) + (below - y)) / 2;
    const double radius = in.About(x.value).radius;
    const double share = radius > 0 ? std::min(1.0, std::sqrt(in.variance) / radius) : 0;
    return {low, high, in.variance * slope * slope, in.drift * slope + bend * share};
  }

  const Function& f_;
};

Value Map(std::string_view name, const Value& x) {
  return Apply<Unary>(*std::ranges::find(kFunctions, name, &Function::name), x);
}

}  // namespace

Value operator-(const Value& x) { return Map("negate", x); }
Value Abs(const Value& x) { return Map("abs", x); }
Value Square(const Value& x) { return Map("square", x); }
Value Sqrt(const Value& x) { return Map("sqrt", x); }
Value Rsqrt(const Value& x) { return Map("rsqrt", x); }
Value Exp(const Value& x) { return Map("exp", x); }
Value Log(const Value& x) { return Map("log", x); }
Value Expm1(const Value& x) { return Map("expm1", x); }
Value Log1p(const Value& x) { return Map("log1p", x); }
Value Atan(const Value& x) { return Map("atan", x); }
Value Tanh(const Value& x) { return Map("tanh", x); }
Value Erf(const Value& x) { return Map("erf", x); }
Value Sigmoid(const Value& x) { return Map("sigmoid", x); }
Value Softplus(const Value& x) { return Map("softplus", x); }
Value Sin(const Value& x) { return Map("sin", x); }
Value Cos(const Value& x) { return Map("cos", x); }
Value Floor(const Value& x) { return Map("floor", x); }
Value Round(const Value& x) { return Map("round", x); }

std::vector<Loader> UnaryLoaders() {
  std::vector<Loader> loaders;
  loaders.reserve(kFunctions.size());
  for (const Function& function : kFunctions) {
    loaders.push_back({function.name, 1, 1,
                       [](const Record& r, const Outputs& in) { return Map(r.primitive, in[0]); }});
  }
  return loaders;
}

}  // namespace opcert
