#include "suites/run/selection.h"

#include <algorithm>

#include "generators/data/random.h"
#include "suites/run/lacked_ops.h"

namespace opcert {
namespace {

bool Passes(const std::vector<std::string>& filter, std::string_view name) {
  return filter.empty() || std::find(filter.begin(), filter.end(), name) != filter.end();
}

}  // namespace

void CaseSelection::SkipLackedOps(const std::vector<const Source*>& sources, int64_t jobs) {
  lacked_ = FindLackedOps(sources, variants_, jobs);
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
          Spread(Mix(Mix(options_.seed) + index), 1, source.count) <= options_.sample) &&
         std::any_of(variants_.begin(), variants_.end(),
                     [&](const Variant& variant) { return Takes(variant, source, position); });
}

bool CaseSelection::Takes(const Variant& variant, const Source& source, int64_t position) const {
  if (!source.IsFor(variant.claims)) return false;
  if (!source.generated) return true;
  const auto lacked = lacked_.find(&variant);
  if (lacked != lacked_.end() && lacked->second.contains(source.kind)) {
    return position == 0 && IsPlainSweep(source);
  }
  return options_.full_sweeps ||
         static_cast<double>(position) * 100 <
             static_cast<double>(source.count) * variant.claims.sweep_percent;
}

}  // namespace opcert
