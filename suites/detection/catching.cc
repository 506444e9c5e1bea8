#include <map>

#include "suites/detection/detection.h"
#include "suites/detection/sweep.h"

namespace opcert::detection {
namespace {

constexpr int64_t kMissed = INT64_MAX;
constexpr int64_t kQuickPercent = 90;

// Per fault and seed, how many cases of its op it took.
using Waits = std::vector<std::vector<int64_t>>;

Waits Wait(const Plan& plan, const char* suite_name) {
  Waits waits(plan.faults.size());
  for (int64_t seed = plan.first_seed; seed < plan.first_seed + plan.seeds; ++seed) {
    const Suite suite = LoadSuite(suite_name, {static_cast<uint64_t>(seed)});
    const auto failures = Failures(suite, Pointers(plan.faults), true, plan.jobs);
    for (size_t f = 0; f < waits.size(); ++f) {
      int64_t& wait = waits[f].emplace_back(kMissed);
      for (const FailedCheck& check : failures[f]) wait = std::min(wait, check.position + 1);
    }
  }
  return waits;
}

std::string WaitText(int64_t wait) { return wait == kMissed ? "missed" : std::to_string(wait); }

// Prints a row of the table, and returns the fewest faults that any seed caught.
int64_t Summarize(const char* suite_name, const Waits& waits, int64_t seeds) {
  std::vector<int64_t> all;
  std::vector<int64_t> caught(seeds);
  std::string per_seed;
  int64_t longest = 0;
  for (int64_t seed = 0; seed < seeds; ++seed) {
    for (const std::vector<int64_t>& fault : waits) {
      all.push_back(fault[seed]);
      caught[seed] += fault[seed] != kMissed;
      if (fault[seed] != kMissed) longest = std::max(longest, fault[seed]);
    }
    per_seed += fmt::format("{}{}", seed ? ", " : "", caught[seed]);
  }
  fmt::print("| `{}` | {} | {} | {} |\n", suite_name, per_seed, WaitText(Median(all)), longest);
  return *std::min_element(caught.begin(), caught.end());
}

int64_t Conditions(const Variant& fault) {
  const std::string when = Info(fault, "when");
  return when.empty() ? 0 : 1 + std::count(when.begin(), when.end(), ';');
}

void PrintClasses(const Plan& plan, const Waits& waits) {
  std::map<std::string, std::vector<size_t>> classes;
  for (size_t f = 0; f < waits.size(); ++f) classes[Info(plan.faults[f], "class")].push_back(f);
  fmt::print(
      "\n| Class | Faults | With three or more conditions | Median cases in `standard` | Slowest "
      "fault, and its median |\n|---|---|---|---|---|\n");
  for (const auto& [name, members] : classes) {
    std::vector<int64_t> all;
    int64_t narrow = 0;
    size_t slowest = members[0];
    for (const size_t f : members) {
      all.insert(all.end(), waits[f].begin(), waits[f].end());
      narrow += Conditions(plan.faults[f]) >= 3;
      if (Median(waits[f]) > Median(waits[slowest])) slowest = f;
    }
    fmt::print("| {} | {} | {} | {} | `{}`, {} |\n", name, members.size(), narrow,
               WaitText(Median(all)), plan.faults[slowest].name, WaitText(Median(waits[slowest])));
  }
}

}  // namespace

bool MeasureCatching(const Plan& plan) {
  const Waits quick = Wait(plan, "quick");
  const Waits standard = Wait(plan, "standard");
  const int64_t faults = std::ssize(plan.faults);
  fmt::print(
      "## Faults caught\n\n| Suite | Caught of {}, by seed | Median cases to the first failure | "
      "Most |\n|---|---|---|---|\n",
      faults);
  const bool quick_holds = 100 * Summarize("quick", quick, plan.seeds) >= kQuickPercent * faults;
  const bool standard_holds = Summarize("standard", standard, plan.seeds) == faults;
  PrintClasses(plan, standard);
  fmt::print("\n");
  for (int64_t f = 0; f < faults; ++f) {
    std::string line;
    for (const Waits* waits : {&quick, &standard}) {
      line += waits == &quick ? " quick" : "; standard";
      for (const int64_t wait : (*waits)[f]) line += " " + WaitText(wait);
    }
    if (plan.verbose || line.find("missed") != std::string::npos) {
      fmt::print("- `{}`:{}\n", plan.faults[f].name, line);
    }
  }
  return quick_holds && standard_holds;
}

}  // namespace opcert::detection
