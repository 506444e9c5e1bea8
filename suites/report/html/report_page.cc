#include "suites/report/html/report_page.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "suites/report/html/failures.h"
#include "suites/report/html/results.h"
#include "suites/report/html/standing.h"
#include "suites/report/wording/range_text.h"
#include "suites/report/wording/terminal_report.h"
#include "suites/report/wording/unsupported.h"

namespace opcert {
namespace {

constexpr size_t kShownRows = 10;

Html RunFacts(const Report& report) {
  std::string run =
      fmt::format("seed {}, {:.1f} s, opcert {}", report.seed, report.seconds, report.version);
  if (report.shards > 1) run += fmt::format(", shard {}/{}", report.shard, report.shards);
  for (const auto& [name, value] : report.selection) {
    if (name != kFingerprint) run += fmt::format(", --{} {}", name, value);
  }
  std::vector<std::pair<std::string, Html>> facts = {
      {"ops", StandingsTally(StandingsOfOps(report.variants))},
      {"checks", ChecksTally(report.Summary())},
      {"on", report.variants.size() == 1 ? report.variants[0].Label()
                                         : Counted(std::ssize(report.variants), "variant")},
      {"run", run}};
  for (const std::string& backend : report.IdleBackends()) {
    facts.emplace_back("fails", "nothing passed on " + backend);
  }
  if (report.FailsStrictly())
    facts.emplace_back("fails", "the run is strict, and listed cases are inconclusive");
  if (!report.constraints.empty()) {
    facts.emplace_back("only",
                       Html::Of("cases that meet the <a href=#Constraints>constraints</a>"));
  }
  for (const std::string& note : report.notes) facts.emplace_back("note", note);
  return Facts(facts);
}

Section InconclusiveSection(const std::vector<InconclusiveCase>& cases) {
  std::vector<HtmlRow> rows;
  rows.reserve(cases.size());
  for (const InconclusiveCase& listed : cases) {
    rows.push_back(
        {Code(listed.line), listed.reason, fmt::to_string(fmt::join(listed.variants, ", "))});
  }
  return {"Inconclusive", "A wrong output could have passed these listed cases.",
          Table({"case", "why", "on"}, rows, kShownRows)};
}

Section UnsupportedSection(const Report& report) {
  const std::vector<std::string> notes = UnsupportedNotes(report);
  Html list;
  for (const std::string& note : notes) list += Html::Of("<p>{}</p>\n", note);
  // With no failures, they say how much the verdict is worth.
  return {"Unsupported",
          "Where most checks did not run. Each op and each variant lists its reasons.",
          Fold(Counted(std::ssize(notes), "note"), list, report.failures.empty())};
}

Section ConstraintsSection(const std::map<std::string, std::string>& constraints) {
  Html list;
  for (const auto& [source, condition] : constraints) {
    list += Fold(Html::Of("constrained by <b>{}</b>", source), Code(condition));
  }
  return {"Constraints", "What the cases had to meet.", list};
}

Html ExercisedCell(const CoverageRow& row, int64_t Combinations::*count) {
  const int64_t exercised = row.exercised.*count;
  const int64_t missed = row.feasible ? *row.feasible.*count - exercised : 0;
  return missed > 0 ? Html::Of("{} <span class=dim>({}&nbsp;missed)</span>", exercised, missed)
                    : exercised;
}

Html ExercisedFold(const Coverage& coverage) {
  const bool gaps = coverage.reference_cases > 0;
  std::vector<HtmlRow> rows;
  for (const CoverageRow& row : coverage.rows) {
    rows.push_back({row.implementation.empty() ? Html::Of("<b>{}</b> on {}", row.op, row.backend)
                                               : Html::Of("&emsp;{}", row.implementation),
                    row.checks, ExercisedCell(row, &Combinations::features),
                    ExercisedCell(row, &Combinations::pairs),
                    ExercisedCell(row, &Combinations::triples)});
    std::vector<std::string> missed;
    for (const std::vector<std::string>& features : row.missed) {
      if (features.size() == 1) missed.push_back(features[0]);
    }
    if (gaps) rows.back().push_back(Code(fmt::to_string(fmt::join(missed, " "))));
  }
  HtmlRow heads = {"op and kernel", "checks", "features", "pairs", "triples"};
  if (gaps) heads.emplace_back("missed features");
  return Fold(Html::Of("<b>Features</b> <span class=dim>of cases that were exercised, alone and "
                       "together{}</span>",
                       gaps ? "" : "; --coverage adds the gaps"),
              Table(heads, rows));
}

Html RangesFold(const std::vector<KeyRange>& ranges) {
  std::map<std::string, std::vector<HtmlRow>> by_op;
  for (const KeyRange& range : ranges) {
    by_op[range.op].push_back({range.key, range.cases, MedianText(range), RangeText(range)});
  }
  Html list;
  for (const auto& [op, rows] : by_op)
    list += Fold(op, Table({"key", "cases", "median", "range"}, rows));
  return Fold(Html::Of("<b>Ranges</b> <span class=dim>of each key, over all valid cases, whatever "
                       "their verdicts</span>"),
              list);
}

Section CoverageSection(const Coverage& coverage) {
  return {"Coverage", "What the cases reached.",
          ExercisedFold(coverage) += RangesFold(coverage.ranges)};
}

// Stored certificates hold this line. If it changes, StatesVariant must still know it.
Html VariantLine(const VariantReport& variant) {
  return Html::Of("<b>{}</b> <span class=dim>{}</span>", variant.Label(),
                  ChecksTally(variant.Total()));
}

}  // namespace

bool StatesVariant(std::string_view page, const VariantReport& variant) {
  const Html in_first_layout =
      Html::Of("<b>{}</b> <span class=dim>{}</span>", variant.Label(), CountsText(variant.Total()));
  return page.find(VariantLine(variant).Markup()) != page.npos ||
         page.find(in_first_layout.Markup()) != page.npos;
}

Section VariantsSection(const std::vector<VariantReport>& variants) {
  Html list;
  for (const VariantReport& variant : variants) {
    std::multimap<int64_t, std::string, std::greater<>> commonest;
    for (const auto& [reason, count] : variant.unsupported_reasons)
      commonest.emplace(count, reason);
    std::vector<HtmlRow> refusals;
    refusals.reserve(commonest.size());
    for (const auto& [count, reason] : commonest) refusals.push_back({count, reason});
    std::vector<std::pair<std::string, Html>> facts = {
        {"ops", StandingsTally(StandingsOfOps({variant}))}};
    facts.insert(facts.end(), variant.declarations.begin(), variant.declarations.end());
    if (const std::set<std::string> lacked = LackedOps(variant); !lacked.empty()) {
      facts.emplace_back("lacks", OpsText(lacked));
    }
    list += Fold(VariantLine(variant),
                 Html::Of("<div>{}{}</div>", Facts(facts),
                          Table({"checks", "unsupported because"}, refusals, kShownRows)));
  }
  return {"Variants", "What each declares, and what it does not support.", list};
}

Section WaiversSection(const std::vector<WaiverUse>& waivers, bool flag_unused) {
  std::vector<HtmlRow> rows;
  rows.reserve(waivers.size());
  for (const WaiverUse& use : waivers) {
    rows.push_back({Html::Of("{}<br><span class=dim>{}</span>", use.name, use.source),
                    use.waived == 0 && flag_unused ? Badge("warn", "unused") : Html(use.waived),
                    use.passed, Html::Of("{} {}<br>{}", use.reason, use.link, Code(use.example))});
  }
  return {"Waivers", "Known failures. Many passes mean that a waiver is broader than its bug.",
          Table({"waiver", "waived", "passed", "reason"}, rows, kShownRows)};
}

std::string ReportHtml(const Report& report) {
  return Page("opcert: " + report.suite, report.VerdictWord(), report.Conforms(), RunFacts(report),
              {FailuresSection(report.failures), InconclusiveSection(report.inconclusive),
               ResultsSection(report.variants, FailureLinks(report.failures)),
               WaiversSection(report.waivers, report.Whole()), UnsupportedSection(report),
               ConstraintsSection(report.constraints), CoverageSection(report.coverage),
               VariantsSection(report.variants)});
}

}  // namespace opcert
