// The program behind `ci/bench detection`.
#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "suites/detection/detection.h"
#include "suites/detection/peer.h"
#include "suites/detection/sweep.h"
#include "suites/runner/catalog.h"

namespace opcert::detection {
namespace {

constexpr std::pair<const char*, bool (*)(const Plan&)> kSections[] = {
    {"catching", MeasureCatching}, {"alarms", MeasureAlarms},       {"programs", MeasurePrograms},
    {"reports", MeasureReports},   {"precision", MeasurePrecision}, {"peers", MeasurePeers},
    {"large", MeasureLarge},
};

int Main(int argc, char** argv) {
  Plan plan;
  std::vector<std::string> names;
  for (const auto& section : kSections) names.emplace_back(section.first);
  std::vector<std::string> chosen = names;
  std::vector<std::string> faults = {"faulty", "faulty_library"};
  std::vector<std::string> correct = {"correct", "correct_library", "library_methods"};
  for (const Peer& peer : Peers()) plan.rules.emplace_back(peer.name);
  CLI::App app("Measures opcert on the calibration backends. Exits with 1 if a target is missed.");
  app.option_defaults()->always_capture_default();
  app.add_option("sections", chosen, "What to measure")->check(CLI::IsMember(names));
  app.add_option("--faults", faults, "The faulty backends, such as faulty:NAME");
  app.add_option("--correct", correct, "The correct backends");
  app.add_option("--seed", plan.first_seed, "The first seed")->check(CLI::NonNegativeNumber);
  app.add_option("--seeds", plan.seeds, "Seeds for catching, reports and large")
      ->check(CLI::PositiveNumber);
  app.add_option("--checks", plan.alarm_checks, "Checks for alarms and programs")
      ->check(CLI::PositiveNumber);
  app.add_option("--small-checks", plan.small_checks, "Further checks for alarms, on small cases")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--cases", plan.cases, "Cases an op for reports, precision and peers")
      ->check(CLI::PositiveNumber);
  app.add_option("--suite", plan.suite, "The suite whose shapes the peers get");
  app.add_option("--rules", plan.rules, "The peers")->check(CLI::IsMember(plan.rules));
  app.add_option("--sample", plan.sample, "Faults on each seed for reports, or 0 for all")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--pairs", plan.pairs, "Pairs of faults an op for reports; 0 also skips the trios")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--most-price", plan.most_price,
                 "For reports, leave out cases that cost more multiply-adds; 0 for none")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--shrink-time", plan.shrink_seconds, "Seconds for each fault in reports")
      ->check(CLI::Range(1, 1'000'000));
  app.add_option("--keep", plan.keep, "For reports, write each fault's groups into this folder")
      ->check(CLI::ExistingDirectory);
  app.add_option("--jobs", plan.jobs, "Cores to use")->check(CLI::PositiveNumber);
  app.add_flag("--verbose", plan.verbose, "List every fault, not only those that fall short");
  CLI11_PARSE(app, argc, argv);

  std::vector<std::string> notes;
  plan.faults = OpenBackends(faults, {}, notes);
  plan.correct = OpenBackends(correct, {.in_process = true}, notes);
  // Only faults that stray in memory need a process of their own, and most cases are shorter than a
  // round trip.
  for (Variant& fault : plan.faults) {
    const std::string kind = Info(fault, "class");
    if (kind != "memory" && kind != "views") fault.command.clear();
  }
  bool all_hold = true;
  for (const auto& [name, measure] : kSections) {
    if (std::count(chosen.begin(), chosen.end(), name) == 0) continue;
    const bool holds = measure(plan);
    fmt::print("\n{}", holds ? "" : "**A target of this section is missed.**\n\n");
    all_hold = all_hold && holds;
  }
  return all_hold ? 0 : 1;
}

}  // namespace
}  // namespace opcert::detection

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  try {
    return opcert::detection::Main(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "opcert-detection: %s\n", error.what());
    return 2;
  }
}
