#include "suites/run/selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "generators/data/random.h"
#include "suites/report/wording/unsupported.h"

namespace opcert {
namespace {

constexpr size_t kMostNamedOps = 6;

bool Passes(const std::vector<std::string>& filter, std::string_view name) {
  return filter.empty() || std::find(filter.begin(), filter.end(), name) != filter.end();
}

}  // namespace

std::vector<std::string> CaseSelection::SkipLackedOps(const std::vector<const Source*>& sources,
                                                      int64_t jobs) {
  lacks_ = FindLackedOps(sources, variants_, jobs);
  std::vector<std::string> notes;
  for (auto& [variant, by_op] : lacks_) {
    std::set<std::string> ops;
    for (auto& [kind, lack] : by_op) {
      if (lack == Lack::kStumbles && !options_.ops.empty()) lack = Lack::kNone;
      if (lack == Lack::kStumbles) ops.emplace(kind->op->name);
    }
    if (ops.empty()) continue;
    notes.push_back(fmt::format(
        "{} was not checked on {}. It fails them as it fails an op that does not exist; refuse "
        "such ops by name, or choose one with --op to see the failure",
        variant->Label(), OpsText(ops, kMostNamedOps)));
  }
  return notes;
}

bool CaseSelection::Admits(const Source& source) const {
  return !source.kind || Passes(options_.ops, source.kind->op->name);
}

bool CaseSelection::Admits(const Case& test) const {
  return Passes(options_.ops, test.Definition().name) &&
         Passes(options_.types, Name(test.MainType()));
}

bool CaseSelection::Has(const Source& source, int64_t position, int64_t index) const {
  const bool sampled = options_.sample > 0 && !source.generated;
  return index % options_.shards == options_.shard - 1 &&
         (!sampled ||
          BitsBetween(Mix(Mix(options_.seed) + index), 1, source.count) <= options_.sample) &&
         AnyTakes(source, position);
}

int64_t CaseSelection::Taken(const Source& source) const {
  int64_t low = 0;
  for (int64_t high = source.count; low < high;) {
    const int64_t middle = std::midpoint(low, high);
    if (AnyTakes(source, middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

bool CaseSelection::AnyTakes(const Source& source, int64_t position) const {
  return std::ranges::any_of(
      variants_, [&](const Variant& variant) { return Takes(variant, source, position); });
}

bool CaseSelection::Takes(const Variant& variant, const Source& source, int64_t position) const {
  if (!source.IsFor(variant.claims)) return false;
  if (!source.generated) return true;
  if (const auto by_op = lacks_.find(&variant); by_op != lacks_.end()) {
    const auto lack = by_op->second.find(source.kind);
    if (lack != by_op->second.end() && lack->second != Lack::kNone) {
      return lack->second == Lack::kRefuses && position == 0 && IsPlainSweep(source);
    }
  }
  return options_.full_sweeps ||
         static_cast<double>(position) * 100 <
             static_cast<double>(source.count) * variant.claims.sweep_percent;
}

}  // namespace opcert
