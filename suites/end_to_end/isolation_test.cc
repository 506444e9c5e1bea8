#include "suites/end_to_end/program.h"

namespace opcert {
namespace {

std::string Sweep(const std::string& variant, int cases = 30) {
  return "run --op fully_connected --jobs 1 --json r.json --backend ./broken.so:" + variant +
         " --cases " + std::to_string(cases);
}

struct Fault {
  const char* variant;
  FailureKind kind;
  const char* shrunk;  // After the smallest shape that triggers it.
  const char* message;
};

class Caught : public Program, public testing::WithParamInterface<Fault> {};

TEST_P(Caught, WithItsKindAndShrunk) {
  const Fault& fault = GetParam();
  const bool hangs = fault.kind == FailureKind::kTimeout;
  ASSERT_EQ(Opcert(Sweep(fault.variant, hangs ? 12 : 30) + (hangs ? " --timeout 1" : "")), 1)
      << output;
  const Report report = Saved();
  ASSERT_EQ(report.failures.size(), 1) << output;
  const FailureGroup& group = report.failures[0];
  EXPECT_EQ(group.kind, fault.kind);
  EXPECT_EQ(group.shrunk, std::string("fully_connected x=1x1 oc=3") + fault.shrunk);
  EXPECT_THAT(group.message, HasSubstr(fault.message));
  EXPECT_EQ(group.count, report.Summary().failed);
  EXPECT_EQ(report.Summary().checks, hangs ? 12 : 30);
  EXPECT_EQ(Shell(group.replay + " --timeout 1"), 1) << output;
}

constexpr const char* kOnes = " values.bias=0 values.w=1 values.x=1";
INSTANTIATE_TEST_SUITE_P(
    Faults, Caught,
    testing::Values(Fault{"wrong", FailureKind::kMismatch, kOnes, "y[0,2] expected 1, got 0"},
                    Fault{"unwritten", FailureKind::kMismatch, kOnes, "never written"},
                    Fault{"over_read", FailureKind::kMemory, "", "past the end of x"},
                    Fault{"under_read", FailureKind::kMemory, " guard=before",
                          "before the start of x"},
                    Fault{"over_write", FailureKind::kMemory, "", "past the end of y"},
                    Fault{"scratch", FailureKind::kMemory, "", "past the end of scratch"},
                    Fault{"modifies", FailureKind::kMemory, "", "changed its input x"},
                    Fault{"segfault", FailureKind::kCrash, "", ""},
                    Fault{"abort", FailureKind::kCrash, "", "signal 6"},
                    Fault{"exit", FailureKind::kCrash, "", "exit(0)"},
                    Fault{"hang", FailureKind::kTimeout, "", "no answer"},
                    Fault{"flood", FailureKind::kTimeout, "", "no answer"},
                    Fault{"shape", FailureKind::kShape, "", "shape 1x2, expected 1x3"},
                    Fault{"error", FailureKind::kError, "", "no luck"}),
    [](const auto& info) { return info.param.variant; });

TEST_F(Program, ASoundBackendPassesHoweverMuchItPrints) {
  EXPECT_EQ(Opcert(Sweep("sound", 300)), 0) << output;
  EXPECT_EQ(Opcert(Sweep("chatty")), 0) << output;
  EXPECT_EQ(Opcert(Sweep("sound") + " --suite invalid"), 0) << output;
}

TEST_F(Program, WhatABackendPrintsIsShownAsText) {
  ASSERT_EQ(Opcert("replay 'fully_connected x=1x1 oc=3' --backend ./broken.so:abort --json r.json"),
            1);
  EXPECT_THAT(output, HasSubstr("last words \\x1b[31m"));
  EXPECT_THAT(Saved().failures.at(0).log, HasSubstr("last words"));
}

TEST_F(Program, RepeatedRunsAreComparedBitwise) {
  ASSERT_EQ(Opcert("replay 'fully_connected x=1x9 oc=3 repeat=2' --backend ./broken.so:unsteady"),
            1);
  EXPECT_THAT(output, HasSubstr("nondeterministic"));
}

TEST_F(Program, AcceptingAnInvalidCaseFails) {
  ASSERT_EQ(Opcert(Sweep("gullible") + " --suite invalid"), 1);
  EXPECT_EQ(Saved().failures.at(0).kind, FailureKind::kAcceptedInvalid);
}

TEST_F(Program, AFailureThatNeedsAnEarlierCaseNamesIt) {
  Save("cases.txt",
       "fully_connected x=1x2 oc=2\nfully_connected x=1x2 oc=1\nfully_connected x=1x3 oc=2\n"
       "fully_connected x=1x2 oc=4\n");
  ASSERT_EQ(Opcert("run --suite cases.txt --jobs 1 --backend ./broken.so:stateful --json r.json"),
            1);
  const FailureGroup group = Saved().failures.at(0);
  EXPECT_THAT(group.preceded_by, testing::ElementsAre("fully_connected x=1x2 oc=1"));
  EXPECT_EQ(Shell(group.replay), 1) << output;
}

TEST_F(Program, ABackendOnWhichNothingPassesFails) {
  EXPECT_EQ(Opcert(Sweep("nothing")), 1);
  EXPECT_THAT(output, HasSubstr("nothing passed"));
}

TEST_F(Program, ABackendThatCannotStartExitsWith3) {
  EXPECT_EQ(Opcert(Sweep("no_device")), 3);
  EXPECT_THAT(output, HasSubstr("plug it in"));
  EXPECT_EQ(Opcert(Sweep("lax")), 3);
  EXPECT_THAT(output, HasSubstr("epsilon"));
  Save("junk.so", "not a library");
  EXPECT_EQ(Opcert("run --backend ./junk.so"), 3);
  EXPECT_THAT(output, HasSubstr("cannot be loaded"));
}

TEST_F(Program, CtrlCLeavesAPartialReportAndNoProcess) {
  Save("cases.txt", "fully_connected x=1x2 oc=2\nfully_connected x=1x2 oc=3\n");
  // The worker is found by the plugin that it has mapped, and is given time to reach the hang.
  const std::string workers =
      "grep -qs " + ShellWord((folder / "broken.so").string()) + " /proc/[0-9]*/maps";
  EXPECT_EQ(
      Shell("./opcert run --suite cases.txt --jobs 1 --timeout 500 --backend ./broken.so:hang "
            "--json r.json & seen=0; while [ $seen -lt 20 ]; do sleep 0.1; if " +
            workers + "; then seen=$((seen + 1)); else seen=0; fi; done; kill -INT $!; wait $!"),
      130)
      << output;
  EXPECT_FALSE(Saved().complete);
  EXPECT_EQ(Saved().Summary().passed, 1);
  EXPECT_EQ(Shell("for i in $(seq 100); do " + workers + " || exit 0; sleep 0.1; done; exit 1"), 0);
}

TEST_F(Program, APausedMachineIsNoHang) {
  // The worker stops first and goes on last, so opcert waits for it throughout.
  EXPECT_EQ(Shell("./opcert replay 'fully_connected x=1x2 oc=3' --backend ./broken.so:stops "
                  "--timeout 3 & until [ -s stopped ]; do sleep 0.1; done; sleep 0.2; "
                  "kill -STOP $!; sleep 4; kill -CONT $!; sleep 0.3; kill -CONT $(cat stopped); "
                  "wait $!"),
            0)
      << output;
}

TEST_F(Program, JobsAndShardsChangeNoVerdict) {
  const std::string run =
      "run --op fully_connected --cases 600 --seed 9 --backend ./broken.so:wrong";
  Opcert(run + " --jobs 1 --json one.json");
  Opcert(run + " --jobs 3 --json three.json");
  Opcert(run + " --jobs 3 --take-turns --json turns.json");
  Report one = Saved("one.json");
  Report three = Saved("three.json");
  Report turns = Saved("turns.json");
  one.seconds = three.seconds = turns.seconds = 0;
  EXPECT_EQ(ReportJson(one), ReportJson(turns));
  EXPECT_GT(one.Summary().failed, 0);
  EXPECT_EQ(ReportJson(one), ReportJson(three));
  Counts shards;
  for (const char* shard : {"1/3", "2/3", "3/3"}) {
    Opcert(run + " --no-shrink --json r.json --shard " + shard);
    shards += Saved().Summary();
  }
  EXPECT_EQ(shards, one.Summary());
}

}  // namespace
}  // namespace opcert
