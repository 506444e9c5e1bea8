#include "suites/report/merge.h"

#include <fmt/core.h>

#include <algorithm>

#include "reference/input_error.h"
#include "suites/report/grouping/summary.h"

namespace opcert {
namespace {

using Texts = std::map<std::string, std::string>;

std::string ValueIn(const Texts& texts, const std::string& key) {
  const auto found = texts.find(key);
  return found == texts.end() ? "absent" : "'" + found->second + "'";
}

// The machines of one cluster may differ in these.
bool DescribesMachine(const std::string& declaration) {
  return declaration == "device" || declaration == "driver" || declaration.starts_with("info.");
}

Texts Identity(const Report& report) {
  Texts identity = report.selection;
  identity["opcert version"] = report.version;
  identity["measure of sensitivity"] = report.measures_sensitivity ? "present" : "missing";
  identity["--strict"] = report.strict ? "on" : "off";
  identity["suite"] = report.suite;
  identity["seed"] = std::to_string(report.seed);
  identity["number of variants"] = std::to_string(report.variants.size());
  identity["number of waivers"] = std::to_string(report.waivers.size());
  for (const VariantReport& variant : report.variants) {
    identity["list of variants"] += variant.Label() + " ";
    for (const auto& [name, value] : variant.declarations) {
      if (!DescribesMachine(name)) identity[name + " on " + variant.Label()] = value;
    }
  }
  for (const auto& [source, condition] : report.constraints) {
    identity["constraint by " + source] = condition;
  }
  for (const WaiverUse& use : report.waivers) identity["waiver " + use.source] = use.reason;
  return identity;
}

void AddOnce(std::vector<std::string>& list, const std::string& item) {
  if (std::find(list.begin(), list.end(), item) == list.end()) list.push_back(item);
}

void MergeVariant(const VariantReport& part, VariantReport& whole, Report& report) {
  for (const Cell& cell : part.cells) whole.Add(cell);
  for (const auto& [reason, count] : part.unsupported_reasons) {
    whole.unsupported_reasons[reason] += count;
  }
  for (const auto& [op, reasons] : part.reasons_by_op) {
    for (const auto& [reason, count] : reasons) whole.reasons_by_op[op][reason] += count;
  }
  const std::string difference = Difference(part.declarations, whole.declarations);
  if (!difference.empty()) AddOnce(report.notes, whole.Label() + " in one shard: " + difference);
}

}  // namespace

std::string Difference(const Texts& found, const Texts& wanted) {
  for (const Texts* texts : {&found, &wanted}) {
    for (const auto& entry : *texts) {
      const std::string& key = entry.first;
      if (ValueIn(found, key) == ValueIn(wanted, key)) continue;
      return fmt::format("its {} is {}, not {}", key, ValueIn(found, key), ValueIn(wanted, key));
    }
  }
  return "";
}

void CheckShards(const std::vector<ShardInfo>& shards) {
  const ShardInfo& first = shards.at(0);
  std::map<int64_t, std::string> seen;
  for (const ShardInfo& part : shards) {
    if (part.shards != first.shards || part.shard < 1 || part.shard > part.shards) {
      throw InputError(fmt::format("{} is shard {}/{}, but {} is one of {}", part.name, part.shard,
                                   part.shards, first.name, first.shards));
    }
    if (const std::string why = Difference(part.identity, first.identity); !why.empty()) {
      throw InputError(fmt::format("{} does not belong with {}: {}", part.name, first.name, why));
    }
    if (!seen.emplace(part.shard, part.name).second) {
      throw InputError(fmt::format("shard {}/{} is repeated, in {} and {}", part.shard, part.shards,
                                   seen[part.shard], part.name));
    }
  }
  for (int64_t shard = 1; shard <= first.shards; ++shard) {
    if (seen.contains(shard)) continue;
    throw InputError(fmt::format("shard {0}/{1} is missing; {2} of {1} were given", shard,
                                 first.shards, seen.size()));
  }
}

Report MergeReports(std::vector<std::pair<std::string, Report>> shards) {
  std::vector<ShardInfo> infos;
  for (const auto& [name, report] : shards) {
    if (!report.complete) throw InputError(name + " is incomplete; run that shard again");
    infos.push_back({name, report.shard, report.shards, Identity(report)});
  }
  CheckShards(infos);
  std::sort(shards.begin(), shards.end(),
            [](const auto& a, const auto& b) { return a.second.shard < b.second.shard; });
  Report whole = std::move(shards[0].second);
  whole.shards = 1;
  whole.selection.erase(std::string(kFingerprint));
  for (size_t i = 1; i < shards.size(); ++i) {
    const Report& part = shards[i].second;
    whole.seconds += part.seconds;
    for (size_t v = 0; v < part.variants.size(); ++v) {
      MergeVariant(part.variants[v], whole.variants[v], whole);
    }
    for (size_t w = 0; w < part.waivers.size(); ++w) whole.waivers[w].Add(part.waivers[w]);
    whole.failures.insert(whole.failures.end(), part.failures.begin(), part.failures.end());
    for (const std::string& note : part.notes) AddOnce(whole.notes, note);
    whole.inconclusive.insert(whole.inconclusive.end(), part.inconclusive.begin(),
                              part.inconclusive.end());
  }
  whole.failures = JoinGroups(std::move(whole.failures));
  std::ranges::sort(whole.inconclusive, {}, &InconclusiveCase::index);
  return whole;
}

}  // namespace opcert
