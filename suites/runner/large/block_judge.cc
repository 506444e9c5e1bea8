#include "suites/runner/large/block_judge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reference/judge/comparison.h"
#include "suites/runner/interrupt.h"
#include "suites/runner/large/scan.h"
#include "suites/runner/parallel.h"

namespace opcert {
namespace {

// Past this many, wrong elements are counted but not listed.
constexpr int64_t kMostListed = 1 << 21;
// If the cells that are not judged are off by this share of their norm, a wrong one can hide.
constexpr double kNoisy = 0.25;

// The box's own indices, as those of the whole.
void AppendPlaced(const Shape& whole, const Box& box, std::span<const int64_t> indices,
                  std::vector<int64_t>& placed) {
  auto next = indices.begin();
  ForEachRun(whole, box, [&](int64_t own, int64_t first, int64_t count) {
    for (; next != indices.end() && *next < own + count; ++next)
      placed.push_back(first + *next - own);
  });
}

std::string BoxText(const Box& box) {
  std::vector<std::string> ranges;
  ranges.reserve(box.shape.size());
  for (size_t axis = 0; axis < box.shape.size(); ++axis) {
    ranges.push_back(fmt::format("{}:{}", box.start[axis], box.start[axis] + box.shape[axis]));
  }
  return fmt::format("[{}]", fmt::join(ranges, ","));
}

Symptom Both(Symptom a, Symptom b) {
  if (a == b || std::min(a, b) == Symptom::kNone) return std::max(a, b);
  return std::max(a, b) == Symptom::kNotFinite ? Symptom::kNotFinite : Symptom::kGross;
}

}  // namespace

// What a region shows before any alarm is confirmed.
struct BlockJudge::Finding {
  Region region;
  Discernment discernment;
  int64_t wrong = 0;
  std::vector<int64_t> listed;  // In the whole output.
  double furthest = 0;
  Symptom symptom = Symptom::kNone;
  double used = 0;
  double statistic = 0;
};

struct BlockJudge::Confirmed {
  Outcome outcome;
  Evidence evidence;
};

BlockJudge::BlockJudge(Stage& stage, size_t output)
    : stage_(stage),
      output_(output),
      spec_(stage.signature.outputs[output]),
      blocks_(stage.Results()[output]),
      plan_(PlanRegions(stage.Results()[output], blocks_, stage.signature.FitsWhole(),
                        stage.params.Int("seed"))) {}

void BlockJudge::ForgetAllowances() { memories_.clear(); }

// It keeps one other set of declarations, and that only until the room is needed.
void BlockJudge::MakeRoomFor(const Declarations& declared) {
  const auto known = std::ranges::find(memories_, declared, &Memory::declared);
  if (known != memories_.end()) return memories_.splice(memories_.begin(), memories_, known);
  memories_.push_front({declared});
  if (memories_.size() > 2) memories_.pop_back();
}

std::shared_ptr<const BlockJudge::Known> BlockJudge::Recall(const Region& region,
                                                            const Declarations& declared) {
  if (WasInterrupted()) throw Interrupted();
  std::unique_lock lock(mutex_);
  Memory& memory = memories_.front();
  if (const auto found = memory.known.find(region); found != memory.known.end())
    return found->second;
  lock.unlock();
  const std::unique_ptr<Stage> part = stage_.Part(output_, region.box, !region.suspect);
  Allowance& allowance = part->Allow(declared);
  const std::span<const double> expected = part->Expected().Values()[0];
  auto known = std::make_shared<const Known>(Known{{expected.begin(), expected.end()},
                                                   std::move(allowance.tolerances[0]),
                                                   std::move(allowance.discernment)});
  const int64_t bytes = std::ssize(expected) * kKeptBytes;
  const int64_t room = stage_.means.spare_bytes / std::ssize(stage_.signature.outputs);
  lock.lock();
  if (memories_.size() > 1 && memory.bytes + memories_.back().bytes + bytes > room) {
    memories_.pop_back();
  }
  if (memory.bytes + bytes <= room && memory.known.emplace(region, known).second) {
    memory.bytes += bytes;
  }
  return known;
}

std::vector<BlockJudge::Region> BlockJudge::Suspects(const StoredOutput& output,
                                                     std::string& covered) {
  const int64_t threads = stage_.means.threads;
  std::vector<Suspect> suspects = Scan(output, FinitePoison(spec_.type), plan_.suspects, threads);
  if (!projection_) {
    projection_ = Projection::Of(stage_.Results()[output_], blocks_, stage_.inputs,
                                 stage_.params.Int("seed"), threads);
  }
  bool projected = false;
  if (*projection_) {
    std::vector<Suspect> cells = (*projection_)->Suspects(output, plan_.suspects + 1, threads);
    projected = std::ssize(cells) <= plan_.suspects || cells.back().weight < kNoisy;
    KeepHeaviest(cells, plan_.suspects);
    suspects.insert(suspects.end(), cells.begin(), cells.end());
  }
  covered = fmt::format("{} of the {} elements of {} judged in {} regions, and all {}",
                        plan_.elements, ElementCount(spec_.shape), spec_.name, plan_.regions.size(),
                        projected ? "scanned and projected" : "scanned");
  std::vector<Region> regions;
  regions.reserve(suspects.size());
  for (Suspect& suspect : suspects) regions.push_back({std::move(suspect.box), true});
  return regions;
}

std::vector<BlockJudge::Finding> BlockJudge::MeasureAll(const std::vector<Region>& regions,
                                                        const Declarations& declared,
                                                        const StoredOutput& output) {
  std::vector<Finding> findings(regions.size());
  std::atomic<int64_t> wrong = 0;
  ParallelFor(stage_.means.threads, std::ssize(regions), [&](int64_t i) {
    const std::shared_ptr<const Known> known = Recall(regions[i], declared);
    const std::vector<double> actual = output.Read(regions[i].box);
    const Comparison comparison =
        Measure(known->expected, known->tolerance, actual, FinitePoison(spec_.type));
    Finding& finding = findings[i];
    finding = {.region = regions[i],
               .discernment = known->discernment,
               .wrong = std::ssize(comparison.wrong),
               .used = comparison.used,
               .statistic = comparison.statistic};
    if (finding.wrong == 0) return;
    const double error = std::abs(actual[comparison.worst] - known->expected[comparison.worst]);
    finding.furthest = std::isnan(error) ? kInfinity : error;
    finding.symptom = SymptomOf(spec_.type, known->expected, actual, comparison.wrong);
    if ((wrong += finding.wrong) > kMostListed) return;
    AppendPlaced(spec_.shape, regions[i].box, comparison.wrong, finding.listed);
  });
  if (wrong > kMostListed) {
    for (Finding& finding : findings) finding.listed = {};
  }
  return findings;
}

BlockJudge::Confirmed BlockJudge::JudgeAlone(const Region& region, const Declarations& declared,
                                             const StoredOutput& output) const {
  if (WasInterrupted()) throw Interrupted();
  const std::shared_ptr<Stage> part = stage_.Part(output_, region.box, !region.suspect);
  Confirmed confirmed;
  Evidence& evidence = confirmed.evidence;
  confirmed.outcome = JudgeOutput(*part, 0, declared, output.Read(region.box), &evidence);
  evidence.stage = &stage_;
  evidence.output = output_;
  evidence.part = part;
  evidence.box = region.box;
  evidence.sampled = !plan_.complete;
  return confirmed;
}

// The worst first. A finding whose alarm falls away is put right.
std::optional<BlockJudge::Confirmed> BlockJudge::ConfirmAlarms(std::vector<Finding>& findings,
                                                               const Declarations& declared,
                                                               const StoredOutput& output) const {
  std::vector<Finding*> alarms;
  for (Finding& finding : findings) {
    if (finding.wrong > 0 || finding.statistic > 1) alarms.push_back(&finding);
  }
  std::ranges::stable_sort(alarms, std::greater(), [](const Finding* finding) {
    return std::tuple(finding->wrong > 0, finding->furthest, finding->statistic);
  });
  std::optional<Confirmed> statistical;
  std::vector<Confirmed> wave;
  const int64_t threads = stage_.means.threads;
  for (int64_t i = 0; i < std::ssize(alarms); ++i) {
    Finding& finding = *alarms[i];
    if (statistical && finding.wrong == 0) break;
    if (i % threads == 0) {
      wave.assign(std::min(threads, std::ssize(alarms) - i), {});
      ParallelFor(threads, std::ssize(wave), [&](int64_t k) {
        wave[k] = JudgeAlone(alarms[i + k]->region, declared, output);
      });
    }
    Confirmed& confirmed = wave[i % threads];
    const Outcome& outcome = confirmed.outcome;
    finding.wrong = std::ssize(confirmed.evidence.wrong);
    finding.symptom = outcome.symptom;
    finding.listed.clear();
    AppendPlaced(spec_.shape, finding.region.box, confirmed.evidence.wrong, finding.listed);
    if (finding.wrong > 0) return std::move(confirmed);
    if (outcome.Failed()) {
      if (!statistical) statistical = std::move(confirmed);
      continue;
    }
    finding.used = outcome.tolerance_used;
    finding.statistic = 0;
    finding.discernment.sensitivity = *outcome.sensitivity;
    finding.discernment.doubt = outcome.message;
  }
  return statistical;
}

// From the failure of one region to that of the output.
void BlockJudge::Complete(Confirmed& failure, const std::vector<Finding>& findings) const {
  auto& [outcome, evidence] = failure;
  outcome.wrong_outputs = OnlyOutput(output_);
  evidence.wrong.clear();
  if (!evidence.worst) {
    outcome.message =
        fmt::format("in {}{}, {}", spec_.name, BoxText(evidence.box), outcome.message);
    return;
  }
  int64_t wrong = 0;
  int64_t judged = 0;
  for (const Finding& finding : findings) {
    wrong += finding.wrong;
    judged += ElementCount(finding.region.box.shape);
    outcome.symptom = Both(outcome.symptom, finding.symptom);
    evidence.wrong.insert(evidence.wrong.end(), finding.listed.begin(), finding.listed.end());
  }
  if (wrong == std::ssize(evidence.wrong)) {
    // Suspects and slices may overlap the patches.
    std::ranges::sort(evidence.wrong);
    evidence.wrong.erase(std::unique(evidence.wrong.begin(), evidence.wrong.end()),
                         evidence.wrong.end());
    wrong = std::ssize(evidence.wrong);
  } else {
    evidence.wrong.clear();
  }
  for (size_t axis = 0; axis < spec_.shape.size(); ++axis) {
    evidence.worst->index[axis] += evidence.box.start[axis];
  }
  outcome.message = MismatchText(*evidence.worst, evidence.tolerance->rule, wrong, judged) +
                    (plan_.complete ? "" : " in the regions that were judged");
}

// A wrong output that one region rejects has failed.
Discernment BlockJudge::Together(const std::vector<Finding>& findings) const {
  Discernment all = {.sensitivity = {0, kInfinity}, .trivial = true, .cancels = true};
  double elements = 0;
  bool scalable = false;
  // A region that a kernel could get right by doing nothing counts only if all are such.
  const Discernment* telling = &findings.front().discernment;
  const auto rank = [](const Discernment& own) {
    return std::pair(!own.trivial, own.doubt.empty());
  };
  for (const auto& finding : findings) {
    if (finding.region.suspect) continue;
    const Discernment& own = finding.discernment;
    const auto count = static_cast<double>(ElementCount(finding.region.box.shape));
    elements += count;
    all.sensitivity.checked += count * own.sensitivity.checked;
    if (own.sensitivity.smallest_error > 0) {
      scalable = true;
      all.sensitivity.smallest_error =
          std::min(all.sensitivity.smallest_error, own.sensitivity.smallest_error);
    }
    all.trivial = all.trivial && own.trivial;
    all.cancels = all.cancels && own.cancels;
    if (rank(own) > rank(*telling)) telling = &own;
  }
  if (!scalable) all.sensitivity.smallest_error = 0;
  all.sensitivity.checked /= elements;
  all.doubt = CoarsenessDoubt(all.sensitivity.checked, spec_.name);
  if (!telling->doubt.empty()) all.doubt = telling->doubt;
  all.sensitivity.checked *=
      static_cast<double>(plan_.elements) / static_cast<double>(ElementCount(spec_.shape));
  return all;
}

Discernment BlockJudge::Discern(const Declarations& declared) {
  MakeRoomFor(declared);
  std::vector<Finding> findings(plan_.regions.size());
  ParallelFor(stage_.means.threads, std::ssize(findings), [&](int64_t i) {
    const Region region = {plan_.regions[i]};
    findings[i] = {region, Recall(region, declared)->discernment};
  });
  return Together(findings);
}

Outcome BlockJudge::Judge(const Declarations& declared, std::string_view bytes, Evidence* evidence,
                          Discernment& discernment) {
  MakeRoomFor(declared);
  const StoredOutput output = {spec_, bytes};
  std::vector<Region> regions;
  regions.reserve(plan_.regions.size());
  for (const Box& box : plan_.regions) regions.push_back({box});
  std::string covered;
  if (!plan_.complete) std::ranges::move(Suspects(output, covered), std::back_inserter(regions));
  std::vector<Finding> findings = MeasureAll(regions, declared, output);
  std::optional<Confirmed> failure = ConfirmAlarms(findings, declared, output);
  discernment = Together(findings);
  if (failure) {
    Complete(*failure, findings);
    failure->outcome.sensitivity = discernment.sensitivity;
    if (evidence) *evidence = std::move(failure->evidence);
    return std::move(failure->outcome);
  }
  const auto used = [](const Finding& finding) {
    return std::max(finding.used, finding.statistic);
  };
  const Finding& nearest = *std::ranges::max_element(findings, {}, used);
  if (evidence) *evidence = JudgeAlone(nearest.region, declared, output).evidence;
  Outcome outcome = Unfaulted(discernment, used(nearest));
  outcome.covered = std::move(covered);
  return outcome;
}

}  // namespace opcert
