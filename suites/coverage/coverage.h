// Records what a run exercises, for each op, backend and implementation name.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "generators/case/case.h"
#include "suites/coverage/coverage_set.h"
#include "suites/coverage/range_tally.h"
#include "suites/report/report.h"

namespace opcert {

// Five times the cases of `standard`, and the same for every run so that shares can be compared.
inline constexpr int64_t kReferenceCases = 100'000;

// Any thread may add to it. Each op has a lock of its own.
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
    explicit OpRecord(const CaseKind& of_kind) : kind(of_kind), ranges(of_kind) {}

    size_t Id(const std::string& name);
    FeatureIds IdsOf(const Features& features);
    Tally& TallyOf(std::string_view backend, std::string_view implementation);
    void DrawReference(int64_t count);
    void AddRows(const Options& options, Coverage& coverage);

    const CaseKind& kind;
    std::mutex mutex;  // For everything below.
    int64_t cases = 0;
    RangeTally ranges;
    std::map<std::string, size_t> ids;
    std::unordered_map<Feature, size_t, FeatureHash> known_features;
    std::map<std::string, Tallies, std::less<>> backends;
    CoverageSet feasible;
  };

  // Shared, since a job may still be adding when an interrupted run is finished.
  std::shared_ptr<OpRecord> RecordOf(const CaseKind& kind);

  std::mutex mutex_;
  std::map<std::string_view, std::shared_ptr<OpRecord>> ops_;
};

// The coverage of the run that these shards are parts of.
Coverage MergeCoverage(std::span<const Report> shards, int64_t jobs = 1);

}  // namespace opcert
