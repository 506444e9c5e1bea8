#include "suites/runner/link/opt_in.h"

#include <gmock/gmock.h>

#include "generators/case/case_line.h"
#include "reference/input_error.h"
#include "suites/runner/catalog.h"
#include "suites/runner/judge.h"

namespace opcert {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kLine = "fully_connected x=2x4 oc=3 wtype=s4 block=2";

// The request of kLine as a later release might change it.
template <class Change>
worker::Request Changed(Change change) {
  worker::Request request = Trial(ParseCase(kLine)).Request();
  change(request.steps[0]);
  return request;
}

template <class Change>
std::vector<std::string> FeaturesAfter(Change change) {
  return NewFeaturesOf(Changed(change));
}

void AddSoftcap(worker::Step& step) { step.attributes.push_back({.name = "softcap", .real = 30}); }

// ci/checks/release-1 shows that no released case needs a feature.
TEST(OptIn, NamesWhatAbi1HadNot) {
  using worker::Step;
  EXPECT_THAT(FeaturesAfter([](Step&) {}), IsEmpty());
  EXPECT_THAT(FeaturesAfter(AddSoftcap), ElementsAre("fully_connected.softcap"));
  EXPECT_THAT(FeaturesAfter([](Step& s) { s.attributes.push_back({"softcap", {0}}); }), IsEmpty());
  EXPECT_THAT(FeaturesAfter([](Step& s) { s.attributes.back().word = "gelu"; }),
              ElementsAre("fully_connected.act=gelu"));
  EXPECT_THAT(FeaturesAfter([](Step& s) { s.inputs[3].type = OPCERT_F16; }),
              ElementsAre("fully_connected.w_scale=f16"));
  EXPECT_THAT(FeaturesAfter([](Step& s) { s.inputs[2].name = "residual"; }),
              ElementsAre("fully_connected.residual"));
}

TEST(OptIn, ANewOpNeedsItOnlyForFeaturesOfAnyOp) {
  worker::Request request = Changed(AddSoftcap);
  request.op = "a_later_op";
  EXPECT_THAT(NewFeaturesOf(request), IsEmpty());
  request.steps[0].outputs[0].view = true;
  EXPECT_THAT(NewFeaturesOf(request), ElementsAre("outer_strides"));
}

TEST(OptIn, NamesEachKindOfView) {
  const auto features = [](const std::string& keys) {
    return NewFeaturesOf(Trial(ParseCase("add_rms_norm x=3x4 " + keys)).Request());
  };
  EXPECT_THAT(features("view_x=4,1 reuse=constants"), IsEmpty());
  EXPECT_THAT(features("view_x=offset"), ElementsAre("outer_strides"));
  EXPECT_THAT(features("view_x=packed view_residual=packed"), ElementsAre("outer_strides"));
  EXPECT_THAT(features("view_y=transposed"), ElementsAre("strides"));
  EXPECT_THAT(features("view_x=far31"), ElementsAre("far_strides"));
  EXPECT_THAT(features("view_x=4000000000,2"), ElementsAre("far_strides", "strides"));
  EXPECT_THAT(features("view_residual=x"), ElementsAre("aliasing"));
  EXPECT_THAT(features("view_x=packed view_residual=packed view_sum=residual"),
              ElementsAre("aliasing", "outer_strides"));
}

TEST(OptIn, EachFeatureMustBeAccepted) {
  const std::vector<std::string> features = {"matmul.w_scale=f16", "strides"};
  OptIns accepted;
  EXPECT_THAT(accepted.Refusal(features), HasSubstr("accepts=matmul.w_scale=f16,strides"));
  accepted.Add("aliasing, *.w_scale=f16");
  EXPECT_THAT(accepted.Refusal(features), HasSubstr("accepts=strides"));
  accepted.Add("strides");
  EXPECT_EQ(accepted.Refusal(features), "");
  for (const char* typo : {"stride", "matmull.act", "matmul", "type."}) {
    EXPECT_THROW(accepted.Add(typo), InputError) << typo;
  }
}

TEST(OptIn, ACaseIsSentOnlyToABackendThatAcceptsIt) {
  for (const bool in_process : {false, true}) {
    Trial trial(ParseCase(kLine));
    Batch batch;
    for (const bool plain : {false, true, true, false, false, true, false}) {
      batch.Add(plain ? trial.Request() : Changed(AddSoftcap), 1);
    }
    Variant variant = OpenBackend("correct:plain", {.in_process = in_process}).at(0);
    const auto verdicts = [&] {
      std::string initials;
      for (const Answer& answer : WorkerLink(variant).Run(batch)) {
        initials += Name(Judge(trial, variant.claims, answer).verdict)[0];
      }
      return initials;
    };
    EXPECT_EQ(verdicts(), "uppuupu");
    variant.claims.Add({{"accepts", "fully_connected.softcap"}});
    EXPECT_EQ(verdicts(), "ppppppp");
  }
}

}  // namespace
}  // namespace opcert
