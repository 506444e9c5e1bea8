// Records what a run exercises, for each op, backend and implementation name.
#pragma once

#include <map>
#include <unordered_map>

#include "generators/case/case.h"
#include "suites/coverage/coverage_set.h"
#include "suites/report/report.h"

namespace opcert {

// Five times the cases of `standard`, and the same for every run so that shares can be compared.
inline constexpr int64_t kReferenceCases = 100'000;

// Not thread-safe.
class CoverageRecorder {
 public:
  struct Check {
    std::string_view backend;
    std::string_view implementation;
  };

  struct Options {
    int64_t reference_cases = 0;  // If set, the report says what was feasible and what was missed.
    bool mergeable = false;
    int64_t jobs = 1;
  };

  // `checks` are those of the case that could have shown a fault.
  void Add(const Case& test, std::span<const Check> checks);
  // Takes a mergeable report's coverage. Throws InputError if it is damaged.
  void Add(const Coverage& shard);
  // Leaves the recorder empty. An interrupt gives up the reference draw.
  Coverage Finish(Options options);

 private:
  struct Tally {
    int64_t checks = 0;
    int64_t last_case = -1;  // Variants that choose the same implementation add a case once.
    CoverageSet met;
  };

  using Tallies = std::map<std::string, Tally, std::less<>>;  // By implementation name.

  struct FeatureHash {
    size_t operator()(const Feature& feature) const;
  };

  struct OpRecord {
    size_t Id(const std::string& name);
    FeatureIds IdsOf(const Case& test);
    Tally& TallyOf(std::string_view backend, std::string_view implementation);
    void DrawReference(const CaseKind& kind, int64_t cases);
    void AddRows(const std::string& op, const Options& options, Coverage& coverage);

    std::map<std::string, size_t> ids;
    std::unordered_map<Feature, size_t, FeatureHash> known_features;
    std::map<std::string, Tallies, std::less<>> backends;
    CoverageSet feasible;
  };

  std::map<std::string_view, OpRecord> ops_;
  int64_t cases_ = 0;
};

// The coverage of the run that these shards are parts of.
Coverage MergeCoverage(std::span<const Report> shards, int64_t jobs = 1);

}  // namespace opcert
