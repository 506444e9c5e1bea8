#include <gmock/gmock.h>

#include <set>

#include "generators/case/case_line.h"
#include "generators/case/inputs.h"
#include "generators/draw/schedule.h"
#include "generators/shrink/shrink.h"
#include "reference/input_error.h"
#include "reference/program/builder.h"
#include "reference/spec/op_spec.h"

namespace opcert {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::ThrowsMessage;

OpSpec Blend() {
  return {.name = "blend",
          .inputs = {{"a", "T[...]"}, {"b", "T[...] broadcast"}, {"shift", "T[] bias optional"}},
          .types = {{"Out", {"f32", "f16"}}},
          .define = [](const OpArguments& in) -> Outputs {
            const Value sum = in["a"] + in["b"];
            return {Narrow(in["shift"] ? sum + in["shift"] : sum, in.Type("Out"))};
          }};
}

OpSpec Parts() {
  return {
      .name = "parts",
      .inputs = {{"x", "T[..., n]"}, {"starts", "s32[p+1] offsets(n)"}},
      .attributes = {AxisAttribute(), OrderAttribute("order", 3)},
      .define = [](const OpArguments& in) -> Outputs { return {Sum(in["x"], in.Int("axis"))}; }};
}

void ExpectRefused(const std::string& line, const char* complaint) {
  EXPECT_THAT([&] { ParseCase(line); }, ThrowsMessage<InputError>(HasSubstr(complaint))) << line;
}

TEST(SignatureForms, BroadcastEitherWayWithOptionalInputsAndAResultType) {
  const TemporaryOp op(Blend());
  const Signature both = ParseCase("blend a=3x1 b=2x1x5 outtype=f16").Describe();
  EXPECT_EQ(both.outputs[0], (TensorSpec{"y", ElementType::kF16, {2, 3, 5}}));
  EXPECT_EQ(both.inputs.size(), 2);
  const Signature plain = ParseCase("blend a=3x2 shift=1").Describe();
  EXPECT_EQ(plain.inputs.at(1).shape, (Shape{3, 2}));
  EXPECT_EQ(plain.inputs.at(2).name, "shift");
  ExpectRefused("blend a=3x2 b=3", "b=3 does not broadcast");
}

TEST(SignatureForms, SweepsDrawEveryKindOfBroadcast) {
  const TemporaryOp op(Blend());
  std::set<std::string> met;
  for (const Case& test : ScheduleBlock({.kind = &op.kind}, 0)) {
    for (const Feature& feature : FeaturesOf(test, test.Describe())) {
      met.insert(std::string(feature.dimension) + "=" + std::string(feature.level));
    }
  }
  EXPECT_THAT(met, testing::IsSupersetOf({"b=full", "b=scalar", "b=larger", "b=column", "b=row",
                                          "shift=0", "shift=1", "outtype=f16"}));
}

TEST(SignatureForms, ASharedAxisShrinksInEveryShapeAtOnce) {
  const TemporaryOp op(Blend());
  EXPECT_THAT(SimplerShapes(ParseCase("blend a=3x40 b=40")),
              Contains(ParseCase("blend a=3x20 b=20")));
}

TEST(SignatureForms, AxesOrdersAndOffsetsAreDrawnWithinTheirRules) {
  const TemporaryOp op(Parts());
  EXPECT_THAT(ParseCase("parts x=2x3x4 p=1 axis=-2").Describe().attributes,
              Contains(Attributes::value_type("axis", Shape{1})));
  ExpectRefused("parts x=2x3 p=1 axis=2", "not one of 2 axes");
  ExpectRefused("parts x=2x3 p=1 order=0,0,1", "each number below 3 once");
  ExpectRefused("parts x=3 p=2 values.starts=0,3,2", "never fall");
  std::set<Shape> orders;
  std::set<int64_t> axes;
  int64_t with_empty_part = 0;
  for (const Case& test : ScheduleBlock({.kind = &op.kind}, 0)) {
    orders.insert(test.params.Ints("order"));
    axes.insert(test.params.Int("axis"));
    const std::vector<double> starts = MakeInputs(test, test.Describe())["starts"].All();
    EXPECT_TRUE(std::ranges::is_sorted(starts)) << CaseLine(test);
    EXPECT_EQ(starts.front(), 0);
    EXPECT_EQ(starts.back(), test.params.Ints("x").back());
    with_empty_part += std::ranges::adjacent_find(starts) != starts.end();
  }
  EXPECT_EQ(orders.size(), 6);
  EXPECT_THAT(axes, testing::IsSupersetOf({-2, -1, 0, 1, 2}));
  EXPECT_GT(with_empty_part, 25);
}

TEST(Registry, AUsersOpHidesOneOfTheLibraryWhileItLives) {
  const CaseKind* built_in = &FindCaseKind("bias_gelu");
  const size_t count = AllCaseKinds().size();
  OpSpec spec = Blend();
  spec.name = "bias_gelu";
  {
    const TemporaryOp own(spec);
    EXPECT_EQ(&FindCaseKind("bias_gelu"), &own.kind);
    EXPECT_EQ(AllCaseKinds().size(), count);
    EXPECT_THROW(TemporaryOp{spec}, InputError);
  }
  EXPECT_EQ(&FindCaseKind("bias_gelu"), built_in);
}

TEST(Registry, EveryBuiltInOpHasAnEntryAndAFamilyThatCanBeAskedFor) {
  for (const CaseKind& kind : AllCaseKinds()) {
    if (kind.family.empty()) continue;
    const std::string name(kind.op->name);
    EXPECT_THAT(OpsNamed({std::string(kind.family)}), Contains(name));
    EXPECT_THAT(OpsNamed({name, name}), testing::ElementsAre(name));
    EXPECT_FALSE(kind.spec && (kind.spec->summary.empty() || kind.spec->follows.empty())) << name;
  }
  EXPECT_THAT([] { OpsNamed({"visoin"}); }, ThrowsMessage<InputError>(HasSubstr("'vision'")));
}

}  // namespace
}  // namespace opcert
