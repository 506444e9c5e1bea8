#include <gmock/gmock.h>
#include <opcert/ops.h>

#include <cstdlib>
#include <future>
#include <thread>

namespace opcert {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

const std::string_view kSplit = RegisterOp({
    .name = "sum_and_difference",
    .inputs = {{"a", "f32[m, n]"}, {"b", "f32[n]"}},
    .outputs = {"sum", "difference"},
    .sizes = {{.name = "n", .multiple = 4}},
    .define = [](const OpArguments& in) -> Outputs {
      return {in["a"] + in["b"], in["a"] - in["b"]};
    },
});

void Right(const KernelCall& call) {
  const float* a = call.Input<float>("a");
  const float* b = call.Input<float>("b");
  float* sum = call.Output<float>("sum");
  float* difference = call.Output<float>("difference");
  for (int64_t i = 0, n = call.Int("n"), count = call.Count("a"); i < count; ++i) {
    sum[i] = a[i] + b[i % n];
    difference[i] = a[i] - b[i % n];
  }
}

void WrongInWideRows(const KernelCall& call) {
  Right(call);
  if (call.Int("n") > 9) call.Output<float>("difference")[0] += 1000;
}

std::string Failure(const Kernel& kernel, const KernelOptions& options = {.cases = 60}) {
  const testing::AssertionResult result = Conforms(kSplit, kernel, options);
  return result ? "it conforms" : result.message();
}

class Variable {
 public:
  Variable(const char* name, const char* value) : name_(name) { setenv(name, value, 1); }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { unsetenv(name_); }

 private:
  const char* name_;
};

TEST(UserKernel, KeepsToDeclaredConstraints) {
  const auto within = [](const char* where) {
    return Failure(WrongInWideRows, {.cases = 60, .declare = {{"where", where}}});
  };
  EXPECT_EQ(within("n < 9"), "it conforms");
  EXPECT_THAT(within("n % 100 == 0"), HasSubstr("a=1x100"));
  EXPECT_THAT(within("k < 9"), HasSubstr("says nothing of sum_and_difference"));
}

TEST(UserKernel, EachCheckOfATestRunsItsOwnKernel) {
  for (const int wrong : {0, 1, 0}) {
    const bool conforms = Conforms(kSplit, wrong ? WrongInWideRows : Right, {.cases = 60});
    ASSERT_EQ(conforms, !wrong);
  }
}

TEST(UserKernel, AFailureShrinksWithinTheSizesAndNamesItsOutput) {
  EXPECT_THAT(Failure(WrongInWideRows),
              AllOf(HasSubstr("difference[0,0]"), ContainsRegex("case +sum_and_difference a=1x12"),
                    ContainsRegex("replay +OPCERT_CASE='sum_and_difference a=1x12.*"
                                  "--gtest_filter=UserKernel.AFailureShrinks")));
}

TEST(UserKernel, GuardsAndCrashesFailTheCheckAndNotTheProgram) {
  EXPECT_THAT(Failure([](const KernelCall& call) {
                Right(call);
                call.Output<float>("sum")[call.Count("sum")] = 0;
              }),
              HasSubstr("past the end of sum"));
  EXPECT_THAT(Failure([](const KernelCall&) { std::abort(); }, {.cases = 2}),
              HasSubstr("signal 6"));
  EXPECT_THAT(Failure([](const KernelCall&) {}), HasSubstr("never written"));
}

TEST(UserKernel, GetsViewsIfItAcceptsThem) {
  const auto strided = [](const KernelCall& call) {
    for (int64_t i = 0, n = call.Int("n"); i < call.Count("a"); ++i) {
      const double a = opcert_load(call["a"], i);
      const double b = opcert_load(call["b"], i % n);
      opcert_store(call["sum"], i, a + b);
      opcert_store(call["difference"], i, a - b);
    }
  };
  const KernelOptions options = {.cases = 100, .declare = {{"accepts", "strides,aliasing"}}};
  EXPECT_TRUE(Conforms(kSplit, strided, options));
  EXPECT_THAT(Failure(Right, options), ContainsRegex("needs .*view_"));
}

TEST(UserKernel, TakesAStreamedCase) {
  const Variable line("OPCERT_CASE", "sum_and_difference a=2100x1024");
  EXPECT_TRUE(Conforms(kSplit, Right));
}

TEST(UserKernel, MayUseAThreadThatItsTestStarted) {
  std::promise<void> asked;
  std::promise<void> answered;
  std::thread helper([&] {
    asked.get_future().wait();
    answered.set_value();
  });
  bool first = true;
  EXPECT_TRUE(Conforms(kSplit,
                       [&](const KernelCall& call) {
                         if (std::exchange(first, false)) {
                           asked.set_value();
                           answered.get_future().wait();
                         }
                         Right(call);
                       },
                       {.cases = 20}));
  asked.set_value();
  helper.join();
}

TEST(UserKernel, ReplaysOneCase) {
  const Variable line("OPCERT_CASE", "sum_and_difference a=3x8");
  EXPECT_THAT(Conforms(kSplit, WrongInWideRows).message(), HasSubstr("PASS: 1 checks"));
  const Variable here("OPCERT_IN_PROCESS", "1");
  int runs = 0;
  EXPECT_TRUE(Conforms(kSplit, [&](const KernelCall& call) { ++runs, Right(call); }));
  EXPECT_EQ(runs, 1);
}

TEST(UserKernel, DeclarationsReachTheJudge) {
  const auto rounds = [](const KernelCall& call) {
    Right(call);
    float* sum = call.Output<float>("sum");
    for (int64_t i = 0; i < call.Count("sum"); ++i) sum[i] = opcert_from_f16(opcert_to_f16(sum[i]));
  };
  EXPECT_FALSE(Conforms(kSplit, rounds, {.cases = 40}));
  EXPECT_TRUE(Conforms(kSplit, rounds, {.cases = 40, .declare = {{"accumulator", "f16"}}}));
}

TEST(UserKernel, MistakesAreNamed) {
  EXPECT_THAT(Conforms("sum_and_diference", Right).message(), HasSubstr("did you mean"));
  EXPECT_THAT(Failure(Right, {.types = {"f16"}}), HasSubstr("unknown type 'f16'"));
  EXPECT_THAT(Failure(Right, {.declare = {{"maths", "fast"}}}), HasSubstr("maths"));
  EXPECT_THAT(Failure([](const KernelCall& call) { call.Input<uint16_t>("a"); }, {.cases = 2}),
              HasSubstr("a is f32, but the kernel takes it as elements of 2 bytes"));
  EXPECT_THAT(Failure([](const KernelCall& call) { call.Real("n"); }, {.cases = 2}),
              HasSubstr("n is read by Int, not Real"));
  EXPECT_THROW(RegisterOp({.name = "no_inputs"}), InputError);
}

}  // namespace
}  // namespace opcert
