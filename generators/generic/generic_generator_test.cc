#include <gmock/gmock.h>
#include <rapidcheck/Random.h>

#include <list>
#include <numeric>
#include <set>

#include "generators/case/case_line.h"
#include "generators/case/input_names.h"
#include "generators/case/inputs.h"
#include "generators/draw/schedule.h"
#include "generators/generic/generic_draw.h"
#include "generators/shrink/shrink.h"
#include "reference/input_error.h"
#include "reference/program/builder.h"
#include "reference/spec/op_spec.h"

namespace opcert {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::Ge;
using testing::HasSubstr;
using testing::Le;
using testing::ThrowsMessage;

Outputs FirstInput(const OpArguments& in) { return {in.inputs[0].second}; }

OpSpec Gated() {
  return {
      .name = "gated_product",
      .inputs = {{"x", "T[..., m, k]"}, {"w", "W[k, 2*n] weight"}, {"s", "f32[k/32] scale"}},
      .outputs = {"y", "total"},
      .types = {{"W", {"f16", "s8"}}},
      .sizes = {{.name = "m", .values = {1, 7, 20}}, {.name = "n", .low = 3, .high = 300}},
      .attributes = {RealAttribute("alpha", 1, -4, 4), IntAttribute("shift", 0, -100, 100),
                     FlagAttribute("twice", false), WordAttribute("act", {"none", "relu"})},
      .define = [](const OpArguments& in) -> Outputs {
        const Value h = MatMul(Widen(in["x"]), Widen(in["w"])) * in.Real("alpha");
        const int64_t n = in.Int("n");
        return {Narrow(Slice(h, -1, 0, n) * Slice(h, -1, n, 2 * n), in.Type("T")), Sum(in["s"], 0)};
      },
  };
}

OpSpec Roles() {
  return {
      .name = "roles",
      .inputs = {{"ids", "s32[...] index(v)"},
                 {"table", "T[v, d]"},
                 {"pages", "u8[p] unique(v)"},
                 {"lengths", "s32[p+1] length(d)"},
                 {"keep", "T[d] mask"},
                 {"chance", "T[d] probability"},
                 {"variance", "T[d] positive"},
                 {"angle", "T[] range(0.1, 0.3)"}},
      .define = [](const OpArguments& in) -> Outputs { return {in["table"] * in["keep"]}; },
  };
}

std::vector<Case> Drawn(const CaseKind& kind, SweepMode mode = SweepMode::kPlain) {
  return ScheduleBlock({&kind, mode, 1, "test"}, 0);
}

std::string Complaint(const std::string& line) {
  const TemporaryOp gated(Gated());
  const TemporaryOp roles(Roles());
  try {
    ParseCase(line);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Signature, GivesKeysShapesTypesAndWork) {
  const TemporaryOp gated(Gated());
  const Case test = ParseCase("gated_product type=bf16 wtype=s8 x=2x7x64 n=5 alpha=0.1");
  const Signature signature = test.Describe();
  EXPECT_EQ(signature.inputs[1], (TensorSpec{"w", ElementType::kS8, {64, 10}}));
  EXPECT_EQ(signature.inputs[2], (TensorSpec{"s", ElementType::kF32, {2}}));
  EXPECT_EQ(signature.outputs[0], (TensorSpec{"y", ElementType::kBf16, {2, 7, 5}}));
  EXPECT_EQ(signature.outputs[1], (TensorSpec{"total", ElementType::kF32, {1}}));
  EXPECT_EQ(signature.reduction, 64);
  EXPECT_THAT(signature.work, AllOf(Ge(2 * 7 * 64 * 10), Le(2 * 2 * 7 * 64 * 10)));
  EXPECT_THAT(signature.attributes, Contains(Attributes::value_type("k", Shape{64})));
  EXPECT_THAT(signature.attributes, Contains(Attributes::value_type("alpha", double{0.1F})));
  EXPECT_THAT(InputNames(), Contains("s"));
}

TEST(Signature, NamesTheRuleThatACaseBreaks) {
  const std::pair<const char*, const char*> cases[] = {
      {"gated_product x=7x32", "needs the key n"},
      {"gated_product x=32 n=3", "has 1 axes"},
      {"gated_product x=7x33 n=3", "k is 33, and must be a multiple of 32"},
      {"gated_product x=8x32 n=3", "m is 8, and must be one of 1, 7, 20"},
      {"gated_product x=7x32 n=2", "must be at least 3"},
      {"gated_product x=7x32 n=301", "must be at most 300"},
      {"gated_product x=7x32 n=3 alpha=5", "alpha=5 is not from -4 to 4"},
      {"gated_product x=7x32 n=3 wtype=f32", "unknown wtype"},
      {"gated_product x=2000000000x2000000000x7x32 n=3", "too large"},
      {"roles ids=2 v=3 d=1 p=4", "pages needs 4 different values, and has 3"},
      {"roles ids=2 v=3 d=1 p=2 values.ids=0,3", "values.ids has 3, but its role takes 0 to 2"},
      {"roles ids=2 v=3 d=1 p=2 values.pages=1", "repeats an index"},
      {"roles ids=2 v=3 d=1 p=2 values.keep=0.5", "takes 0 or 1"},
      {"roles ids=2 v=3 d=1 p=2 values.variance=0", "values.variance has 0"},
      {"roles ids=2 v=3 d=1 p=2 values.ids=0,2 special=nan", "accepted"},
  };
  for (const auto& [line, complaint] : cases) EXPECT_THAT(Complaint(line), HasSubstr(complaint));
}

TEST(Signature, NamesWhatIsWrongWithIt) {
  const std::pair<OpSpec, const char*> cases[] = {
      {{.name = "softmax", .inputs = {{"x", "T[n]"}}}, "there is already an op named softmax"},
      {{.name = "My op", .inputs = {{"x", "T[n]"}}}, "must be a lower-case letter"},
      {{.name = "a", .inputs = {{"x", "T[m n]"}}}, "x is \"T[m n]\": expected ',' or ']' at 'n]'"},
      {{.name = "a", .inputs = {{"x", "T[n, ...]"}}}, "expected a size or a number at '...]'"},
      {{.name = "a", .inputs = {{"x", "T[n"}}}, "at the end"},
      {{.name = "a", .inputs = {{"x", "T[n/0]"}}}, "0 is not from 1"},
      {{.name = "a", .inputs = {{"x", "fp16[n]"}}}, "unknown type 'fp16'"},
      {{.name = "a", .inputs = {{"x", "T[n] wieght"}}}, "did you mean 'weight'"},
      {{.name = "a", .inputs = {{"x", "T[n] index(n)"}}}, "needs an integer type"},
      {{.name = "a", .inputs = {{"x", "T[n] range(0, 1e6)"}}}, "does not fit f16"},
      {{.name = "a", .inputs = {{"y", "T[n]"}}}, "two tensors are named y"},
      {{.name = "a", .inputs = {{"seed", "T[n]"}}}, "two keys named seed"},
      {{.name = "a", .inputs = {{"x", "T[n]"}}, .sizes = {{"m"}}}, "no input has the size m"},
      {{.name = "a", .inputs = {{"x", "T[n/8]"}}, .sizes = {{"n", 1, 7}}}, "can take no value"},
      {{.name = "a", .inputs = {{"x", "T[n]"}}, .types = {{"U", {"f32"}}}}, "type variable U"},
      {{.name = "a", .inputs = {{"x", "T[n]"}}, .attributes = {RealAttribute("p", 2, 0, 1)}},
       "the default of p"},
  };
  for (const auto& [spec, complaint] : cases) {
    OpSpec defined = spec;
    defined.define = FirstInput;
    EXPECT_THAT([&] { Register(defined); }, ThrowsMessage<InputError>(HasSubstr(complaint)));
  }
  EXPECT_THROW(FindCaseKind("a"), InputError);
}

TEST(Registry, KeepsAddressesAsItGrows) {
  const CaseKind* first = &FindCaseKind("conv2d");
  const size_t before = AllCaseKinds().size();
  std::list<TemporaryOp> copies;
  for (size_t i = before; i < before + 40; ++i) {
    const std::string name = "copy_" + std::to_string(i);
    const CaseKind& kind =
        copies.emplace_back(OpSpec{.name = name, .inputs = {{"x", "T[...]"}}, .define = FirstInput})
            .kind;
    EXPECT_EQ(&FindCaseKind(name), &kind);
  }
  EXPECT_EQ(&FindCaseKind("conv2d"), first);
  EXPECT_EQ(AllCaseKinds().size(), before + 40);
}

TEST(GenericGenerator, DrawsCasesThatRunAndReadBack) {
  const TemporaryOp gated(Gated());
  const TemporaryOp roles(Roles());
  for (const CaseKind* kind : {&gated.kind, &roles.kind}) {
    for (const char* mode : {"plain", "special", "stress", "invalid"}) {
      for (const Case& test : Drawn(*kind, ParseSweepMode(mode))) {
        ASSERT_EQ(ParseCase(CaseLine(test)), test) << CaseLine(test);
      }
    }
  }
}

TEST(GenericGenerator, ReachesEveryChoiceAndBothEndsOfASize) {
  std::set<std::string> seen;
  const TemporaryOp gated(Gated());
  DrawUnscheduled({&gated.kind}, 3000, [&](const Case& test) {
    for (const auto& [name, value] : test.Describe().attributes) {
      seen.insert(std::string(name) + "=" + ValueText({}, value));
    }
    seen.insert(std::string(test.params.Word("type")) + std::string(test.params.Word("wtype")));
    return true;
  });
  for (const char* wanted : {"m=1", "m=7", "m=20", "n=3", "n=300", "k=32", "k=96", "alpha=-4",
                             "alpha=4", "shift=-1", "shift=8", "twice=1", "act=relu", "bf16s8"}) {
    EXPECT_THAT(seen, Contains(wanted));
  }
}

TEST(GenericGenerator, KeepsToTheBudgetWhereWorkIsCubicInOneSize) {
  const TemporaryOp square({
      .name = "matrix_square",
      .inputs = {{"x", "T[n, n]"}},
      .define = [](const OpArguments& in) -> Outputs { return {MatMul(in["x"], in["x"])}; },
  });
  std::vector<int64_t> work;
  DrawUnscheduled({&square.kind}, 2000, [&](const Case& test) {
    work.push_back(test.Describe().work);
    return true;
  });
  EXPECT_THAT(work, Each(Le(200'000'000)));
  EXPECT_THAT(std::reduce(work.begin(), work.end()) / 2000, AllOf(Ge(10'000), Le(1'000'000)));
}

TEST(GenericGenerator, SaysWhyItFindsNoCase) {
  const GenericDraw draw(std::make_shared<SymbolicOp>(OpSpec{
      .name = "misspelt",
      .inputs = {{"input", "T[n]"}},
      .define = [](const OpArguments& in) -> Outputs { return {in["inptu"]}; },
  }));
  rc::Random random(1);
  Dice dice(random);
  const Schema keys = {FloatTypeKey(), ShapeKey("input")};
  Params params(keys);
  EXPECT_THAT([&] { draw.Draw(dice, {1000}, params); },
              ThrowsMessage<InputError>(HasSubstr("unknown input 'inptu'")));
}

TEST(GenericData, StaysInEachRolesDomain) {
  const TemporaryOp roles(Roles());
  for (const Case& test : Drawn(roles.kind, SweepMode::kSpecial)) {
    SCOPED_TRACE(CaseLine(test));
    const Inputs inputs = MakeInputs(test, test.Describe());
    const auto v = static_cast<double>(test.params.Int("v"));
    const std::vector<double>& pages = inputs["pages"].values;
    EXPECT_THAT(inputs["ids"].values, Each(AllOf(Ge(0), Le(v - 1))));
    EXPECT_THAT(pages, Each(AllOf(Ge(0), Le(v - 1))));
    EXPECT_EQ(std::set(pages.begin(), pages.end()).size(), pages.size());
    EXPECT_THAT(inputs["lengths"].values, Each(AllOf(Ge(1), Le(test.params.Int("d")))));
    EXPECT_THAT(inputs["keep"].values, Each(testing::AnyOf(0, 1)));
    EXPECT_THAT(inputs["chance"].values, Each(AllOf(testing::Gt(0), testing::Lt(1))));
    EXPECT_THAT(inputs["variance"].values, Each(testing::Gt(0)));
    EXPECT_THAT(inputs["angle"].values, Each(AllOf(Ge(0.1), Le(0.3))));
    EXPECT_THAT(inputs["table"].values, Contains(testing::Truly([&](double value) {
                  return !std::isfinite(value) ||
                         std::abs(value) < FormatOf(test.MainType()).Tiny();
                })));
  }
}

TEST(GenericData, PlantsSpecialsInEachActivation) {
  std::set<std::string_view> planted;
  for (const Case& test : Drawn(FindCaseKind("add_rms_norm"), SweepMode::kNonfinite)) {
    for (const Tensor& tensor : MakeInputs(test, test.Describe()).tensors) {
      if (std::isinf(LargestMagnitude(tensor.values))) planted.insert(tensor.name);
    }
  }
  EXPECT_THAT(planted, testing::ElementsAre("residual", "x"));
}

TEST(GenericShrinking, KeepsToMultiplesAndListsAndDropsLeadingAxes) {
  const TemporaryOp gated(Gated());
  const auto fails = [](const Case& test) {
    const Shape& x = test.params.Ints("x");
    return x.back() > 100 && x[x.size() - 2] > 1;
  };
  const Case start = ParseCase("gated_product type=f16 x=3x2x20x1024 n=77 act=relu data=wide");
  EXPECT_EQ(CaseLine(Shrink(start, fails, 2000, false)), "gated_product x=7x128 n=3");
}

}  // namespace
}  // namespace opcert
