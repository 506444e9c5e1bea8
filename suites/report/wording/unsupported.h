// Where most of a run's checks were unsupported, so that it proves less than its size suggests.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "suites/report/report.h"

namespace opcert {

// A variant, or an op that it has.
struct MostlyUnsupported {
  std::string variant;
  std::string op;  // Empty for the variant as a whole.
  int64_t checks = 0;
  int64_t unsupported = 0;
  std::string reason;  // The commonest. Those that differ only in their numbers count as one.
  int64_t with_reason = 0;
};

std::map<std::string, Counts> CountsByOp(const VariantReport& variant);
// The ops of which the variant supported no case. Reports fold them into one line. Empty if the
// run had only one op.
std::set<std::string> LackedOps(const VariantReport& variant);
// "3 ops: add, mul, sub". Past `most`, they are only counted.
std::string OpsText(const std::set<std::string>& ops, size_t most = SIZE_MAX);

// Each variant is followed by its ops.
std::vector<MostlyUnsupported> FindMostlyUnsupported(const Report& report);
// The lacked ops, the first few of those findings, and what to do about them.
std::vector<std::string> UnsupportedNotes(const Report& report);

}  // namespace opcert
