#include "reference/gradient/gradients.h"

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "reference/gradient/rules.h"
#include "reference/primitives/elementwise/finite_only.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/products/operand.h"
#include "reference/program/evaluation.h"
#include "reference/program/testing.h"

namespace opcert {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Example {
  const char* name;
  std::vector<Shape> shapes;
  Value (*function)(const Outputs& in);
};

// Windows that leave input over, with padding on one side, a stride and a dilation.
const WindowAxes kWindow = {
    {.input = 6, .kernel = 3, .stride = 2, .pad_begin = 2, .output = 3},
    {.input = 5, .kernel = 2, .dilation = 2, .pad_begin = 1, .pad_end = 1, .output = 5}};
const WindowAxes kSpread = {{.input = 3, .kernel = 3, .stride = 2, .pad_begin = 1, .output = 7},
                            {.input = 4, .kernel = 2, .dilation = 3, .output = 7}};
const WindowAxes kOverhang = {{.input = 6, .kernel = 3, .stride = 2, .output = 3},
                              {.input = 5, .kernel = 2, .stride = 2, .pad_begin = 1, .output = 3}};

Value Positive(const Value& x) { return x + 1.5; }
Value Picks() { return Indices({1, 4}, {2, 0, 2, -1}); }

#define EXAMPLE(formula, ...)                                                    \
  {                                                                              \
#formula, {__VA_ARGS__ }, [](const Outputs& in) -> Value { return formula; } \
  }
const Example kExamples[] = {
    EXAMPLE(-Abs(in[0]) + Square(in[0]), {5}),
    EXAMPLE(Sqrt(Positive(in[0])) + Rsqrt(Positive(in[1])), {5}, {5}),
    EXAMPLE(Exp(in[0]) + Expm1(in[1]) + Softplus(in[2]), {5}, {5}, {5}),
    EXAMPLE(Log(Positive(in[0])) + Log1p(Positive(in[1])), {5}, {5}),
    EXAMPLE(Atan(in[0]) + Tanh(in[1]) + Erf(in[2]) + Sigmoid(in[3]), {5}, {5}, {5}, {5}),
    EXAMPLE(Sin(in[0]) - Cos(in[1]), {5}, {5}),
    EXAMPLE(in[0] * (Floor(3 * in[0]) + Round(3 * in[0])), {5}),
    EXAMPLE(in[0] * in[1] / Positive(in[2]), {2, 1, 3}, {4, 1}, {3}),
    EXAMPLE(Pow(Positive(in[0]), in[1]) + Pow(in[0], 3), {2, 3}, {3}),
    EXAMPLE(Remainder(5 * in[0], in[1]) + FloorDivide(in[0], in[1]), {6}, {6}),
    EXAMPLE(Fmod(5 * in[0], in[1]) + TruncDivide(in[0], in[1]), {6}, {6}),
    EXAMPLE(Maximum(in[0], in[1]) * Minimum(in[0], in[2]), {3, 4}, {4}, {3, 1}),
    EXAMPLE(Where(Less(in[0], 0), in[1], in[0]) + Clamp(in[0], -0.5, 0.25), {3, 4}, {4}),
    EXAMPLE(FiniteOnly(Named("normalized", Narrow(in[0], ElementType::kF16))), {4}),
    EXAMPLE(Either(in[0] * (in[0] + 1), Square(in[0]) + in[0]), {4}),
    EXAMPLE(Activations(in[0], 0), {4}),

    EXAMPLE(Permute(Reshape(in[0], {2, 1, 3, 4}), {2, 3, 1, 0}), {6, 4}),
    EXAMPLE(Broadcast(Transpose(in[0], 0, 2), {2, 3, 4, 2}), {2, 1, 3}),
    EXAMPLE(Slice(in[0], 1, 1, 6, 2), {2, 7, 2}),
    EXAMPLE(Crop(in[0], {{1, 0, 2}, {1, 2, 3}}), {3, 3, 5}),
    EXAMPLE(Strided(in[0], {2, 2}, {3, 1}, 2), {3, 3}),
    EXAMPLE(Strided(in[0], {3, 2, 4}, {1, 0, 1}, 1), {8}),
    EXAMPLE(Strided(in[0], {2, 2}, {1, 1}), {4}),
    EXAMPLE(Pad(Pad(Flip(in[0], 0), 1, 2, -1, 3.0), 0, 2, 3, Padding::kReflect), {3, 4}),
    EXAMPLE(Concat({in[0], in[1], in[0]}, 1), {2, 3}, {2, 1}),
    EXAMPLE(Gather(in[0], 1, Picks()), {2, 4}),
    EXAMPLE(Gather(in[0], 0, Picks()), {3, 1}),
    EXAMPLE(TopK(in[0], 0, 2).values, {5, 3}),
    EXAMPLE(Scatter(in[0], 1, Indices({2}, {3, 0}), in[1]), {2, 4}, {2, 2}),
    EXAMPLE(ScatterAdd(in[0], 1, Picks(), in[1]), {2, 5}, {2, 4}),

    EXAMPLE(Sum(in[0], 0) * Mean(in[0], 1) * Max(in[0], 1) * Min(in[0], 2), {2, 3, 4}),
    EXAMPLE(Variance(in[0], 0, 1) + RunningMean(in[0], 1), {4, 3}),
    EXAMPLE(CumSum(in[0], 0), {4, 2}),
    EXAMPLE(Pool(Pooling::kMax, in[0], kWindow), {2, 6, 5}),
    EXAMPLE(Pool(Pooling::kSum, in[0], kWindow), {6, 5}),
    EXAMPLE(Pool(Pooling::kMean, in[0], kWindow), {2, 6, 5}),
    EXAMPLE(Pool(Pooling::kPaddedMean, in[0], kOverhang), {2, 1, 6, 5}),

    EXAMPLE(MatMul(in[0], in[1], {.bias = in[2]}), {2, 1, 3, 4}, {3, 4, 2}, {2}),
    EXAMPLE(MatMul(in[0], in[1], {.transpose_x = true}), {4, 3}, {2, 4, 2}),
    EXAMPLE(MatMul(in[0], in[1], {.transpose_w = true}), {2, 3, 4}, {5, 4}),
    EXAMPLE(MatMul(in[0], in[1], {true, true}), {2, 1, 4, 3}, {1, 3, 2, 4}),
    EXAMPLE(Convolve(in[0], in[1], {.window = kWindow, .groups = 2, .bias = in[2]}), {2, 4, 6, 5},
            {6, 2, 3, 2}, {6}),
    EXAMPLE(Convolve(in[0], in[1], {.window = kSpread, .groups = 2, .transposed = true}),
            {2, 4, 3, 4}, {4, 3, 3, 2}),
    EXAMPLE(Convolve(in[0], in[1], {.window = {kWindow[0]}}), {2, 2, 6}, {3, 2, 3}),

    EXAMPLE(Standardize(in[0], 0.1) * RmsNormalize(in[1], 0.1), {2, 5}, {2, 5}),
    EXAMPLE(Softmax(in[0], 0) + LogSoftmax(in[1], 0) + LogSumExp(in[2]), {3, 4}, {3, 4}, {3, 4}),
    EXAMPLE(Attention(in[0], in[1], in[2], {.scale = -0.7, .lookahead = 1, .mask = in[3]}),
            {2, 4, 3, 2}, {2, 2, 5, 2}, {2, 2, 5, 3}, {4, 1, 5}),
    EXAMPLE(Attention(in[0], in[1], in[2], {.lookahead = -2, .mask = Indices({3}, {1, 0, 1})}),
            {1, 2, 5, 2}, {1, 1, 3, 2}, {1, 1, 3, 2}),
};
#undef EXAMPLE

class RandomBench : public Workbench {
 public:
  Outputs Draw(const std::vector<Shape>& shapes) {
    Outputs drawn;
    for (const Shape& shape : shapes) {
      std::vector<double> values(ElementCount(shape));
      for (double& value : values) value = static_cast<double>(random_()) * 0x1p-31 - 1;
      drawn.push_back(Given(kNames.substr(inputs.tensors.size(), 1), shape, values));
    }
    return drawn;
  }

 private:
  static constexpr std::string_view kNames = "abcdefgh";
  std::mt19937 random_{1};  // NOLINT(cert-msc51-cpp): the same data in every run.
};

TEST(Gradients, AgreeWithFiniteDifferences) {
  constexpr double kStep = 1e-6;
  for (const auto& [name, shapes, function] : kExamples) {
    SCOPED_TRACE(name);
    RandomBench bench;
    const Outputs inputs = bench.Draw(shapes);
    const Value y = function(inputs);
    const Value dy = bench.Draw({y.shape()})[0];
    const Program total({Sum(Reshape(y * dy, {-1}), 0)});
    const auto total_at = [&](double& element, double value) {
      element = value;
      return Evaluation<double>(total, bench.inputs).Output(0)[0];
    };
    const Outputs gradients = Gradients({y}, {dy}, inputs);
    for (size_t k = 0; k < inputs.size(); ++k) {
      ASSERT_EQ(gradients[k].shape(), inputs[k].shape());
      std::vector<double> slopes;
      for (double& element : bench.inputs.tensors[k].values) {
        const double at = element;
        const double above = total_at(element, at + kStep);
        slopes.push_back((above - total_at(element, at - kStep)) / (2 * kStep));
        element = at;
      }
      EXPECT_THAT(bench.Values(gradients[k]), testing::Pointwise(testing::DoubleNear(1e-6), slopes))
          << "input " << k;
    }
  }
}

TEST(Gradients, EveryRuleHasAnExample) {
  std::set<std::string> tried;
  for (const Example& example : kExamples) {
    const Program program({example.function(RandomBench().Draw(example.shapes))});
    for (const Node* node : program.Nodes()) tried.insert(node->Save().primitive);
  }
  for (const Loader& loader : AllLoaders()) {
    if (tried.contains(std::string(loader.primitive))) continue;
    const Step step = {{std::string(loader.primitive)}, 1, 1};
    EXPECT_THAT(Refusal([&] { ApplyRule(step); }), HasSubstr("has no derivative"));
  }
}

TEST(Gradients, AddOverOutputsAndAreZeroForAnUnusedInput) {
  Workbench bench;
  const Value x = bench.Given("x", {2}, {1, 2}, ElementType::kF16);
  const Value unused = bench.Given("unused", {2}, {1, 2}, ElementType::kBf16);
  const Outputs gradients = Gradients({Square(Widen(x)), x}, {1, 10}, {x, unused});
  EXPECT_THAT(bench.Values(gradients[0]), ElementsAre(12, 14));
  EXPECT_THAT(bench.Values(gradients[1]), ElementsAre(0, 0));
  EXPECT_EQ(gradients[0].type(), ElementType::kF16);
  EXPECT_EQ(gradients[1].type(), ElementType::kBf16);
}

TEST(Gradients, CanBeTakenAgain) {
  Workbench bench;
  const Value x = bench.Given("x", {2}, {1, 2});
  const Outputs first = Gradients({x * x * x}, {1}, {x});
  EXPECT_THAT(bench.Values(Gradients(first, {1}, {x})[0]), ElementsAre(6, 12));
}

TEST(Gradients, GoToTheFirstOfEqualMaximaAndNeverToPadding) {
  Workbench bench;
  const Value x = bench.Given("x", {4}, {-kInfinity, -kInfinity, 3, 3});
  const Value y = Pool(Pooling::kMax, x, {{.input = 4, .kernel = 2, .pad_begin = 1, .output = 4}});
  const Value dx = Gradients({y}, {bench.Given("dy", {4}, {1, 2, 4, 8})}, {x})[0];
  using Ends = std::pair<double, double>;
  EXPECT_THAT(bench.Ends(dx), ElementsAre(Ends(3, 3), Ends(0, 0), Ends(12, 12), Ends(0, 0)));
}

TEST(Gradients, OfAttentionLeaveAHiddenNanOpen) {
  Workbench bench;
  bench.declared.propagates_nonfinite = true;
  const Value x = bench.Given("x", {1, 1, 1, 1}, {1});
  const Value key = bench.Given("key", {1, 1, 2, 1}, {1, kNan});
  const Value dx = Gradients({Attention(x, key, key, {.lookahead = 0})}, {1}, {x})[0];
  EXPECT_TRUE(bench.Allowed(dx)[0].IsAnything());
}

TEST(Gradients, NameWhatTheyCannotDo) {
  const Value x = Input("x", ElementType::kF32, {3});
  const Value other = Input("other", ElementType::kF32, {3});
  EXPECT_EQ(Refusal([&] { Gradients({CumProd(x, 0)}, {1}, {x}); }),
            "the primitive cumprod has no derivative");
  EXPECT_EQ(Refusal([&] { Gradients({CumProd(other, 0) * x}, {1}, {x}); }), "");
  EXPECT_THAT(Refusal([&] { Gradients({x}, {}, {x}); }), HasSubstr("need as many gradients"));
  EXPECT_THAT(Refusal([&] { Gradients({x}, {1}, {Value()}); }), HasSubstr("an empty value"));
  EXPECT_THAT(Refusal([&] { Gradients({x}, {1}, {Iota(3)}); }), HasSubstr("s32 has no gradient"));
  EXPECT_THAT(Refusal([&] { Gradients({x}, {Iota(2)}, {x}); }), HasSubstr("do not broadcast"));
}

}  // namespace
}  // namespace opcert
