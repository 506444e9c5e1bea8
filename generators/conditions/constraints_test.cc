#include "generators/conditions/constraints.h"

#include <gmock/gmock.h>

#include "generators/case/case_line.h"
#include "generators/case/inputs.h"
#include "generators/conditions/condition.h"
#include "generators/draw/schedule.h"
#include "reference/input_error.h"

namespace opcert {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Constraints Where(std::string_view condition, const CaseKind* only = nullptr) {
  Constraints where;
  where.Add(condition, only);
  return where;
}

bool Admits(std::string_view condition, std::string_view line) {
  return Where(condition).Admit(ParseCase(line));
}

TEST(Constraints, NameTheSizesOfProductsAndOfAttention) {
  const char* sizes = "m == 2 and n == 5 and k == 12";
  EXPECT_TRUE(Admits(sizes, "matmul x=7x12x2 w=5x12 transpose_x=1 transpose_w=1"));
  EXPECT_TRUE(Admits(sizes, "fully_connected x=2x3x4 oc=5"));
  EXPECT_FALSE(Admits(sizes, "matmul x=5x12 w=12x2"));
  const char* heads = "heads == 4 and queries == 3 and head_size == 64";
  EXPECT_TRUE(Admits(heads, "attention x=1x4x3x64 keys=9 vdim=8"));
  EXPECT_FALSE(Admits(heads, "attention x=1x4x3x32 vdim=64"));
}

TEST(Constraints, SayNothingOfAnOpThatLacksTheField) {
  EXPECT_TRUE(Admits("head_size == 64", "softmax x=3"));
  EXPECT_TRUE(Admits("not head_size == 64", "softmax x=3"));
  EXPECT_FALSE(Admits("head_size == 64 and type == f16", "softmax x=3"));
  EXPECT_FALSE(Admits("op == attention and head_size == 64", "softmax x=3"));
  EXPECT_TRUE(Where("op == attention").LeavesOut(FindCaseKind("softmax")));
  EXPECT_FALSE(Where("op == attention or type == f16").LeavesOut(FindCaseKind("softmax")));
}

TEST(Constraints, HoldInBothRuns) {
  const Constraints where = Where("x.rank == 1 and x[0] % 8 == 0");
  EXPECT_EQ(where.Broken(ParseCase("softmax x=8 then_x=16")), "");
  EXPECT_EQ(where.Broken(ParseCase("softmax x=8 then_x=9")), "x[0] % 8 == 0");
}

TEST(Constraints, KeepTheirMeaningAsText) {
  Constraints where = Where("k % 32 == 0 and (m == 1 or n == 1)", &FindCaseKind("matmul"));
  where.Add("type == f32 or x.rank == 4");
  const Constraints again = Where(where.Text());
  EXPECT_EQ(again.Text(), where.Text());
  for (const auto& [line, admitted] : {std::pair("matmul x=1x32 w=32x2", true),
                                       {"matmul x=2x32 w=32x2", false},
                                       {"matmul x=1x32 w=32x2 type=f16", false},
                                       {"maxpool2d x=1x1x3x3 k=3 type=f16", true}}) {
    EXPECT_EQ(where.Admit(ParseCase(line)), admitted) << line;
    EXPECT_EQ(again.Admit(ParseCase(line)), admitted) << line;
  }
}

TEST(Constraints, RefuseMistakes) {
  for (const auto& [condition, cause] : {std::pair("headsize == 64", "did you mean 'head_size'"),
                                         {"type == fp16", "did you mean 'f16'"},
                                         {"head_size = 64", "write == to compare"},
                                         {"", "expected a name or a number"},
                                         {"head_size > 1 or oc > 1", "none has all of"}}) {
    EXPECT_THAT([condition = condition] { Where(condition); },
                ThrowsMessage<InputError>(HasSubstr(cause)));
  }
  EXPECT_THAT([] { Where("head_size == 64").CheckBearOn({&FindCaseKind("softmax")}); },
              ThrowsMessage<InputError>(HasSubstr("says nothing of softmax")));
}

bool HasEmptyRow(const Case& test) {
  const Signature signature = test.Describe();
  Inputs inputs = MakeInputs(test, signature);
  const Tensor* mask = inputs.Find("mask");
  const int64_t queries = test.params.Ints("x")[2];
  const int64_t keys = signature.reduction;
  const std::string_view causal = test.params.Word("causal");
  const int64_t lookahead = causal == "none" ? keys : causal == "top_left" ? 0 : keys - queries;
  if (lookahead < 0) return true;
  const double hidden = test.params.Word("mask") == "bool" ? 0 : -kInfinity;
  for (int64_t row = 0; mask && row < ElementCount(mask->shape) / keys; ++row) {
    // A row that all queries share leaves the first of them the fewest keys.
    const int64_t seen = std::min(keys, row % mask->shape[2] + lookahead + 1);
    const auto first = mask->values.begin() + row * keys;
    if (std::count(first, first + seen, hidden) == seen) return true;
  }
  return false;
}

TEST(Constraints, NoEmptyRowsMeansThatEveryQuerySeesAKey) {
  const Constraints where = Where("not empty_rows");
  int masked = 0;
  int empty = 0;
  const auto visit = [&](const Case& test) {
    if (where.Admit(test)) {
      EXPECT_FALSE(HasEmptyRow(test)) << CaseLine(test);
      masked += test.params.Word("mask") != "none";
    } else {
      empty += HasEmptyRow(test);
    }
    return true;
  };
  DrawUnscheduled({.kind = &FindCaseKind("attention")}, 1500, visit, Budget{8'000});
  EXPECT_GT(masked, 50);
  EXPECT_GT(empty, 50);
}

}  // namespace
}  // namespace opcert
