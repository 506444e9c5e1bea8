#include "reference/gradient/rules.h"

#include <map>
#include <numbers>

#include "reference/program/builder.h"

namespace opcert {
namespace {

Outputs Unchanged(const Step& s) { return {s.dy}; }
Outputs Flat(const Step& /*s*/) { return {}; }

Outputs ToTheWinner(const Value& second_wins, const Value& dy) {
  return {Where(second_wins, 0, dy), Where(second_wins, dy, 0)};
}

Outputs ClampGradient(const Step& s) {
  const std::vector<double> range = s.record.Reals("range", 2);
  Value dx = s.dy;
  if (range[0] > -kInfinity) dx = Where(Less(range[0], s[0]), dx, 0);
  if (range[1] < kInfinity) dx = Where(Less(s[0], range[1]), dx, 0);
  return {dx};
}

// The statistics may be saved by the forward kernel, or computed again.
Outputs NormGradient(const Step& s, bool centred) {
  Value x = Widen(s[0]);
  if (centred) x = x - Named("statistics", Mean(x, -1));
  const Value variance = Named("statistics", Mean(Square(x), -1));
  const Value inverse = Named("statistics", Rsqrt(variance + s.record.Reals("eps", 1)[0]));
  const Value along = s.y * Mean(s.dy * s.y, -1);
  return {(s.dy - (centred ? along + Mean(s.dy, -1) : along)) * inverse};
}

Outputs SoftmaxGradient(const Step& s) {
  const Value y = Widen(s.y);
  return {y * (s.dy - Sum(y * s.dy, s.record.Int("axis")))};
}

Value Weights(const Step& s, const Value& logs) {
  return WeightsOfLogs(logs, s.record.Int("axis"));
}

Outputs LogSoftmaxGradient(const Step& s) {
  return {s.dy - Weights(s, Widen(s.y)) * Sum(Widen(s.dy), s.record.Int("axis"))};
}

Outputs VarianceGradient(const Step& s) {
  const int64_t axis = s.record.Int("axis");
  const auto divisor = static_cast<double>(s[0].size(axis) - s.record.Int("correction"));
  return {s.dy * (2 / divisor) * (s[0] - RunningMean(s[0], axis))};
}

Outputs MeanGradient(const Step& s) {
  const auto count = static_cast<double>(s[0].size(s.record.Int("axis")));
  return {Broadcast(s.dy / count, s[0].shape())};
}

// A power of 0 is constant, and so is 0 to any power above that.
Outputs PowGradient(const Step& s) {
  return {s.dy * Where(Equal(s[1], 0), 0, s[1] * Pow(s[0], s[1] - 1)),
          s.dy * Where(Equal(s[0], 0), 0, s.y * Log(s[0]))};
}

Outputs ScatterGradient(const Step& s, bool adds) {
  const int64_t axis = s.record.Int("axis");
  return {adds ? s.dy : Scatter(s.dy, axis, s[1], Broadcast(0, s[2].shape())),
          {},
          Gather(s.dy, axis, s[1])};
}

Outputs CumSumGradient(const Step& s) {
  const int64_t axis = s.record.Int("axis");
  return {Flip(CumSum(Flip(s.dy, axis), axis), axis)};
}

// A primitive that gives integers needs no rule.
const std::map<std::string_view, Outputs (*)(const Step&)>& Rules() {
  using std::numbers::inv_sqrtpi;
#define OPCERT_RULE(...) [](const Step& s) -> Outputs { return {__VA_ARGS__}; }
  static const std::map<std::string_view, Outputs (*)(const Step&)> kRules = {
      {"cast", Unchanged},
      {"operand", Unchanged},
      {"activations", Unchanged},
      {"finite_only", Unchanged},
      {"named", OPCERT_RULE(Named(s.record.Word("name"), s.dy))},

      {"negate", OPCERT_RULE(-s.dy)},
      {"abs", OPCERT_RULE(Where(Less(s[0], 0), -s.dy, Where(Less(0, s[0]), s.dy, 0)))},
      {"square", OPCERT_RULE(s.dy * (2 * s[0]))},
      {"sqrt", OPCERT_RULE(s.dy / (2 * s.y))},
      {"rsqrt", OPCERT_RULE(-0.5 * s.dy * (Square(s.y) * s.y))},
      {"exp", OPCERT_RULE(s.dy * s.y)},
      {"expm1", OPCERT_RULE(s.dy * (s.y + 1))},
      {"log", OPCERT_RULE(s.dy / s[0])},
      {"log1p", OPCERT_RULE(s.dy / (s[0] + 1))},
      {"atan", OPCERT_RULE(s.dy / (Square(s[0]) + 1))},
      {"tanh", OPCERT_RULE(s.dy * (1 - Square(s.y)))},
      {"erf", OPCERT_RULE(s.dy * (2 * inv_sqrtpi * Exp(-Square(s[0]))))},
      {"sigmoid", OPCERT_RULE(s.dy * (1 - s.y) * s.y)},
      {"softplus", OPCERT_RULE(s.dy * Sigmoid(s[0]))},
      {"sin", OPCERT_RULE(s.dy * Cos(s[0]))},
      {"cos", OPCERT_RULE(s.dy * -Sin(s[0]))},
      {"floor", Flat},
      {"round", Flat},

      {"add", OPCERT_RULE(s.dy, s.dy)},
      {"subtract", OPCERT_RULE(s.dy, -s.dy)},
      {"multiply", OPCERT_RULE(s.dy * s[1], s.dy * s[0])},
      {"divide", OPCERT_RULE(s.dy / s[1], -s.dy * (s.y / s[1]))},
      {"pow", PowGradient},
      {"floor_divide", Flat},
      {"trunc_divide", Flat},
      {"remainder", OPCERT_RULE(s.dy, -s.dy * FloorDivide(s[0], s[1]))},
      {"fmod", OPCERT_RULE(s.dy, -s.dy * TruncDivide(s[0], s[1]))},
      {"maximum", OPCERT_RULE(ToTheWinner(Less(s[0], s[1]), s.dy))},
      {"minimum", OPCERT_RULE(ToTheWinner(Less(s[1], s[0]), s.dy))},
      {"where", OPCERT_RULE({}, Where(s[0], s.dy, 0), Where(s[0], 0, s.dy))},
      {"either", OPCERT_RULE({}, {}, s.dy)},
      {"clamp", ClampGradient},

      {"view", ViewGradient},
      {"remap", RemapGradient},
      {"concat", ConcatGradient},
      {"gather", GatherGradient},
      {"top_values", GatherGradient},
      {"scatter", OPCERT_RULE(ScatterGradient(s, false))},
      {"scatter_add", OPCERT_RULE(ScatterGradient(s, true))},

      {"pool", PoolGradient},
      {"running_mean", MeanGradient},
      {"variance", VarianceGradient},
      {"cumsum", CumSumGradient},
      {"matmul", MatMulGradient},
      {"convolution", ConvolutionGradient},
      {"standardize", OPCERT_RULE(NormGradient(s, true))},
      {"rms_normalize", OPCERT_RULE(NormGradient(s, false))},
      {"softmax", SoftmaxGradient},
      {"log_softmax", LogSoftmaxGradient},
      {"log_sum_exp", OPCERT_RULE(s.dy * Weights(s, Widen(s[0]) - s.y))},
      {"attention", AttentionGradient},
  };
#undef OPCERT_RULE
  return kRules;
}

}  // namespace

Outputs ApplyRule(const Step& step) {
  const auto rule = Rules().find(step.record.primitive);
  Check(rule != Rules().end(), "the primitive {} has no derivative", step.record.primitive);
  return rule->second(step);
}

Value SumTo(const Value& x, const Shape& shape) {
  if (ElementCount(x.shape()) == ElementCount(shape)) return Reshape(x, shape);
  const Shape strides = BroadcastStrides(shape, x.shape());
  WindowAxes window;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    WindowAxis& along = window.emplace_back(WindowAxis{.input = x.shape()[axis]});
    (strides[axis] == 0 ? along.kernel : along.output) = along.input;
  }
  return Reshape(Pool(Pooling::kSum, x, window), shape);
}

}  // namespace opcert
