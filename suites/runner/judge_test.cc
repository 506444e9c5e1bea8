#include "suites/runner/judge.h"

#include <gmock/gmock.h>

#include "reference/program/builder.h"
#include "reference/tensor/layout.h"

namespace opcert {
namespace {

// With softmax's keys: the index of the greatest x, and that index plus the x there.
class ReturnedDecision : public testing::Test {
 protected:
  ReturnedDecision() {
    op_.describe = [](const Params& params) {
      Signature signature = FindCaseKind("softmax").op->describe(params);
      signature.outputs = {{.name = "y", .shape = {1}},
                           {.name = "index", .type = ElementType::kS32, .shape = {1}}};
      return signature;
    };
    op_.define = [](const Params& /*params*/, const Operands& in) -> Outputs {
      const Selection top = TopK(in["x"], 0, 1);
      return {top.values + top.indices, top.indices};
    };
    kind_.op = &op_;
  }

  Outcome Given(double y, double index) {
    Case test(kind_);
    test.params.Set("x", Shape{4});
    test.values["x"] = {10, 50, 20, 50};
    Trial trial(test);
    const std::vector<TensorSpec>& outputs = trial.stages.front().signature.outputs;
    Answer answer;
    answer.reply.status = OPCERT_OK;
    answer.reply.steps.emplace_back().outputs = {Pack({outputs[0], {y}}),
                                                 Pack({outputs[1], {index}})};
    return Judge(trial, {}, answer);
  }

 private:
  Op op_ = *FindCaseKind("softmax").op;
  CaseKind kind_ = FindCaseKind("softmax");
};

TEST_F(ReturnedDecision, EitherSideOfATiePasses) {
  EXPECT_EQ(Given(51, 1).verdict, Verdict::kPass);
  EXPECT_EQ(Given(53, 3).verdict, Verdict::kPass);
}

TEST_F(ReturnedDecision, AnIndexBetweenTheTiedOnesFails) {
  EXPECT_THAT(Given(51, 2).message, testing::HasSubstr("index[0] expected 1, got 2"));
}

TEST_F(ReturnedDecision, TheOtherOutputMustFollowThePick) {
  EXPECT_THAT(Given(51, 3).message, testing::HasSubstr("y[0] expected 53, got 51"));
}

}  // namespace
}  // namespace opcert
