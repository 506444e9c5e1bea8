#include "generators/case/case_line.h"
#include "generators/draw/schedule.h"
#include "reference/program/file.h"
#include "suites/end_to_end/program.h"
#include "suites/exchange/npy.h"

namespace opcert {
namespace {

using namespace std::string_literals;

constexpr const char* kRun = "run --backend ./broken.so:wrong --json r.json --suite ";

TEST_F(Program, ACaseFileReadsTheSameHoweverItWasSaved) {
  Save("clean.txt", "fully_connected x=2x3 oc=2\nfully_connected x=2x3 oc=4 data=ints\n");
  Save("messy.txt",
       "\xEF\xBB\xBF# mine\r\n\r\nFully_Connected\tX=2x3  OC=2 # two\r\n \t\r\n"
       "  fully_connected DATA=ints oc=4 x=2x3");
  EXPECT_EQ(Opcert(kRun + "clean.txt"s), 1);
  const Report clean = Saved();
  EXPECT_EQ(Opcert(kRun + "messy.txt"s), 1);
  EXPECT_EQ(Saved().Summary(), clean.Summary());
  EXPECT_EQ(Saved().failures.at(0).original, clean.failures.at(0).original);
}

TEST_F(Program, BadInputNamesTheFileAndLine) {
  Save("a.txt", "# mine\r\n\r\nconv2d x=1x1x4x4 oc=1 k=1 strides=2\r\n");
  Save("b.toml", "format = 1\ncases = [\n  'softmax x=2',\n  'softmax x=2 axis=1',\n]\n");
  Save("c.toml", "[[sweep]]\ncase = 3\n");
  Save("d.toml", "format = 2\n");
  Save("e.toml", "include = ['e.toml']\n");
  const std::pair<std::string, const char*> cases[] = {
      {"a.txt", "a.txt:3: unknown key 'strides'; did you mean 'stride'?"},
      {"b.toml", "b.toml:4: axis=1 is not one of 1 axes"},
      {"c.toml", "c.toml:2: unknown key 'case'; did you mean 'cases'?"},
      {"d.toml", "d.toml:1: this opcert reads suites of format 1"},
      {"e.toml", "includes itself"},
      {"none.txt", "cannot read none.txt"},
      {"quik", "did you mean 'quick'?"},
      {"quick --shard 0/2", "--shard takes I/N"},
      {"quick --seed -1", "--seed takes a whole number"},
      {"quick --op conv2e", "did you mean 'conv2d'?"},
  };
  for (const auto& [arguments, message] : cases) {
    EXPECT_EQ(Opcert(kRun + arguments), 2) << arguments;
    EXPECT_THAT(output, HasSubstr(message));
  }
}

TEST_F(Program, AnExportedCaseIsJudgedAndReplayed) {
  ASSERT_EQ(Opcert("export 'conv2d type=bf16 x=1x3x4x5 oc=2 k=3 layout=nhwc' case"), 0) << output;
  EXPECT_EQ(ReadNpy(folder / "case/w.npy").shape, Shape({2, 3, 3, 3}));
  EXPECT_EQ(ParseProgram(ReadFile(folder / "case/program.json"))[0].shape(), Shape({1, 2, 2, 3}));
  std::filesystem::remove(folder / "case/program.json");
  Array y = ReadNpy(folder / "case/expected.npy");
  EXPECT_EQ(y.shape, Shape({1, 2, 3, 2}));
  EXPECT_EQ(Opcert("judge case case/expected.npy"), 0) << output;
  y.values.back() += 2 * ReadNpy(folder / "case/tolerance.npy").values.back();
  WriteFloat64Npy(folder / "y.npy", y);
  EXPECT_EQ(Opcert("judge case y.npy"), 1);
  EXPECT_THAT(output, HasSubstr("y[0,1,1,2]"));
  EXPECT_EQ(Opcert("judge case case/x.npy"), 2);
  EXPECT_THAT(output, HasSubstr("has the shape 1x4x5x3"));
}

TEST_F(Program, EveryOpsOwnExpectedOutputIsAccepted) {
  std::vector<Case> cases = {ParseCase("quantize x=2x9 data=ties yzero=3"),
                             ParseCase("quantize x=1x3x2x2 layout=nc4hw4 special=nan")};
  for (const CaseKind& kind : AllCaseKinds()) {
    std::ranges::move(ScheduleBlock({.kind = &kind}, 0, kind.spec ? 1 : 4),
                      std::back_inserter(cases));
  }
  for (const Case& test : cases) {
    if (test.ExpectsRefusal()) continue;
    ASSERT_EQ(Shell("rm -rf case; ./opcert export " + ShellWord(CaseLine(test)) + " case"), 0);
    std::string judge = "judge case case/expected.npy";
    const std::vector<TensorSpec> outputs = test.Describe().outputs;
    for (size_t i = 1; i < outputs.size(); ++i) {
      judge += " case/expected_" + std::string(outputs[i].name) + ".npy";
    }
    Opcert(judge);
    EXPECT_THAT(output, testing::ContainsRegex("(pass|inconclusive): ")) << CaseLine(test);
    EXPECT_THAT(output, testing::Not(HasSubstr("FAIL"))) << CaseLine(test);
  }
}

TEST_F(Program, AnIntegerOutputIsRoundedButNotSaturated) {
  ASSERT_EQ(Opcert("export 'quantize x=2 yscale=1 yzero=0 values.x=2.25,300' case"), 0) << output;
  WriteFloat64Npy(folder / "y.npy", {{2}, {2.25, 255}});
  EXPECT_EQ(Opcert("judge case y.npy"), 0);
  EXPECT_THAT(output, HasSubstr("holds fractions"));
  for (const std::vector<double>& wrong : {std::vector{2.75, 255.0}, {2, 300}, {kNan, 255}}) {
    WriteFloat64Npy(folder / "y.npy", {{2}, wrong});
    EXPECT_EQ(Opcert("judge case y.npy"), 1) << output;
  }
}

TEST_F(Program, AFoldersTensorsReplaceTheGeneratedOnes) {
  ASSERT_EQ(Opcert("export 'fully_connected x=1x2 oc=3' case"), 0);
  EXPECT_EQ(Opcert("replay case --backend ./broken.so:wrong"), 1);
  // The fault drops the last term.
  WriteNpy(folder / "case/x.npy", {{1, 2}, {1, 0}}, ElementType::kF32);
  EXPECT_EQ(Opcert("replay case --backend ./broken.so:wrong --in-process"), 0) << output;
}

TEST_F(Program, GoldenValuesMustAgreeWithTheOracle) {
  const std::string replay =
      "replay --backend ./broken.so:sound 'fully_connected x=1x2 oc=2 bias=0 values.x=1,2 "
      "values.w=3 ";
  EXPECT_EQ(Opcert(replay + "values.y=9,_'"), 0) << output;
  EXPECT_EQ(Opcert(replay + "values.y=9,8'"), 2);
  EXPECT_THAT(output, HasSubstr("the oracle gives 9"));
}

TEST_F(Program, ARefusedGoldenOutputIsNotPrintedWhole) {
  ASSERT_EQ(Opcert("export 'fully_connected x=100x2 oc=100' case"), 0);
  Array golden = ReadNpy(folder / "case/expected.npy");
  golden.values[5000] += 1;
  WriteFloat64Npy(folder / "case/golden_y.npy", golden);
  for (const std::string command : {"replay", "shrink", "bench"}) {
    EXPECT_EQ(Opcert(command + " case --backend ./broken.so:sound"), 2);
    EXPECT_THAT(output, HasSubstr("at position 5000"));
    EXPECT_LT(output.size(), 3000) << command;
  }
}

std::string Npy(char version, const std::string& header, const std::string& data) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

TEST_F(Program, ReadsEveryOrdinaryNpyFile) {
  // [[1, 2], [3, 4]] as big-endian halves, by columns.
  const std::string halves = "\x3C\0\x42\0\x40\0\x44\0"s;
  const std::string header = "{'descr': '>f2', 'fortran_order': True, 'shape': (2, 2), }\n";
  for (const char version : {'\1', '\2', '\3'}) {
    Save("a.npy", Npy(version, header, halves));
    EXPECT_THAT(ReadNpy(folder / "a.npy").values, testing::ElementsAre(1, 2, 3, 4));
  }
  ASSERT_EQ(Opcert("export 'softmax x=2x2' case"), 0);
  const std::pair<std::string, const char*> bad[] = {
      {Npy(1, header, halves.substr(0, 7)), "truncated"},
      {Npy(1, header, halves).substr(0, 20), "truncated"},
      {Npy(1, "{'descr': '<c8', 'fortran_order': False, 'shape': (1,), }", halves), "dtype"},
      {"1,2,3,4", "not a .npy file"}};
  for (const auto& [bytes, message] : bad) {
    Save("a.npy", bytes);
    EXPECT_EQ(Opcert("judge case a.npy"), 2);
    EXPECT_THAT(output, HasSubstr(message));
  }
}

TEST_F(Program, SixteenBitWordsAreTheBitsOfSixteenBitFloats) {
  // 1 in each type.
  for (const auto& [type, bits] : {std::pair{"bf16"s, "\x80\x3F"s}, {"f16", "\0\x3C"s}}) {
    ASSERT_EQ(Opcert("export 'softmax x=1 type=" + type + "' case"), 0);
    for (const std::string dtype : {"<u2", "<i2", "|V2"}) {
      Save("y.npy",
           Npy(1, "{'descr': '" + dtype + "', 'fortran_order': False, 'shape': (1,), }", bits));
      EXPECT_EQ(Opcert("judge case y.npy"), 0) << output;
      EXPECT_THAT(output, HasSubstr("read as the bits of " + type));
    }
  }
}

TEST_F(Program, AWrongKernelGetsNoTime) {
  const std::string bench =
      "bench 'fully_connected x=4x8 oc=4' --seconds 0.001 --backend ./broken.so:";
  EXPECT_EQ(Opcert(bench + "sound"), 0);
  EXPECT_THAT(output, HasSubstr(" us"));
  EXPECT_EQ(Opcert(bench + "wrong"), 1);
  EXPECT_THAT(output, testing::Not(HasSubstr(" us")));
}

}  // namespace
}  // namespace opcert
