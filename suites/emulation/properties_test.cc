// What holds for every primitive, on programs composed at random.
#include <gmock/gmock.h>

#include <set>

#include "reference/judge/expectation.h"
#include "reference/primitives/elementwise/wrap.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/quantization/gguf.h"
#include "reference/primitives/quantization/scaling.h"
#include "reference/program/builder.h"
#include "reference/program/file.h"
#include "reference/program/program.h"
#include "reference/program/region.h"
#include "suites/emulation/campaign.h"
#include "suites/emulation/dice.h"
#include "suites/emulation/programs/random_program.h"

namespace opcert::emulation {
namespace {

constexpr uint64_t kPrograms = 600;

bool Same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

// f64 sums in another order differ by far less than any kernel may, and by more at a tie.
bool Close(double a, double b, const Interval& allowed) {
  return Same(a, b) || allowed.IsAnything() || allowed.IsAnyFinite() ||
         std::abs(a - b) <= 1e-6 * (allowed.high - allowed.low) + 1e-12 * std::abs(a);
}

// The emulator has no integers, so the primitives that quantize are added here.
void AddQuantizedOutput(RandomProgram& program, Dice& dice) {
  constexpr ElementType kType = ElementType::kS8;
  const Tensor& input = program.inputs.tensors[0];
  const Value x =
      Reshape(Input(std::string(input.name), input.type, input.shape), {-1, input.shape.back()});
  const Value rows = Slice(x, 0, 0, std::min<int64_t>(x.size(0), 8));
  const Outputs range = RangeParameters(rows, kType);
  const Value zero = static_cast<double>(dice.Between(-3, 3));
  const Value q = Quantize(rows, 0.0625, zero, kType);
  std::vector<double> whole(3 * x.size(1));
  for (double& step : whole) step = static_cast<double>(dice.Between(-128, 127));
  const Value steps = Input("steps", kType, {3, x.size(1)});
  program.inputs.tensors.push_back(
      {{.name = "steps", .type = kType, .shape = steps.shape()}, whole});
  const Value sum = MatMul(q, steps, {.transpose_w = true});
  // Bytes below 64 make every f16 scale finite.
  const ElementType block_type =
      dice.Among({ElementType::kQ4_1, ElementType::kQ3K, ElementType::kQ5K});
  const Value blocks = Input("blocks", block_type, {2, int64_t{2} * RowOf(block_type).block_bytes});
  std::vector<double> bytes(ElementCount(blocks.shape()));
  for (double& byte : bytes) byte = static_cast<double>(dice.Between(0, 63));
  program.inputs.tensors.push_back(
      {{.name = "blocks", .type = block_type, .shape = blocks.shape()}, bytes});
  const Codes codes = {dice.Among({ElementType::kE4m3fn, ElementType::kE2m1, kType})};
  const ScaleRule rule = dice.Among({ScaleRule::kRatio, ScaleRule::kRatioCeil});
  const Value scale = AsReturned(ScaleFor(Max(Abs(rows), -1), codes, {.rule = rule}));
  program.outputs.push_back(dice.Among<Value>(
      {QuantizeSymmetric(rows, scale, codes), Wrap(sum, ElementType::kU4), DecodeGguf(blocks),
       range[0], range[1], Requantize(sum, 0.0625, 0.0625, 1.5, zero, {}),
       MatMul(rows, Dequantize(steps, 0.0625, zero), {.transpose_w = true}),
       Take(rows, -1, Iota(rows.size(-1)))}));
}

template <class Property>
void ForEachProgram(Property property) {
  for (uint64_t index = 0; index < kPrograms && !testing::Test::HasFailure(); ++index) {
    RandomProgram program(0, index);
    Dice dice(1, index);
    if (dice.OneIn(10)) AddQuantizedOutput(program, dice);
    SCOPED_TRACE(fmt::format("program {}: {}", index, ProgramText(program.outputs)));
    property(program, Expectation(program.outputs, program.inputs), dice);
  }
}

TEST(RandomPrograms, UseEveryPrimitive) {
  std::set<std::string> unused;
  for (const Loader& loader : AllLoaders()) unused.emplace(loader.primitive);
  ForEachProgram([&](const RandomProgram& drawn, const Expectation&, Dice&) {
    const Program program(drawn.outputs);
    for (const Node* node : program.Nodes()) unused.erase(node->Save().primitive);
  });
  EXPECT_THAT(unused, testing::IsEmpty());
}

// Overflows that meet a weight of 0, and a rounding that a whole row shares.
TEST(RandomPrograms, RareOnesRaiseNoAlarm) {
  for (const uint64_t index : {4914, 14718, 24104, 49586, 57983, 64306}) {
    EXPECT_THAT(CheckRandomProgram(0, index).alarms, testing::IsEmpty());
  }
}

TEST(RandomPrograms, LoadToTheSameValuesAndBounds) {
  ForEachProgram([](const RandomProgram& program, const Expectation& original, Dice&) {
    const std::string text = ProgramText(program.outputs);
    const Expectation loaded(ParseProgram(text), program.inputs);
    ASSERT_EQ(ProgramText(loaded.Results()), text);
    const std::vector<Tolerance> before = original.Allow({});
    const std::vector<Tolerance> after = loaded.Allow({});
    for (size_t output = 0; output < before.size(); ++output) {
      ASSERT_TRUE(std::ranges::equal(original.Values()[output], loaded.Values()[output], Same));
      ASSERT_TRUE(std::ranges::equal(before[output].allowed, after[output].allowed,
                                     [](const Interval& a, const Interval& b) {
                                       return Same(a.low, b.low) && Same(a.high, b.high);
                                     }));
    }
  });
}

// A file with one number changed is another program, or is refused with a message.
TEST(RandomPrograms, ADamagedFileIsRefusedOrRuns) {
  int64_t refused = 0;
  int64_t ran = 0;
  ForEachProgram([&](const RandomProgram& program, const Expectation&, Dice& dice) {
    // Without the recorded shapes, the damage gets further.
    std::string whole = ProgramText(program.outputs);
    for (size_t at = 0; (at = whole.find(R"(},"type")", at)) != whole.npos; ++at) {
      whole.erase(at + 1, whole.find('}', at + 1) - at - 1);
    }
    for (int damage = 0; damage < 8; ++damage) {
      std::string text = whole;
      const size_t at = text.find_first_of("0123456789", dice.Between(0, std::ssize(text) - 5));
      text.replace(at, 1,
                   dice.Among({"0", "1", "2", "7", "-1", "-9", "2000000000", "1099511627776"}));
      try {
        const Outputs outputs = ParseProgram(text);
        if (Program(outputs).Work() < 100'000) Expectation(outputs, program.inputs).Allow({});
        ++ran;
      } catch (const InputError&) {
        ++refused;
      }
    }
  });
  EXPECT_GT(refused, kPrograms);
  EXPECT_GT(ran, kPrograms / 4);
}

TEST(RandomPrograms, ARegionAloneEqualsThatPartOfTheWhole) {
  ForEachProgram([](const RandomProgram& program, const Expectation& whole, Dice& dice) {
    const Value& output = program.outputs.back();
    Box box = Box::Whole(output.shape());
    for (size_t axis = 0; axis < box.shape.size(); ++axis) {
      box.start[axis] = dice.Between(0, box.shape[axis] - 1);
      box.shape[axis] = dice.Between(1, box.shape[axis] - box.start[axis]);
    }
    const Expectation part({RegionOf(output, box)}, program.inputs);
    ASSERT_EQ(part.Results()[0].shape(), box.shape);
    ASSERT_EQ(part.Results()[0].type(), output.type());
    const std::vector<Interval> allowed = whole.Allow({}).back().allowed;
    const Shape strides = DenseStrides(output.shape());
    Walk<1>(box.shape, {strides}, [&](int64_t i, const auto& at) {
      const int64_t index = OffsetOf(box.start, strides) + at[0];
      if (testing::Test::HasFailure()) return;
      ASSERT_PRED3(Close, part.Values()[0][i], whole.Values().back()[index], allowed[index]);
    });
  });
}

TEST(RandomPrograms, AnElementInMultiprecisionEqualsTheDouble) {
  ForEachProgram([](const RandomProgram& program, const Expectation& expectation, Dice& dice) {
    const size_t output = program.outputs.size() - 1;
    const int64_t i = dice.Between(0, std::ssize(expectation.Values()[output]) - 1);
    ASSERT_PRED3(Close, expectation.Values()[output][i], expectation.PreciseValue(output, i),
                 expectation.Allow({})[output].allowed[i]);
  });
}

}  // namespace
}  // namespace opcert::emulation
