#include <fmt/core.h>

#include "suites/end_to_end/program.h"
#include "suites/report/wording/unsupported.h"

namespace opcert {
namespace {

using testing::Not;

class Lacked : public Program {
 protected:
  const std::string blocks =
      "--backend " + ShellWord((LibraryDirectory() / "../../tests/blocks.so").string());

  int64_t ChecksOf(std::string_view op) {
    int64_t checks = 0;
    const Report report = Saved();
    for (const Cell& cell : report.variants.at(0).cells)
      checks += cell.op == op ? cell.counts.checks : 0;
    return checks;
  }
};

TEST_F(Lacked, OpsGetOneCaseEachAndOneLineInAll) {
  Opcert("run --backend correct_library --op bias_gelu --op vision --cases 3 --json r.json");
  EXPECT_GT(ChecksOf("conv3d"), 0);
  EXPECT_EQ(Opcert("run --backend correct_library --op bias_gelu --op conv2d --op softmax "
                   "--cases 260 --json r.json --junit r.xml --html r.html"),
            0);
  EXPECT_THAT(output, HasSubstr("note: correct_library lacks 2 ops: conv2d, softmax\n"));
  EXPECT_THAT(output, Not(HasSubstr("are unsupported")));
  EXPECT_EQ(ChecksOf("conv2d"), 1);
  EXPECT_GE(ChecksOf("bias_gelu"), 260);
  EXPECT_THAT(ReadFile(folder / "r.html"), HasSubstr("2 ops: conv2d, softmax"));
  EXPECT_THAT(ReadFile(folder / "r.xml"), Not(HasSubstr("conv2d f")));
}

TEST_F(Lacked, AnOpThatIsRefusedForItsOwnReasonsIsSweptWhole) {
  EXPECT_EQ(
      Opcert("run " + blocks + ":refuses --op fully_connected --op gelu --cases 260 --json r.json"),
      1);
  EXPECT_EQ(ChecksOf("fully_connected"), 260);
  EXPECT_EQ(ChecksOf("gelu"), 1);
}

TEST_F(Lacked, APortThatLooksForItsTensorsFirstIsSparedLaterOps) {
  Save("s.toml", "format = 1\n[[sweep]]\nops = ['fully_connected', 'add', 'relu']\ncases = 20\n");
  EXPECT_EQ(Opcert("run --backend ./broken.so:expects_x --suite s.toml"), 0) << output;
  EXPECT_THAT(output, HasSubstr("expects_x was not checked on 1 op: add."));
  EXPECT_EQ(Opcert("run --backend ./broken.so:expects_x --op add --cases 8 --no-shrink"), 1);
  EXPECT_THAT(output, HasSubstr("crash"));
}

TEST_F(Lacked, ShardsAgreeOnThem) {
  for (const int shard : {1, 2}) {
    Opcert(
        fmt::format("run --backend correct_library --op bias_gelu --op softmax --cases 260 "
                    "--shard {0}/2 --json {0}.json",
                    shard));
  }
  EXPECT_EQ(Opcert("merge 1.json 2.json --json r.json"), 0) << output;
  EXPECT_EQ(ChecksOf("softmax"), 1);
  EXPECT_THAT(LackedOps(Saved().variants.at(0)), testing::ElementsAre("softmax"));
}

TEST_F(Lacked, AnOpThatIsGoneIsLostSupportInEveryType) {
  Opcert("run --backend correct_library --op bias_gelu --op gelu --cases 30 --json r.json");
  Report report = Saved();
  std::erase_if(report.variants[0].cells, [](const Cell& cell) { return cell.op == "gelu"; });
  report.variants[0].CellFor("gelu", "u8").counts = {.checks = 1, .unsupported = 1};
  Save("later.json", ReportJson(report));
  EXPECT_EQ(Opcert("diff r.json later.json"), 1);
  EXPECT_THAT(output, HasSubstr("gelu bf16: the op is gone"));
}

TEST_F(Program, ListsAnOpsEntry) {
  EXPECT_EQ(Opcert("list ops add_rms_norm"), 0);
  EXPECT_THAT(output, testing::AllOf(HasSubstr("T[n] gain constant"), HasSubstr("y, sum"),
                                     HasSubstr("[eps=1e-05]"), Not(HasSubstr("### rms_norm"))));
  EXPECT_EQ(Opcert("list ops gelo"), 2);
  EXPECT_THAT(output, HasSubstr("did you mean 'gelu'"));
}

}  // namespace
}  // namespace opcert
