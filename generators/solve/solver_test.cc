#include "generators/solve/solver.h"

#include <gmock/gmock.h>

#include <set>

#include "generators/case/case_line.h"
#include "generators/conditions/condition.h"
#include "generators/shrink/shrink.h"
#include "generators/solve/knobs.h"
#include "generators/views/view_keys.h"
#include "reference/program/builder.h"
#include "reference/spec/op_spec.h"

namespace opcert {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Constraints Where(std::string_view condition) {
  Constraints where;
  where.Add(condition);
  return where;
}

// Each must be able to run, and meet the condition as a waiver would read it.
std::vector<Case> Solved(Sweep sweep, const char* condition, int64_t count = kScheduleBlock) {
  sweep.solver = Solver::For(sweep, Where(condition));
  if (!sweep.solver) return {};
  const Condition holds = ParseCondition(condition, FieldKeys({sweep.kind}));
  std::vector<Case> cases = ScheduleBlock(sweep, 0, count);
  for (Case& test : cases) {
    EXPECT_TRUE(Runnable(test)) << CaseLine(test);
    for (const Params& run : {test.params, test.SecondRun().value_or(test.params)}) {
      EXPECT_TRUE(holds({*test.kind, run})) << condition << " of " << CaseLine(test);
    }
  }
  return cases;
}

int64_t CountWhere(const std::vector<Case>& cases, const char* condition) {
  const Constraints where = Where(condition);
  return std::ranges::count_if(cases, [&](const Case& test) { return where.Admit(test); });
}

size_t DistinctLayers(const std::vector<Case>& cases) {
  std::set<std::string> lines;
  for (const Case& test : cases) {
    Case layer(*test.kind);
    for (const Key* key : OpKeysOf(*test.kind)) layer.params.Set(key->name, test.params[*key]);
    lines.insert(CaseLine(layer));
  }
  return lines.size();
}

TEST(Solver, BuildsVariedCasesThatChanceWouldNotDraw) {
  for (const auto& [op, condition] :
       {std::pair("attention", "head_size in [64, 128] and mask and causal and not empty_rows"),
        {"attention", "heads / kv_heads == 4 and keys % 256 == 0"},
        {"matmul", "m % 16 == 0 and n % 16 == 0 and k % 16 == 0"},
        {"matmul", "wtype in [s4, s8] and k % block == 0 and m == 1"},
        {"matmul", "k == 10944 and wtype == s8 and block == 32"},
        {"matmul", "m == n and n == k and k > 4"},
        {"fully_connected", "k % 256 == 0 and n % 8 == 0"},
        {"conv2d", "k == 7x7 and stride == 2 and pad == 3 and x.c == 3"},
        {"conv2d", "groups > 1 and oc / groups % 4 == 0 and x.c / groups % 4 == 0"},
        {"conv2d", "y.h == 7 and y.w == 7"},
        {"maxpool2d", "k == 2 and stride == k and x.h % 2 == 0"},
        {"softmax", "x.size == 4096"},
        {"fully_connected", "n % 151936 == 0"},
        {"layer_norm", "reduction in [768, 1024] and eps <= 1e-5 and not misalign"}}) {
    EXPECT_GE(DistinctLayers(Solved({&FindCaseKind(op)}, condition, 100)), 75) << condition;
  }
}

TEST(Solver, KnowsAUsersOpByItsSignature) {
  const TemporaryOp op(
      {.name = "projected",
       .inputs = {{"a", "T[rows, inner]"}, {"b", "T[inner, 2*half]"}},
       .define = [](const OpArguments& in) -> Outputs { return {MatMul(in["a"], in["b"])}; }});
  const std::vector<Case> cases = Solved({&op.kind}, "inner % 96 == 0 and half == rows + 1", 60);
  EXPECT_GE(DistinctLayers(cases), 45);
}

TEST(Solver, KeepsTheRangeOfTheSweep) {
  const std::vector<Case> cases = Solved({&FindCaseKind("attention")}, "head_size in [64, 128]");
  for (const char* kind : {"head_size == 64", "head_size == 128", "queries == 1", "mask",
                           "heads > kv_heads", "keys % 2 == 1"}) {
    EXPECT_GE(CountWhere(cases, kind), 25) << kind;
  }
  for (const char* kind :
       {"keys > 1024", "queries >= 128 and keys >= 128", "then_x or then_keys"}) {
    EXPECT_GE(CountWhere(cases, kind), 1) << kind;
  }
  const std::vector<Case> products = Solved({&FindCaseKind("matmul")}, "k % 32 == 0");
  for (const char* kind : {"k % 128 == 32", "k % 128 == 64", "k % 128 == 96", "k % 128 == 0",
                           "k > 1024", "m >= 128 and n >= 128 and k >= 128"}) {
    EXPECT_GE(CountWhere(products, kind), 1) << kind;
  }
}

TEST(Solver, ServesEveryKindOfSweep) {
  const CaseKind& kind = FindCaseKind("rms_norm");
  const auto count = [&](const Sweep& sweep, const auto& holds) {
    return std::ranges::count_if(Solved(sweep, "reduction % 64 == 0", 40), holds);
  };
  for (const Views views : {Views::kOuter, Views::kAny, Views::kFar, Views::kAliased}) {
    EXPECT_EQ(count({.kind = &kind, .views = views},
                    [&](const Case& test) { return HasViews(kind, test.params); }),
              40);
  }
  EXPECT_EQ(count({&kind, SweepMode::kNonfinite},
                  [](const Case& test) { return test.params.Has("special"); }),
            40);
  EXPECT_EQ(count({&kind, SweepMode::kInvalid}, &Case::ExpectsRefusal), 40);
}

TEST(Solver, FindsNothingWhereThereIsNothing) {
  for (const char* condition : {"head_size == 64 and head_size == 128", "op == softmax",
                                "heads == 3 and kv_heads == 2", "type == u8"}) {
    EXPECT_EQ(Solver::For({&FindCaseKind("attention")}, Where(condition)), nullptr) << condition;
  }
}

TEST(Solver, ShrinkingKeepsToTheConstraints) {
  const Constraints where = Where("wtype == s8 and block == 32 and k % block == 0");
  const auto fails = [&](const Case& test) {
    EXPECT_TRUE(where.Admit(test)) << CaseLine(test);
    return test.Describe().reduction % 128 == 64;
  };
  const Case start = ParseCase("matmul x=3x10944 w=10944x40 wtype=s8 block=32 type=f16");
  const Case shrunk = Shrink(start, fails, 2000, false, where);
  EXPECT_THAT(CaseLine(shrunk), HasSubstr("matmul x=1x64 w=64x1 "));
  EXPECT_TRUE(Forces(where, shrunk, *shrunk.params.FindKey("block")));
  EXPECT_FALSE(Forces(where, shrunk, *shrunk.params.FindKey("x"), 1));

  const auto needs_two_steps = [](const Case& test) {
    return test.Describe().reduction % 128 == 64 && test.Describe().reduction > 128;
  };
  EXPECT_EQ(Shrink(start, needs_two_steps, 2000, false).Describe().reduction, 192);

  const Case least = Shrink(
      start, [](const Case&) { return true; }, 2000, false, where);
  EXPECT_THAT(least.params.Ints("x"), ElementsAre(1, 32));
  EXPECT_TRUE(Forces(where, least, *least.params.FindKey("x"), 1));
}

}  // namespace
}  // namespace opcert
