#include "suites/report/html/standing.h"

#include <algorithm>
#include <array>

#include "suites/report/wording/unsupported.h"

namespace opcert {
namespace {

struct StandingLook {
  std::string_view word;
  std::string_view state;
};
constexpr std::array<StandingLook, 5> kStandingLooks = {{
    {"failed", "bad"},
    {"inconclusive", "warn"},
    {"waived", "warn"},
    {"passed", "good"},
    {"unsupported", "none"},
}};

const StandingLook& LookOf(Standing standing) {
  return kStandingLooks[static_cast<size_t>(standing)];
}

}  // namespace

std::string_view Name(Standing standing) { return LookOf(standing).word; }

Standing StandingOf(const Counts& counts) {
  if (counts.failed > 0) return Standing::kFailed;
  if (counts.passed == 0 && counts.inconclusive > 0) return Standing::kInconclusive;
  if (counts.waived > 0) return Standing::kWaived;
  return counts.passed > 0 ? Standing::kPassed : Standing::kUnsupported;
}

std::map<std::string, Standing> StandingsOfOps(const std::vector<VariantReport>& variants) {
  std::map<std::string, Standing> ops;
  for (const VariantReport& variant : variants) {
    for (const auto& [op, counts] : CountsByOp(variant)) {
      Standing& standing = ops.try_emplace(op, Standing::kUnsupported).first->second;
      standing = std::min(standing, StandingOf(counts));
    }
  }
  return ops;
}

Html StandingBadge(Standing standing) {
  return Badge(LookOf(standing).state, LookOf(standing).word);
}

Html StandingsTally(const std::map<std::string, Standing>& ops) {
  std::map<Standing, int64_t> counts;
  for (const auto& [op, standing] : ops) ++counts[standing];
  std::vector<std::pair<int64_t, std::string_view>> tally;
  tally.reserve(counts.size());
  for (const auto& [standing, count] : counts) tally.emplace_back(count, LookOf(standing).word);
  return Tally(tally);
}

Html ChecksTally(const Counts& counts) {
  return Tally({{counts.failed, "failed"},
                {counts.passed, "passed"},
                {counts.waived, "waived"},
                {counts.inconclusive, "inconclusive"},
                {counts.unsupported, "unsupported"}});
}

}  // namespace opcert
