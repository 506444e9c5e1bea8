// Every report says whether a mismatch is a bug or a rounding choice.
#include "suites/end_to_end/program.h"

namespace opcert {
namespace {

using testing::ElementsAre;
using Precisions = Program;

const std::string kNamed = "passes with intermediates.normalized=bf16";
const std::string kNone = "no declaration explains it";
const std::string kReports = " --json r.json --junit r.xml --html r.html";

TEST_F(Precisions, ARunNamesTheDeclarationInEveryReport) {
  Save("list.txt", "rms_norm type=bf16 x=8x64\n");
  ASSERT_EQ(
      Opcert("run --backend correct:narrowed_normalized+undeclared --suite list.txt" + kReports),
      1);
  const Report report = Saved();
  ASSERT_EQ(report.failures.size(), 1);
  const Precision& precision = report.failures[0].precision;
  ASSERT_THAT(precision.passes_with, ElementsAre("intermediates.normalized=bf16"));
  EXPECT_EQ(precision.finding, kNamed);
  EXPECT_THAT(output, HasSubstr("precision: " + kNamed));
  EXPECT_THAT(ReadFile(folder / "r.xml"), HasSubstr("precision: " + kNamed));
  EXPECT_THAT(ReadFile(folder / "r.html"), HasSubstr(kNamed));
}

TEST_F(Precisions, ABugHasNoExcuse) {
  ASSERT_EQ(Opcert("run --backend faulty:eps_outside_root --op rms_norm --cases 50" + kReports), 1);
  for (const FailureGroup& group : Saved().failures)
    EXPECT_TRUE(group.precision.passes_with.empty());
  for (const std::string& text :
       {output, ReadFile(folder / "r.xml"), ReadFile(folder / "r.html")}) {
    EXPECT_THAT(text, HasSubstr(kNone));
  }
}

TEST_F(Precisions, ReplayAndJudgeSpeakOfTheirOneCase) {
  const std::string line = " 'rms_norm type=bf16 x=3 values.gamma=1,2,3 values.x=1,2,3' ";
  const std::string named = "precision: " + kNamed + " (only this case was tried)";
  EXPECT_EQ(Opcert("replay" + line + "--backend correct:narrowed_normalized+undeclared"), 1);
  EXPECT_THAT(output, HasSubstr(named));

  Opcert("export" + line + "case");
  Opcert("export 'softmax x=3 values.x=0.462890625,1.8515625,4.1875' vllm");
  EXPECT_EQ(Opcert("judge case vllm/x.npy"), 1);
  EXPECT_THAT(output, HasSubstr(named));
  EXPECT_EQ(Opcert("judge case vllm/x.npy --declare intermediates.normalized=bf16"), 0) << output;
  EXPECT_EQ(Opcert("judge case case/x.npy"), 1);
  EXPECT_THAT(output, HasSubstr("precision: " + kNone));
}

}  // namespace
}  // namespace opcert
