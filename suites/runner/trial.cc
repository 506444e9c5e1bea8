#include "suites/runner/trial.h"

#include "generators/case/case_line.h"
#include "generators/case/inputs.h"
#include "reference/input_error.h"
#include "reference/judge/decisions.h"
#include "suites/report/text.h"

namespace opcert {
namespace {

constexpr double kWorkPerWeight = 5e7;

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
