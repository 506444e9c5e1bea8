// Joins the reports of a run's shards.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "suites/report/report.h"

namespace opcert {

// One part of a run. `name` is for messages, and `identity` must be the same in every part.
struct ShardInfo {
  std::string name;
  int64_t shard;
  int64_t shards;
  std::map<std::string, std::string> identity;
};

// "its seed is '1', not '2'" for the first difference; empty if there is none.
std::string Difference(const std::map<std::string, std::string>& found,
                       const std::map<std::string, std::string>& wanted);
// Throws InputError for a missing, repeated or mismatched shard.
void CheckShards(const std::vector<ShardInfo>& shards);
// Takes names and reports, in any order. Throws as CheckShards does, and for an incomplete shard.
Report MergeReports(std::vector<std::pair<std::string, Report>> shards);

}  // namespace opcert
