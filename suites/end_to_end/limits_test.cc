// Small inputs that stand for huge ones are refused at a stated limit.
#include <fmt/core.h>

#include "suites/end_to_end/program.h"

namespace opcert {
namespace {

class Limits : public Program {
 protected:
  void ExpectRefusal(const std::string& suite, const std::string& message) {
    Save("suite.toml", suite);
    EXPECT_EQ(Opcert("run --backend ./broken.so:sound --suite suite.toml"), 2);
    EXPECT_THAT(output, HasSubstr(message));
    EXPECT_LT(output.size(), 1000);
  }

  static std::string DoublingAxes(int count) {
    std::string axes = "\"t0 = ' '\"";
    for (int i = 1; i <= count; ++i)
      axes += fmt::format(", \"t{0} = '{{t{1}}}{{t{1}}}'\"", i, i - 1);
    return axes;
  }
};

TEST_F(Limits, OnAGridsText) {
  const std::string grid = "[[grid]]\ncase = 'softmax x=2{t19}'\naxes = [";
  ExpectRefusal(grid + DoublingAxes(40) + "]", "a text in a grid may have 1048576 characters");
  ExpectRefusal(grid + "'n = 1..1000000', " + DoublingAxes(19) + "]\nwhere = ['n < 0']",
                "500000000 characters in all");
}

TEST_F(Limits, OnIncludes) {
  Save("0.toml", "cases = ['softmax x=2']");
  for (int i = 1; i <= 30; ++i) {
    Save(fmt::format("{}.toml", i), fmt::format("include = ['{0}.toml', '{0}.toml']", i - 1));
  }
  ExpectRefusal("include = ['30.toml']", "a suite may include 1000 files");
}

TEST_F(Limits, OnCasesThatMultiply) {
  std::string grid = "[[grid]]\ncase = 'softmax x={n}'\naxes = ['n = 1..3000']\neach = [";
  for (int i = 0; i < 1000; ++i) grid += fmt::format("'seed={}', ", i);
  grid += "]\n";
  ExpectRefusal(grid + "[[near]]", "[[near]] may follow 2000000 cases, not 3000000");
  Save("g.toml", grid);
  ExpectRefusal("include = ['g.toml', 'g.toml', 'g.toml', 'g.toml', 'g.toml', 'g.toml', 'g.toml']",
                "20000000 cases in all");
}

TEST_F(Limits, OnACaseSayWhichWasPassedAndByHowMuch) {
  ExpectRefusal("cases = ['softmax x=100000x100000']",
                "20000000000 elements, which is 2820130816 more than the limit of 17179869184");
  EXPECT_THAT(output, testing::Not(HasSubstr("multiply-adds")));
  ExpectRefusal("cases = ['matmul x=32768x65536 w=65536x32768']",
                "which is 35184372088832 more than the limit of 35184372088832, or 2 times it");
  EXPECT_THAT(output, testing::Not(HasSubstr("elements")));
}

}  // namespace
}  // namespace opcert
