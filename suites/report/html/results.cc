#include "suites/report/html/results.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "generators/case/op_generator.h"
#include "suites/report/html/standing.h"
#include "suites/report/wording/sensitivity_text.h"

namespace opcert {
namespace {

constexpr size_t kNamedVariants = 3;
constexpr int kShownPressingOps = 5;
constexpr size_t kShownTypeRows = 12;
constexpr size_t kShownOpReasons = 5;
// Of users' ops, and of those that only a later release has.
constexpr std::string_view kNoFamily = "other ops";

using Standings = std::map<std::string, Standing>;
using Labels = std::vector<std::string>;

// Variants that have the same results on an op.
struct AlikeVariants {
  Standing standing;
  Html table;
  Labels labels;
};

std::string VariantsText(const Labels& labels) { return fmt::to_string(fmt::join(labels, ", ")); }

HtmlRow RowOf(const Cell& cell) {
  const Html checks = ChecksTally(cell.counts);
  return {cell.Types(),
          cell.counts.failed > 0 ? Html::Of("<span class=bad>{}</span>", checks) : checks,
          cell.sensitivity ? PlainSensitivityText(*cell.sensitivity) : "",
          cell.counts.passed > 0 ? fmt::format("{:.2f}", cell.tolerance_used) : ""};
}

AlikeVariants ResultsOn(const VariantReport& variant, const std::string& op) {
  Counts counts;
  std::multimap<Standing, HtmlRow> ordered;
  for (const Cell& cell : variant.cells) {
    if (cell.op != op) continue;
    counts += cell.counts;
    ordered.emplace(StandingOf(cell.counts), RowOf(cell));
  }
  const Standing standing = StandingOf(counts);
  std::vector<HtmlRow> rows;
  if (standing != Standing::kUnsupported) {
    for (const auto& entry : ordered) rows.push_back(entry.second);
  }
  return {standing,
          Table({"types", "checks", "sensitivity", "error ÷ tolerance"}, rows, kShownTypeRows),
          {variant.Label()}};
}

class ResultsWriter {
 public:
  ResultsWriter(const std::vector<VariantReport>& variants,
                const std::map<std::string, Html>& links)
      : variants_(variants), links_(links) {}

  Html Families() const {
    std::map<std::string, std::string_view> family_of;
    for (const CaseKind& kind : AllCaseKinds()) family_of[std::string(kind.op->name)] = kind.family;
    std::map<std::string_view, Standings> families;
    for (const auto& [op, standing] : StandingsOfOps(variants_)) {
      families[family_of[op].empty() ? kNoFamily : family_of[op]][op] = standing;
    }
    if (families.size() == 1) return Ops(families.begin()->second);
    std::multimap<Standing, Html> folds;
    for (const auto& [family, ops] : families) {
      const Standing standing =
          std::ranges::min_element(ops, {}, &Standings::value_type::second)->second;
      const bool mixed =
          std::ranges::count(ops, standing, &Standings::value_type::second) < std::ssize(ops);
      const Html summary = Html::Of("<b class=name>{}</b> {} <span class=dim>{}{}</span>", family,
                                    StandingBadge(standing), Counted(std::ssize(ops), "op"),
                                    mixed ? Html::Of(": {}", StandingsTally(ops)) : Html());
      folds.emplace(standing, Fold(summary, Ops(ops), NeedsAttention(standing)));
    }
    Html list;
    for (const auto& [standing, fold] : folds) list += fold;
    return list;
  }

 private:
  // Where some need attention, only the first few of those are shown.
  Html Ops(const Standings& ops) const {
    std::multimap<Standing, std::string> ordered;
    for (const auto& [op, standing] : ops) ordered.emplace(standing, op);
    const bool calm = ops.empty() || !NeedsAttention(ordered.begin()->first);
    Html list;
    Html rest;
    Standings folded;
    int place = 0;
    for (const auto& [standing, op] : ordered) {
      const bool shown = calm || (NeedsAttention(standing) && place++ < kShownPressingOps);
      if (!shown) folded[op] = standing;
      const std::vector<AlikeVariants> results = Results(op);
      (shown ? list : rest) += Fold(Summary(op, results), Details(op, results), ops.size() == 1);
    }
    return list += Remainder(
               Html::Of("{}: {}", Counted(std::ssize(folded), "more op"), StandingsTally(folded)),
               rest);
  }

  // The most pressing first.
  std::vector<AlikeVariants> Results(const std::string& op) const {
    std::vector<AlikeVariants> results;
    for (const VariantReport& variant : variants_) {
      AlikeVariants own = ResultsOn(variant, op);
      const auto same = std::ranges::find(results, own.table, &AlikeVariants::table);
      if (same == results.end()) {
        results.push_back(std::move(own));
      } else {
        same->labels.push_back(variant.Label());
      }
    }
    std::ranges::stable_sort(results, {}, &AlikeVariants::standing);
    return results;
  }

  // "gelu [failed] on cpu:avx2; passed on 4 variants"
  Html Summary(const std::string& op, const std::vector<AlikeVariants>& results) const {
    std::map<Standing, Labels> standings;
    for (const AlikeVariants& alike : results) {
      std::ranges::copy(alike.labels, std::back_inserter(standings[alike.standing]));
    }
    Html summary =
        Html::Of("<span class=name>{}</span> {}", op, StandingBadge(results[0].standing));
    if (standings.size() == 1) return summary;
    for (const auto& [standing, labels] : standings) {
      const bool named = labels.size() <= (NeedsAttention(standing) ? kNamedVariants : 1);
      const Html where = named ? VariantsText(labels) : Counted(std::ssize(labels), "variant");
      summary += standing == results[0].standing
                     ? Html::Of(" on {}", where)
                     : Html::Of("<span class=dim>; {} on {}</span>", Name(standing), where);
    }
    return summary;
  }

  Html Details(const std::string& op, const std::vector<AlikeVariants>& results) const {
    Html details = links_.contains(op) ? Html::Of("<p>{}</p>", links_.at(op)) : Html();
    for (const AlikeVariants& alike : results) {
      details +=
          Html::Of("<h3>{} on {}</h3>{}", Name(alike.standing), On(alike.labels), alike.table);
    }
    return details += Reasons(op);
  }

  Html Reasons(const std::string& op) const {
    std::map<std::string, Labels> reasons;
    for (const VariantReport& variant : variants_) {
      if (!variant.reasons_by_op.contains(op)) continue;
      for (const auto& [reason, count] : variant.reasons_by_op.at(op)) {
        reasons[reason].push_back(variant.Label());
      }
    }
    std::vector<HtmlRow> rows;
    rows.reserve(reasons.size());
    for (const auto& [reason, labels] : reasons) rows.push_back({reason, On(labels)});
    return Table({"unsupported because", "on"}, rows, kShownOpReasons);
  }

  Html On(const Labels& labels) const {
    return labels.size() == variants_.size() && labels.size() > 1 ? "every variant"
                                                                  : VariantsText(labels);
  }

  const std::vector<VariantReport>& variants_;
  const std::map<std::string, Html>& links_;
};

}  // namespace

Section ResultsSection(const std::vector<VariantReport>& variants,
                       const std::map<std::string, Html>& links) {
  return {"Results",
          "Open an op for its types. Sensitivity says how far off the output would have had to be "
          "for the weakest pass to fail. Error ÷ tolerance is the largest among the passes; over 1 "
          "fails.",
          ResultsWriter(variants, links).Families()};
}

}  // namespace opcert
