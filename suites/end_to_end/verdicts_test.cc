// What each command and report makes of a check that proves nothing.
#include <fmt/core.h>

#include "suites/end_to_end/program.h"
#include "suites/exchange/npy.h"

namespace opcert {
namespace {

using Verdicts = Program;

// On broken.so:coarse, which declares that it sums in bf16.
const std::string kWeak = "fully_connected x=1x4096 oc=2";
const std::string kSharp = "fully_connected x=1x2 oc=2 data=ints";

TEST_F(Verdicts, ARunNamesInconclusiveListedCasesAndAStrictOneFails) {
  Save("list.txt", kSharp + "\n" + kWeak + "\n");
  const std::string run = "run --backend ./broken.so:coarse --suite list.txt --json r.json";
  EXPECT_EQ(Opcert(run + " --junit r.xml --html r.html"), 0) << output;
  for (const std::string& text :
       {output, ReadFile(folder / "r.xml"), ReadFile(folder / "r.html")}) {
    EXPECT_THAT(text, HasSubstr(kWeak));
  }
  const Report report = Saved();
  ASSERT_EQ(report.inconclusive.size(), 1);
  EXPECT_EQ(report.inconclusive[0].line, kWeak);
  EXPECT_EQ(report.Summary(), (Counts{.checks = 2, .passed = 1, .inconclusive = 1}));
  EXPECT_LT(report.variants[0].cells[0].sensitivity.value_or(Sensitivity{0, 1}).smallest_error,
            1e-6);
  EXPECT_EQ(Opcert(run + " --strict"), 1);

  for (const char* shard : {"1", "2"})
    Opcert(run + " --strict --shard " + shard + "/2; mv r.json " + shard);
  EXPECT_EQ(Opcert("merge 1 2"), 1);
  EXPECT_THAT(output, HasSubstr(kWeak));
}

TEST_F(Verdicts, DiffCountsAPassThatBecameInconclusiveAsLost) {
  Save("list.txt", kSharp + "\n" + kWeak + "\n");
  Opcert("run --backend ./broken.so:sound --suite list.txt --json old.json");
  Opcert(
      "run --backend ./broken.so:coarse --suite list.txt --json new.json; sed -i s/coarse/sound/ "
      "new.json");
  EXPECT_EQ(Opcert("diff old.json new.json"), 1);
  EXPECT_THAT(output, HasSubstr("1 of 2 inconclusive, was 0"));
}

TEST_F(Verdicts, DiffFindsNothingBetweenARunAndItsMergedShards) {
  const std::string run =
      "run --backend faulty:pads_transposed --op conv2d --cases 60 --no-shrink --jobs 1 --json ";
  ASSERT_EQ(Opcert(run + "whole.json"), 1);
  for (const std::string shard : {"1", "2", "3"})
    Opcert(fmt::format("{0}{1} --shard {1}/3", run, shard));
  ASSERT_EQ(Opcert("merge 1 2 3 --json r.json"), 1);
  Report merged = Saved();
  ASSERT_EQ(merged.failures.size(), Saved("whole.json").failures.size());
  // Another of its cases may stand for a merged group.
  merged.failures[0].shrunk = merged.failures[0].original = "conv2d x=1x1x1x1 oc=1 k=2 pad=same";
  Save("r.json", ReportJson(merged));
  for (const char* reports : {"whole.json r.json", "r.json whole.json"}) {
    EXPECT_EQ(Opcert(std::string("diff ") + reports), 0);
    EXPECT_EQ(output, "NO WORSE: 0 new, 0 spread, 0 fixed, 0 lost support\n");
  }
}

TEST_F(Verdicts, DiffSeesOneFailureTakeThePlaceOfAnother) {
  for (const std::string features : {"3", "4"}) {
    Save("list.txt", fmt::format("{}\nfully_connected x=1x2 oc={}\n", kSharp, features));
    Opcert("run --backend ./broken.so:wrong --suite list.txt --no-shrink --json " + features);
  }
  EXPECT_EQ(Opcert("diff 3 4"), 1);
  EXPECT_THAT(output, HasSubstr("1 new"));
}

TEST_F(Verdicts, ReplayJudgeAndBenchSaySo) {
  EXPECT_EQ(
      Opcert("replay '" + kWeak + "' --backend ./broken.so:sound --backend ./broken.so:coarse"), 1);
  EXPECT_THAT(output, HasSubstr("inconclusive broken:coarse"));
  EXPECT_THAT(output, HasSubstr("100% of elements checked"));
  EXPECT_EQ(Opcert("bench '" + kWeak + "' --backend ./broken.so:coarse --seconds 0.001"), 0);
  EXPECT_THAT(output, HasSubstr("inconclusive"));
  Opcert("export '" + kWeak + "' case");
  EXPECT_EQ(Opcert("judge case case/expected.npy"), 0);
  EXPECT_EQ(Opcert("judge case case/expected.npy --declare accumulator=bf16"), 1);
  EXPECT_THAT(output, HasSubstr("inconclusive: an output of zeros would pass too"));
}

TEST_F(Verdicts, JudgePassesNoConstantOutputAtAModelsSize) {
  const auto judge = [&](const std::string& line, double value, const std::string& flags = "") {
    EXPECT_EQ(Opcert("export '" + line + "' case"), 0) << output;
    Array y = ReadNpy(folder / "case/expected.npy");
    std::ranges::fill(y.values, value);
    WriteNpy(folder / "y.npy", y, ElementType::kF32);
    EXPECT_EQ(Opcert("judge case y.npy " + flags + "; code=$?; rm -r case; exit $code"), 1) << line;
    return output;
  };
  EXPECT_THAT(
      judge("attention type=bf16 x=1x4x1x128 kv_heads=1 keys=64", kNan, "--declare operands=bf16"),
      HasSubstr("FAIL"));
  judge("softmax type=f16 x=1x131072", 0);
  judge("avgpool2d type=f16 x=1x1x64x64 k=64 values.x=1", 0.5, "--declare accumulator=f16");
}

TEST_F(Verdicts, PoisonFailsHoweverWideTheInterval) {
  Opcert("export 'softmax type=f16 x=1x256' case");
  WriteNpy(folder / "y.npy", {{1, 256}, std::vector<double>(256, 61280)}, ElementType::kF16);
  EXPECT_EQ(Opcert("judge case y.npy --declare accumulator=bf16"), 1);
  EXPECT_THAT(output, HasSubstr("FAIL"));
}

TEST_F(Verdicts, ResultsAreSplitByWeightType) {
  Save("list.txt", kSharp + "\n" + kSharp + " wtype=s4\n");
  Opcert(
      "run --backend ./broken.so:sound --suite list.txt --json r.json --junit r.xml --html r.html");
  EXPECT_THAT(ReadFile(folder / "r.html"),
              testing::AllOf(HasSubstr("f32/s4"), HasSubstr("<td>1&nbsp;passed</td>"),
                             HasSubstr("catches errors of 1 part in")));
  EXPECT_THAT(output, HasSubstr("f32/s4 unsupported"));
  EXPECT_THAT(ReadFile(folder / "r.xml"), HasSubstr("fully_connected f32/s4"));
  const std::vector<Cell> cells = Saved().variants[0].cells;
  ASSERT_EQ(cells.size(), 2);
  EXPECT_EQ(cells[1].wtype, "s4");
  EXPECT_EQ(cells[1].counts, (Counts{.checks = 1, .unsupported = 1}));
}

TEST_F(Verdicts, MisconductBesideARightAnswerFails) {
  Save("list.txt", kSharp + "\n");
  for (const auto& [variant, message] :
       {std::pair<std::string, const char*>{"abort_in_close", "in close, killed by signal"},
        {"modifies_and_refuses", "changed its input x"},
        {"misnamed_range", "range.weights"},
        {"late_over_read", "declared in open"},
        {"late_opt_in", "declared in open"}}) {
    for (const std::string& command :
         {std::string("run --suite list.txt"), "replay '" + kSharp + "'",
          std::string("bench list.txt --seconds 0.001")}) {
      EXPECT_EQ(Opcert(fmt::format("{} --backend ./broken.so:{}", command, variant)), 1) << output;
      EXPECT_THAT(output, HasSubstr(message));
    }
  }
}

TEST_F(Verdicts, ARangeMayNameAnyInput) {
  Opcert("export 'softmax x=3' case");
  for (const std::string input : {"x", "w", "bias", "w_offset", "w_scale", "y_zero_point", "gamma",
                                  "beta", "key", "value", "mask"}) {
    EXPECT_EQ(Opcert("judge case case/expected.npy --declare range." + input + "=-9,9"), 0)
        << output;
  }
  EXPECT_EQ(Opcert("judge case case/expected.npy --declare range.weights=-9,9"), 2);
}

}  // namespace
}  // namespace opcert
