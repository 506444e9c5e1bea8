#include "suites/runner/trial.h"

#include "generators/case/case_line.h"
#include "generators/case/inputs.h"
#include "reference/input_error.h"
#include "reference/judge/decisions.h"
#include "reference/program/region.h"
#include "suites/report/text.h"
#include "suites/runner/large/block_judge.h"

namespace opcert {
namespace {

constexpr double kWorkPerWeight = 5e7;
// In elements and multiply-adds. Such a case is not worth pricing.
constexpr int64_t kTiny = 1 << 16;

}  // namespace

Stage::Stage(const Case& test, const Stage* first, Means of_means)
    : params(first ? *test.SecondRun() : test.params),
      signature(test.Definition().describe(params)),
      means(of_means),
      inputs_(std::make_shared<const Inputs>(
          !signature.Valid() ? Inputs{}
          : first            ? MakeSecondInputs(test, params, signature, first->inputs)
                             : MakeInputs(test, signature))),
      test_(test),
      has_golden_(!first) {}

Stage::Stage(const Case& test, std::shared_ptr<const Inputs> given, Means of_means)
    : params(test.params),
      signature(test.Describe()),
      means(of_means),
      inputs_(std::move(given)),
      test_(test),
      has_golden_(true) {}

Stage::Stage(const Stage& of, Signature own, Outputs results)
    : params(of.params),
      signature(std::move(own)),
      means(of.means),
      inputs_(of.inputs_),
      test_(of.test_),
      has_golden_(of.has_golden_),
      results_(std::move(results)) {}

Stage::~Stage() = default;

Stage& Stage::Following(const Declarations& declared, std::span<const std::vector<double>> actual) {
  Followed followed = FollowDecisions(Expected(), declared, actual);
  Stage& follower =
      *followers_.emplace_back(new Stage(*this, signature, std::move(followed.outputs)));
  // Golden values stand for one way to break the ties.
  follower.has_golden_ = false;
  follower.follows_ = true;
  follower.doubt_ = std::move(followed.doubt);
  return follower;
}

std::unique_ptr<Stage> Stage::Part(size_t output, const Box& box, bool with_statistic) const {
  const TensorSpec& spec = signature.outputs[output];
  std::unique_ptr<Stage> part(new Stage(*this, {.outputs = {{spec.name, spec.type, box.shape}}},
                                        {RegionOf(results_[output], box)}));
  part->origin_ = {spec.shape, box, with_statistic};
  return part;
}

const Outputs& Stage::Results() {
  if (results_.empty()) results_ = Define(test_.Definition(), params, signature);
  return results_;
}

bool Stage::AtOnce() {
  if (expectation_ || follows_) return true;
  if (!block_judges_.empty()) return false;
  const bool tiny = signature.InputElements() + signature.OutputElements() + signature.work < kTiny;
  return tiny || ReturnsDecisions(Results()) ||
         (signature.FitsWhole() && CostOf(Results()).bytes <= kBlockBytes);
}

BlockJudge& Stage::BlocksOf(size_t output) {
  block_judges_.resize(signature.outputs.size());
  std::unique_ptr<BlockJudge>& judge = block_judges_[output];
  if (!judge) judge = std::make_unique<BlockJudge>(*this, output);
  return *judge;
}

const Expectation& Stage::Expected() {
  if (expectation_) return *expectation_;
  if (!signature.FitsWhole()) {
    throw InputError(fmt::format(
        "the case is too large to hold whole: the limits are {} elements, with each output counted "
        "4 times, and {} multiply-adds; `replay` judges it by regions",
        kMaxWholeElements, kMaxWholeWork));
  }
  return *(expectation_ = std::make_unique<Expectation>(Results(), inputs));
}

void Stage::ForgetAllowances() {
  allowances_.clear();
  followers_.clear();
  cleared.clear();
  for (const std::unique_ptr<BlockJudge>& judge : block_judges_) {
    if (judge) judge->ForgetAllowances();
  }
}

// None, one for all elements, or one for each.
std::vector<double> Stage::Golden(size_t output) const {
  const auto given = test_.values.find(signature.outputs[output].name);
  if (!has_golden_ || given == test_.values.end()) return {};
  const std::vector<double>& all = given->second;
  if (!origin_ || all.size() == 1) return all;
  std::vector<double> own(ElementCount(origin_->box.shape));
  ForEachRun(origin_->whole, origin_->box, [&](int64_t to, int64_t from, int64_t count) {
    std::copy_n(&all[from], count, &own[to]);
  });
  return own;
}

// Applies `within` and golden values, neither of which can widen anything.
void Stage::Tighten(size_t output, Tolerance& tolerance) {
  const TensorSpec& spec = signature.outputs[output];
  const std::vector<double> golden = Golden(output);
  const bool capped = params.Has("within");
  if (!capped && golden.empty()) return;
  const bool real = IsFloat(spec.type);
  const double within = capped ? params.Real("within") : 0;
  for (size_t i = 0; i < tolerance.allowed.size(); ++i) {
    const double expected = Expected().Values()[output][i];
    const double given = golden.empty() ? kNan : golden[i % golden.size()];
    if (!std::isfinite(expected) || (std::isnan(given) && !capped)) continue;
    const double target = std::isnan(given) ? RoundTo(spec.type, expected) : given;
    // A float golden value was itself rounded when it was written down.
    const double radius = !real    ? within
                          : capped ? within * std::max(1.0, std::abs(target))
                                   : 2 * FormatOf(spec.type).Ulp(target);
    Interval& allowed = tolerance.allowed[i];
    const Interval both = allowed.Intersect(Interval::Around(target, radius));
    if (both.low > both.high && !std::isnan(given)) {
      auto position = static_cast<int64_t>(i);
      if (origin_) {
        const Shape strides = DenseStrides(origin_->whole);
        position = OffsetOf(origin_->box.start, strides) +
                   OffsetOf(Coordinates(spec.shape, position), strides);
      }
      throw InputError(
          fmt::format("values.{} has {} at position {}, but the oracle gives {}, in {}", spec.name,
                      ElementText(given), position, expected, Abridged(CaseLine(test_))));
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
  if (origin_ && !origin_->with_statistic) tolerances[0].sigma.clear();
  Discernment discernment = Discern(Expected(), signature.outputs, tolerances);
  if (!doubt_.empty()) discernment.doubt = doubt_;
  return allowances_.emplace_back(
      Allowance{declared, std::move(tolerances), std::move(discernment)});
}

Trial::Trial(Case of_case, Means of_means) : test(std::move(of_case)), means(of_means) {
  stages.emplace_back(test, nullptr, means);
  if (!test.ExpectsRefusal() && test.SecondRun()) stages.emplace_back(test, &stages.front(), means);
}

int64_t Trial::Elements() const {
  int64_t elements = 0;
  for (const Stage& stage : stages) {
    if (!stage.signature.Valid()) return kDummyBytes / 8;
    elements += stage.signature.InputElements() + stage.signature.OutputElements();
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
