// Steps that are a network's layers.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "reference/primitives/attention/span_attention.h"
#include "reference/primitives/movement/pages.h"
#include "reference/primitives/products/matmul_by_id.h"
#include "reference/primitives/products/resample.h"
#include "reference/primitives/recurrent/delta_rule.h"
#include "reference/primitives/recurrent/recurrence.h"
#include "reference/primitives/selection/sampling.h"
#include "reference/primitives/selection/select_in_groups.h"
#include "suites/emulation/programs/composer.h"

namespace opcert::emulation {

WindowAxis Composer::Window(int64_t input) {
  WindowAxis axis{.input = input, .kernel = dice_.Between(1, std::min<int64_t>(input, 4))};
  axis.stride = dice_.Between(1, 2);
  if (2 * axis.kernel <= input) axis.dilation = dice_.Between(1, 2);
  axis.pad_begin = dice_.Between(0, axis.kernel - 1);
  axis.pad_end = dice_.Between(0, axis.kernel - 1);
  axis.output = (input + axis.pad_begin + axis.pad_end - axis.Span()) / axis.stride + 1;
  return axis;
}

WindowAxes Composer::Windows(const Value& x, int64_t axes) {
  WindowAxes window;
  for (int64_t axis = -axes; axis < 0; ++axis) window.push_back(Window(x.size(axis)));
  return window;
}

void Composer::Reverse(WindowAxis& axis) {
  axis.pad_end = 0;
  axis.output = (axis.input - 1) * axis.stride + axis.Span() - axis.pad_begin;
}

Value Composer::Pooled(const Value& x) {
  using enum Pooling;
  const WindowAxes window = Windows(x, dice_.Between(1, std::min<int64_t>(x.rank(), 2)));
  return Pool(dice_.Among({kMax, kSum, kMean, kPaddedMean}), x, window);
}

Value Composer::Product(const Value& of) {
  const Value x = Lifted(of, 2);
  if (dice_.OneIn(6)) {
    const bool gram = dice_.OneIn(2);
    return MatMul(x, x, {.transpose_x = !gram, .transpose_w = gram});
  }
  MatMulOptions options{.transpose_x = dice_.OneIn(4), .transpose_w = dice_.OneIn(2)};
  const int64_t terms = x.size(options.transpose_x ? -2 : -1);
  const int64_t columns = dice_.Between(1, terms > 128 ? 4 : 24);
  if (dice_.OneIn(3)) options.bias = Fresh({columns});
  const Shape shape = options.transpose_w ? Shape{columns, terms} : Shape{terms, columns};
  return MatMul(x, Weights(shape, terms), options);
}

Value Composer::Convolution(const Value& of) {
  const Value x = Lifted(of, 3);
  ConvolutionOptions options{.window = Windows(x, x.rank() - 2)};
  options.groups = std::gcd(x.size(1), dice_.Between(1, 4));
  options.transposed = dice_.OneIn(4);
  const int64_t filters = dice_.Between(1, 3);
  Shape shape = options.transposed ? Shape{x.size(1), filters}
                                   : Shape{filters * options.groups, x.size(1) / options.groups};
  int64_t terms = x.size(1) / options.groups;
  for (WindowAxis& axis : options.window) {
    shape.push_back(axis.kernel);
    terms *= axis.kernel;
    if (options.transposed) Reverse(axis);
  }
  if (dice_.OneIn(2)) options.bias = Fresh({filters * options.groups});
  return Convolve(x, Weights(shape, terms), options);
}

Value Composer::Exponentiate(const Value& x) {
  const int64_t axis = AnyAxis(x);
  if (!dice_.OneIn(3)) return dice_.OneIn(4) ? LogSoftmax(x, axis) : Softmax(x, axis);
  const Value shifted = x - Max(x, axis);
  const Value powers = Exp(shifted);
  return dice_.OneIn(2) ? powers / Sum(powers, axis) : shifted - Log(Sum(powers, axis));
}

Value Composer::Normalize(const Value& x) {
  const double eps = dice_.Among({1e-5, 1e-6, 1e-2});
  const bool centers = dice_.OneIn(2);
  if (!dice_.OneIn(3)) return centers ? Standardize(x, eps) : RmsNormalize(x, eps);
  const Value centered = centers ? x - Mean(x, -1) : x;
  return centered * Rsqrt(Mean(Square(centered), -1) + eps);
}

Value Composer::AttendToPages(const Value& query) {
  const int64_t batch = query.size(0);
  const int64_t heads = query.size(1);
  Shape cache = {dice_.Between(1, 6), dice_.Between(1, 16)};
  cache.push_back(heads / std::gcd(heads, dice_.Between(1, 4)));
  const auto wholes = [&](const Shape& shape, int64_t low, int64_t high) {
    std::vector<double> values(ElementCount(shape));
    for (double& value : values) value = static_cast<double>(dice_.Between(low, high));
    return Given(kS32, shape, std::move(values));
  };
  const Value table = wholes({batch, dice_.Between(1, 4)}, 0, cache[0] - 1);
  const int64_t room = table.size(1) * cache[1];
  const Value lengths = wholes({batch}, 1, room);
  cache.push_back(query.size(3));
  const Value key = Pages(Fresh(cache), table, lengths);
  cache[3] = dice_.Between(1, 8);
  const Value value = Pages(Fresh(cache), table, lengths);
  const Value length = Reshape(lengths, {batch, 1, 1, 1});
  SpanAttentionOptions options = {
      .first = 0.0,
      .length = length,
      .position = Minimum(wholes({query.size(2), 1}, 0, room), length - Indices({1}, {1})),
      .scale = 1 / std::sqrt(static_cast<double>(query.size(3)))};
  if (dice_.OneIn(2)) options.before = dice_.Between(0, 8);
  if (dice_.OneIn(2)) options.after = dice_.Between(0, 2);
  if (dice_.OneIn(3)) options.cap = dice_.Among({2.0, 50.0});
  if (dice_.OneIn(4)) options.bias = Fresh({room});
  if (dice_.OneIn(4)) options.slope = Fresh({heads, 1, 1}, 0.125);
  if (dice_.OneIn(3)) options.sink = Fresh({heads, 1, 1});
  for (Value* scale : {&options.key_scale, &options.value_scale}) {
    if (dice_.OneIn(3)) *scale = Given(kF32, {1}, {dice_.Real(0.1, 2)});
  }
  const AttentionState state = SpanAttention(query, key, value, options);
  return dice_.OneIn(3) ? state.log_sum : state.output;
}

Value Composer::Attend(const Value& of) {
  if (of.rank() > 4 || of.size(-1) > 64) return Exponentiate(of);
  const Value query = Lifted(of, 4);
  if (dice_.OneIn(3)) return AttendToPages(query);
  Value key = query;
  Value value = query;
  if (!dice_.OneIn(3)) {
    Shape shape = query.shape();
    shape[1] /= std::gcd(shape[1], dice_.Between(1, 4));
    shape[2] = dice_.Between(1, dice_.OneIn(4) ? 150 : 20);
    key = Fresh(shape);
    shape[3] = dice_.Between(1, 8);
    value = Fresh(shape);
  }
  AttentionOptions options{.scale = 1 / std::sqrt(static_cast<double>(query.size(-1)))};
  if (dice_.OneIn(3)) options.lookahead = dice_.Between(0, 3);
  if (dice_.OneIn(4)) options.mask = Fresh({query.size(2), key.size(2)});
  return Attention(query, key, value, options);
}

Value Composer::LogDecays(const Shape& shape) {
  const double scale = dice_.Among({1e-3, 0.05, 1.0});
  return -Abs(Fresh(shape, scale));
}

Value Composer::Recur(const Value& x) {
  const Value logs = LogDecays(dice_.OneIn(2) ? x.shape() : Shape{1});
  return LinearRecurrence(x, logs, dice_.OneIn(2) ? Value() : Fresh({1}));
}

Value Composer::Remember(const Value& of) {
  const Value x = Transpose(Slice(of, -2, 0, std::min<int64_t>(of.size(-2), 4)));
  const Value values = Slice(x, -2, 0, std::min<int64_t>(x.size(-2), 80));
  Shape shape = values.shape();
  shape.back() = 1;
  DeltaRuleOperands in{.values = values, .log_decays = LogDecays(shape)};
  in.rates = Sigmoid(Fresh(shape));
  const int64_t depth = shape.back() = dice_.Between(1, 6);
  in.queries = Fresh(shape);
  const Value keys = Fresh(shape);
  in.keys = keys * Rsqrt(Sum(Square(keys), -1) + 0.01);
  shape.end()[-2] = depth;
  shape.back() = values.size(-1);
  if (dice_.OneIn(2)) in.initial = Fresh(shape);
  const DeltaRuleResults results = DeltaRule(in);
  return dice_.OneIn(3) ? results.state : results.outputs;
}

Value Composer::Interpolate(const Value& x) {
  ResampleOptions options{.interpolation = static_cast<Interpolation>(dice_.Between(0, 5))};
  if (dice_.OneIn(2)) options.interpolation = Interpolation::kCubic;
  options.exclude_outside = dice_.OneIn(3);
  for (int64_t axis = -dice_.Between(1, std::min<int64_t>(x.rank(), 2)); axis < 0; ++axis) {
    auto& [positions, slack] = options.axes.emplace_back();
    positions.resize(dice_.Between(1, 12));
    for (double& at : positions)
      at = static_cast<double>(dice_.Between(-3, 6 * x.size(axis) - 3)) / 6;
    slack.resize(positions.size(), dice_.Among({0.0, 1e-6}));
  }
  return Resample(x, options);
}

Value Composer::Route(const Value& x) {
  const int64_t n = x.size(-1);
  const int64_t groups = std::gcd(n, dice_.Among({1, 2, 3, 4, 12}));
  const int64_t kept = dice_.Between(1, groups);
  const int64_t k = dice_.Between(1, std::min<int64_t>(3, kept * n / groups));
  const Value rows = Reshape(x, {-1, n});
  const Value scores = Reshape(Max(Reshape(x, {-1, groups, n / groups}), -1), {-1, groups});
  const bool chooses = n <= 32 && dice_.OneIn(2);
  const Value ids =
      chooses ? TopKInGroups(rows, scores, kept, k) : FreshIndices({rows.size(0), k}, 3);
  if (chooses && !dice_.OneIn(4)) program_.outputs.push_back(ids);
  const Shape weights = {chooses ? n : 3, dice_.Between(1, 4), n};
  return MatMulById(Reshape(x, {-1, 1, n}), Weights(weights, n), ids);
}

Value Composer::Draw(const Value& x) {
  const Value probabilities = Softmax(x, -1);
  const bool filters = dice_.OneIn(2);
  Shape shape = x.shape();
  shape.back() = filters ? 1 : dice_.Between(1, 3);
  const Value shares = Given(kF32, shape, DrawValues(dice_, Data::kPositive, shape));
  const Value choice = filters ? Nucleus(probabilities, shares) : Sample(probabilities, shares);
  if (!dice_.OneIn(4)) program_.outputs.push_back(choice);
  return filters ? Where(choice, x, 0) : Gather(x, -1, choice);
}

}  // namespace opcert::emulation
