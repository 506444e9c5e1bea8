// What a report says of a failure is true.
#include <fmt/format.h>

#include "generators/case/case_line.h"
#include "suites/diagnose/diagnose.h"
#include "suites/end_to_end/program.h"
#include "suites/runner/catalog.h"

namespace opcert {
namespace {

class Diagnosed : public Program {
 protected:
  FailureGroup Shrunk(const std::string& line, const std::string& backend) {
    EXPECT_EQ(Opcert("shrink --json r.json --backend " + backend + " " + ShellWord(line)), 1)
        << output;
    return Saved().failures.at(0);
  }
};

TEST_F(Diagnosed, ABiasThatOnlyHidesASlightErrorIsNoNeed) {
  for (const auto& [line, fault] :
       {std::pair("conv2d x=1x3x4x4 oc=2 k=1 bias=0", "bf16_operands"),
        {"fully_connected type=bf16 x=4x9 oc=8 bias=0", "truncating_store"},
        {"conv2d type=f16 x=1x4x6x6 oc=4 k=3 groups=4 bias=0", "f16_accumulator"}}) {
    EXPECT_THAT(Shrunk(line, std::string("faulty:") + fault).needs,
                testing::Not(testing::Contains("bias=0")))
        << output;
  }
  EXPECT_THAT(Shrunk("conv2d layout=nc4hw4 x=1x4x3x3 oc=4 k=1 groups=2 bias=0",
                     "faulty:absent_bias_touched")
                  .needs,
              testing::IsSupersetOf({"bias=0", "layout=nc4hw4", "groups=2"}));
}

TEST_F(Diagnosed, ANeedListsEachValueThatFails) {
  EXPECT_THAT(Shrunk("fully_connected type=f16 x=2x3 oc=7", "faulty:store_overruns").needs,
              testing::ElementsAre("type=f16|bf16", "oc=7"));
}

TEST_F(Diagnosed, TheWorstErrorStandsBesideTheSmallestCase) {
  const FailureGroup group = Shrunk("softmax x=16384", "faulty:row_beyond_workgroup");
  EXPECT_THAT(group.shrunk, HasSubstr("x=1025"));
  EXPECT_GT(group.worst_error.value().error, 0.9);
  EXPECT_THAT(output, HasSubstr("worst in  softmax x=16384\n"));
}

TEST_F(Diagnosed, ALongSumOfBlocksShrinks) {
  EXPECT_EQ(
      Shrunk("matmul x=2x10944 w=10944x3 wtype=s8 block=32", "faulty:half_step_of_blocks").shrunk,
      "matmul x=1x192 w=192x1 wtype=s8 block=32");
}

TEST_F(Diagnosed, AFaultInEveryElementIsPlacedInNoColumn) {
  for (const char* fault : {"eps_outside_root", "eps_fixed"}) {
    Opcert(std::string(
               "run --op rms_norm --op layer_norm --cases 60 --json r.json --backend faulty:") +
           fault);
    EXPECT_THAT(Saved().failures.at(0).where, testing::Not(HasSubstr("only"))) << output;
  }
  EXPECT_THAT(Shrunk("fully_connected x=2x5 oc=7", "./broken.so:wrong").where,
              testing::StartsWith("only the last channel; in a larger case, channels 2 and up"));
}

TEST_F(Diagnosed, TheDepthOfAVolumeIsNotCalledABatch) {
  EXPECT_THAT(Shrunk("avgpool3d x=1x1x3x1x1 stride=2,1,1 k=2,1,1 ceil=1 count_pad=1",
                     "faulty_library:avgpool_counts_overhang")
                  .where,
              testing::StartsWith("only the last axis-2 position"));
}

TEST_F(Diagnosed, AFlakyFaultKeepsItsRepeatsAndStatesItsRate) {
  const FailureGroup group = Shrunk("fully_connected x=3x9 oc=8 repeat=20", "./broken.so:flaky");
  const Flakiness rate = group.flaky.value();
  EXPECT_NEAR(static_cast<double>(rate.failed) / rate.tries, 0.25, 0.12);
  EXPECT_THAT(output, HasSubstr(" runs failed"));
  EXPECT_THAT(group.shrunk, HasSubstr("x=1x1 oc=3"));
  // At one run in four, all of these pass once in 100.
  EXPECT_GE(ParseCase(group.shrunk).params.Int("repeat"), 16);
  EXPECT_EQ(Shell(group.replay), 1) << output;
}

// Any of these is what a report shows, if the time runs out after it.
TEST_F(Diagnosed, EveryStepOfAFlakyFaultHasItsRepeatsAndItsRate) {
  const Variant flaky = OpenBackend((folder / "broken.so:flaky").string(), {}).at(0);
  std::vector<Recurrence> steps;
  const auto keep = [&](const Recurrence& step, const std::string&) { steps.push_back(step); };
  int64_t spent = 0;
  Diagnose(ParseCase("fully_connected x=3x9 oc=8 repeat=20"), flaky, FailureKind::kNondeterministic,
           {.step = keep}, spent);
  ASSERT_GT(steps.size(), 1);
  for (const Recurrence& step : steps) {
    EXPECT_TRUE(step.flaky);
    EXPECT_GE(step.test.params.Int("repeat"), 16);
  }
}

TEST_F(Diagnosed, AFlakyFaultIsOneGroupThatRecurs) {
  ASSERT_EQ(Opcert("run --backend ./broken.so:flaky --op fully_connected --cases 100 --jobs 1 "
                   "--json r.json"),
            1);
  ASSERT_THAT(Saved().failures, testing::SizeIs(1)) << output;
  EXPECT_TRUE(Saved().failures[0].reproduced);
  EXPECT_TRUE(Saved().failures[0].flaky);
}

TEST_F(Diagnosed, AReplayThatReproducesIsNotSaidNotToRecur) {
  Save("cases.txt", "fully_connected x=1x2 oc=1\nfully_connected x=1x2 oc=4\n");
  ASSERT_EQ(Opcert("run --suite cases.txt --jobs 1 --backend ./broken.so:stateful"), 1);
  EXPECT_THAT(output, HasSubstr("it fails only after other cases"));
  EXPECT_THAT(output, testing::Not(HasSubstr("did not recur")));
}

TEST_F(Diagnosed, AWaivedBugThatMaySpoilItsWorkerIsNotBlamedOnLaterCases) {
  std::string cases = "fully_connected x=1x2 oc=1\nfully_connected x=1x2 oc=4\n";
  for (int oc = 5; oc < 50; ++oc) cases += "fully_connected x=1x2 oc=" + std::to_string(oc) + "\n";
  Save("cases.txt", cases);
  const auto failed = [&](const std::string& kinds) {
    Save("known.toml",
         "format = 1\n[[waiver]]\nreason = 'known'\nop = 'fully_connected'\nwhen = 'oc == 4'\nkind "
         "= " +
             kinds);
    Opcert(
        "run --suite cases.txt --jobs 1 --backend ./broken.so:stateful --waivers known.toml "
        "--no-shrink --json r.json");
    EXPECT_EQ(Saved().Summary().waived, 1) << output;
    return Saved().Summary().failed;
  };
  EXPECT_GT(failed("'mismatch'"), 32);
  EXPECT_EQ(failed("['mismatch', 'memory']"), 0);
}

TEST_F(Diagnosed, TheReportSaysWhenTheTimeForShrinkingRanOut) {
  const std::string run =
      "run --backend ./broken.so:wrong --op fully_connected --cases 30 --json r.json";
  ASSERT_EQ(Opcert(run + " --shrink-time 1e-12"), 1);
  EXPECT_THAT(output, HasSubstr("of --shrink-time ran out"));
  const FailureGroup group = Saved().failures.at(0);
  EXPECT_TRUE(group.cut_short);
  EXPECT_EQ(group.count, Saved().Summary().failed);
  ASSERT_EQ(Opcert(run), 1);
  EXPECT_FALSE(Saved().failures.at(0).cut_short);
}

TEST_F(Diagnosed, ShardsMergeIntoTheGroupsOfOneRun) {
  const std::string run =
      "run --op conv2d --cases 150 --backend faulty:same_ignores_dilation+returns_bias";
  ASSERT_EQ(Opcert(run + " --json one.json"), 1);
  for (const std::string shard : {"1", "2", "3"})
    Opcert(fmt::format("{0} --shard {1}/3 --json part{1}.json", run, shard));
  ASSERT_EQ(Opcert("merge part?.json --json r.json"), 1) << output;
  EXPECT_THAT(Saved("one.json").failures, testing::SizeIs(2));
  EXPECT_THAT(Saved().failures, testing::SizeIs(2)) << output;
}

}  // namespace
}  // namespace opcert
