#include "reference/program/file.h"

#include <gmock/gmock.h>

#include <bit>

#include "reference/program/testing.h"

namespace opcert {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Format 1, as it is written. Later releases must go on reading it.
constexpr const char* kFormat1 = R"({"format":1,"nodes":[
{"primitive":"input","operands":[],"settings":{"name":"x","shape":[2],"type":"f16"},"type":"f16","shape":[2]},
{"primitive":"clamp","operands":[0],"settings":{"range":[0.0,"inf"]},"type":"f16","shape":[2]},
{"primitive":"add","operands":[1,0],"settings":{},"type":"f16","shape":[2]}
],"outputs":[2,1]}
)";

std::string Complaint(const std::string& text) {
  return Refusal([&] { ParseProgram(text); });
}

std::string Edited(const std::string& from, const std::string& to) {
  std::string text = kFormat1;
  return text.replace(text.find(from), from.size(), to);
}

TEST(ProgramFile, WritesAndReadsFormat1) {
  Workbench bench;
  const Value x = bench.Given("x", {2}, {-1, 3}, ElementType::kF16);
  const Value positive = Relu(x);
  EXPECT_EQ(ProgramText({positive + x, positive}), kFormat1);
  EXPECT_THAT(bench.Values(ParseProgram(kFormat1)[0]), ElementsAre(-1, 6));
}

TEST(ProgramFile, ConstantsKeepEveryBit) {
  const std::vector<double> numbers = {kInfinity, -kInfinity, kNan, -0.0, 0.1, 5e-324, 1e308, 3};
  const std::vector<double> read =
      Workbench().Values(ParseProgram(ProgramText({Constant({8}, numbers)}))[0]);
  for (size_t i = 0; i < numbers.size(); ++i) {
    EXPECT_EQ(std::bit_cast<uint64_t>(read[i]), std::bit_cast<uint64_t>(numbers[i])) << i;
  }
}

TEST(ProgramFile, NamesStayText) {
  const std::string text = ProgramText({Input("\"é\\\n{}", ElementType::kF32, {})});
  EXPECT_EQ(ProgramText(ParseProgram(text)), text);
  EXPECT_THAT(Refusal([] { ProgramText({Input("\xFF", ElementType::kF32, {})}); }),
              HasSubstr("not UTF-8"));
}

TEST(ProgramFile, AByteOrderMarkAndCrlfReadTheSame) {
  std::string text = "\xEF\xBB\xBF";
  for (const char c : std::string_view(kFormat1)) text += c == '\n' ? "\r\n" : std::string(1, c);
  EXPECT_EQ(ProgramText(ParseProgram(text)), kFormat1);
}

TEST(ProgramFile, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "not JSON"},
      {"[1]", "not a program file"},
      {Edited(R"("format":1)", R"("format":2)"), "has format 2, and this opcert reads 1"},
      {Edited(R"("format":1)", R"("format":"1")"), "no 'format' number"},
      {Edited("nodes", "knots"), "'nodes' is missing"},
      {Edited("clamp", "clump"), "node 1 of the program: unknown primitive 'clump'"},
      {Edited(R"("clamp")", "7"), "'primitive' must be a JSON string"},
      {Edited("[1,0]", "[1,2]"), "node 2 of the program: each of 'operands'"},
      {Edited("[1,0]", "[1,-1]"), "each of 'operands'"},
      {Edited("[1,0]", "[1]"), "add cannot take 1 operands"},
      {Edited("[2,1]", "[3]"), "each of 'outputs'"},
      {Edited("[2,1]", "[]"), "no outputs"},
      {Edited("range", "span"), "clamp needs 'range'"},
      {Edited("{}", R"({"alpha":2})"), "add has no setting 'alpha'"},
      {Edited(R"("inf")", "null"), "'range' may hold only numbers"},
      {Edited(R"("inf")", "1e999"), "not JSON"},
      {Edited(R"("f16"})", R"("bf16"})"), "'type' differs from that of the result, bf16"},
      {Edited("[2]", "[3]"), "'shape' differs from that of the result, [3]"},
      {Edited("[2]", "[0]"), "a size below 1"},
      {Edited("[2]", "[1000000,1000000]"), "has more than 17179869184 elements"},
      {Edited("[2]", "[9223372036854775807]"), "beyond 2^40"},
      {std::string(100'000, '['), "nested too deeply"},
      {std::string((size_t{1} << 26) + 1, ' '), "may have 64 MiB"}};
  for (const auto& [text, message] : cases) EXPECT_THAT(Complaint(text), HasSubstr(message));
}

TEST(ProgramFile, EveryTruncationIsRefused) {
  const std::string text = kFormat1;
  for (size_t size = 0; size + 1 < text.size(); ++size) {
    EXPECT_THAT(Complaint(text.substr(0, size)), HasSubstr("not JSON"));
  }
}

TEST(ProgramFile, TheLongestChainThatLoadsCanBeBounded) {
  Workbench bench;
  Value chain = bench.Given("x", {1}, {1});
  for (int length = 1; length < 2000; ++length) chain = -chain;
  EXPECT_TRUE(bench.Allowed(ParseProgram(ProgramText({chain}))[0])[0].Contains(-1));
  EXPECT_THAT(Complaint(ProgramText({-chain})), HasSubstr("a chain of more than 2000"));
}

}  // namespace
}  // namespace opcert
