#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "generators/case/case_line.h"
#include "reference/input_error.h"
#include "suites/plan/suite.h"

namespace opcert {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class GridTest : public testing::Test {
 protected:
  ~GridTest() override { std::filesystem::remove(path_); }

  Suite Load(const std::string& body) const {
    std::ofstream(path_) << "name = 'mine'\n[[grid]]\n" << body;
    return LoadSuite(path_, {});
  }

  std::vector<std::string> Lines(const std::string& body) const {
    const Source source = Load(body).sources.at(0);
    std::vector<std::string> lines;
    for (const Case& test : source.cases(0, source.count)) lines.push_back(CaseLine(test));
    return lines;
  }

  int64_t ValueOf(const std::string& expression) const {
    const Suite suite = Load("case = 'fully_connected x=1x1 oc=1 seed={" + expression + "}'");
    return suite.sources[0].cases(0, 1)[0].params.Int("seed");
  }

  void ExpectError(const std::string& body, const std::string& message) const {
    EXPECT_THAT([&] { Load(body); }, ThrowsMessage<InputError>(HasSubstr(message))) << body;
  }

  void ExpectAxisError(const std::string& axes, const std::string& message) const {
    ExpectError("axes = [" + axes + "]\ncase = 'fully_connected x=1x1 oc=1'", message);
  }

 private:
  std::string path_ = testing::TempDir() + "grid" + std::to_string(getpid()) + ".toml";
};

TEST_F(GridTest, RangesDependOnEarlierAxesAndTheLastRunsFastest) {
  EXPECT_THAT(Lines(R"(axes = ["a = 1, 3", "b = a..2 * a step 2"]
                       case = "fully_connected x=1x{a} oc={b}")"),
              ElementsAre("fully_connected x=1x1 oc=1", "fully_connected x=1x3 oc=3",
                          "fully_connected x=1x3 oc=5"));
}

TEST_F(GridTest, TextAxesAndEndingsMultiply) {
  EXPECT_THAT(Lines(R"(axes = ["a = 2", "x = '1x{a}', '{a + 1}x1'"]
                       case = "fully_connected x={x} oc=1 # a comment"
                       each = ["", "act=relu"])"),
              ElementsAre("fully_connected x=1x2 oc=1", "fully_connected x=1x2 oc=1 act=relu",
                          "fully_connected x=3x1 oc=1", "fully_connected x=3x1 oc=1 act=relu"));
}

TEST_F(GridTest, ArithmeticFollowsC) {
  EXPECT_EQ(ValueOf("2 + 3 * 4 - 1 - 1"), 12);
  EXPECT_EQ(ValueOf("(2 + 3) * 4 / 3 % 4"), 2);
  EXPECT_EQ(ValueOf("-1 / 2 + 1"), 1);
  EXPECT_EQ(ValueOf("max(1, 9, 4) + min(7, 2)"), 11);
  EXPECT_EQ(ValueOf("1 < 2 && 2 <= 2 && 3 > 2 && 3 >= 3 && 1 != 2 && 1 + 1 == 2"), 1);
  EXPECT_EQ(ValueOf("1 || 1 / 0 && 0"), 1);
  EXPECT_EQ(ValueOf("0 && 1 / 0"), 0);
}

TEST_F(GridTest, TakesTheSpellingsOfConditions) {
  EXPECT_EQ(ValueOf("not 1 > 2 and (0 or 3 in [2, 3]) and 4 not in [5]"), 1);
}

TEST_F(GridTest, AnAxisMayBeNamedAsAnOperatorIs) {
  EXPECT_THAT(Lines(R"(axes = ["in = 2", "not = in..3step2", "min = not", "or = min(min, 9) + 1"]
                       where = ["not == in && or > in"]
                       case = "fully_connected x=1x{in} oc={or}")"),
              ElementsAre("fully_connected x=1x2 oc=3"));
}

TEST_F(GridTest, CountsWhatItDrops) {
  const Suite suite = Load(R"(name = "pools"
                              axes = ["k = 1..6"]
                              where = ["k != 2"]
                              case = "maxpool2d x=1x1x4x4 k={k}")");
  EXPECT_EQ(suite.sources[0].count, 3);
  EXPECT_THAT(suite.notes, ElementsAre("mine, pools: 6 points, of which 1 fail a condition and 2 "
                                       "are invalid; 3 kept"));
}

TEST_F(GridTest, AGridOfRefusalsKeepsTheInvalidPoints) {
  EXPECT_THAT(Lines(R"(axes = ["k = 4..5"]
                       case = "maxpool2d x=1x1x4x4 k={k} expect=invalid")"),
              ElementsAre("maxpool2d x=1x1x4x4 k=5x5 expect=invalid"));
}

TEST_F(GridTest, AMistakeInTheLineIsAnErrorAndNotADroppedPoint) {
  ExpectError("case = 'maxpool2d x=1x1x4x4 k=2 strid=2'", "stride");
  ExpectError("case = 'maxpool2d x=1x1x4x4'", "needs the key k");
  ExpectError("case = 'maxpool2d x=1x1x400000x400000 k=1'", "too large");
  ExpectError("case = 'maxpool2d x=1x1x4x4 k=2'\neach = ['', 'type=f99']", "f99");
  ExpectError("case = 'maxpool2d x=1x1x4x4 k=5'", "keeps no point");
  ExpectError("case = 'maxpool2d x=1x1x4x4 k={2'", "expected }");
  ExpectError("axes = []", "needs the key case");
}

TEST_F(GridTest, ABadAxisNamesItsLineAndCause) {
  ExpectAxisError(R"("a = 1..b")", R"(.toml:3: in "a = 1..b": b is not an earlier axis)");
  ExpectAxisError(R"("a = 1", "a = 2")", "a is given twice");
  ExpectAxisError(R"("a = 1 2")", "expected an operator or the end at column 7");
  ExpectAxisError(R"("a = 1 < 2 < 3")", "&& between two comparisons");
  ExpectAxisError(R"("a = 'x'", "b = a + 1")", "a holds text");
  ExpectAxisError(R"("a = 'x")", "expected '");
  ExpectAxisError(R"("a = 1..3 step 0")", "must be positive");
  ExpectAxisError(R"("a = 1 % 0")", "divides by zero");
  ExpectAxisError(R"("a = 65536 * 65536")", "out of range");
  ExpectAxisError(R"("a = 1..2000000000", "b = 1..0")", "may have 2000000 points");
  ExpectAxisError("'a = " + std::string(1000, '(') + "'", "may nest");
}

}  // namespace
}  // namespace opcert
