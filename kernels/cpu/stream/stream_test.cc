// What sweeps of random cases cannot show: accuracy over every binade, every boundary of the
// narrow floats, the same bits from any number of threads, and bad positions.
#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <numeric>

#include "kernels/cpu/request_kernel.h"

namespace opcert::kernels::cpu {
namespace {

using Function = Elementwise::Function;
using testing::ElementsAre;

template <class T>
Tensor Over(std::vector<T>& values, Type type = Type::kF32, std::vector<int64_t> shape = {}) {
  if (shape.empty()) shape = {std::ssize(values)};
  Tensor tensor = {.type = type, .shape = shape, .data = values.data()};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    tensor.strides.push_back(tensor.Count(axis + 1));
  }
  return tensor;
}

void Compute(Engine& engine, const Request& request) { Prepare(engine, request).run(request); }

// Bit patterns that are evenly spread, and the special values.
std::vector<float> EveryBinade() {
  std::vector<float> x = {0, -0.0F, 1, -1, 2, -3, INFINITY, -INFINITY, NAN};
  for (uint32_t i = 0; i < 65536; ++i) x.push_back(std::bit_cast<float>(i * 65521));
  return x;
}

double Ulps(float got, double right) {
  const auto rounded = static_cast<float>(right);
  if (got == rounded || (std::isnan(got) && std::isnan(right))) return 0;
  if (!std::isfinite(got) || !std::isfinite(rounded)) return INFINITY;
  return std::ldexp(std::abs(got - right), 23 - std::max(std::ilogb(right), -126));
}

class StreamTest : public testing::TestWithParam<std::string> {
 protected:
  void ExpectWithin(double ulps, Function function, std::vector<float> a, std::vector<float> b,
                    const std::function<double(double, double)>& right) {
    std::vector<float> y(a.size());
    Compute(engine_, Elementwise{function, {Over(a), Over(b)}, Over(y)});
    for (size_t i = 0; i < y.size(); ++i) {
      if (Ulps(y[i], right(a[i], b[i])) <= ulps) continue;
      FAIL() << "function " << static_cast<int>(function) << " of " << a[i] << " and " << b[i]
             << " is " << y[i] << ", off by " << Ulps(y[i], right(a[i], b[i]));
    }
  }

  void ExpectWithin(double ulps, Function function, double (*right)(double)) {
    ExpectWithin(ulps, function, x_, x_, [=](double x, double) { return right(x); });
  }

  Engine engine_{GetParam(), 1, false};
  std::vector<float> x_ = EveryBinade();
};

TEST_P(StreamTest, FunctionsAreAsAccurateAsTheManualSays) {
  ExpectWithin(1.5, Function::kExp, std::exp);
  ExpectWithin(1.5, Function::kLog, std::log);
  ExpectWithin(1.5, Function::kLog1p, std::log1p);
  ExpectWithin(1, Function::kSin, std::sin);
  ExpectWithin(1, Function::kCos, std::cos);
  ExpectWithin(3, Function::kTanh, std::tanh);
  ExpectWithin(4, Function::kErf, std::erf);
  ExpectWithin(3, Function::kSigmoid, [](double x) { return 1 / (1 + std::exp(-x)); });
  ExpectWithin(3, Function::kSoftplus,
               [](double x) { return x > 100 ? x : std::log1p(std::exp(x)); });
  ExpectWithin(0, Function::kFloor, std::floor);
  ExpectWithin(0, Function::kRound, std::nearbyint);
}

TEST_P(StreamTest, PowersAndRemaindersHoldForAnyOperands) {
  const std::vector<float> few = {0, 1, 2, 3, -3, 0.01F, 0.5F, -0.7F, 77, 1e9, INFINITY, NAN};
  std::vector<float> b(x_.size());
  for (size_t i = 0; i < b.size(); ++i) b[i] = few[i % few.size()];
  for (const float a : {0.0F, -0.0F, 1.0F, -1.0F, -INFINITY, NAN}) {
    x_.insert(x_.end(), few.size(), a);
    b.insert(b.end(), few.begin(), few.end());
  }
  const auto power = [](double a, double b) { return std::pow(a, b); };
  ExpectWithin(1, Function::kPow, x_, b, power);
  ExpectWithin(1, Function::kPow, b, x_, power);
  ExpectWithin(0, Function::kFmod, x_, b, [](double a, double b) { return std::fmod(a, b); });
}

TEST_P(StreamTest, NarrowFloatsRoundToEvenAtEveryBoundaryAndSaturate) {
  const struct {
    Type type;
    uint8_t top;
    float least, largest;
  } formats[] = {{Type::kE4m3fn, 0x7E, 0x1p-9F, 448},
                 {Type::kE5m2, 0x7B, 0x1p-16F, 57344},
                 {Type::kE4m3fnuz, 0x7F, 0x1p-10F, 240},
                 {Type::kE5m2fnuz, 0x7F, 0x1p-17F, 57344}};
  for (const auto& [type, top, least, largest] : formats) {
    std::vector<uint8_t> codes(top + 1);
    std::iota(codes.begin(), codes.end(), 0);
    std::vector<float> values(codes.size());
    Compute(engine_, Elementwise{Function::kCast, {Over(codes, type)}, Over(values)});
    EXPECT_EQ(values[1], least);
    EXPECT_EQ(values[top], largest);
    std::vector<float> x = {1e30F, -largest};
    std::vector<int> right = {top, top | 0x80};
    for (int below = 0; below < top; ++below) {
      const float tie = (values[below] + values[below + 1]) / 2;
      x.insert(x.end(), {std::nextafter(tie, 0.0F), tie, std::nextafter(tie, INFINITY)});
      right.insert(right.end(), {below, below + below % 2, below + 1});
    }
    codes.resize(x.size());
    Compute(engine_, Elementwise{Function::kCast, {Over(x)}, Over(codes, type)});
    EXPECT_THAT(codes, testing::ElementsAreArray(right));
  }
}

TEST_P(StreamTest, ALongRunHasItsFirstAndLastExtreme) {
  std::vector<float> x(20000, -INFINITY);
  std::vector<int64_t> index(1);
  const auto find = [&](bool last) {
    Compute(engine_, ArgExtreme{Over(x), Over(index, Type::kS64), {1, 20000, 1}, true, last});
    return index[0];
  };
  EXPECT_THAT((std::array{find(false), find(true)}), ElementsAre(0, 19999));
  x[4097] = x[4110] = x[16383] = 1;
  EXPECT_THAT((std::array{find(false), find(true)}), ElementsAre(4097, 16383));
  x[9000] = x[13000] = NAN;
  EXPECT_THAT((std::array{find(false), find(true)}), ElementsAre(9000, 13000));
}

INSTANTIATE_TEST_SUITE_P(Targets, StreamTest, testing::ValuesIn(IsaNames()),
                         [](const auto& info) { return info.param; });

TEST(Stream, ThreadsGiveTheSameBits) {
  constexpr int64_t kCount = 7 * 11 * 13 * 37;
  std::vector<float> x(kCount);
  for (size_t i = 0; i < x.size(); ++i) x[i] = std::sin(static_cast<float>(i));
  std::vector<uint32_t> y;
  std::vector<Request> requests = {Elementwise{Function::kGelu, {Over(x)}}};
  for (const Runs runs : {Runs{7, 5291, 1}, {11, 481, 7}, {7, 11, 481}, {481, 11, 7}}) {
    requests.emplace_back(Reduction{Reduction::Function::kLogSoftmax, Over(x), {}, runs});
    requests.emplace_back(Cumsum{Over(x), {}, runs});
  }
  Engine one(IsaNames()[0], 1, false);
  Engine five(IsaNames()[0], 5, false);
  for (Request& request : requests) {
    const auto result = [&](Engine& engine, uint32_t poison) {
      y.assign(kCount, poison);
      std::visit(
          [&](auto& op) {
            if constexpr (requires { op.y; }) op.y = Over(y);
          },
          request);
      Compute(engine, request);
      return y;
    };
    EXPECT_TRUE(result(one, 1) == result(five, 2)) << &request - requests.data();
  }
}

TEST(Stream, CastsAnOddCountOfNibblesInPlace) {
  Engine engine(IsaNames()[0], 1, false);
  std::vector<uint8_t> bytes = {0x21, 0xF3};
  const Tensor nibbles = Over(bytes, Type::kU4, {3});
  Compute(engine, Elementwise{Function::kCast, {nibbles}, nibbles});
  EXPECT_THAT(bytes, ElementsAre(0x21, 0x03));
}

TEST(Stream, NamesAPositionThatIsOutOfRange) {
  Engine engine(IsaNames()[0], 1, false);
  std::vector<float> table(6);
  std::vector<float> y(4);
  std::vector<int32_t> ids = {0, 3};
  const Embedding op = {Over(table, Type::kF32, {3, 2}), Over(ids, Type::kS32), Over(y)};
  EXPECT_THAT([&] { Compute(engine, op); },
              testing::ThrowsMessage<std::out_of_range>("ids holds 3, which is not from 0 to 2"));
}

}  // namespace
}  // namespace opcert::kernels::cpu
