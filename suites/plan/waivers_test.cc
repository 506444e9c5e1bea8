#include "suites/plan/waivers.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include "generators/case/case_line.h"
#include "reference/input_error.h"
#include "suites/report/files.h"

namespace opcert {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

bool Holds(const std::string& condition, const std::string& line) {
  const Case test = ParseCase(line);
  return ParseCondition(condition, FieldKeys({test.kind}))({test.Definition(), test.params});
}

constexpr const char* kConv = "conv2d type=f16 x=2x6x9x8 oc=4 k=3x2 stride=2x3 pad=same groups=2";

TEST(Condition, ReadsFieldsAxesAndResolvedValues) {
  for (const char* condition : {"groups == 2",
                                "bias",
                                "not act",
                                "layout == nchw",
                                "wtype == f16",
                                "wtype == type",
                                "x == 2x6x9x8",
                                "x.c / groups % 2 == 1",
                                "x[-1] == x.w and x[0] == x.n",
                                "x.rank == 4",
                                "k.size == 6",
                                "stride > k",
                                "stride < k",
                                "stride.w > k.w",
                                "dilation == 1",
                                "k != 3",
                                "pad == same_upper",
                                "pad_mode != explicit",
                                "pad.top == 1 and pad.right == 0",
                                "y == 2x4x5x3",
                                "w.c == 3",
                                "reduction == 18",
                                "type in [bf16, f16]",
                                "oc not in [1, 2]",
                                "1 + 2 * 3 == 7",
                                "oc == 4 or oc == 5 and oc == 6",
                                "oc - 5 == -1",
                                "1e-5 < 1",
                                "-1 / 2 == -1",
                                "max(k.h, k.w) == 3 && (oc == 1 || min(k, 2) == 2)"}) {
    EXPECT_TRUE(Holds(condition, kConv)) << condition;
  }
  for (const char* condition :
       {"k == 3", "stride.h > k.h", "pad == 0", "type in [f32]", "then_x", "x[4] == 1", "x[4] != 1",
        "then_x.h >= 0", "k == x", "(oc == 4 or oc == 5) and oc == 6", "not oc == 4"}) {
    EXPECT_FALSE(Holds(condition, kConv)) << condition;
  }
}

TEST(Condition, ReadsEveryOutputAndWhatAGeneratorFillsIn) {
  EXPECT_TRUE(Holds("y == 1 and y_scale.rank == 1 and y_zero_point.size == 1", "quant_params x=7"));
  EXPECT_TRUE(Holds("kv_heads == 2 and keys == 3 and vdim == 4", "attention x=1x2x3x4"));
}

TEST(Condition, NamesWhatIsWrong) {
  for (const auto& [text, message] :
       std::vector<std::pair<std::string, std::string>>{{"strides > 1", "did you mean 'stride'"},
                                                        {"type == f17", "unknown value 'f17'"},
                                                        {"type == 3", "unknown value"},
                                                        {"type > 1", "needs numbers"},
                                                        {"k.top == 1", "unknown axis"},
                                                        {"oc.h == 1", "no axes"},
                                                        {"oc = 1", "write =="},
                                                        {"(oc > 1", "expected )"},
                                                        {"oc > 1 oc", "expected an operator"},
                                                        {"k == 3x", "expected a number"},
                                                        {"x[", "expected a number"},
                                                        {"", "at the end"},
                                                        {std::string(5000, '('), "too long"}}) {
    const std::string condition = text;
    EXPECT_THAT([&] { Holds(condition, kConv); }, ThrowsMessage<InputError>(HasSubstr(message)));
  }
}

Waivers Read(const std::string& text) {
  const std::string path = testing::TempDir() + "waivers" + std::to_string(getpid());
  WriteFile(path, text);
  const std::shared_ptr<void> cleanup(nullptr, [&](void*) { std::filesystem::remove(path); });
  Waivers waivers;
  waivers.Read(path, "file");
  return waivers;
}

const std::string kHead = "format = 1\n[[waiver]]\nreason = 'known'\n";
const Variant kVariant{
    .backend = "engine", .name = "avx2", .declarations = {{"engine_version", "2.6.1"}}};
const Outcome kFailure{
    .verdict = Verdict::kFail, .message = "y[0] is off", .implementation = "jit:1x1"};

TEST(Waivers, EveryKeyMustHold) {
  const auto excuses = [](const std::string& keys) {
    return Read(kHead + "when = 'groups > 1'\n" + keys)
        .Excuse(ParseCase(kConv), kVariant, kFailure);
  };
  EXPECT_TRUE(
      excuses("op = ['group_norm', 'conv2d']\nkind = 'mismatch'\nmessage = 'is o'\n"
              "backend = 'engine'\nvariant = 'avx*'\nimplementation = 'jit:*'\n"
              "engine_version = '2.6.*'"));
  for (const char* key :
       {"op = 'group_norm'", "kind = 'crash'", "message = 'poison'", "backend = 'eng'",
        "variant = 'sse*'", "implementation = 'ref'", "engine_version = '2.7*'"}) {
    EXPECT_FALSE(excuses(key)) << key;
  }
}

TEST(Waivers, CountWhatTheyWaiveAndWhatPassesAnyway) {
  Waivers waivers = Read(kHead + "when = 'groups > 1'");
  Outcome outcomes[] = {kFailure, {}, kFailure};
  waivers.Review(ParseCase(kConv), kVariant, outcomes[0]);
  waivers.Review(ParseCase(kConv), kVariant, outcomes[1]);
  waivers.Review(ParseCase("conv2d x=1x1x1x1 oc=1 k=1"), kVariant, outcomes[2]);
  EXPECT_EQ(outcomes[0].verdict, Verdict::kWaived);
  EXPECT_EQ(outcomes[1].verdict, Verdict::kPass);
  EXPECT_EQ(outcomes[2].verdict, Verdict::kFail);
  EXPECT_EQ(waivers.Uses()[0].waived, 1);
  EXPECT_EQ(waivers.Uses()[0].passed, 1);
  EXPECT_EQ(waivers.Uses()[0].source, "file:2");
}

TEST(Waivers, TheSecondShapeExcusesOnlyTheSecondRun) {
  const Waivers waivers = Read(kHead + "when = 'x.h == 1'");
  const Case test = ParseCase("maxpool2d x=1x1x4x4 k=1 then_x=1x1x1x4");
  Outcome failure = kFailure;
  EXPECT_FALSE(waivers.Excuse(test, kVariant, failure));
  failure.message = "in the second run, y[0] is off";
  EXPECT_TRUE(waivers.Excuse(test, kVariant, failure));
}

TEST(Waivers, BadFilesAreRefusedWithTheLine) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"format = 2", "format = 1"},
           {"format = 1\n[[waiver]]\nwhen = 'bias'", ":2: a waiver needs a reason"},
           {kHead + "op = 'conv2d'", ":2: the waiver is too broad"},
           {kHead + "when = []", ":4: when is an empty list"},
           {kHead + "op = 'maxpool2d'\nwhen = 'groups > 1'", ":5: in \"groups > 1\""},
           {kHead + "wen = 'bias'", ":4: unknown key"}}) {
    const std::string file = text;
    EXPECT_THAT([&] { Read(file); }, ThrowsMessage<InputError>(HasSubstr(message)));
  }
}

}  // namespace
}  // namespace opcert
