#include "suites/runner/timing.h"

namespace opcert {
namespace {

constexpr int kRounds = 3;
constexpr double kMostRunsInARound = 200;

std::vector<Timing> TimeAsWritten(const Case& test, std::span<WorkerLink> links,
                                  const TimingOptions& options) {
  Trial trial(test, {.threads = options.threads});
  const Key* layout_key = test.params.FindKey(Key::Role::kLayout);
  const std::string layout(layout_key ? test.params.Word(layout_key->name) : "");
  std::vector<Timing> timings;
  for (WorkerLink& link : links) {
    timings.push_back({Check(trial, link), 0, layout});
  }
  if (test.ExpectsRefusal()) return timings;
  std::vector<std::vector<double>> runs(links.size());
  // By the clock, since a device's own timer leaves out the transfers of each run.
  std::vector<double> run_cost(links.size(), kInfinity);
  for (int round = 0; round < kRounds; ++round) {
    for (size_t v = 0; v < links.size(); ++v) {
      if (!timings[v].outcome.Unfaulted()) continue;
      // The first round is short, and tells how many runs the next can afford.
      const double affordable = options.seconds / (kRounds - 1) / run_cost[v];
      trial.timed_runs = static_cast<uint32_t>(std::clamp(affordable, 3.0, kMostRunsInARound));
      const Clock::time_point start = Clock::now();
      const Answer answer = links[v].Run(trial);
      run_cost[v] = SecondsSince(start) / (trial.timed_runs + 1);
      timings[v].outcome = Judge(trial, links[v].Target().claims, answer);
      if (!timings[v].outcome.Unfaulted()) continue;
      const std::vector<double>& measured = answer.reply.steps[0].seconds;
      runs[v].insert(runs[v].end(), measured.begin(), measured.end());
      if (round + 1 == kRounds) timings[v].seconds = std::max(Median(runs[v]), 1e-9);
    }
  }
  return timings;
}

}  // namespace

std::vector<Timing> TimeCase(const Case& test, std::span<WorkerLink> links,
                             const TimingOptions& options) {
  std::vector<Timing> best = TimeAsWritten(test, links, options);
  const Key* layouts = test.params.FindKey(Key::Role::kLayout);
  if (!options.best_layout || !layouts) return best;
  for (const std::string& layout : layouts->words) {
    Case other = test;
    other.params.SetWord(layouts->name, layout);
    if (other == test || !Runnable(other)) continue;
    const std::vector<Timing> timings = TimeAsWritten(other, links, options);
    for (size_t v = 0; v < best.size(); ++v) {
      const Timing& timing = timings[v];
      const bool faster =
          timing.seconds > 0 && (best[v].seconds == 0 || timing.seconds < best[v].seconds);
      if (!best[v].outcome.Failed() && (faster || timing.outcome.Failed())) best[v] = timing;
    }
  }
  return best;
}

double Median(std::vector<double> values) {
  std::nth_element(values.begin(), values.begin() + std::ssize(values) / 2, values.end());
  return values[values.size() / 2];
}

double GeometricMean(std::span<const double> values) {
  double logs = 0;
  for (const double value : values) logs += std::log(value);
  return std::exp(logs / static_cast<double>(values.size()));
}

}  // namespace opcert
