#include "suites/runner/judge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <tuple>

#include "backends/worker/digest.h"
#include "backends/worker/reasons.h"
#include "generators/case/case_line.h"
#include "reference/input_error.h"
#include "reference/judge/comparison.h"
#include "reference/judge/decisions.h"
#include "reference/tensor/layout.h"
#include "suites/runner/large/block_judge.h"

namespace opcert {
namespace {

constexpr int64_t kPart = 4096;

Outcome Failure(FailureKind kind, std::string message) {
  return {.verdict = Verdict::kFail, .kind = kind, .message = std::move(message)};
}

std::string AllowedText(const Interval& allowed, std::string_view rule) {
  if (allowed.IsAnyFinite()) return "any finite value that was written";
  if (std::isnan(allowed.low) || allowed.low == allowed.high) {
    return "exactly " + ElementText(allowed.low);
  }
  if (allowed.ReachesNan()) {
    const bool above = allowed.high == Interval::kOverflowNan;
    return fmt::format("NaN, or {:.9g} and {}", above ? allowed.low : allowed.high,
                       above ? "above" : "below");
  }
  return fmt::format("{:.9g} to {:.9g} ({} rule)", allowed.low, allowed.high, rule);
}

std::string StatisticText(const Comparison& comparison, std::string_view output) {
  constexpr std::array kDirections = {"toward zero", "away from zero", "downward", "upward"};
  const std::string measure =
      comparison.test == StatisticTest::kRms
          ? fmt::format("the RMS error of {}", output)
          : fmt::format("the bias of {} {}", output,
                        kDirections[static_cast<size_t>(comparison.test) - 1]);
  return fmt::format(
      "{} is {:.3g} times what the declared arithmetic explains, though each element is within its "
      "bound",
      measure, comparison.statistic);
}

std::optional<Outcome> OutsideDeclaredRange(const Trial& trial, const Declarations& declared) {
  for (const auto& [name, range] : declared.ranges) {
    for (const Stage& stage : trial.stages) {
      const Tensor* tensor = stage.inputs.Find(name);
      if (!tensor) continue;
      bool inside = true;
      tensor->ForEachPart([&, &range = range](std::span<const double> part) {
        const auto [low, high] = std::minmax_element(part.begin(), part.end());
        inside = inside && *low >= range.first && *high <= range.second;
      });
      if (inside) continue;
      return Outcome{.verdict = Verdict::kUnsupported,
                     .message = fmt::format("{} is outside its declared range, {} to {}", name,
                                            range.first, range.second)};
    }
  }
  return std::nullopt;
}

Outcome JudgeRefusal(const Trial& trial, const worker::Reply& reply) {
  const std::string reason = reply.reason.empty() ? "no reason given" : reply.reason;
  if (reply.status == OPCERT_UNSUPPORTED) {
    return {.verdict = Verdict::kUnsupported, .message = reason};
  }
  if (reply.status == OPCERT_MEMORY) return Failure(FailureKind::kMemory, reason);
  if (reply.status == OPCERT_LOST) return Failure(FailureKind::kCrash, "device lost: " + reason);
  if (trial.test.ExpectsRefusal()) return {};
  if (reason == worker::kOutOfMemory) throw std::bad_alloc();
  if (reply.status == OPCERT_INVALID) {
    return Failure(FailureKind::kError, "refused a valid case as invalid: " + reason);
  }
  // The last line of a traceback is its point.
  const size_t end = reason.find_last_not_of('\n');
  const size_t newline = reason.rfind('\n', end);
  Outcome outcome = Failure(FailureKind::kError, reason.substr(newline + 1, end - newline));
  if (newline != std::string::npos) outcome.log = reason;
  return outcome;
}

std::optional<Outcome> ChangedBetweenRuns(const Stage& stage, const worker::StepResult& result) {
  for (size_t output = 0; output < result.changed_outputs.size(); ++output) {
    const TensorSpec& spec = stage.signature.outputs[output];
    if (result.outputs[output] == result.changed_outputs[output]) continue;
    const int64_t elements = ElementCount(spec.shape);
    std::vector<double> first;
    std::vector<double> later;
    for (int64_t done = 0; done < elements; done += kPart) {
      first.resize(std::min(kPart, elements - done));
      later.resize(first.size());
      UnpackPart(spec, result.outputs[output], done, first);
      UnpackPart(spec, result.changed_outputs[output], done, later);
      for (int64_t i = 0; i < std::ssize(first); ++i) {
        if (std::bit_cast<uint64_t>(first[i]) == std::bit_cast<uint64_t>(later[i])) continue;
        return Failure(FailureKind::kNondeterministic,
                       fmt::format("{}[{}] was {}, then {} on the same inputs", spec.name,
                                   fmt::join(Coordinates(spec.shape, done + i), ","),
                                   ElementText(first[i]), ElementText(later[i])));
      }
    }
  }
  return std::nullopt;
}

struct Judged {
  Outcome outcome;
  Evidence evidence;
};

// The gravest, with what the others add to it.
Outcome Combine(std::vector<Judged> all, Evidence* evidence) {
  // A statistical alarm may yet be withdrawn, so it must not stand for a wrong element.
  std::ranges::stable_sort(all, std::greater(), [](const Judged& judged) {
    const Outcome& outcome = judged.outcome;
    return std::tuple(outcome.Failed(), !outcome.statistical, outcome.symptom,
                      outcome.verdict == Verdict::kInconclusive, outcome.tolerance_used);
  });
  Outcome total = std::move(all.front().outcome);
  if (evidence) *evidence = std::move(all.front().evidence);
  for (Judged& other : std::span(all).subspan(1)) {
    if (evidence) evidence->others[other.evidence.output] = std::move(other.evidence.actual);
    Weaken(total.sensitivity, other.outcome.sensitivity);
    if (!other.outcome.covered.empty()) {
      total.covered += (total.covered.empty() ? "" : "; ") + other.outcome.covered;
    }
    if (!other.outcome.Failed()) continue;
    total.message += "; and " + other.outcome.message;
    total.wrong_outputs |= other.outcome.wrong_outputs;
  }
  return total;
}

Outcome JudgeInBlocks(Stage& stage, const Declarations& declared,
                      std::span<const std::string_view> outputs, Evidence* evidence) {
  std::vector<Judged> all;
  for (size_t output = 0; output < outputs.size(); ++output) {
    Judged judged;
    Discernment discernment;
    judged.outcome = stage.BlocksOf(output).Judge(
        declared, outputs[output], evidence ? &judged.evidence : nullptr, discernment);
    // An output whose terms cancel leans on the others.
    const bool alone = all.empty() && output + 1 == outputs.size();
    if (alone || !discernment.cancels || judged.outcome.Failed()) all.push_back(std::move(judged));
  }
  return Combine(std::move(all), evidence);
}

Outcome JudgeAfresh(Stage& stage, const Declarations& declared,
                    std::span<const std::string_view> outputs, Evidence* evidence) {
  if (!stage.AtOnce()) return JudgeInBlocks(stage, declared, outputs, evidence);
  if (ReturnsChoices(stage.Results())) {
    std::vector<std::vector<double>> actual;
    actual.reserve(stage.signature.outputs.size());
    for (const TensorSpec& spec : stage.signature.outputs) {
      actual.push_back(Unpack(spec, outputs[actual.size()]));
    }
    return JudgeAfresh(stage.Following(declared, actual), declared, outputs, evidence);
  }
  std::vector<Judged> all(outputs.size());
  for (size_t output = 0; output < outputs.size(); ++output) {
    all[output].outcome = JudgeOutput(stage, output, declared,
                                      Unpack(stage.signature.outputs[output], outputs[output]),
                                      evidence ? &all[output].evidence : nullptr);
  }
  return Combine(std::move(all), evidence);
}

Outcome JudgeStored(Stage& stage, const Declarations& declared,
                    const std::vector<std::string>& outputs, Evidence* evidence) {
  return JudgeOutputs(stage, declared,
                      std::vector<std::string_view>(outputs.begin(), outputs.end()), evidence);
}

Outcome JudgeStage(Stage& stage, const Claims& claims, const worker::StepResult& result,
                   Evidence* evidence) {
  for (size_t output = 0; output < result.shapes.size(); ++output) {
    const TensorSpec& spec = stage.signature.outputs[output];
    if (result.shapes[output].empty() || result.shapes[output] == spec.shape) continue;
    return Failure(FailureKind::kShape,
                   fmt::format("{} has the shape {}, expected {}", spec.name,
                               ShapeText(result.shapes[output]), ShapeText(spec.shape)));
  }
  if (claims.deterministic) {
    if (auto changed = ChangedBetweenRuns(stage, result)) return *changed;
  } else if (!result.changed_outputs.empty()) {
    Outcome later = JudgeStored(stage, claims.arithmetic, result.changed_outputs, evidence);
    if (later.Failed()) return later;
  }
  return JudgeStored(stage, claims.arithmetic, result.outputs, evidence);
}

Outcome JudgeReply(Trial& trial, const std::vector<Claims>& claims, const worker::Reply& reply,
                   Evidence* evidence) {
  const bool refused = reply.status != OPCERT_OK;
  if (trial.test.ExpectsRefusal()) {
    if (refused) return JudgeRefusal(trial, reply);
    return Failure(FailureKind::kAcceptedInvalid,
                   "ran a case in which " + trial.stages.front().signature.complaint);
  }
  Outcome total;
  auto stage = trial.stages.begin();
  for (size_t step = 0; step < reply.steps.size(); ++step, ++stage) {
    const Declarations& declared = claims[step].arithmetic;
    if (auto outside = OutsideDeclaredRange(trial, declared)) return *outside;
    Outcome outcome = refused && step + 1 == reply.steps.size()
                          ? JudgeRefusal(trial, reply)
                          : JudgeStage(*stage, claims[step], reply.steps[step], evidence);
    outcome.implementation = claims[step].implementation;
    if ((outcome.Failed() || outcome.verdict == Verdict::kInconclusive) && step > 0)
      outcome.message = "in the second run, " + outcome.message;
    if (!outcome.Unfaulted()) return outcome;
    if (total.verdict == Verdict::kPass) {
      total.verdict = outcome.verdict;
      total.message = outcome.message;
    }
    Weaken(total.sensitivity, outcome.sensitivity);
    total.tolerance_used = std::max(total.tolerance_used, outcome.tolerance_used);
    if (step > 0) continue;
    total.implementation = outcome.implementation;
    total.covered = outcome.covered;
  }
  return total;
}

}  // namespace

Outcome Unfaulted(const Discernment& discernment, double tolerance_used) {
  return {.verdict = discernment.doubt.empty() ? Verdict::kPass : Verdict::kInconclusive,
          .message = discernment.doubt,
          .tolerance_used = tolerance_used,
          .sensitivity = discernment.sensitivity};
}

double FinitePoison(ElementType type) {
  return IsFloat(type) && Bits(type) > 8 ? FilledWith(type, kHugePoison) : kNan;
}

Discernment DiscernmentOf(Stage& stage, const Declarations& declared) {
  if (stage.AtOnce()) return stage.Allow(declared).discernment;
  Discernment all;
  for (size_t output = 0; output < stage.signature.outputs.size(); ++output) {
    const Discernment own = stage.BlocksOf(output).Discern(declared);
    all.sensitivity = all.sensitivity.Weakest(own.sensitivity);
    all.trivial = (all.trivial || output == 0) && own.trivial;
    if (all.doubt.empty()) all.doubt = own.doubt;
  }
  return all;
}

Outcome JudgeOutputs(Stage& stage, const Declarations& declared,
                     std::span<const std::string_view> outputs, Evidence* evidence) {
  if (evidence) return JudgeAfresh(stage, declared, outputs, evidence);
  std::vector<uint64_t> digests(outputs.size());
  std::ranges::transform(outputs, digests.begin(), worker::Digest);
  for (const Cleared& known : stage.cleared) {
    if (known.digests == digests && known.declared == declared) return *known.outcome;
  }
  Outcome outcome = JudgeAfresh(stage, declared, outputs, nullptr);
  if (outcome.Unfaulted()) {
    stage.cleared.push_back({std::move(digests), declared, std::make_shared<Outcome>(outcome)});
  }
  return outcome;
}

std::string MismatchText(const WrongElement& worst, std::string_view rule, size_t wrong,
                         size_t elements) {
  return fmt::format("{}[{}] expected {:.9g}, got {}, allowed {}; {} of {} wrong", worst.output,
                     fmt::join(worst.index, ","), worst.expected, ElementText(worst.actual),
                     AllowedText({worst.allowed_low, worst.allowed_high}, rule), wrong, elements);
}

Outcome JudgeOutput(Stage& stage, size_t output, const Declarations& declared,
                    std::vector<double> actual, Evidence* evidence) {
  const TensorSpec& spec = stage.signature.outputs[output];
  const Allowance& allowance = stage.Allow(declared);
  const Tolerance& tolerance = allowance.tolerances[output];
  Comparison comparison =
      Compare(stage.Expected(), output, tolerance, actual, FinitePoison(spec.type));
  Outcome outcome =
      Unfaulted(allowance.discernment, std::max(comparison.used, comparison.statistic));
  if (comparison.widened) {
    // What it took to pass may be too wide to tell anything.
    std::vector<Tolerance> tolerances = allowance.tolerances;
    tolerances[output] = *comparison.widened;
    outcome = Unfaulted(Discern(stage.Expected(), stage.signature.outputs, tolerances),
                        outcome.tolerance_used);
  }
  std::optional<WrongElement> worst;
  if (const int64_t i = comparison.worst; i >= 0) {
    const Interval& allowed = (comparison.widened ? *comparison.widened : tolerance).allowed[i];
    worst = {std::string(spec.name),
             Coordinates(spec.shape, i),
             stage.Expected().Values()[output][i],
             actual[i],
             allowed.low,
             allowed.high};
    outcome = Failure(FailureKind::kMismatch,
                      MismatchText(*worst, tolerance.rule, comparison.wrong.size(), actual.size()));
    outcome.error = RelativeError(stage.Expected().Values()[output], actual, i);
  } else if (comparison.statistic > 1) {
    outcome = Failure(FailureKind::kMismatch, StatisticText(comparison, spec.name));
    outcome.statistical = true;
  }
  if (outcome.Failed()) {
    outcome.sensitivity = allowance.discernment.sensitivity;
    outcome.wrong_outputs = OnlyOutput(output);
    outcome.symptom =
        SymptomOf(spec.type, stage.Expected().Values()[output], actual, comparison.wrong);
  }
  if (evidence) {
    *evidence = {.stage = &stage,
                 .output = output,
                 .box = Box::Whole(spec.shape),
                 .tolerance = &tolerance,
                 .expected = stage.Expected().Values()[output],
                 .actual = std::move(actual),
                 .wrong = std::move(comparison.wrong),
                 .worst = worst};
  }
  return outcome;
}

Outcome Judge(Trial& trial, const Claims& claims, const Answer& answer, Evidence* evidence) {
  Outcome outcome;
  std::vector<Claims> refined(answer.reply.steps.size(), claims);
  try {
    for (size_t step = 0; step < refined.size(); ++step) {
      refined[step].Refine(answer.reply.steps[step].declarations);
    }
  } catch (const InputError& error) {
    outcome = Failure(FailureKind::kError, fmt::format("bad declaration: {}", error.what()));
  }
  if (answer.death) {
    outcome = OutsideDeclaredRange(trial, claims.arithmetic)
                  .value_or(Failure(*answer.death, answer.cause_of_death));
  } else if (!outcome.Failed()) {
    outcome = JudgeReply(trial, refined, answer.reply, evidence);
  }
  if (outcome.Failed()) outcome.log.insert(0, answer.log);
  return outcome;
}

void ConfirmStatistic(const Trial& trial, WorkerLink& link, Outcome& outcome) {
  if (!outcome.statistical) return;
  Case fresh = trial.test;
  // Not the lowest bit, which a second run flips.
  fresh.params.SetInt("seed", fresh.params.Int("seed") ^ 0x5EED0);
  Trial again(std::move(fresh), trial.means);
  Outcome second = Judge(again, link.Target().claims, link.Run(again));
  if (second.Failed()) return;
  outcome = std::move(second);
  outcome.tolerance_used = 1;
}

std::optional<Outcome> CheckClosing(WorkerLink& link) {
  std::optional<Answer> answer = link.Close();
  if (!answer) return std::nullopt;
  Outcome outcome = Failure(FailureKind::kCrash, answer->cause_of_death);
  outcome.log = std::move(answer->log);
  return outcome;
}

Outcome Check(Trial& trial, WorkerLink& link, Evidence* evidence) {
  Outcome outcome = Judge(trial, link.Target().claims, link.Run(trial), evidence);
  ConfirmStatistic(trial, link, outcome);
  return outcome;
}

}  // namespace opcert
