#include "suites/runner/trial.h"

#include "generators/case/case_line.h"
#include "generators/case/inputs.h"
#include "reference/input_error.h"
#include "reference/judge/decisions.h"
#include "reference/tensor/layout.h"
#include "suites/report/text.h"

namespace opcert {
namespace {

constexpr int64_t kDummyBytes = 1 << 16;
constexpr double kWorkPerWeight = 5e7;

// A type goes over the wire as its own number, so the C header's numbers pin the table's.
constexpr bool Numbered(opcert_type number, std::string_view name) {
  return Name(static_cast<ElementType>(number)) == name;
}
static_assert(Numbered(OPCERT_F32, "f32") && Numbered(OPCERT_F16, "f16") &&
              Numbered(OPCERT_BF16, "bf16") && Numbered(OPCERT_U8, "u8") &&
              Numbered(OPCERT_S8, "s8") && Numbered(OPCERT_S32, "s32") &&
              Numbered(OPCERT_U4, "u4") && Numbered(OPCERT_S4, "s4") &&
              Numbered(OPCERT_BOOL, "bool"));

worker::WireTensor Describe(const TensorSpec& spec, bool dummy) {
  return {.name = std::string(spec.name),
          .type = static_cast<opcert_type>(spec.type),
          .layout = static_cast<opcert_layout>(spec.layout),
          .constant = spec.constant,
          .shape = spec.shape,
          .strides = Strides(spec),
          .bytes = static_cast<uint64_t>(dummy ? kDummyBytes : StoredBytes(spec))};
}

// Scales must be positive, or a backend could refuse them and never meet the broken rule.
void FillDummy(TensorRole role, worker::WireTensor& tensor) {
  if (role != TensorRole::kScale) return;
  const int64_t count = kDummyBytes / sizeof(float);
  tensor.data = Pack({{.shape = {count}}, std::vector<double>(count, 1)});
}

worker::Step StepOf(const CaseKind& kind, const Stage& stage, const Stage& first) {
  const Op& op = *kind.op;
  const bool dummy = !stage.signature.Valid();
  worker::Step step;
  step.reshape = stage.signature.inputs != first.signature.inputs ||
                 stage.signature.attributes != first.signature.attributes;
  Attributes attributes = stage.signature.attributes;
  if (op.resolve && !dummy) op.resolve(stage.params, stage.inputs, attributes);
  for (const auto& [name, value] : attributes) {
    worker::WireAttribute& attribute = step.attributes.emplace_back();
    attribute.name = name;
    if (const auto* ints = std::get_if<Shape>(&value)) attribute.ints = *ints;
    if (const auto* real = std::get_if<double>(&value)) attribute.real = *real;
    if (const auto* word = std::get_if<std::string>(&value)) attribute.word = *word;
  }
  for (const TensorSpec& spec : stage.signature.inputs) {
    worker::WireTensor& tensor = step.inputs.emplace_back(Describe(spec, dummy));
    if (dummy) {
      FillDummy(kind.generator.TraitsOf(spec.name).role, tensor);
    } else if (!spec.constant || &stage == &first) {
      tensor.data = Pack(stage.inputs[spec.name]);
    }
  }
  for (const TensorSpec& spec : stage.signature.outputs) {
    step.outputs.push_back(Describe(spec, dummy));
  }
  return step;
}

}  // namespace

Stage::Stage(const Case& test, const Stage* first)
    : params(first ? *test.SecondRun() : test.params),
      signature(test.Definition().describe(params)),
      inputs(!signature.Valid() ? Inputs{}
             : first            ? MakeSecondInputs(test, params, signature, first->inputs)
                                : MakeInputs(test, signature)),
      test_(test),
      first_(!first) {}

// Golden values stand for one way to break the ties, so a follower goes without them.
Stage::Stage(const Stage& of, Outputs program, std::string doubt)
    : params(of.params),
      signature(of.signature),
      inputs(of.inputs),
      test_(of.test_),
      first_(false),
      expectation_(std::make_unique<Expectation>(std::move(program), inputs)),
      doubt_(std::move(doubt)) {}

Stage& Stage::Following(const Declarations& declared, std::span<const std::vector<double>> actual) {
  Followed followed = FollowDecisions(Expected(), declared, actual);
  return *followers_.emplace_back(
      new Stage(*this, std::move(followed.outputs), std::move(followed.doubt)));
}

const Expectation& Stage::Expected() {
  if (!expectation_) {
    expectation_ =
        std::make_unique<Expectation>(Define(test_.Definition(), params, signature), inputs);
  }
  return *expectation_;
}

// Applies `within` and golden values, neither of which can widen anything.
void Stage::Tighten(size_t output, Tolerance& tolerance) {
  const TensorSpec& spec = signature.outputs[output];
  const auto golden = first_ ? test_.values.find(spec.name) : test_.values.end();
  const bool capped = params.Has("within");
  if (!capped && golden == test_.values.end()) return;
  const bool real = IsFloat(spec.type);
  const double within = capped ? params.Real("within") : 0;
  for (size_t i = 0; i < tolerance.allowed.size(); ++i) {
    const double expected = Expected().Values()[output][i];
    const double given =
        golden == test_.values.end() ? kNan : golden->second[i % golden->second.size()];
    if (!std::isfinite(expected) || (std::isnan(given) && !capped)) continue;
    const double target = std::isnan(given) ? RoundTo(spec.type, expected) : given;
    // A float golden value was itself rounded when it was written down.
    const double radius = !real    ? within
                          : capped ? within * std::max(1.0, std::abs(target))
                                   : 2 * FormatOf(spec.type).Ulp(target);
    Interval& allowed = tolerance.allowed[i];
    const Interval both = allowed.Intersect(Interval::Around(target, radius));
    if (both.low > both.high && !std::isnan(given)) {
      throw InputError(
          fmt::format("values.{} has {} at position {}, but the oracle gives {}, in {}", spec.name,
                      ElementText(given), i, expected, Abridged(CaseLine(test_))));
    }
    if ((!capped && real) || both.low > both.high) continue;
    allowed = both;
    tolerance.cap.resize(tolerance.allowed.size(), Interval::Anything());
    tolerance.cap[i] = Interval::Around(target, radius);
  }
}

Allowance& Stage::Allow(const Declarations& declared) {
  for (Allowance& known : allowances_) {
    if (known.declared == declared) return known;
  }
  std::vector<Tolerance> tolerances = Expected().Allow(declared);
  for (size_t output = 0; output < tolerances.size(); ++output) Tighten(output, tolerances[output]);
  Discernment discernment = Discern(Expected(), signature.outputs, tolerances);
  if (!doubt_.empty()) discernment.doubt = doubt_;
  return allowances_.emplace_back(
      Allowance{declared, std::move(tolerances), std::move(discernment)});
}

Trial::Trial(Case of_case) : test(std::move(of_case)) {
  stages.emplace_back(test, nullptr);
  if (!test.ExpectsRefusal() && test.SecondRun()) stages.emplace_back(test, &stages.front());
}

worker::Request Trial::Request() const {
  const Params& params = test.params;
  worker::Request request{.op = std::string(test.Definition().name),
                          .placement = {.guard_before = params.Word("guard") == "before",
                                        .poison = static_cast<uint8_t>(
                                            params.Word("poison") == "nan" ? 0xFF : kHugePoison),
                                        .misalign = static_cast<uint32_t>(params.Int("misalign"))},
                          .repeat = static_cast<uint32_t>(params.Int("repeat")),
                          .timed_runs = timed_runs};
  for (const Stage& stage : stages) {
    request.steps.push_back(StepOf(*test.kind, stage, stages.front()));
  }
  return request;
}

int64_t Trial::Elements() const {
  int64_t elements = 0;
  for (const Stage& stage : stages) {
    if (!stage.signature.Valid()) return kDummyBytes / 8;
    elements += stage.signature.InputElements();
    for (const TensorSpec& output : stage.signature.outputs) elements += ElementCount(output.shape);
  }
  return elements;
}

double Trial::Weight() const {
  if (test.ExpectsRefusal()) return 1;
  double work = 20.0 * static_cast<double>(Elements());
  for (const Stage& stage : stages) work += static_cast<double>(stage.signature.work);
  return 1 + work * static_cast<double>(test.params.Int("repeat") + timed_runs) / kWorkPerWeight;
}

}  // namespace opcert
