#include "suites/end_to_end/program.h"

namespace opcert {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;

// What the plugin's variants declare, for the one that does not.
constexpr const char* kWholeBlocks =
    " --where 'type == f32 and wtype == f32 and x.rank == 2 and layout == nchw'"
    " --where 'not act and not clamp and k % 32 == 0'";
constexpr const char* kOwnProfile = R"(format = 1
name = "blocks"
base = "f32@2"
ops = ["fully_connected"]
where = ["wtype == f32 and x.rank == 2 and layout == nchw", "not act and not clamp and k % 32 == 0"]
sweep_cases = 40
cases = ["fully_connected x=1x192 oc=2"]
)";

class Constrained : public Program {
 protected:
  Constrained() {
    std::filesystem::create_symlink(LibraryDirectory() / "../../tests/blocks.so",
                                    folder / "blocks.so");
  }

  int Sweep(const std::string& arguments) {
    return Opcert("run --cases 60 --jobs 1 --json r.json " + arguments);
  }
  std::string Text(const std::string& name) { return ReadFile(folder / name); }
};

TEST_F(Constrained, EachVariantGetsTheSweepThatItDeclares) {
  ASSERT_EQ(Sweep("--backend ./blocks.so:of32 --backend ./blocks.so:of48 --backend "
                  "./broken.so:sound --html r.html --junit r.xml"),
            0)
      << output;
  const Report report = Saved();
  for (const size_t v : {0, 1}) {
    EXPECT_EQ(report.variants[v].Total().checks, 60);
    EXPECT_EQ(report.variants[v].Total().unsupported, 0);
  }
  EXPECT_THAT(report.constraints, ElementsAre(Pair("blocks:of32", HasSubstr("k % 32 == 0")),
                                              Pair("blocks:of48", HasSubstr("k % 48 == 0"))));
  for (const std::string& text : {output, Text("r.html"), Text("r.xml")}) {
    EXPECT_THAT(text, HasSubstr("k % 48 == 0"));
  }
  ASSERT_EQ(Sweep("--backend ./broken.so:sound"), 0);
  EXPECT_EQ(Saved().variants[0].Total(), report.variants[2].Total());
}

TEST_F(Constrained, JobsShardsAndOtherVariantsChangeNoCase) {
  const std::string run =
      "./opcert run --op fully_connected --cases 260 --where 'm * n * k < 99999' "
      "--backend ./blocks.so:of32 ";
  ASSERT_EQ(Shell(run + "--jobs 1 --results one && " + run +
                  "--jobs 2 --shard 1/2 --results a && " + run + "--shard 2/2 --results b && " +
                  run + "--backend ./blocks.so:of48 --results both"),
            0)
      << output;
  EXPECT_EQ(Shell("tail -n +3 one >whole && tail -qn +3 a b | sort -n | cmp - whole"), 0) << output;
  EXPECT_EQ(Shell("cut -f2 whole >lines && awk -F'\\t' 'NR > 2 && $3 != \"-\" {print $2}' both | "
                  "cmp - lines && wc -l <lines"),
            0);
  EXPECT_EQ(output, "260\n");
}

TEST_F(Constrained, ACaseOutsideTheDeclarationIsNotSent) {
  Opcert("replay 'fully_connected x=1x33 oc=1' --backend ./blocks.so:of32");
  EXPECT_THAT(output, HasSubstr("unsupported blocks:of32: not sent, since it breaks the "
                                "constraint k % 32 == 0"));
}

// The plugin would abort on any experiment outside them.
TEST_F(Constrained, ShrinkingKeepsToThemAndSaysWhatTheyForce) {
  for (const std::string& backend :
       {std::string("./blocks.so:faulty"), std::string("./blocks.so:undeclared") + kWholeBlocks}) {
    ASSERT_EQ(Sweep("--op fully_connected --where 'n >= 3' --backend " + backend), 1) << output;
    const Report report = Saved();
    ASSERT_EQ(report.failures.size(), 1) << output;
    EXPECT_THAT(report.failures[0].shrunk, HasSubstr("fully_connected x=1x64 oc=3"));
    EXPECT_THAT(report.failures[0].needs, ElementsAre("64 channels in x"));
    EXPECT_THAT(report.failures[0].forced, ElementsAre("oc=3"));
    EXPECT_THAT(output, HasSubstr("forced    oc=3 (the constraints allow nothing simpler)"));
  }
  const std::string shrink = " --backend ./blocks.so:undeclared --where 'k % 32 == 0'";
  EXPECT_EQ(Opcert("shrink 'fully_connected x=2x10944 oc=3'" + shrink), 1);
  EXPECT_THAT(output, HasSubstr("case      fully_connected x=1x64 oc=1"));
  EXPECT_EQ(Opcert("shrink 'fully_connected x=2x33 oc=3'" + shrink), 2);
  EXPECT_THAT(output, HasSubstr("the case itself does not meet \"k % 32 == 0\""));
}

TEST_F(Constrained, ASuiteConstrainsWhatItIncludesAndNothingElse) {
  Save("list.txt", "fully_connected x=1x8 oc=1\nfully_connected x=1x9 oc=1\n");
  Save("inner.toml", R"(include = ["list.txt"]
where = "k % 8 == 0"
[[sweep]]
ops = ["fully_connected"]
where = ["k == 24", "type == f32 and wtype == f32"]
[[near]]
)");
  Save("outer.toml", "include = ['list.txt', 'inner.toml']\n");
  ASSERT_EQ(Sweep("--suite outer.toml --backend correct:plain --results r.tsv"), 0) << output;
  EXPECT_THAT(Saved().constraints, ElementsAre(Pair("inner.toml:2", "k % 8 == 0"),
                                               Pair("inner.toml:5", HasSubstr("24"))));
  EXPECT_EQ(Saved().Summary().checks, 2 + 1 + 60 + 60);
  Shell("grep -c 'x=1x9 oc=1\\s' r.tsv");
  EXPECT_EQ(output, "1\n");
}

TEST_F(Constrained, BenchTimesOnlyTheCasesThatMeetThem) {
  Save("list.txt", "fully_connected x=1x32 oc=1\nfully_connected x=1x9 oc=1\n");
  EXPECT_EQ(
      Opcert("bench list.txt --backend ./blocks.so:undeclared --seconds 0.01 --where 'k > 9'"), 0)
      << output;
  EXPECT_THAT(output, Not(HasSubstr("x=1x9")));
}

TEST_F(Constrained, MistakesAreNamed) {
  Save("bad.toml", "[[sweep]]\nops = ['softmax']\nwhere = 'x.rank > 9'\n");
  Save("list.txt", "softmax x=3\n");
  for (const auto& [arguments, cause] :
       {std::pair("--where 'headsize == 64'", "did you mean 'head_size'?"),
        {"--op softmax --where 'head_size == 64'", "says nothing of softmax"},
        {"--op matmul --where 'k > 8' --where 'k < 4'",
         "no case of matmul was found that meets \"k > 8 and k < 4\""},
        {"--suite bad.toml", "bad.toml:3: no case of softmax was found"},
        {"--suite list.txt --where 'type == f16'", "meets \"type == f16\" of --where"}}) {
    EXPECT_EQ(Sweep(std::string("--backend ./broken.so:sound ") + arguments), 2) << arguments;
    EXPECT_THAT(output, HasSubstr(cause));
  }
  EXPECT_EQ(Sweep("--backend ./blocks.so:mistyped"), 3);
  EXPECT_THAT(output, HasSubstr("did you mean 'reduction'?"));
  EXPECT_EQ(Sweep("--backend correct:plain --op softmax --op maxpool2d --where 'type == u8'"), 0);
  EXPECT_THAT(Saved().notes, Contains("no case of softmax was found that meets \"type == u8\""));
}

TEST_F(Constrained, AReportSaysWhenMostCasesAreUnsupported) {
  const std::string run = "--op fully_connected --backend ./blocks.so:refuses ";
  Sweep(run + "--html r.html");
  for (const std::string& text : {output, Text("r.html")}) {
    EXPECT_THAT(text, testing::ContainsRegex("60 of 60 checks on blocks:refuses are unsupported; "
                                             "the commonest reason, for [0-9]+: a partial block"));
  }
  EXPECT_THAT(Text("r.json"), HasSubstr("\"reason\": \"a partial block\""));
  Sweep(run + "--where 'k % 32 == 0'");
  EXPECT_THAT(output, HasSubstr("for 60: whole blocks, but no kernel"));
  Sweep("--backend ./blocks.so:of32");
  EXPECT_THAT(Text("r.json"), HasSubstr("\"mostly_unsupported\": []"));
}

TEST_F(Constrained, ACertificateStatesThemAndCannotShedThem) {
  const std::string certify = "certify --backend ./blocks.so:of32 --profile f32 --jobs 1 --out ";
  ASSERT_EQ(Opcert(certify + "c --where 'op == fully_connected'" + kWholeBlocks), 0) << output;
  EXPECT_THAT(Text("c/certificate.json"), HasSubstr("\"certified_within_constraints\""));
  EXPECT_THAT(Text("c/certificate.html"), HasSubstr("k % 32 == 0"));
  EXPECT_EQ(Opcert("verify c --backend ./blocks.so:of32 --sample 10"), 0) << output;
  EXPECT_THAT(output, HasSubstr("only where: op == fully_connected and type == f32"));
  EXPECT_THAT(output, HasSubstr("CERTIFIED WITHIN CONSTRAINTS: blocks on f32@3"));
  EXPECT_THAT(output, Not(HasSubstr("not drawn again")));
  for (const char* edit : {R"(s/"where":"[^"]*"}}$/"where":""}}/)", R"(s/"format":3/"format":2/)",
                           "s/ and k % 32 == 0\"}/\"}/"}) {
    Shell("rm -rf d; cp -r c d; sed -i " + ShellWord(std::string("1") + edit) + " d/results.jsonl");
    EXPECT_EQ(Opcert("verify d"), 1) << edit;
    EXPECT_THAT(output, testing::ContainsRegex("REJECTED: .*(misstate|set of rules|wrong)"));
  }
  EXPECT_EQ(Opcert(certify + "c --resume"), 2);
  // What a backend declares does not narrow a profile.
  EXPECT_EQ(Opcert(certify + "whole"), 1);
  EXPECT_THAT(output, HasSubstr("not sent, since it breaks the constraint"));
}

TEST_F(Constrained, NothingIsCertifiedByOptionalCasesAlone) {
  const std::string own =
      "format = 1\nname = 'b'\nbase = 'half@2'\nops = 'maxpool2d'\nsweep_cases = 20\n"
      "where = 'type == bf16'\n";
  Save("optional.toml", own);
  Save("required.toml", own + "require = ['bf16']\n");
  const std::string certify = "certify --jobs 1 --backend correct:plain --profile ";
  EXPECT_EQ(Opcert(certify + "optional.toml --out a"), 1);
  EXPECT_THAT(output, HasSubstr("no required case of maxpool2d passed"));
  EXPECT_EQ(Opcert(certify + "required.toml --out b"), 0) << output;
}

TEST_F(Constrained, AUsersProfileTravelsWithItsCertificate) {
  Save("mine.toml", kOwnProfile);
  const std::string certify = "./opcert certify --jobs 1 --profile mine.toml --seed 5 --backend ";
  ASSERT_EQ(Shell(certify + "./blocks.so:of32 --shard 1/2 --out a && " + certify +
                  "./blocks.so:of32 --shard 2/2 --out b && ./opcert merge a b --out c"),
            0)
      << output;
  EXPECT_EQ(Shell(certify + "./blocks.so:faulty --out faulty --json r.json"), 1);
  EXPECT_THAT(Saved().failures, Not(IsEmpty()));
  EXPECT_EQ(Shell("rm mine.toml && ./opcert verify c"), 0) << output;
  EXPECT_THAT(output, HasSubstr("CERTIFIED WITHIN CONSTRAINTS: blocks on own:blocks"));
  EXPECT_THAT(output, Not(HasSubstr("not drawn again")));
  EXPECT_EQ(Shell("echo 'waived_percent = 90' >>c/profile.toml && ./opcert verify c"), 1);
  EXPECT_THAT(output, HasSubstr("REJECTED"));
}

TEST_F(Constrained, MistakesInAProfileAreNamed) {
  const std::string start = "format = 1\nname = 'p'\nbase = 'f32@2'\n";
  for (const auto& [text, cause] :
       {std::pair<std::string, const char*>("format = 1\nname = 'p'\nbase = 'f32'", "its version"),
        {"format = 1\nbase = 'f32@2'", "needs a name"},
        {start + "ops = ['softmax']", "p.toml:4: in the base, unknown op 'softmax'"},
        {start + "where = 'type == f16'", "no case of conv2d in own:p was found"},
        {start + "where = 'op == softmax'", "leaves out every op"},
        {start + "require = ['fp8']", "unknown optional feature 'fp8'"},
        {start + "cases = ['softmax x=3']", "p.toml:4: the case is outside"}}) {
    Save("p.toml", text);
    EXPECT_EQ(Opcert("certify --backend ./broken.so:sound --profile p.toml --out c"), 2) << text;
    EXPECT_THAT(output, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace opcert
