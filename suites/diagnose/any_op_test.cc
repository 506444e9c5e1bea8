// An op with two float outputs, whose keys and tensors share no name with a built-in op's.
#include <gmock/gmock.h>

#include "generators/data/patterns.h"
#include "reference/input_error.h"
#include "reference/program/builder.h"
#include "suites/diagnose/diagnose.h"
#include "suites/diagnose/explain.h"
#include "suites/report/grouping/same_fault.h"
#include "suites/report/html/evidence.h"
#include "suites/runner/catalog.h"

namespace opcert {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

Signature Describe(const Params& params) {
  Signature signature;
  const Shape& shape = signature.RequireShape(params, "block_shape", 2, 2);
  const int64_t bands = signature.RequirePositive(params, "bands");
  signature.Require(shape[1] % bands == 0, "bands must divide the lanes");
  const ElementType type = params.Type("precision");
  signature.inputs = {{"samples", type, shape}, {"offset", type, {shape[1]}}};
  signature.outputs = {{"shifted", type, shape}, {"negated", type, {ElementCount(shape)}}};
  signature.attributes = {{"bands", Shape{bands}}};
  signature.axes = {"frame", "lane"};
  signature.work = ElementCount(shape);
  return signature;
}

// The detours cancel, and leave `negated` an interval of 2^-10 and a far smaller deviation.
Outputs DefineBoth(const Params& /*params*/, const Operands& in) {
  Value sample = Widen(in["samples"]);
  for (int detour = 1024; detour < 1040; ++detour) sample = sample + detour - detour;
  return {in["samples"] + in["offset"], Reshape(-sample, {-1})};
}

void Fill(const Params& params, const Signature& /*signature*/, Inputs& inputs) {
  Random random = StreamOf(params, "all");
  for (Tensor& tensor : inputs.tensors) FillFloats(params.Word("data"), 1, random, tensor);
}

// The keys that every case line takes, as a built-in op has them.
Schema RunKeys() {
  const CaseKind& model = AllCaseKinds().front();
  Schema keys(
      model.keys.begin() + std::ssize(model.op->keys) + std::ssize(model.generator.data_keys),
      model.keys.end());
  std::erase_if(keys, [](const Key& key) { return key.name.starts_with(kThen); });
  return keys;
}

class AnyOp : public testing::Test {
 protected:
  AnyOp() {
    test.params.SetWord("precision", "f16");
    test.params.Set("block_shape", Shape{9, 12});
    test.params.SetInt("bands", 4);
  }

  static Variant Open(const std::string& name) {
    return OpenBackend(OPCERT_TWO_OUTPUTS ":" + name, {}).at(0);
  }

  Diagnosis Diagnosed(const std::string& name) const {
    int64_t spent = 0;
    return Diagnose(test, Open(name), FailureKind::kMismatch, {}, spent).value();
  }

  Outcome Checked(const std::string& name) const {
    const Variant variant = Open(name);
    WorkerLink link(variant);
    Trial trial(test);
    return Check(trial, link);
  }

  const Op op{"shift_and_negate",
              {TypeKey("precision", {"f32", "f16"}), ShapeKey("block_shape"),
               WithRole(Key::Role::kGroups, IntKey("bands", 1))},
              Describe,
              DefineBoth};
  const CaseKind kind{&op,
                      {.op = op.name, .fill = Fill, .tensors = {{"offset", TensorRole::kAddend}}},
                      op.keys + Schema{DataKey()} + RunKeys()};
  Case test{kind};
};

TEST_F(AnyOp, IsShrunkAndExplainedByItsRoles) {
  const Diagnosis diagnosis = Diagnosed("shifted");
  EXPECT_EQ(diagnosis.group.shrunk,
            "shift_and_negate block_shape=1x2 bands=2 values.offset=0 values.samples=1");
  EXPECT_THAT(diagnosis.group.needs, ElementsAre("2 lanes in block_shape", "bands=2"));
  EXPECT_EQ(diagnosis.group.where,
            "in shifted, only the last lane; in a larger case, in shifted, lanes 2 and up (only "
            "the last group)");
  EXPECT_EQ(test.MainType(), ElementType::kF16);
}

TEST_F(AnyOp, TheSecondOutputIsExplainedAsTheFirstIs) {
  const FailureGroup group = Diagnosed("negated").group;
  EXPECT_THAT(group.message, StartsWith("negated[1] expected -1, got 99"));
  EXPECT_THAT(group.where, StartsWith("in negated, only the last element"));
  EXPECT_EQ(group.worst.value().output, "negated");
  EXPECT_THAT(group.heat.values, ElementsAre(0, testing::Gt(1)));
  EXPECT_THAT(group.tensors, Contains(testing::Field(&TensorValues::name, "actual shifted")));
  EXPECT_THAT(EvidenceHtml(group).Markup(), HasSubstr("columns of negated"));
}

TEST_F(AnyOp, FaultsInDifferentOutputsStayApart) {
  const Diagnosis first = Diagnosed("shifted");
  const Diagnosis second = Diagnosed("negated");
  ASSERT_EQ(first.group.shrunk, second.group.shrunk);
  EXPECT_FALSE(SameFault(first.group.causes.at(0), second.group.causes.at(0)));
  EXPECT_TRUE(SameFault(first.group.causes.at(0), Diagnosed("both").group.causes.at(0)));
  FailureGroup of_another_shard = second.group;
  of_another_shard.original += " seed=1";
  EXPECT_FALSE(SameFault(first.group, of_another_shard));
}

TEST_F(AnyOp, EveryWrongOutputIsNamed) {
  const Outcome outcome = Checked("both");
  EXPECT_THAT(outcome.message, testing::AllOf(HasSubstr("shifted["), HasSubstr("negated[")));
  EXPECT_EQ(outcome.wrong_outputs, OnlyOutput(0) | OnlyOutput(1));
}

TEST_F(AnyOp, AStatisticalAlarmHidesNoWrongElementOfAnotherOutput) {
  test.params.Reset("precision");
  const Outcome outcome = Checked("hidden");
  EXPECT_FALSE(outcome.statistical);
  EXPECT_THAT(outcome.message,
              testing::AllOf(StartsWith("shifted["), HasSubstr("and the bias of negated")));
}

TEST_F(AnyOp, APassNamesTheOutputThatCameClosest) {
  test.params.Reset("precision");
  test.params.Set("block_shape", Shape{1, 2});
  test.params.Reset("bands");
  const Variant variant = Open("hidden");
  WorkerLink link(variant);
  Trial trial(test);
  Evidence evidence;
  const Outcome outcome = Check(trial, link, &evidence);
  EXPECT_THAT(VerdictDetail(outcome, evidence),
              HasSubstr("of the tolerance used (elementwise rule) in negated"));
}

TEST_F(AnyOp, GoldenValuesHoldForEachOutput) {
  test.values = {{"samples", {1}}, {"offset", {2}}, {"shifted", {3}}, {"negated", {-1}}};
  EXPECT_EQ(Checked("sound").verdict, Verdict::kPass);
  test.values["negated"] = {5};
  EXPECT_THAT([&] { Checked("sound"); },
              testing::ThrowsMessage<InputError>(HasSubstr("values.negated has 5")));
}

}  // namespace
}  // namespace opcert
