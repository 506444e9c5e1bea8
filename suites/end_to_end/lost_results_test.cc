// However a command ends, what it has found is written.
#include <sys/stat.h>

#include <csignal>

#include "generators/case/case_line.h"
#include "suites/end_to_end/program.h"
#include "suites/run/run.h"
#include "suites/runner/catalog.h"
#include "suites/runner/interrupt.h"

namespace opcert {
namespace {

using namespace std::string_literals;
using testing::Contains;

constexpr const char* kFails = "fully_connected x=2x5 oc=4";
constexpr const char* kPasses = "fully_connected x=1x2 oc=2";
constexpr const char* kWrongGolden =
    "fully_connected x=1x1 oc=1 bias=0 values.x=1 values.w=1 values.y=7";
constexpr int kWholeRunStarts = 3;  // To list the variants, to open one, and to run the cases.

class Results : public Program {
 protected:
  Results() { List({kFails, kPasses}); }

  void List(const std::vector<std::string>& lines) {
    std::string text;
    for (const std::string& line : lines) text += line + "\n";
    Save("cases.txt", text);
  }

  static std::string Run(const std::string& variant = "wrong") {
    return "run --suite cases.txt --jobs 1 --json r.json --backend ./broken.so:" + variant;
  }

  // A launcher that does this in place of starting each worker after the first few.
  static std::string After(int starts, const std::string& action) {
    return " --launcher " +
           ShellWord(fmt::format("echo >>starts; [ $(wc -l <starts) -le {} ] || {{ {}; }}; exec",
                                 starts, action));
  }
};

TEST_F(Results, AFailureOnNanIsShrunkToAnEnd) {
  for (const std::string command : {"shrink 'maxpool2d x=1x1x1x1 k=1 special=nan'",
                                    "run --suite special --op maxpool2d --cases 20 --jobs 1"}) {
    EXPECT_EQ(Opcert(command + " --backend faulty:maximum_drops_nan --json r.json"), 1) << output;
    EXPECT_TRUE(Saved().complete);
    EXPECT_THAT(Saved().failures.at(0).shrunk, HasSubstr("nan"));
  }
}

TEST_F(Results, WrongGoldenValuesCostOnlyTheirCase) {
  // Enough for several cases to share a batch.
  std::vector<std::string> lines(200, kPasses);
  lines[0] = lines[3] = kFails;
  lines[2] = kWrongGolden;
  List(lines);
  EXPECT_EQ(Opcert(Run()), 2);
  const Report report = Saved();
  EXPECT_FALSE(report.complete);
  EXPECT_EQ(report.Summary().checks, 199);
  EXPECT_EQ(report.Summary().failed, 2);
  EXPECT_THAT(report.failures.at(0).shrunk, HasSubstr("x=1x1 oc=3"));
  EXPECT_THAT(report.notes, Contains(HasSubstr("the oracle gives 1")));
}

TEST_F(Results, ACaseThatNeedsTooMuchMemoryCostsOnlyItself) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "ASan cannot start under a limit on address space";
#endif
  List({kFails, "fully_connected x=1x100000000 oc=1", kPasses});
  EXPECT_EQ(Shell("ulimit -v 600000; ./opcert " + Run()), 2);
  EXPECT_EQ(Saved().Summary().checks, 2) << output;
  EXPECT_THAT(Saved().notes, Contains(HasSubstr("x=1x100000000 oc=1: out of memory")));
}

TEST_F(Results, GoldenValuesDoNotStopShrinking) {
  EXPECT_EQ(Opcert("shrink --json r.json --backend ./broken.so:wrong 'fully_connected x=2x2 oc=4 "
                   "bias=0 values.x=3 values.w=5 values.y=30'"),
            1)
      << output;
  EXPECT_THAT(Saved().failures.at(0).shrunk, HasSubstr(" oc=3 "));
}

TEST_F(Results, OutlastAStdoutThatIsFullOrClosed) {
  ASSERT_EQ(Opcert(Run() + " && false || mv r.json whole.json"), 0);
  const std::string one_case = " --json r.json --backend ./broken.so:wrong " + ShellWord(kFails);
  for (const std::string& command : {Run(), "replay" + one_case, "shrink" + one_case,
                                     "bench" + one_case, "merge whole.json --json r.json"s}) {
    for (const char* streams : {" >/dev/full", " >&-", " <&- >&- 2>&-"}) {
      std::filesystem::remove(folder / "r.json");
      EXPECT_EQ(Opcert(command + streams), 2) << command << streams;
      EXPECT_THAT(ReadFile(folder / "r.json"), HasSubstr(kFails)) << command << streams;
    }
  }
}

TEST_F(Results, OneBadPathCostsNoOtherReport) {
  for (const char* bad : {"/dev/full", "missing/r.xml"}) {
    EXPECT_EQ(Shell("rm -rf r.* corpus; ./opcert " + Run() +
                    " --html r.html --results r.tsv --corpus corpus --junit " + bad),
              2);
    EXPECT_THAT(output, HasSubstr("cannot write "s + bad));
    EXPECT_THAT(output, HasSubstr("1 failed"));
    EXPECT_EQ(Shell("ls r.json r.html r.tsv corpus/*.txt"), 0) << output;
  }
}

TEST_F(Results, EachSignalWhileShrinkingLeavesAnIncompleteReport) {
  for (const std::string signal : {"INT", "TERM", "HUP", "QUIT", "USR1", "XCPU"}) {
    EXPECT_EQ(Shell("rm -f starts r.json; env --default-signal ./opcert " + Run() +
                    After(kWholeRunStarts, "kill -" + signal + " $PPID; sleep 600")),
              130)
        << signal;
    EXPECT_THAT(output, HasSubstr("interrupted"));
    EXPECT_FALSE(Saved().complete);
    EXPECT_EQ(Saved().failures.at(0).shrunk, kFails);
  }
}

TEST_F(Results, ShrinkingThatIsCutShortKeepsItsProgress) {
  // The next two workers confirm and shrink the failure.
  EXPECT_EQ(Opcert(Run() + After(kWholeRunStarts + 2, "kill $PPID; sleep 600")), 130);
  EXPECT_THAT(Saved().failures.at(0).shrunk, HasSubstr("x=1x1 oc=3"));
  EXPECT_EQ(Shell("./opcert replay --backend ./broken.so:wrong " +
                  ShellWord(Saved().failures.at(0).shrunk)),
            1);
}

TEST_F(Results, ShrinkingHeedsTheTimeLimit) {
  EXPECT_EQ(Opcert(Run() + " --time 2" + After(kWholeRunStarts, "sleep 600")), 1);
  EXPECT_THAT(Saved().notes, Contains(HasSubstr("--time ran out")));
  EXPECT_EQ(Saved().failures.at(0).shrunk, kFails);
}

TEST_F(Results, ReplayAndBenchKeepWhatCameBeforeTheirEnd) {
  // Two workers for each variant open it.
  const std::string flags =
      " --json r.json --backend ./broken.so:wrong --backend ./broken.so:sound";
  EXPECT_EQ(Opcert("replay " + ShellWord(kFails) + flags + After(5, "kill $PPID; sleep 600")), 130);
  EXPECT_FALSE(Saved().complete);
  EXPECT_EQ(Saved().Summary().failed, 1);
  List({kFails, kWrongGolden});
  EXPECT_EQ(Opcert("bench cases.txt --seconds 0.001" + flags), 2);
  EXPECT_THAT(ReadFile(folder / "r.json"),
              testing::AllOf(HasSubstr(kFails), HasSubstr("\"complete\": false")));
}

TEST_F(Results, ACrashAfterWhichTheBackendIsLostIsNamed) {
  std::vector<std::string> lines(200, kPasses);
  lines[1] = kFails;
  List(lines);
  EXPECT_EQ(Opcert(Run("abort") + After(kWholeRunStarts, "exit 1")), 3);
  const Report report = Saved();
  EXPECT_EQ(report.Summary().passed, 1);
  EXPECT_EQ(report.failures.at(0).kind, FailureKind::kCrash);
  EXPECT_EQ(report.failures.at(0).shrunk, kFails);
}

TEST_F(Results, AJobThatNeverLooksAtSignalsIsLeftBehind) {
  const auto run = [&] {
    CatchInterrupts();
    const auto cases = [](int64_t first, int64_t /*count*/) {
      if (first == 1) {
        std::raise(SIGTERM);
        while (true) pause();
      }
      return std::vector{ParseCase(kFails)};
    };
    RunSuite({.sources = {{.count = 2, .cases = cases}}},
             OpenBackend((folder / "broken.so:wrong").string(), {}),
             {.deliver = [&](const Report& report) { Save("r.json", ReportJson(report)); }});
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(130), "interrupted");
  EXPECT_FALSE(Saved().complete);
  EXPECT_EQ(Saved().failures.at(0).shrunk, kFails);
}

TEST_F(Results, ACommandWithNoneStopsToo) {
  ASSERT_EQ(mkfifo((folder / "slow.json").c_str(), 0600), 0);
  // The pipe opens once opcert reads it, and then stays silent.
  EXPECT_EQ(Shell("./opcert diff slow.json slow.json & exec 3>slow.json; kill $!; wait $!"), 130);
  EXPECT_THAT(output, HasSubstr("interrupted"));
}

}  // namespace
}  // namespace opcert
