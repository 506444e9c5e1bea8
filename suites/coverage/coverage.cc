#include "suites/coverage/coverage.h"

#include <fmt/core.h>

#include "generators/draw/schedule.h"
#include "reference/input_error.h"
#include "reference/tensor/encoding.h"
#include "suites/runner/interrupt.h"
#include "suites/runner/parallel.h"

namespace opcert {
namespace {

// Keeps memory flat when a backend puts sizes in its names.
constexpr size_t kMaxImplementations = 64;
constexpr std::string_view kOtherImplementations = "(others)";
constexpr int64_t kMaxListed = 20;  // Of a row's missed pairs, and of its triples.

// An op's features in the order of their names, which does not depend on the order of cases.
struct Named {
  std::vector<std::string> names;
  FeatureIds ids;
};

Named FeaturesIn(const CoverageSet& set, const std::map<std::string, size_t>& ids) {
  Named named;
  for (const auto& [name, id] : ids) {
    if (!set.Has(id, id, id)) continue;
    named.names.push_back(name);
    named.ids.push_back(id);
  }
  return named;
}

// A combination is listed only if no smaller gap explains it.
std::vector<std::vector<std::string>> Missed(const CoverageSet& feasible, const CoverageSet& met,
                                             const std::map<std::string, size_t>& all) {
  const auto gap = [&](size_t a, size_t b, size_t c) {
    return feasible.Has(a, b, c) && !met.Has(a, b, c);
  };
  std::vector<std::vector<std::string>> missed;
  for (const auto& [name, id] : all) {
    if (gap(id, id, id)) missed.push_back({name});
  }
  const Named named = FeaturesIn(met, all);
  const FeatureIds& ids = named.ids;
  std::vector<std::vector<std::string>> triples;
  int64_t pairs = 0;
  for (size_t i = 0; i < ids.size(); ++i) {
    for (size_t j = i + 1; j < ids.size(); ++j) {
      if (gap(ids[i], ids[j], ids[j]) && pairs++ < kMaxListed) {
        missed.push_back({named.names[i], named.names[j]});
      }
      if (!met.Has(ids[i], ids[j], ids[j])) continue;
      for (size_t k = j + 1; k < ids.size() && std::ssize(triples) < kMaxListed; ++k) {
        if (gap(ids[i], ids[j], ids[k]) && met.Has(ids[i], ids[k], ids[k]) &&
            met.Has(ids[j], ids[k], ids[k])) {
          triples.push_back({named.names[i], named.names[j], named.names[k]});
        }
      }
    }
  }
  missed.insert(missed.end(), triples.begin(), triples.end());
  return missed;
}

template <class Map>
typename Map::mapped_type& Entry(Map& map, std::string_view key) {
  const auto found = map.find(key);
  return found != map.end() ? found->second : map[std::string(key)];
}

}  // namespace

size_t CoverageRecorder::FeatureHash::operator()(const Feature& feature) const {
  const std::hash<std::string_view> hash;
  return hash(feature.dimension) * 31 + hash(feature.level);
}

size_t CoverageRecorder::OpRecord::Id(const std::string& name) {
  const size_t id = ids.try_emplace(name, ids.size()).first->second;
  if (id < kMaxFeatures) return id;
  throw InputError(fmt::format("coverage holds {} features for each op", kMaxFeatures));
}

FeatureIds CoverageRecorder::OpRecord::IdsOf(const Features& features) {
  FeatureIds result;
  result.reserve(features.size());
  for (const Feature& feature : features) {
    const auto [known, added] = known_features.try_emplace(feature);
    if (added) known->second = Id(fmt::format("{}={}", feature.dimension, feature.level));
    result.push_back(known->second);
  }
  return result;
}

CoverageRecorder::Tally& CoverageRecorder::OpRecord::TallyOf(std::string_view backend,
                                                             std::string_view implementation) {
  Tallies& tallies = Entry(backends, backend);
  const bool fits = tallies.size() < kMaxImplementations || implementation.empty() ||
                    tallies.contains(implementation);
  return Entry(tallies, fits ? implementation : kOtherImplementations);
}

void CoverageRecorder::OpRecord::DrawReference(int64_t count) {
  DrawUnscheduled({.kind = &kind, .suite = "coverage reference"}, count, [&](const Case& test) {
    feasible.Add(IdsOf(FeaturesOf(test, test.Describe())));
    return !WasInterrupted();
  });
}

void CoverageRecorder::OpRecord::AddRows(const Options& options, Coverage& coverage) {
  const std::string op(kind.op->name);
  // The unnamed tally, which comes first, becomes that of the whole op.
  for (auto& [backend, tallies] : backends) {
    Tally& whole = tallies[""];
    for (const auto& [implementation, tally] : tallies) {
      if (implementation.empty()) continue;
      whole.checks += tally.checks;
      whole.met |= tally.met;
    }
    feasible |= whole.met;
  }
  for (const auto& [backend, tallies] : backends) {
    for (const auto& [implementation, tally] : tallies) {
      CoverageRow& row = coverage.rows.emplace_back(
          CoverageRow{backend, op, implementation, tally.checks, tally.met.Count()});
      Named named = FeaturesIn(tally.met, ids);
      row.features = std::move(named.names);
      if (options.mergeable) row.sets = tally.met.Encode(named.ids);
      if (options.reference_cases == 0) continue;
      row.feasible =
          implementation.empty() ? feasible.Count() : feasible.CountReachableFrom(tally.met);
      row.missed = Missed(feasible, tally.met, ids);
    }
  }
}

std::shared_ptr<CoverageRecorder::OpRecord> CoverageRecorder::RecordOf(const CaseKind& kind) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<OpRecord>& record = ops_[kind.op->name];
  if (!record) record = std::make_shared<OpRecord>(kind);
  return record;
}

void CoverageRecorder::Add(const Case& test, std::span<const Check> checks) {
  if (test.ExpectsRefusal()) return;
  const Signature signature = test.Describe();
  const Features features = checks.empty() ? Features() : FeaturesOf(test, signature);
  const std::shared_ptr<OpRecord> op = RecordOf(*test.kind);
  const std::lock_guard lock(op->mutex);
  op->ranges.Add(test.params, signature);
  const FeatureIds ids = op->IdsOf(features);
  for (const Check& check : checks) {
    Tally& tally = op->TallyOf(check.backend, check.implementation);
    ++tally.checks;
    if (std::exchange(tally.last_case, op->cases) != op->cases) tally.met.Add(ids);
  }
  ++op->cases;
}

void CoverageRecorder::Add(const Coverage& shard) {
  for (const KeyRange& range : shard.ranges) {
    const std::shared_ptr<OpRecord> record = RecordOf(FindCaseKind(range.op));
    const std::lock_guard lock(record->mutex);
    record->ranges.Add(range);
  }
  for (const CoverageRow& row : shard.rows) {
    const std::shared_ptr<OpRecord> record = RecordOf(FindCaseKind(row.op));
    OpRecord& op = *record;
    const std::lock_guard lock(op.mutex);
    FeatureIds ids;
    for (const std::string& name : row.features) ids.push_back(op.Id(name));
    Tally& tally = op.TallyOf(row.backend, row.implementation);
    tally.met.AddEncoded(row.sets, ids);
    tally.checks += row.checks;
    // The op's own row already counts these, and Finish adds them to it again.
    if (!row.implementation.empty()) op.TallyOf(row.backend, "").checks -= row.checks;
  }
}

Coverage CoverageRecorder::Finish(Options options) {
  std::vector<std::shared_ptr<OpRecord>> ops;
  {
    const std::lock_guard lock(mutex_);
    for (auto& [name, op] : ops_) ops.push_back(std::move(op));
    ops_.clear();
  }
  if (options.reference_cases > 0) {
    ParallelFor(options.jobs, std::ssize(ops), [&](int64_t i) {
      const std::lock_guard lock(ops[i]->mutex);
      if (!ops[i]->backends.empty()) ops[i]->DrawReference(options.reference_cases);
    });
  }
  if (WasInterrupted()) options.reference_cases = 0;
  Coverage coverage{options.reference_cases};
  for (const std::shared_ptr<OpRecord>& op : ops) {
    const std::lock_guard lock(op->mutex);
    op->AddRows(options, coverage);
    op->ranges.AppendTo(coverage.ranges, options.mergeable);
  }
  std::stable_sort(
      coverage.rows.begin(), coverage.rows.end(),
      [](const CoverageRow& a, const CoverageRow& b) { return a.backend < b.backend; });
  return coverage;
}

Coverage MergeCoverage(std::span<const Report> shards, int64_t jobs) {
  // A whole run carries no sets.
  if (shards.size() == 1) return shards[0].coverage;
  CoverageRecorder recorder;
  bool referenced = false;
  for (const Report& shard : shards) {
    recorder.Add(shard.coverage);
    referenced |= shard.coverage.reference_cases > 0;
  }
  return recorder.Finish({.reference_cases = referenced ? kReferenceCases : 0, .jobs = jobs});
}

}  // namespace opcert
