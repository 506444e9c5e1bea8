#include <gmock/gmock.h>

#include "generators/case/case_line.h"
#include "suites/runner/judge.h"
#include "suites/runner/large/projection.h"
#include "suites/runner/large/scan.h"

namespace opcert {
namespace {

using testing::HasSubstr;

// A case, and the right output for a test to spoil.
struct Answered {
  explicit Answered(const std::string& line, int64_t threads = 2)
      : trial(ParseCase(line), {.threads = threads}), stage(trial.stages.front()) {
    Trial whole(trial.test);
    const std::span<const double> right = whole.stages.front().Expected().Values()[0];
    y = {stage.signature.outputs[0], {right.begin(), right.end()}};
    for (double& value : y.values) value = RoundTo(y.type, value);
  }

  Outcome Judged(Evidence* evidence = nullptr) {
    const std::string bytes = Pack(y);
    return JudgeOutputs(stage, {}, std::array{std::string_view(bytes)}, evidence);
  }

  Trial trial;
  Stage& stage;
  Tensor y;
};

bool Names(const std::vector<Suspect>& suspects, const Shape& shape, int64_t index) {
  bool named = false;
  for (const Suspect& suspect : suspects) {
    ForEachRun(shape, suspect.box, [&](int64_t, int64_t first, int64_t count) {
      named = named || (first <= index && index < first + count);
    });
  }
  return named;
}

TEST(Scan, NamesWhatNeedsNoOracle) {
  Tensor y = {{.name = "y", .shape = {700, 1000}}, std::vector<double>(700'000)};
  for (size_t i = 0; i < y.values.size(); ++i) y.values[i] = static_cast<double>(i % 97);
  y.values[5] = kNan;
  y.values[300'000] = 1e6;
  y.values[400'000] = -12345;
  std::fill_n(&y.values[699'980], 17, 0);
  const std::string bytes = Pack(y);
  const std::vector<Suspect> suspects = Scan({y, bytes}, -12345, 4, 2);
  EXPECT_EQ(suspects.size(), 4);
  for (const int64_t index : {5, 300'000, 400'000, 699'988}) {
    EXPECT_TRUE(Names(suspects, y.shape, index)) << index;
  }
}

TEST(Projection, PutsTheCellOfOneWrongElementFirst) {
  for (const char* line : {
           "matmul x=2x70x33 w=33x517",
           "matmul type=bf16 x=33x70 w=517x33 transpose_x=1 transpose_w=1",
           "fully_connected x=70x64 oc=517 wtype=s4 block=32",
           "conv2d x=2x3x19x23 oc=70 k=3 layout=nhwc",
           "conv2d x=2x4x19x23 oc=70 k=3 groups=2 act=relu",
           "conv_transpose2d x=2x3x9x11 oc=70 k=3 stride=2",
           "rms_norm x=150x517",
       }) {
    SCOPED_TRACE(line);
    Answered answered(line);
    Tensor& y = answered.y;
    const Value result = answered.stage.Results()[0];
    const std::optional<Projection> projection =
        Projection::Of(result, Tiling(result), answered.stage.inputs, 0, 2);
    ASSERT_TRUE(projection);
    const auto heaviest = [&] { return projection->Suspects({y, Pack(y)}, 1, 2); };
    EXPECT_LT(heaviest().at(0).weight, y.type == ElementType::kF32 ? 1e-6 : 0.02);
    const double error = LargestMagnitude(y.values) / 8;
    for (const int64_t index : {int64_t{0}, std::ssize(y.values) / 3, std::ssize(y.values) - 1}) {
      const double right = std::exchange(y.values[index], RoundTo(y.type, y.values[index] + error));
      EXPECT_TRUE(Names(heaviest(), y.shape, index)) << index;
      y.values[index] = right;
    }
  }
}

constexpr const char* kInBlocks = "fully_connected x=600x8 oc=500";

TEST(Blocks, TellWhatTheWholeDoes) {
  Answered answered(kInBlocks);
  ASSERT_FALSE(answered.stage.AtOnce());
  const Outcome outcome = answered.Judged();
  EXPECT_EQ(outcome.verdict, Verdict::kPass);
  EXPECT_EQ(outcome.covered, "");
  Trial whole(answered.trial.test);
  const Sensitivity sensitivity = whole.stages.front().Allow({}).discernment.sensitivity;
  EXPECT_EQ(outcome.sensitivity->checked, sensitivity.checked);
  EXPECT_NEAR(outcome.sensitivity->smallest_error / sensitivity.smallest_error, 1, 0.2);
}

TEST(Blocks, CountAndPlaceEveryWrongElement) {
  for (const int64_t threads : {1, 3}) {
    Answered answered(kInBlocks, threads);
    for (int64_t row = 0; row < 600; ++row) answered.y.values[row * 500 + 499] += 1;
    answered.y.values[450 * 500 + 499] += 5;
    Evidence evidence;
    const Outcome outcome = answered.Judged(&evidence);
    EXPECT_THAT(outcome.message, testing::StartsWith("y[450,499] expected"));
    EXPECT_THAT(outcome.message, testing::EndsWith("; 600 of 300000 wrong"));
    ASSERT_EQ(evidence.wrong.size(), 600);
    EXPECT_EQ(evidence.wrong.back(), 299'999);
  }
}

TEST(Blocks, AreInconclusiveWhereTheWholeIs) {
  Answered cancelled("layer_norm type=f16 x=300x1000 data=offset values.x=60000");
  Trial whole(cancelled.trial.test);
  const std::string doubt = whole.stages.front().Allow({}).discernment.doubt;
  ASSERT_NE(doubt, "");
  EXPECT_EQ(cancelled.Judged().verdict, Verdict::kInconclusive);
}

TEST(Blocks, KeepToTheCasesOwnLimit) {
  Answered loose(kInBlocks);
  Answered tight(std::string(kInBlocks) + " within=0");
  for (Answered* answered : {&loose, &tight}) {
    double& last = answered->y.values.back();
    last = std::nextafter(static_cast<float>(last), INFINITY);
  }
  EXPECT_EQ(loose.Judged().verdict, Verdict::kPass);
  EXPECT_THAT(tight.Judged().message, HasSubstr("y[599,499]"));
}

}  // namespace
}  // namespace opcert
