#include "suites/diagnose/explain.h"

#include "generators/case/case_line.h"
#include "reference/tensor/encoding.h"
#include "suites/diagnose/where.h"
#include "suites/report/text.h"
#include "suites/report/wording/sensitivity_text.h"

namespace opcert {
namespace {

constexpr int64_t kMaxShownElements = 256;
constexpr int64_t kHeatSide = 48;
constexpr double kHottest = 1e9;

HeatMap Heat(const Evidence& evidence) {
  const Shape& shape = evidence.box.shape;
  const std::span<const double> expected = evidence.expected;
  const int64_t columns = shape.back();
  // With one row, the leading axes take the place of rows.
  const bool image = shape.size() > 1 && shape[shape.size() - 2] > 1;
  const int64_t rows = image ? shape[shape.size() - 2] : ElementCount(shape) / columns;
  HeatMap heat{{std::min(rows, kHeatSide), std::min(columns, kHeatSide)}};
  heat.values.resize(ElementCount(heat.shape));
  for (int64_t i = 0; i < std::ssize(expected); ++i) {
    const Interval& allowed = evidence.tolerance->allowed[i];
    const double error = std::abs(evidence.actual[i] - expected[i]);
    double share = error / std::max(allowed.high - expected[i], expected[i] - allowed.low);
    if (allowed.Contains(evidence.actual[i])) {
      share = share >= 0 ? std::min(share, 1.0) : 0;
    } else {
      share = share < kHottest ? std::max(share, 1.001) : kHottest;
    }
    const int64_t row = i / columns % rows * heat.shape[0] / rows;
    double& cell = heat.values[row * heat.shape[1] + i % columns * heat.shape[1] / columns];
    cell = std::max(cell, RoundUp(share, kF16.Largest() < share ? kBf16 : kF16));
  }
  return heat;
}

bool HoldsPoison(const Evidence& evidence, const TensorSpec& spec) {
  const double poison =
      FilledWith(spec.type, evidence.stage->params.Word("poison") == "nan" ? 0xFF : kHugePoison);
  int64_t wrong = 0;
  for (size_t i = 0; i < evidence.actual.size(); ++i) {
    const double actual = evidence.actual[i];
    if (std::bit_cast<uint64_t>(actual) == std::bit_cast<uint64_t>(poison)) {
      wrong += !evidence.tolerance->allowed[i].Contains(actual) ||
               evidence.tolerance->allowed[i].IsAnyFinite();
    } else if (!evidence.tolerance->allowed[i].Contains(actual)) {
      return false;
    }
  }
  // One byte of poison is a value that a wrong kernel may well compute.
  return wrong > (Bits(spec.type) > 8 ? 0 : 3);
}

}  // namespace

// A signature names one set of axes, which an output of another rank does not have.
std::string WhereInOutput(const Evidence& evidence) {
  const Signature& signature = evidence.stage->signature;
  const TensorSpec& spec = signature.outputs[evidence.output];
  const bool several = signature.outputs.size() > 1;
  std::string where = several && spec.shape.size() != signature.axes.size()
                          ? WhereWrong(spec.shape, {}, 1, evidence.wrong)
                          : WhereWrong(spec.shape, signature.axes,
                                       GroupCount(evidence.stage->params), evidence.wrong);
  if (evidence.sampled && !where.empty()) where += ", of the regions that were judged";
  return several && !where.empty() ? fmt::format("in {}, {}", spec.name, where) : where;
}

std::string ReplayLine(std::string_view program, std::string_view line, const Variant& variant) {
  return fmt::format("{} replay {} {}", ShellWord(program), ShellWord(line), variant.replay_flags);
}

void AddEvidence(const Evidence& evidence, FailureGroup& group) {
  if (!evidence.stage) return;
  Stage& stage = *evidence.stage;
  const TensorSpec& spec = stage.signature.outputs[evidence.output];
  const std::span<const double> expected = evidence.expected;
  group.worst = evidence.worst;
  group.where = WhereInOutput(evidence);
  if (!group.where.empty()) group.where.insert(0, "on this data, ");
  if (HoldsPoison(evidence, spec)) {
    group.message += ", still holding poison: never written, or read from unwritten memory";
  }
  group.heat = Heat(evidence);
  const int64_t elements = stage.signature.InputElements() + stage.signature.OutputElements();
  if (elements > kMaxShownElements || evidence.part) return;
  for (const Tensor& input : stage.inputs.tensors) {
    group.tensors.push_back({std::string(input.name), input.shape, input.All()});
  }
  group.tensors.push_back({"expected", spec.shape, {expected.begin(), expected.end()}});
  group.tensors.push_back({"actual", spec.shape, evidence.actual});
  for (const auto& [output, actual] : evidence.others) {
    const TensorSpec& other = stage.signature.outputs[output];
    const std::span<const double> right = stage.Expected().Values()[output];
    group.tensors.push_back(
        {fmt::format("expected {}", other.name), other.shape, {right.begin(), right.end()}});
    group.tensors.push_back({fmt::format("actual {}", other.name), other.shape, actual});
  }
}

std::string VerdictDetail(const Outcome& outcome, const Evidence& evidence) {
  std::string detail = outcome.message;
  if (outcome.verdict == Verdict::kPass) {
    detail = evidence.tolerance
                 ? fmt::format("{:.0f}% of the tolerance used ({} rule)",
                               100 * outcome.tolerance_used, evidence.tolerance->rule)
                 : "refused, as it must be";
    if (evidence.stage && evidence.stage->signature.outputs.size() > 1) {
      detail += fmt::format(" in {}", evidence.stage->signature.outputs[evidence.output].name);
    }
  }
  if (outcome.sensitivity) detail += "; " + SensitivityText(*outcome.sensitivity);
  if (!outcome.covered.empty()) detail += "; " + outcome.covered;
  return detail;
}

FailureGroup Explain(const Trial& trial, const Variant& variant, const Outcome& outcome,
                     const Evidence& evidence, std::string_view program) {
  const std::string line = CaseLine(trial.test);
  FailureGroup group{.backend = variant.backend,
                     .variant = variant.name,
                     .variants = {variant.name},
                     .kind = outcome.kind,
                     .count = 1,
                     .shrunk = line,
                     .original = line,
                     .message = outcome.message,
                     .implementation = outcome.implementation,
                     .replay = ReplayLine(program, line, variant),
                     .log = outcome.log};
  if (outcome.kind == FailureKind::kMismatch) AddEvidence(evidence, group);
  if (outcome.error > 0) group.worst_error = {outcome.error, line, outcome.message};
  return group;
}

}  // namespace opcert
