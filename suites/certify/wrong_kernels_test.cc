// Kernels that compute nothing, judged in this process: none may pass, whatever it declares.
#include <gmock/gmock.h>

#include <random>

#include "generators/case/case_line.h"
#include "generators/case/testing.h"
#include "generators/draw/schedule.h"
#include "reference/tensor/layout.h"
#include "suites/certify/assess.h"

namespace opcert {
namespace {

enum class Kernel : uint8_t { kRight, kZeros, kNan, kBias, kScaled };
constexpr std::array kWrongKernels = {Kernel::kZeros, Kernel::kNan, Kernel::kBias, Kernel::kScaled};

double Element(Kernel kernel, Stage& stage, size_t output, int64_t i, double zero) {
  const ElementType type = stage.signature.outputs[output].type;
  const double right = RoundTo(type, stage.Expected().Values()[output][i]);
  switch (kernel) {
    case Kernel::kRight:
      return right;
    case Kernel::kZeros:
      return zero;
    case Kernel::kNan:
      return IsFloat(type) ? kNan : zero;
    case Kernel::kBias:
      return RoundTo(type, stage.Expected().IdleValue(output, i));
    default:
      return RoundTo(type, zero + 1.5 * (right - zero));
  }
}

// Empty if the kernel happens to be right.
std::optional<Outcome> JudgeKernel(Kernel kernel, Trial& trial, const worker::Settings& settings) {
  Claims claims;
  claims.Add(settings);
  Answer answer;
  bool differs = kernel == Kernel::kRight;
  for (Stage& stage : trial.stages) {
    worker::StepResult& step = answer.reply.steps.emplace_back();
    for (size_t output = 0; output < stage.signature.outputs.size(); ++output) {
      const Tolerance& tolerance = stage.Allow(claims.arithmetic).tolerances[output];
      const double zero = tolerance.zero;
      Tensor tensor = {stage.signature.outputs[output]};
      for (int64_t i = 0; i < ElementCount(tensor.shape); ++i) {
        const double value = tensor.values.emplace_back(Element(kernel, stage, output, i, zero));
        // A declaration may ask for NaN.
        if (std::isnan(value) && std::isnan(tolerance.allowed[i].low)) continue;
        differs = differs || value != Element(Kernel::kRight, stage, output, i, zero);
      }
      step.outputs.push_back(Pack(tensor));
    }
  }
  return differs ? std::optional(Judge(trial, claims, answer)) : std::nullopt;
}

worker::Settings RandomDeclarations(std::mt19937& random) {
  const std::vector<std::pair<std::string, std::vector<std::string>>> choices = {
      {"accumulator", {"f64", "f16", "bf16"}},
      {"operands", {"tf32", "f16", "bf16"}},
      {"operand_rounding", {"truncate", "any"}},
      {"intermediates", {"f16", "bf16"}},
      {"math", {"fast"}},
      {"accumulator_rounding", {"truncate", "any"}},
      {"store_rounding", {"truncate", "any"}},
      {"sum_depth", {"16", "4096"}},
      {"winograd", {"2", "4", "6"}},
      {"softmax", {"online"}},
      {"division_ulps", {"2.5", "4"}},
      {"activations", {"int8", "int16"}},
      {"requantization", {"float_even", "double_round", "q15"}},
      {"quantize_ties", {"away", "any"}},
      {"subnormals", {"preserve"}},
      {"nonfinite", {"propagate"}},
      {"nan_in_max", {"ignore"}},
      {"intermediates", {"exact", "f16", "bf16"}},
      {"intermediates.probabilities", {"f16", "bf16"}},
      {"intermediates.scores", {"f16", "bf16"}},
      {"intermediates.normalized", {"f16", "bf16"}},
      {"intermediates.statistics", {"f16", "bf16"}},
      {"intermediates.partial_sums", {"f16", "bf16"}},
      {"operand_rounding", {"truncate", "any"}},
      {"math", {"fast"}},
      {"transform", {"fft"}},
      {"empty_rows", {"nan", "any"}},
      {"activation_block", {"32", "256"}},
      {"activation_scale", {"f16"}}};
  worker::Settings settings;
  for (const auto& [name, values] : choices) {
    if (random() % 2) settings.push_back({name, values[random() % values.size()]});
  }
  return settings;
}

void ExpectNonePasses(const Case& test, const worker::Settings& settings) {
  std::string context = CaseLine(test) + ", declaring";
  for (const auto& [name, value] : settings) context += fmt::format(" {}={}", name, value);
  Trial trial(test);
  for (const Kernel kernel : kWrongKernels) {
    const std::optional<Outcome> outcome = JudgeKernel(kernel, trial, settings);
    EXPECT_FALSE(outcome && outcome->verdict == Verdict::kPass)
        << "kernel " << static_cast<int>(kernel) << " on " << context;
  }
}

TEST(WrongKernels, PassNoGeneratedCase) {
  std::mt19937 random(1);
  for (const CaseKind& kind : AllCaseKinds()) {
    for (const Case& test : ScheduleBlock({.kind = &kind, .seed = 1}, 0, ShareOf(kind, 60))) {
      ExpectNonePasses(test, RandomDeclarations(random));
    }
  }
}

TEST(WrongKernels, PassNoCaseOfAModelsSize) {
  std::mt19937 random(2);
  for (const std::string line :
       {"conv2d x=1x512x7x7 oc=8 k=3 pad=1", "conv_transpose2d x=1x512x4x4 oc=8 k=4 stride=2",
        "fully_connected x=1x14336 oc=8", "matmul x=2x4096 w=4096x32",
        "fully_connected x=1x14336 oc=8 wtype=s4 block=32 per_channel=1",
        "maxpool2d x=1x2x112x112 k=3 stride=2", "avgpool2d x=1x4x64x64 k=64",
        "group_norm x=1x10x64x64 groups=1", "layer_norm x=2x8192", "rms_norm x=2x8192",
        "softmax x=1x50257", "attention x=1x4x1x128 kv_heads=1 keys=1024", "quantize x=2x8192",
        "quant_params x=2x8192"}) {
    for (const char* type : {"f32", "f16", "bf16"}) {
      const Case test = ParseCase(line + " type=" + type);
      for (int draw = 0; draw < 2; ++draw) ExpectNonePasses(test, RandomDeclarations(random));
    }
  }
  ExpectNonePasses(ParseCase("dequantize x=2x8192 ytype=bf16"), RandomDeclarations(random));
}

// The kernel stands in for one op, and declares in each case only what the profile accepts there.
bool Refused(const Profile& profile, const CaseKind& kind, Kernel kernel,
             const worker::Settings& wanted) {
  Results results{{.variants = {{"wrong"}}}};
  for (const Case& test : profile.list) {
    if (test.kind != &kind) continue;
    worker::Settings settings = wanted;
    std::erase_if(settings, [&](const worker::Setting& setting) {
      return !profile.Accepts(CaseFields(test.Definition(), test.params), setting.name,
                              setting.value);
    });
    Trial trial(test);
    const Outcome outcome = JudgeKernel(kernel, trial, settings).value_or(Outcome());
    results.cases.push_back({std::ssize(results.cases), CaseLine(test), {RecordOf(outcome)}});
    if (outcome.Failed()) break;
  }
  return !Assess(profile, results, {}).Granted();
}

TEST(WrongKernels, EarnNoCertificate) {
  std::mt19937 random(3);
  for (const std::string& label : ProfileLabels()) {
    const Profile profile = LoadProfile(label);
    for (const CaseKind* kind : profile.kinds) {
      const Case& first = *std::ranges::find(profile.list, kind, &Case::kind);
      for (const Kernel kernel : kWrongKernels) {
        // One and a half times a truth is that truth.
        if (kernel == Kernel::kScaled && first.Describe().outputs[0].type == ElementType::kBool)
          continue;
        EXPECT_TRUE(Refused(profile, *kind, kernel, RandomDeclarations(random)))
            << label << " " << kind->op->name << " kernel " << static_cast<int>(kernel);
      }
    }
  }
}

TEST(WrongKernels, AreRefusedWhereARightOneIsNot) {
  EXPECT_FALSE(Refused(LoadProfile("f32"), FindCaseKind("softmax"), Kernel::kRight, {}));
}

Verdict VerdictOf(Kernel kernel, const std::string& line, const worker::Settings& settings = {}) {
  Trial trial(ParseCase(line));
  return JudgeKernel(kernel, trial, settings).value_or(Outcome()).verdict;
}

TEST(WrongKernels, NanFailsWhereTheBoundSaysNothing) {
  using enum Verdict;
  EXPECT_EQ(VerdictOf(Kernel::kNan, "attention type=bf16 x=1x4x1x128 kv_heads=1 keys=64",
                      {{"operands", "bf16"}}),
            kFail);
  EXPECT_EQ(VerdictOf(Kernel::kNan, "layer_norm x=1x2000000"), kFail);
  EXPECT_EQ(VerdictOf(Kernel::kNan, "softmax x=1x4096", {{"accumulator", "bf16"}}), kFail);
  EXPECT_EQ(VerdictOf(Kernel::kNan, "quant_params type=f16 x=2 values.x=0,0.001"), kFail);
}

TEST(WrongKernels, AWideToleranceEarnsNoPass) {
  using enum Verdict;
  EXPECT_NE(VerdictOf(Kernel::kZeros, "softmax type=f16 x=1x131072"), kPass);
  EXPECT_NE(VerdictOf(Kernel::kScaled, "avgpool2d type=f16 x=1x1x64x64 k=64 values.x=1",
                      {{"accumulator", "f16"}}),
            kPass);
  const char* long_sum = "fully_connected x=1x14336 oc=256 bias=0 wtype=s4 block=32 per_channel=1";
  for (const Kernel wrong : {Kernel::kZeros, Kernel::kScaled}) {
    EXPECT_EQ(VerdictOf(wrong, long_sum, {{"activations", "int8"}}), kFail);
  }
  EXPECT_EQ(VerdictOf(Kernel::kRight, long_sum, {{"accumulator", "bf16"}}), kInconclusive);
}

TEST(WrongKernels, ARightOutputOfZerosOrTheBiasPasses) {
  for (const char* line : {"conv2d x=1x2x3x3 oc=2 k=3 values.x=0", "matmul x=2x2 w=2x2 values.x=0",
                           "maxpool2d type=u8 x=1x1x2x2 k=2 values.x=128", "softmax x=1"}) {
    EXPECT_EQ(VerdictOf(Kernel::kRight, line), Verdict::kPass) << line;
  }
}

}  // namespace
}  // namespace opcert
