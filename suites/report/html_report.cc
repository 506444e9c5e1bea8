#include "suites/report/html_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "suites/report/html_failure.h"
#include "suites/report/range_text.h"
#include "suites/report/sensitivity_text.h"
#include "suites/report/terminal_report.h"
#include "suites/report/unsupported.h"

namespace opcert {
namespace {

constexpr size_t kOpenFailures = 3;
constexpr size_t kFailuresWithEvidence = 200;

Html CellHtml(const Cell& cell) {
  const Counts& c = cell.counts;
  const std::string tooltip = CountsText(c);
  if (c.failed > 0)
    return Gauge(Html::Of("{} of {} failed", c.failed, c.checks), 1, "bad", tooltip);
  if (c.passed == 0 && c.waived == 0) {
    return Gauge(c.inconclusive > 0 ? "inconclusive" : "unsupported", 0, "none", tooltip);
  }
  Html label = Html::Of("{} of {} passed", c.passed, c.checks);
  if (c.waived > 0) label += Html::Of(", {} waived", c.waived);
  if (cell.sensitivity)
    label += Html::Of("<br>sensitivity {}", ShortSensitivityText(*cell.sensitivity));
  label += Html::Of("<br>{}% of tolerance used", fmt::format("{:.0f}", 100 * cell.tolerance_used));
  return Gauge(label, static_cast<double>(c.passed) / static_cast<double>(c.checks),
               c.waived > 0 ? "warn" : "good", tooltip);
}

Html InconclusiveSection(const std::vector<InconclusiveCase>& cases) {
  std::vector<HtmlRow> rows;
  rows.reserve(cases.size());
  for (const InconclusiveCase& listed : cases) {
    rows.push_back({Html::Of("<code>{}</code>", listed.line), listed.reason,
                    fmt::to_string(fmt::join(listed.variants, ", "))});
  }
  return Section("Inconclusive listed cases", "A wrong output could have passed these.",
                 Table({"case", "why", "on"}, rows));
}

Html FailuresSection(const std::vector<FailureGroup>& failures) {
  Html list;
  for (size_t i = 0; i < failures.size(); ++i) {
    list += FailureHtml(failures[i], i < kOpenFailures, i < kFailuresWithEvidence);
  }
  if (failures.size() > kFailuresWithEvidence) {
    list += Html::Of(
        "<p class=dim>Values and heat maps are shown for the first {} causes; the JSON "
        "report has all.</p>",
        int64_t{kFailuresWithEvidence});
  }
  return Section("Failures", "One entry for each cause, shown by its smallest case.", list);
}

Html CoverageCell(const CoverageRow& row, int64_t Combinations::*count) {
  const int64_t exercised = row.exercised.*count;
  if (!row.feasible) return exercised;
  const int64_t feasible = std::max<int64_t>(1, *row.feasible.*count);
  return Gauge(Html::Of("{} of {} exercised", exercised, feasible),
               static_cast<double>(exercised) / static_cast<double>(feasible), "none", "");
}

Html CoverageSection(const Coverage& coverage) {
  std::vector<HtmlRow> rows;
  for (const CoverageRow& row : coverage.rows) {
    Html missed;
    for (const std::vector<std::string>& features : row.missed) {
      if (features.size() == 1) missed += Html::Of("<code>{}</code> ", features[0]);
    }
    rows.push_back({row.implementation.empty() ? Html::Of("<b>{} {}</b>", row.backend, row.op)
                                               : Html::Of("&emsp;{}", row.implementation),
                    row.checks, CoverageCell(row, &Combinations::features),
                    CoverageCell(row, &Combinations::pairs),
                    CoverageCell(row, &Combinations::triples), missed});
  }
  const bool gaps = coverage.reference_cases > 0;
  return Section("Coverage",
                 gaps ? "Features of cases exercised alone and together, out of those that "
                        "can be generated."
                      : "Features of cases exercised alone and together. --coverage adds the gaps.",
                 Table({"op and kernel", "checks", "features", "pairs", "triples",
                        gaps ? "missed features" : ""},
                       rows));
}

Html RangesSection(const std::vector<KeyRange>& ranges) {
  std::map<std::string, std::vector<HtmlRow>> by_op;
  for (const KeyRange& range : ranges) {
    by_op[range.op].push_back({range.key, range.cases, MedianText(range), RangeText(range)});
  }
  Html list;
  for (const auto& [op, rows] : by_op) {
    list += Html::Of("<details><summary><b>{}</b></summary>{}</details>\n", op,
                     Table({"key", "cases", "median", "range"}, rows));
  }
  return Section("Ranges", "What each key was, over all valid cases, whatever their verdicts.",
                 list);
}

Html RunFacts(const Report& report) {
  std::string run =
      fmt::format("seed {}, {:.1f} s, opcert {}", report.seed, report.seconds, report.version);
  if (report.shards > 1) run += fmt::format(", shard {}/{}", report.shard, report.shards);
  for (const auto& [name, value] : report.selection) {
    if (name != kFingerprint) run += fmt::format(", --{} {}", name, value);
  }
  std::vector<std::pair<std::string, Html>> facts = {{"checks", CountsText(report.Summary())},
                                                     {"run", run}};
  for (const std::string& backend : report.IdleBackends()) {
    facts.emplace_back("fails", "nothing passed on " + backend);
  }
  if (report.FailsStrictly())
    facts.emplace_back("fails", "the run is strict, and listed cases are inconclusive");
  for (const auto& [source, condition] : report.constraints) {
    facts.emplace_back("constrained", Html::Of("by {}: <code>{}</code>", source, condition));
  }
  for (const std::string& note : UnsupportedNotes(report)) facts.emplace_back("note", note);
  for (const std::string& note : report.notes) facts.emplace_back("note", note);
  return Facts(facts);
}

}  // namespace

Html MatrixSection(const std::vector<VariantReport>& variants) {
  HtmlRow heads = {"op", "type/weights"};
  std::map<std::pair<std::string, std::string>, HtmlRow> by_name;
  for (size_t v = 0; v < variants.size(); ++v) {
    heads.push_back(Html::Of("{}<br>{}", variants[v].backend,
                             variants[v].variant == "default" ? "" : variants[v].variant));
    const std::set<std::string> lacked = LackedOps(variants[v]);
    for (const Cell& cell : variants[v].cells) {
      if (lacked.contains(cell.op)) continue;
      HtmlRow& row = by_name[{cell.op, cell.Types()}];
      row.resize(2 + variants.size());
      row[2 + v] = CellHtml(cell);
    }
  }
  std::vector<HtmlRow> rows;
  std::string_view op;
  for (auto& [name, row] : by_name) {
    if (name.first != op) row[0] = Html::Of("<b>{}</b>", name.first);
    op = name.first;
    row[1] = name.second;
    rows.push_back(std::move(row));
  }
  return Section(
      "Results",
      "Sensitivity is the smallest relative error that would have failed, in the weakest pass. "
      "The last figure is the largest share of its tolerance that a check used. "
      "Point at a cell for all its counts.",
      Table(heads, rows));
}

Html VariantsSection(const std::vector<VariantReport>& variants) {
  Html list;
  for (const VariantReport& variant : variants) {
    std::vector<HtmlRow> refusals;
    refusals.reserve(variant.unsupported_reasons.size());
    for (const auto& [reason, count] : variant.unsupported_reasons)
      refusals.push_back({count, reason});
    std::vector<std::pair<std::string, Html>> facts(variant.declarations.begin(),
                                                    variant.declarations.end());
    if (const std::set<std::string> lacked = LackedOps(variant); !lacked.empty()) {
      facts.emplace_back("lacks", OpsText(lacked));
    }
    list +=
        Html::Of("<details><summary><b>{}</b> <span class=dim>{}</span></summary>{}{}</details>\n",
                 variant.Label(), CountsText(variant.Total()), Facts(facts),
                 Table({"checks", "unsupported because"}, refusals));
  }
  return Section("Variants", "What each declares, and what it does not support.", list);
}

Html WaiversSection(const std::vector<WaiverUse>& waivers, bool flag_unused) {
  std::vector<HtmlRow> rows;
  rows.reserve(waivers.size());
  for (const WaiverUse& use : waivers) {
    rows.push_back(
        {Html::Of("{}<br><span class=dim>{}</span>", use.name, use.source),
         use.waived == 0 && flag_unused ? Html::Of("<span class=\"badge warn\">unused</span>")
                                        : Html(use.waived),
         use.passed, Html::Of("{} {}<br><code>{}</code>", use.reason, use.link, use.example)});
  }
  return Section("Waivers",
                 "Known failures. Many passes mean that a waiver is broader than its bug.",
                 Table({"waiver", "waived", "passed", "reason"}, rows));
}

std::string ReportHtml(const Report& report) {
  Html body = RunFacts(report);
  body += FailuresSection(report.failures);
  body += MatrixSection(report.variants);
  body += InconclusiveSection(report.inconclusive);
  body += WaiversSection(report.waivers, report.Whole());
  body += CoverageSection(report.coverage);
  body += RangesSection(report.coverage.ranges);
  body += VariantsSection(report.variants);
  return Page("opcert: " + report.suite, report.VerdictWord(), report.Conforms(), body);
}

}  // namespace opcert
