// Steps that move, map, reduce or select elements.
#include <algorithm>
#include <numeric>

#include "reference/primitives/elementwise/finite_only.h"
#include "suites/emulation/programs/composer.h"

namespace opcert::emulation {

Value Composer::Rearrange(const Value& x) {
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

Value Composer::Cast(const Value& x) {
  if (dice_.OneIn(4)) return Named("normalized", x.rank() == 1 ? FiniteOnly(x) : x);
  return Narrow(x, dice_.OneIn(4) ? AnyFloat() : x.type() == kF32 ? program_.type : kF32);
}

Value Composer::Map(const Value& x) {
  using Function = Value (*)(const Value&);
  if (dice_.OneIn(4)) {
    const auto function = dice_.Among<Function>({Sqrt, Rsqrt, Log, Log1p});
    return function(Positive(x));
  }
  if (dice_.OneIn(12)) return dice_.Among<Function>({Floor, Round})(x);
  if (dice_.OneIn(24)) return x + Whole(Clamp(x, -99, 99), ElementType::kS32);
  if (dice_.OneIn(12)) return Clamp(x, -0.3, dice_.Among({0.3, 6.0}));
  return dice_.Among<Function>(
      {operator-, Abs, Square, Exp, Expm1, Atan, Tanh, Erf, Sigmoid, Softplus, Sin, Cos, Relu})(x);
}

Value Composer::Combine(const Value& x) {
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

Value Composer::Reduce(const Value& x) {
  const int64_t axis = AnyAxis(x);
  if (dice_.OneIn(10)) return Variance(x, axis, dice_.Between(0, x.size(axis) > 1 ? 1 : 0));
  if (dice_.OneIn(16)) return Prod(dice_.OneIn(2) ? x : Sigmoid(x + 3), axis);
  return dice_.Among<Value (*)(const Value&, int64_t)>(
      {Sum, Sum, Mean, Mean, Max, Min, LogSumExp, RunningMean})(x, axis);
}

Value Composer::Scan(const Value& x) {
  const int64_t axis = AnyAxis(x);
  if (dice_.OneIn(6)) return CumProd(dice_.OneIn(2) ? x : Sigmoid(x + 3), axis);
  return dice_.OneIn(6) ? CumMax(x, axis) : CumSum(x, axis);
}

Value Composer::Index(const Value& x) {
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

Value Composer::Select(const Value& x) {
  const int64_t axis = AnyAxis(x);
  const int64_t k = dice_.OneIn(4) ? x.size(axis) : dice_.Between(1, (x.size(axis) + 3) / 4);
  const Selection top =
      TopK(x, axis, k,
           {.largest = !dice_.OneIn(3), .sorted = !dice_.OneIn(6), .stable = dice_.OneIn(4)});
  if (dice_.OneIn(2)) program_.outputs.push_back(top.indices);
  return dice_.OneIn(3) ? Gather(Broadcast(Partner(x), x.shape()), axis, top.indices) : top.values;
}

}  // namespace opcert::emulation
