#include "suites/emulation/programs/random_program.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "reference/primitives/attention/span_attention.h"
#include "reference/primitives/elementwise/finite_only.h"
#include "reference/primitives/movement/pages.h"
#include "reference/primitives/products/matmul_by_id.h"
#include "reference/primitives/products/resample.h"
#include "reference/primitives/recurrent/delta_rule.h"
#include "reference/primitives/recurrent/recurrence.h"
#include "reference/primitives/selection/sampling.h"
#include "reference/primitives/selection/select_in_groups.h"
#include "reference/program/builder.h"
#include "reference/program/node.h"
#include "suites/emulation/dice.h"

namespace opcert::emulation {
namespace {

using enum ElementType;

constexpr int64_t kMostElements = 4096;
constexpr int64_t kMostWork = 40'000;

std::vector<double> DrawValues(Dice& dice, Data data, const Shape& shape) {
  const double offset = dice.Among({3.0, -10.0, 100.0});
  // A few numbers in a random order, or one stretch over and over.
  const bool periodic = dice.OneIn(2);
  const int64_t period = periodic && dice.OneIn(2) ? shape.back() : dice.Between(2, 5);
  std::vector<double> few(period);
  for (double& value : few) value = dice.Real(-2, 2);
  std::vector<double> values(ElementCount(shape));
  for (size_t i = 0; i < values.size(); ++i) {
    switch (data) {
      case Data::kUniform:
        values[i] = dice.Real(-1, 1);
        break;
      case Data::kNormal:
        values[i] = dice.Normal();
        break;
      case Data::kConstant:
        values[i] = few[0];
        break;
      case Data::kPositive:
        values[i] = dice.Real(0, 1);
        break;
      case Data::kOffset:
        values[i] = offset + dice.Real(-1, 1);
        break;
      case Data::kRepeated:
        values[i] = few[periodic ? i % period : dice.Between(0, period - 1)];
        break;
      case Data::kWhole:
        values[i] = static_cast<double>(dice.Between(-3, 3));
        break;
    }
  }
  return values;
}

class Composer {
 public:
  Composer(Dice& dice, RandomProgram& program, std::deque<std::string>& names)
      : dice_(dice), program_(program), names_(names) {}

  void Compose() {
    values_.push_back(Fresh(FirstShape()));
    for (int64_t steps = dice_.Between(1, 8); steps > 0; --steps) {
      const Value x = dice_.OneIn(5) ? Earlier() : values_.back();
      const Value y = (this->*kSteps[dice_.Between(0, std::ssize(kSteps) - 1)])(x);
      if (ElementCount(y.shape()) <= kMostElements && y->Work() <= kMostWork && y.rank() <= 5) {
        values_.push_back(y);
      }
    }
    Return(values_.back());
    while (dice_.OneIn(4)) Return(Earlier());
    if (dice_.OneIn(12)) Return(Route(Lifted(values_.back(), 2)));
    if (dice_.OneIn(12)) Return(Draw(Lifted(values_.back(), 2)));
    if (dice_.OneIn(24)) Return(Recur(values_.back()));
    if (dice_.OneIn(24)) Return(Remember(Lifted(values_.back(), 2)));
    if (dice_.OneIn(24)) Return(Interpolate(values_.back()));
  }

 private:
  using Step = Value (Composer::*)(const Value&);

  void Return(const Value& value) {
    program_.outputs.push_back(dice_.OneIn(4) ? value : Narrow(value, program_.type));
  }
  Value Earlier() { return values_[dice_.Between(0, std::ssize(values_) - 1)]; }
  int64_t AnyAxis(const Value& x) { return dice_.OneIn(2) ? -1 : dice_.Between(0, x.rank() - 1); }
  ElementType AnyFloat() { return dice_.Among({kF32, kF16, kBf16}); }

  Shape FirstShape() {
    if (dice_.OneIn(8)) {
      const int64_t rows = dice_.Between(1, 3);
      return {rows, dice_.Between(128, 1300)};
    }
    Shape shape(dice_.Between(1, 4));
    const int64_t most = std::array{100, 12, 5, 3}[shape.size() - 1];
    for (int64_t& size : shape) size = dice_.Between(1, most);
    shape.back() = dice_.Between(1, std::max<int64_t>(most, 32));
    return shape;
  }

  Value Given(ElementType type, const Shape& shape, std::vector<double> values) {
    const std::string& name = names_.emplace_back("x" + std::to_string(names_.size()));
    for (double& value : values) value = RoundTo(type, value);
    program_.inputs.tensors.push_back(
        {{.name = name, .type = type, .shape = shape}, std::move(values)});
    return Input(name, type, shape);
  }

  Value Fresh(const Shape& shape, double scale = 1) {
    const auto other = static_cast<Data>(dice_.Between(0, kDataNames.size() - 1));
    std::vector<double> values = DrawValues(dice_, dice_.OneIn(5) ? other : program_.data, shape);
    if (dice_.OneIn(8)) scale *= std::exp2(static_cast<double>(dice_.Between(-8, 3)));
    for (double& value : values) value *= scale;
    return Given(dice_.OneIn(12) ? AnyFloat() : program_.type, shape, std::move(values));
  }

  // Scaled so that a sum of `terms` products keeps its size.
  Value Weights(const Shape& shape, int64_t terms) {
    return Fresh(shape, std::exp2(-std::floor(std::log2(static_cast<double>(terms)) / 2)));
  }

  Value FreshIndices(const Shape& shape, int64_t length) {
    const int64_t last = dice_.OneIn(4) ? std::min<int64_t>(1, length - 1) : length - 1;
    const int64_t first = dice_.OneIn(4) ? -length : 0;
    std::vector<double> indices(ElementCount(shape));
    for (double& index : indices) index = static_cast<double>(dice_.Between(first, last));
    return Given(kS32, shape, std::move(indices));
  }

  // Something that broadcasts to x, and is often related to it.
  Value Partner(const Value& x) {
    if (dice_.OneIn(6)) return dice_.Among({2.0, 0.5, 0.1, -1.0, 3.0, 0.7978845608, 1e-3});
    for (int64_t tries = dice_.Between(0, 3); tries > 0; --tries) {
      Value earlier = Earlier();
      const auto fits = [](int64_t size, int64_t to) { return size == to || size == 1; };
      if (earlier.rank() <= x.rank() &&
          std::equal(earlier.shape().rbegin(), earlier.shape().rend(), x.shape().rbegin(), fits)) {
        return earlier;
      }
    }
    if (dice_.OneIn(4)) return Reduce(x);
    Shape shape = x.shape();
    for (int64_t& size : shape) size = dice_.OneIn(4) ? 1 : size;
    return dice_.OneIn(8) ? Constant(shape, DrawValues(dice_, program_.data, shape)) : Fresh(shape);
  }

  // Now and then x itself, so that what has no real result is met too.
  Value Positive(const Value& x) {
    if (dice_.OneIn(10)) return x;
    const double floor = dice_.Among({1.0, 0.25, 1e-3});
    return (dice_.OneIn(2) ? Abs(x) : Square(x)) + floor;
  }

  Value Rearrange(const Value& x) {
    const int64_t axis = AnyAxis(x);
    const int64_t length = x.size(axis);
    const int64_t before = dice_.Between(0, 3);
    const int64_t after = dice_.Between(before > 0 ? -1 : 0, 3);
    switch (dice_.Between(0, 7)) {
      case 0:
        return Transpose(x, axis, dice_.Between(0, x.rank() - 1));
      case 1:
        return Reshape(x, {std::gcd(ElementCount(x.shape()), dice_.Between(1, 12)), -1});
      case 2:
        return Slice(x, axis, std::min(before, length - 1), length, dice_.Between(1, 2));
      case 3: {
        Shape shape = x.shape();
        shape.insert(shape.begin(), 1);
        for (int64_t& size : shape) size = size == 1 ? dice_.Between(1, 9) : size;
        return Broadcast(x, shape);
      }
      case 4:
        return Pad(x, axis, before, after, dice_.Among({0.0, 0.0, 0.1}));
      case 5:
        return Pad(x, axis, before, after,
                   dice_.Among({Padding::kEdge, Padding::kReflect, Padding::kWrap}));
      case 6:
        return Flip(x, axis);
      default:
        return Concat({x, Broadcast(Partner(x), x.shape())}, axis);
    }
  }

  Value Cast(const Value& x) {
    if (dice_.OneIn(4)) return Named("normalized", x.rank() == 1 ? FiniteOnly(x) : x);
    return Narrow(x, dice_.OneIn(4) ? AnyFloat() : x.type() == kF32 ? program_.type : kF32);
  }

  Value Map(const Value& x) {
    using Function = Value (*)(const Value&);
    if (dice_.OneIn(4)) {
      const auto function = dice_.Among<Function>({Sqrt, Rsqrt, Log, Log1p});
      return function(Positive(x));
    }
    if (dice_.OneIn(12)) return dice_.Among<Function>({Floor, Round})(x);
    if (dice_.OneIn(24)) return x + Whole(Clamp(x, -99, 99), ElementType::kS32);
    if (dice_.OneIn(12)) return Clamp(x, -0.3, dice_.Among({0.3, 6.0}));
    return dice_.Among<Function>({operator-, Abs, Square, Exp, Expm1, Atan, Tanh, Erf, Sigmoid,
                                  Softplus, Sin, Cos, Relu})(x);
  }

  Value Combine(const Value& x) {
    const Value y = Partner(x);
    if (dice_.OneIn(24)) return dice_.OneIn(3) ? Pow(x, 3) : Pow(Positive(x), y);
    if (dice_.OneIn(24)) {
      using Function = Value (*)(const Value&, const Value&);
      const auto function = dice_.Among<Function>({FloorDivide, TruncDivide, Remainder, Fmod});
      return function(x * 8, dice_.OneIn(2) ? Positive(y) : -Positive(y));
    }
    switch (dice_.Between(0, 10)) {
      case 0:
        return x / Positive(y);
      case 1:
        return y / Positive(x);
      case 2:
        return dice_.OneIn(2) ? Maximum(x, y) : Minimum(x, y);
      case 3: {
        const Value condition = dice_.OneIn(4) ? Equal(x, y) : Less(x, y);
        return Where(condition, x.rank() == 1 ? Either(x + x, 2 * x) : x, Partner(x));
      }
      case 4:
      case 5:
        return x - y;
      case 6:
      case 7:
        return x + y;
      default:
        return x * y;
    }
  }

  Value Reduce(const Value& x) {
    const int64_t axis = AnyAxis(x);
    if (dice_.OneIn(10)) return Variance(x, axis, dice_.Between(0, x.size(axis) > 1 ? 1 : 0));
    if (dice_.OneIn(16)) return Prod(dice_.OneIn(2) ? x : Sigmoid(x + 3), axis);
    return dice_.Among<Value (*)(const Value&, int64_t)>(
        {Sum, Sum, Mean, Mean, Max, Min, LogSumExp, RunningMean})(x, axis);
  }

  // Every position of it holds a real element.
  WindowAxis Window(int64_t input) {
    WindowAxis axis{.input = input, .kernel = dice_.Between(1, std::min<int64_t>(input, 4))};
    axis.stride = dice_.Between(1, 2);
    if (2 * axis.kernel <= input) axis.dilation = dice_.Between(1, 2);
    axis.pad_begin = dice_.Between(0, axis.kernel - 1);
    axis.pad_end = dice_.Between(0, axis.kernel - 1);
    axis.output = (input + axis.pad_begin + axis.pad_end - axis.Span()) / axis.stride + 1;
    return axis;
  }

  WindowAxes Windows(const Value& x, int64_t axes) {
    WindowAxes window;
    for (int64_t axis = -axes; axis < 0; ++axis) window.push_back(Window(x.size(axis)));
    return window;
  }

  Value Pooled(const Value& x) {
    using enum Pooling;
    const WindowAxes window = Windows(x, dice_.Between(1, std::min<int64_t>(x.rank(), 2)));
    return Pool(dice_.Among({kMax, kSum, kMean, kPaddedMean}), x, window);
  }

  // With at least `rank` axes.
  static Value Lifted(const Value& x, int64_t rank) {
    Shape shape = x.shape();
    shape.insert(shape.begin(), std::max<int64_t>(0, rank - x.rank()), 1);
    return Reshape(x, shape);
  }

  Value Product(const Value& of) {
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

  Value Convolution(const Value& of) {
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

  static void Reverse(WindowAxis& axis) {
    axis.pad_end = 0;
    axis.output = (axis.input - 1) * axis.stride + axis.Span() - axis.pad_begin;
  }

  Value Exponentiate(const Value& x) {
    const int64_t axis = AnyAxis(x);
    if (!dice_.OneIn(3)) return dice_.OneIn(4) ? LogSoftmax(x, axis) : Softmax(x, axis);
    const Value shifted = x - Max(x, axis);
    const Value powers = Exp(shifted);
    return dice_.OneIn(2) ? powers / Sum(powers, axis) : shifted - Log(Sum(powers, axis));
  }

  Value Normalize(const Value& x) {
    const double eps = dice_.Among({1e-5, 1e-6, 1e-2});
    const bool centers = dice_.OneIn(2);
    if (!dice_.OneIn(3)) return centers ? Standardize(x, eps) : RmsNormalize(x, eps);
    const Value centered = centers ? x - Mean(x, -1) : x;
    return centered * Rsqrt(Mean(Square(centered), -1) + eps);
  }

  Value AttendToPages(const Value& query) {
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

  Value Attend(const Value& of) {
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

  Value Scan(const Value& x) {
    const int64_t axis = AnyAxis(x);
    if (dice_.OneIn(6)) return CumProd(dice_.OneIn(2) ? x : Sigmoid(x + 3), axis);
    return dice_.OneIn(6) ? CumMax(x, axis) : CumSum(x, axis);
  }

  Value LogDecays(const Shape& shape) {
    const double scale = dice_.Among({1e-3, 0.05, 1.0});
    return -Abs(Fresh(shape, scale));
  }

  Value Recur(const Value& x) {
    const Value logs = LogDecays(dice_.OneIn(2) ? x.shape() : Shape{1});
    return LinearRecurrence(x, logs, dice_.OneIn(2) ? Value() : Fresh({1}));
  }

  Value Remember(const Value& of) {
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

  Value Interpolate(const Value& x) {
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

  Value Index(const Value& x) {
    const int64_t axis = AnyAxis(x);
    const int64_t length = x.size(axis);
    Shape shape = x.shape();
    const int64_t count = shape[x.Axis(axis)] = dice_.Between(1, dice_.OneIn(4) ? 80 : 12);
    switch (dice_.Between(0, 3)) {
      case 0:
        return Take(x, axis, FreshIndices({count}, length));
      case 1:
        return Gather(x, axis, FreshIndices(shape, length));
      default: {
        const Value indices = FreshIndices(x.shape(), count);
        const Value target = Fresh(shape);
        return (dice_.OneIn(3) ? Scatter : ScatterAdd)(target, axis, indices, x);
      }
    }
  }

  Value Select(const Value& x) {
    const int64_t axis = AnyAxis(x);
    const int64_t k = dice_.OneIn(4) ? x.size(axis) : dice_.Between(1, (x.size(axis) + 3) / 4);
    const Selection top =
        TopK(x, axis, k,
             {.largest = !dice_.OneIn(3), .sorted = !dice_.OneIn(6), .stable = dice_.OneIn(4)});
    if (dice_.OneIn(2)) program_.outputs.push_back(top.indices);
    return dice_.OneIn(3) ? Gather(Broadcast(Partner(x), x.shape()), axis, top.indices)
                          : top.values;
  }

  // Each row is multiplied by the matrices that its own elements choose.
  Value Route(const Value& x) {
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

  Value Draw(const Value& x) {
    const Value probabilities = Softmax(x, -1);
    const bool filters = dice_.OneIn(2);
    Shape shape = x.shape();
    shape.back() = filters ? 1 : dice_.Between(1, 3);
    const Value shares = Given(kF32, shape, DrawValues(dice_, Data::kPositive, shape));
    const Value choice = filters ? Nucleus(probabilities, shares) : Sample(probabilities, shares);
    if (!dice_.OneIn(4)) program_.outputs.push_back(choice);
    return filters ? Where(choice, x, 0) : Gather(x, -1, choice);
  }

  static constexpr std::array<Step, 20> kSteps = {
      &Composer::Rearrange, &Composer::Rearrange,    &Composer::Cast,      &Composer::Map,
      &Composer::Map,       &Composer::Map,          &Composer::Combine,   &Composer::Combine,
      &Composer::Combine,   &Composer::Reduce,       &Composer::Pooled,    &Composer::Product,
      &Composer::Product,   &Composer::Convolution,  &Composer::Normalize, &Composer::Attend,
      &Composer::Scan,      &Composer::Exponentiate, &Composer::Index,     &Composer::Select};

  Dice& dice_;
  RandomProgram& program_;
  std::deque<std::string>& names_;
  std::vector<Value> values_;
};

}  // namespace

RandomProgram::RandomProgram(uint64_t seed, uint64_t index) {
  Dice dice(seed, index);
  type = dice.Among({kF32, kF16, kBf16});
  data = static_cast<Data>(dice.Between(0, kDataNames.size() - 1));
  Composer(dice, *this, names_).Compose();
}

}  // namespace opcert::emulation
