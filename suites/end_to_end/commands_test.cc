// The commands that opcert prints or runs work, whatever the names in them.
#include "suites/end_to_end/program.h"

namespace opcert {
namespace {

constexpr const char* kReplay = "replay 'fully_connected x=1x2 oc=3' --json r.json ";

TEST_F(Program, AVariantMayHaveAnyName) {
  ASSERT_EQ(Shell("mkdir a:b && cp broken.so a:b/"), 0);
  for (const std::string path : {"./broken.so", "a:b/broken.so"}) {
    EXPECT_EQ(Opcert(kReplay + ("--backend " + ShellWord(path + ":wrong/a: 'b.so"))), 1) << output;
    EXPECT_EQ(Shell(Saved().failures.at(0).replay), 1) << output;
  }
}

TEST_F(Program, AWorkersPathMayHoldASpaceBehindEitherKindOfLauncher) {
  std::filesystem::create_directory(folder / "it's here");
  std::filesystem::create_symlink(LibraryDirectory() / "opcert-worker",
                                  folder / "it's here/worker");
  // Like ssh, this joins its arguments for another shell.
  Save("remote", "exec sh -c \"$*\"");
  for (const char* launcher : {"", " --launcher env", " --launcher 'sh remote'"}) {
    EXPECT_EQ(Opcert(kReplay +
                     ("--backend ./broken.so:wrong --worker " + ShellWord("./it's here/worker")) +
                     launcher),
              1)
        << output;
    EXPECT_EQ(Shell(Saved().failures.at(0).replay), 1) << output;
  }
}

TEST_F(Program, AReplayKeepsTheTimeLimit) {
  EXPECT_EQ(Opcert(kReplay + std::string("--backend ./broken.so:wrong --timeout 77")), 1);
  EXPECT_THAT(Saved().failures.at(0).replay, HasSubstr("--timeout 77"));
}

TEST_F(Program, APassingReplayShowsASmallCasesTensors) {
  EXPECT_EQ(Opcert("replay --backend ./broken.so:sound 'fully_connected x=1x2 oc=1 bias=0 "
                   "values.x=1,2 values.w=3'"),
            0);
  EXPECT_THAT(output, HasSubstr("x         [1x2] 1 2\n"));
  EXPECT_THAT(output, HasSubstr("actual    [1x1] 9\n"));
}

}  // namespace
}  // namespace opcert
