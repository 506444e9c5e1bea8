#include "suites/report/wording/unsupported.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>

namespace opcert {
namespace {

constexpr size_t kMostNotes = 8;
constexpr size_t kMostNamedOps = 12;

using Reasons = std::map<std::string, int64_t>;

// Digits in a name, such as f16, stay.
std::string WithoutNumbers(std::string_view text) {
  std::string plain;
  bool in_name = false;
  for (const unsigned char c : text) {
    in_name = std::isalpha(c) || c == '_' || (in_name && std::isdigit(c));
    if (in_name || !std::isdigit(c)) plain += static_cast<char>(c);
  }
  return plain;
}

void AddCommonest(const Reasons& reasons, MostlyUnsupported& finding) {
  Reasons alike;
  for (const auto& [reason, count] : reasons) alike[WithoutNumbers(reason)] += count;
  std::pair<int64_t, int64_t> best;
  for (const auto& [reason, count] : reasons) {
    const std::pair rank = {alike[WithoutNumbers(reason)], count};
    if (reason == kOtherReasons || rank <= best) continue;
    best = rank;
    finding.reason = reason;
    finding.with_reason = rank.first;
  }
}

std::string TextOf(const MostlyUnsupported& finding) {
  std::string text =
      fmt::format("{} of {} checks{}{} on {} are unsupported", finding.unsupported, finding.checks,
                  finding.op.empty() ? "" : " of ", finding.op, finding.variant);
  if (finding.reason.empty()) return text;
  return fmt::format("{}; the commonest reason, for {}: {}", text, finding.with_reason,
                     finding.reason);
}

// One for all the variants that lack the same ops.
std::vector<std::string> LackedOpsNotes(const Report& report) {
  std::map<std::set<std::string>, std::vector<std::string>> alike;
  for (const VariantReport& variant : report.variants) {
    alike[LackedOps(variant)].push_back(variant.Label());
  }
  std::vector<std::string> notes;
  for (const auto& [ops, labels] : alike) {
    if (ops.empty()) continue;
    notes.push_back(fmt::format("{} lack{} {}", fmt::join(labels, ", "),
                                labels.size() == 1 ? "s" : "", OpsText(ops, kMostNamedOps)));
  }
  return notes;
}

}  // namespace

std::map<std::string, Counts> CountsByOp(const VariantReport& variant) {
  std::map<std::string, Counts> ops;
  for (const Cell& cell : variant.cells) ops[cell.op] += cell.counts;
  return ops;
}

std::set<std::string> LackedOps(const VariantReport& variant) {
  const std::map<std::string, Counts> ops = CountsByOp(variant);
  std::set<std::string> lacked;
  for (const auto& [op, counts] : ops) {
    if (ops.size() > 1 && counts.unsupported == counts.checks) lacked.insert(op);
  }
  return lacked;
}

std::string OpsText(const std::set<std::string>& ops, size_t most) {
  const auto end = std::next(ops.begin(), static_cast<int64_t>(std::min(ops.size(), most)));
  return fmt::format("{} op{}: {}{}", ops.size(), ops.size() == 1 ? "" : "s",
                     fmt::join(ops.begin(), end, ", "),
                     end == ops.end() ? "" : fmt::format(" and {} more", ops.size() - most));
}

std::vector<MostlyUnsupported> FindMostlyUnsupported(const Report& report) {
  std::vector<MostlyUnsupported> findings;
  for (const VariantReport& variant : report.variants) {
    const auto add = [&](const std::string& op, const Counts& counts, const Reasons& reasons) {
      if (2 * counts.unsupported <= counts.checks) return;
      findings.push_back({variant.Label(), op, counts.checks, counts.unsupported});
      AddCommonest(reasons, findings.back());
    };
    const std::map<std::string, Counts> ops = CountsByOp(variant);
    const std::set<std::string> lacked = LackedOps(variant);
    Counts total;
    Reasons all_reasons = variant.unsupported_reasons;
    for (const auto& [op, counts] : ops) {
      // If it lacks them all, the reason is what the user needs.
      if (lacked.size() == ops.size() || !lacked.contains(op)) {
        total += counts;
      } else if (variant.reasons_by_op.contains(op)) {
        for (const auto& [reason, count] : variant.reasons_by_op.at(op))
          all_reasons[reason] -= count;
      }
    }
    add("", total, all_reasons);
    for (const auto& [op, counts] : ops) {
      if (ops.size() == lacked.size() + 1 || lacked.contains(op)) continue;
      const auto reasons = variant.reasons_by_op.find(op);
      add(op, counts, reasons == variant.reasons_by_op.end() ? Reasons() : reasons->second);
    }
  }
  return findings;
}

std::vector<std::string> UnsupportedNotes(const Report& report) {
  const std::vector<MostlyUnsupported> findings = FindMostlyUnsupported(report);
  std::vector<std::string> notes = LackedOpsNotes(report);
  for (size_t i = 0; i < std::min(findings.size(), kMostNotes); ++i) {
    notes.push_back(TextOf(findings[i]));
  }
  if (findings.size() > kMostNotes) {
    notes.push_back(
        fmt::format("the JSON report has {} more like these", findings.size() - kMostNotes));
  }
  const auto unstated = [](const MostlyUnsupported& finding) {
    return !finding.reason.starts_with(kOutsideConstraint);
  };
  if (std::ranges::any_of(findings, unstated)) {
    notes.emplace_back(
        "to get cases that a backend takes, choose them with --op and --where, or have it declare "
        "where=CONDITION");
  }
  return notes;
}

}  // namespace opcert
