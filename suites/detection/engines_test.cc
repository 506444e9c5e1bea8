// The arithmetic of real engines passes when it is declared, and is named when it is not.
#include <gmock/gmock.h>

#include "generators/case/case_line.h"
#include "suites/detection/sweep.h"
#include "suites/diagnose/precision.h"
#include "suites/runner/catalog.h"

namespace opcert::detection {
namespace {

using testing::StartsWith;

Variant Open(const std::string& spec) { return OpenBackend(spec, {.in_process = true})[0]; }

// A kernel, a case that needs its declarations, and those that a report then names.
struct Engine {
  std::string variant;
  std::string line;
  std::vector<std::string> needs;

  friend void PrintTo(const Engine& engine, std::ostream* out) { *out << engine.variant; }
};

const std::vector<Engine> kEngines = {
    {"narrowed_normalized", "rms_norm type=bf16 x=8x64", {"intermediates.normalized=bf16"}},
    {"narrowed_normalized", "layer_norm type=f16 x=8x64", {"intermediates.normalized=f16"}},
    {"narrowed_statistics",
     "group_norm type=bf16 x=8x4x4 groups=2 data=positive",
     {"intermediates.statistics=bf16"}},
    {"narrowed_variance",
     "layer_norm type=f16 x=16x16 data=positive",
     {"intermediates.statistics=f16"}},
    {"narrowed_exponentials",
     "softmax type=bf16 x=16x8 axis=0",
     {"intermediates.probabilities=bf16"}},
    {"narrowed_weights", "attention type=bf16 x=1x2x8x16", {"intermediates.probabilities=bf16"}},
    {"narrowed_scores", "attention type=f16 x=1x2x8x16", {"intermediates.scores=f16"}},
    {"narrowed_taps",
     "conv_transpose2d type=bf16 x=1x4x6x6 oc=2 k=3",
     {"intermediates.partial_sums=bf16"}},
    {"narrowed_split_k", "matmul type=f16 x=8x64 w=64x8", {"intermediates.partial_sums=f16"}},
    {"narrowed_everything",
     "avgpool2d type=bf16 x=1x4x9x9 k=3",
     {"intermediates.partial_sums=bf16"}},
    {"fft", "conv2d x=1x14x7x7 oc=4 k=7x7 pad=1 data=ints seed=1", {"transform=fft"}},
    {"tf32_truncated", "matmul x=8x16 w=16x8", {"operands=tf32", "operand_rounding=truncate"}},
    {"v100",
     "matmul type=f16 x=1x131072 w=131072x4 data=positive",
     {"accumulator_rounding=truncate"}},
    {"a100",
     "matmul type=f16 x=1x131072 w=131072x4 data=positive",
     {"accumulator_rounding=truncate"}},
    {"h100",
     "matmul type=f16 x=1x131072 w=131072x4 data=positive",
     {"accumulator_rounding=truncate"}},
    {"h100_tf32", "matmul x=8x16 w=16x8", {"operands=tf32", "operand_rounding=truncate"}},
    {"flash_attention",
     "attention type=bf16 x=1x2x8x64 keys=200",
     {"intermediates.probabilities=bf16"}},
    {"flash_attention_fma",
     "attention type=f16 x=1x2x8x64 keys=200",
     {"intermediates.probabilities=f16"}},
    {"q8_0_activations",
     "fully_connected x=8x64 oc=8 wtype=s4 block=32",
     {"activations=int8", "activation_block=32"}},
    {"q8_k_activations",
     "fully_connected x=1x36 oc=1 bias=0 wtype=s8 values.w=1 values.x=127,"
     "0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.4,0.4,0.4,0.4",
     {"activations=int8", "activation_block=256"}},
    {"nan_rows", "attention x=1x1x6x4 keys=2 causal=bottom_right", {"empty_rows=nan"}},
};

class Engines : public testing::TestWithParam<Engine> {};

TEST_P(Engines, PassWhenDeclared) {
  const Variant variant = Open("correct:" + GetParam().variant);
  WorkerLink link(variant);
  Trial trial(ParseCase(GetParam().line));
  const Outcome outcome = Check(trial, link);
  EXPECT_EQ(outcome.verdict, Verdict::kPass) << outcome.message;
}

TEST_P(Engines, FailWhenNotAndAreToldWhatToDeclare) {
  const Variant variant = Open("correct:" + GetParam().variant + "+undeclared");
  WorkerLink link(variant);
  Trial trial(ParseCase(GetParam().line));
  ASSERT_TRUE(Check(trial, link).Failed());
  const FailureGroup group = {.shrunk = GetParam().line, .original = GetParam().line};
  const Precision precision = PrecisionOfGroup(group, {}, variant, Clock::time_point::max());
  EXPECT_EQ(precision.passes_with, GetParam().needs) << precision.finding;
}

INSTANTIATE_TEST_SUITE_P(, Engines, testing::ValuesIn(kEngines), [](const auto& engine) {
  return engine.param.variant + "_" + std::to_string(engine.index);
});

// Both parts have one score, and the logarithm of their sum is rounded at that score's size.
TEST(FlashAttention, MayMergeItsPartsAtALargeScore) {
  const Variant variant = Open("correct:flash_attention");
  WorkerLink link(variant);
  Trial trial(ParseCase(
      "attention type=f16 x=1x1x1x1 keys=67 values.key=56 values.value=1.999 values.x=101"));
  const Outcome outcome = Check(trial, link);
  EXPECT_EQ(outcome.verdict, Verdict::kPass) << outcome.message;
}

TEST(CorrectBackends, PassWhereEqualSumsRoundAlikeOrAnInfinityMeetsZero) {
  for (const auto& [name, line] :
       {std::pair(
            "bias_after_rounding",
            "conv_transpose2d type=f16 x=1x1x1x1 oc=570 k=2x1 act=relu6 data=constant seed=3"),
        {"serial", "fully_connected x=1x20 oc=69 data=constant seed=1"},
        {"bias_first", "fully_connected x=1x10 oc=111 act=relu6 data=constant seed=12155"},
        {"q8_0_activations",
         "fully_connected x=2x1 oc=97 act=relu6 wtype=s8 special=inf seed=3"}}) {
    const Variant variant = Open(std::string("correct:") + name);
    WorkerLink link(variant);
    Trial trial(ParseCase(line));
    const Outcome outcome = Check(trial, link);
    EXPECT_FALSE(outcome.Failed()) << outcome.message;
  }
}

TEST(SymmetricWeights, AreSparedOnlyTheCasesThatHoldMinus128) {
  const auto verdict = [](const std::string& variant, const std::string& line) {
    const Variant opened = Open("correct:" + variant);
    WorkerLink link(opened);
    Trial trial(ParseCase(line));
    return Check(trial, link).verdict;
  };
  const std::string line = "matmul x=4x32 w=32x4 wtype=s8 data=extremes";
  EXPECT_EQ(verdict("symmetric_weights", line + " wmax=127"), Verdict::kPass);
  EXPECT_EQ(verdict("symmetric_weights", line), Verdict::kUnsupported);
  EXPECT_EQ(verdict("symmetric_weights+undeclared", line), Verdict::kFail);
}

// What PyTorch, cuDNN and Triton gave, in one element. The others are right.
struct Seen {
  const char* line;
  int64_t index;
  double value;
  worker::Settings declared;
};

TEST(RealResults, PassOnlyUnderTheirDeclarations) {
  const std::vector<Seen> results = {
      {"rms_norm type=bf16 x=3 values.gamma=1,2,3 values.x=1,2,3",
       2,
       4.1875,
       {{"intermediates.normalized", "bf16"}}},
      {"group_norm type=bf16 x=1x2 values.beta=0 values.gamma=1 values.x=1,0.72265625",
       0,
       1.015625,
       {{"intermediates.statistics", "bf16"}}},
      {"softmax type=bf16 x=2x1 axis=0 values.x=1,2",
       0,
       0.267578125,
       {{"intermediates.probabilities", "bf16"}}},
      {"conv_transpose2d type=bf16 x=1x1x1x3 oc=1 k=1x2 dilation=1x2 output_padding=0x1 "
       "values.bias=0 values.w=-4.53125,4.15625 values.x=1,2,3",
       2,
       -9.5,
       {{"intermediates.partial_sums", "bf16"}}},
      {"conv2d x=1x14x7x7 oc=1 k=7x7 data=ints seed=1", 0, 197.99997F, {{"transform", "fft"}}},
      // 6.390625 times 0.282958984375, which are the operands without their last 13 bits.
      {"matmul x=1x1 w=1x1 values.w=6.3921714 values.x=0.28317478",
       0,
       6.390625 * 0.282958984375,
       {{"operands", "tf32"}, {"operand_rounding", "truncate"}}},
  };
  for (const Seen& seen : results) {
    const Case test = ParseCase(seen.line);
    Stage stage(test, nullptr);
    std::vector<double> actual;
    for (const double value : stage.Expected().Values()[0]) {
      actual.push_back(RoundTo(stage.signature.outputs[0].type, value));
    }
    actual[seen.index] = seen.value;
    Claims claims;
    claims.Add(seen.declared);
    const Outcome outcome = JudgeOutput(stage, 0, claims.arithmetic, actual, nullptr);
    EXPECT_EQ(outcome.verdict, Verdict::kPass) << seen.line << ": " << outcome.message;
    EXPECT_TRUE(JudgeOutput(stage, 0, {}, actual, nullptr).Failed()) << seen.line;
  }
}

TEST(TruncatingStores, AreCaughtByQuickInEveryOpThatRounds) {
  std::vector<Variant> faults = OpenBackend("faulty", {.in_process = true});
  std::erase_if(faults, [](const Variant& v) { return !v.name.starts_with("truncating_"); });
  ASSERT_GE(faults.size(), 19);
  const auto failures = Failures(LoadSuite("quick", {}), Pointers(faults), true, 1);
  for (size_t f = 0; f < faults.size(); ++f) EXPECT_FALSE(failures[f].empty()) << faults[f].name;
}

// All are slight on some data, where a wide enough declaration would hide them.
TEST(Bugs, AreNotExcusedAsRoundings) {
  const Suite suite = LoadSuite("quick", {.cases = 250});
  for (const std::string name :
       {"sample_variance", "eps_omitted", "eps_outside_root", "eps_fixed", "missed_rescale",
        "softmax_missed_rescale", "flash_scale_off", "flash_block_lost", "nibble_minus_8",
        "requantize_truncates", "average_truncates", "pads_transposed"}) {
    const Variant fault = Open("faulty:" + name);
    const std::vector<FailureGroup> groups = Triage(Failures(suite, {&fault}, false, 1)[0], {});
    EXPECT_FALSE(groups.empty()) << name;
    for (const FailureGroup& group : groups) {
      // It errs by 1.5% at most, and from 33 terms up, as sums in f16 could.
      const bool coarse =
          name == "sample_variance" &&
          group.precision.finding.starts_with("passes with accumulator=f16, which is so coarse");
      if (coarse) continue;
      EXPECT_THAT(group.precision.finding, StartsWith("no declaration explains it"))
          << name << " on " << group.original;
    }
  }
}

}  // namespace
}  // namespace opcert::detection
