// The inputs that a step takes, and their data.
#include <algorithm>
#include <cmath>

#include "suites/emulation/programs/composer.h"

namespace opcert::emulation {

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

Value Composer::Earlier() { return values_[dice_.Between(0, std::ssize(values_) - 1)]; }

int64_t Composer::AnyAxis(const Value& x) {
  return dice_.OneIn(2) ? -1 : dice_.Between(0, x.rank() - 1);
}

ElementType Composer::AnyFloat() { return dice_.Among({kF32, kF16, kBf16}); }

Shape Composer::FirstShape() {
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

Value Composer::Given(ElementType type, const Shape& shape, std::vector<double> values) {
  const std::string& name = names_.emplace_back("x" + std::to_string(names_.size()));
  for (double& value : values) value = RoundTo(type, value);
  program_.inputs.tensors.push_back(
      {{.name = name, .type = type, .shape = shape}, std::move(values)});
  return Input(name, type, shape);
}

Value Composer::Fresh(const Shape& shape, double scale) {
  const auto other = static_cast<Data>(dice_.Between(0, kDataNames.size() - 1));
  std::vector<double> values = DrawValues(dice_, dice_.OneIn(5) ? other : program_.data, shape);
  if (dice_.OneIn(8)) scale *= std::exp2(static_cast<double>(dice_.Between(-8, 3)));
  for (double& value : values) value *= scale;
  return Given(dice_.OneIn(12) ? AnyFloat() : program_.type, shape, std::move(values));
}

Value Composer::Weights(const Shape& shape, int64_t terms) {
  return Fresh(shape, std::exp2(-std::floor(std::log2(static_cast<double>(terms)) / 2)));
}

Value Composer::FreshIndices(const Shape& shape, int64_t length) {
  const int64_t last = dice_.OneIn(4) ? std::min<int64_t>(1, length - 1) : length - 1;
  const int64_t first = dice_.OneIn(4) ? -length : 0;
  std::vector<double> indices(ElementCount(shape));
  for (double& index : indices) index = static_cast<double>(dice_.Between(first, last));
  return Given(kS32, shape, std::move(indices));
}

Value Composer::Partner(const Value& x) {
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

Value Composer::Positive(const Value& x) {
  if (dice_.OneIn(10)) return x;
  const double floor = dice_.Among({1.0, 0.25, 1e-3});
  return (dice_.OneIn(2) ? Abs(x) : Square(x)) + floor;
}

Value Composer::Lifted(const Value& x, int64_t rank) {
  Shape shape = x.shape();
  shape.insert(shape.begin(), std::max<int64_t>(0, rank - x.rank()), 1);
  return Reshape(x, shape);
}

}  // namespace opcert::emulation
