#include "suites/certify/presentation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "suites/report/html/report_page.h"
#include "suites/report/html/results.h"
#include "suites/report/text.h"
#include "suites/report/wording/sensitivity_text.h"
#include "suites/report/wording/terminal_report.h"

namespace opcert {
namespace {

constexpr const char* kPredates =
    "this certificate predates the rule that a case must prove something: it counts as passed "
    "cases that a wrong output might have passed too";

std::string Headline(const Certificate& certificate) {
  std::string words = certificate.Verdict();
  for (char& c : words) c = c == '_' ? ' ' : static_cast<char>(std::toupper(c));
  return words;
}

std::string Seed(const Plan& plan) {
  return fmt::format("{} ({})", plan.seed,
                     plan.fresh_seed ? "drawn by opcert" : "given with --seed");
}

// The distinct values of a declaration, over the variants.
std::string Declared(const Plan& plan, const std::string& name) {
  std::set<std::string> values;
  for (const VariantFacts& variant : plan.variants) {
    if (variant.declarations.contains(name)) values.insert(variant.declarations.at(name));
  }
  return fmt::to_string(fmt::join(values, "; "));
}

std::string Weakest(const OpStanding& op) {
  return op.sensitivity ? ShortSensitivityText(*op.sensitivity) : "-";
}

std::string Joined(const std::set<std::string>& names, size_t all) {
  return names.size() == all && all > 1 ? "all" : fmt::to_string(fmt::join(names, ", "));
}

Section DeclarationsSection(const Certificate& certificate) {
  std::vector<HtmlRow> rows;
  rows.reserve(certificate.declarations.size());
  for (const DeclarationUse& use : certificate.declarations) {
    rows.push_back({Html::Of("<code>{}={}</code>", use.name, use.value), use.checks,
                    Joined(use.ops, certificate.ops.size()),
                    Joined(use.variants, certificate.plan.variants.size())});
  }
  return {"Declarations in force",
          "By a variant or by one of its ops. The rest had their defaults.",
          Table({"declaration", "checks", "ops", "variants"}, rows)};
}

Section SupportSection(const Certificate& certificate) {
  HtmlRow heads = {"feature", "cases"};
  for (const VariantFacts& variant : certificate.plan.variants) heads.emplace_back(variant.name);
  std::vector<HtmlRow> rows;
  for (const FeatureSupport& feature : certificate.optional) {
    HtmlRow& row = rows.emplace_back(HtmlRow{feature.feature, feature.cases});
    row.insert(row.end(), feature.passed.begin(), feature.passed.end());
  }
  return {"Optional features", "The cases that each variant passed, under acceptable declarations.",
          Table(heads, rows)};
}

Section RefusalsSection(const Certificate& certificate) {
  std::vector<HtmlRow> rows;
  rows.reserve(certificate.refusals.size());
  for (const Refusal& refusal : certificate.refusals)
    rows.push_back({refusal.Text(), Code(refusal.example)});
  return {"Why it is refused", "", Table({"reason", "example"}, rows)};
}

Section RequiredSection(const Certificate& certificate) {
  std::vector<HtmlRow> rows;
  rows.reserve(certificate.ops.size());
  for (const OpStanding& op : certificate.ops) {
    rows.push_back({op.op, op.required, op.passed, op.inconclusive, op.waived,
                    op.sensitivity ? PlainSensitivityText(*op.sensitivity) : ""});
  }
  return {"Required cases", "Each counts once, by its best result under acceptable declarations.",
          Table({"op", "required", "passed", "inconclusive", "waived", "the weakest pass"}, rows)};
}

}  // namespace

std::string CertificateText(const Certificate& certificate, bool color) {
  constexpr const char* kRow = "{:<17} {:>8} {:>8} {:>13} {:>7}  {}\n";
  std::string text = fmt::format(kRow, "op", "required", "passed", "inconclusive", "waived",
                                 "weakest sensitivity");
  for (const OpStanding& op : certificate.ops) {
    text +=
        fmt::format(kRow, op.op, op.required, op.passed, op.inconclusive, op.waived, Weakest(op));
  }
  for (const DeclarationUse& use : certificate.declarations) {
    text += fmt::format("declared: {}={} in {} checks (ops: {})\n", Printable(use.name),
                        Printable(use.value), use.checks, Joined(use.ops, certificate.ops.size()));
  }
  for (const FeatureSupport& feature : certificate.optional) {
    text += fmt::format("optional: {}: {} of {} passed on the best variant\n", feature.feature,
                        feature.passed.empty()
                            ? 0
                            : *std::max_element(feature.passed.begin(), feature.passed.end()),
                        feature.cases);
  }
  text += WaiverText(certificate.waivers, true);
  for (const Refusal& refusal : certificate.refusals) {
    text += fmt::format("refused: {}\n", Printable(refusal.Text()));
    if (!refusal.example.empty())
      text += fmt::format("  case      {}\n", Printable(refusal.example));
  }
  const Plan& plan = certificate.plan;
  if (!plan.where.empty()) text += fmt::format("only where: {}\n", Printable(plan.where));
  if (!plan.MeasuresSensitivity()) text += fmt::format("note: {}\n", kPredates);
  return text + fmt::format("{}: {} on {}, {} variant(s), seed {}\n",
                            Painted(Headline(certificate), certificate.Granted(), color),
                            Printable(plan.backend), Printable(plan.profile), plan.variants.size(),
                            Seed(plan));
}

std::string CertificateHtml(const Certificate& certificate) {
  const Plan& plan = certificate.plan;
  const Html facts = Facts({{"only where", Code(plan.where)},
                            {"engine version", Declared(plan, "engine_version")},
                            {"device", Declared(plan, "device")},
                            {"driver", Declared(plan, "driver")},
                            {"plugin SHA-256", Code(plan.plugin_sha256)},
                            {"list SHA-256", Code(plan.list_sha256)},
                            {"sweep seed", Seed(plan)},
                            {"issued", certificate.issued + ", by opcert " + plan.opcert},
                            {"note", plan.MeasuresSensitivity() ? "" : kPredates},
                            {"to check it", Code("opcert verify FOLDER")}});
  return Page(
      plan.backend + " on " + plan.profile, Headline(certificate), certificate.Granted(), facts,
      {RefusalsSection(certificate), RequiredSection(certificate), DeclarationsSection(certificate),
       SupportSection(certificate), WaiversSection(certificate.waivers, true),
       ResultsSection(certificate.variants), VariantsSection(certificate.variants)});
}

bool PageStates(std::string_view page, const Certificate& certificate) {
  const Plan& plan = certificate.plan;
  std::vector<Html> statements = {
      Html::Of(">{}</span> {} on {}</h1>", Headline(certificate), plan.backend, plan.profile),
      plan.plugin_sha256,
      plan.list_sha256,
      plan.where,
      Html::Of("<dd>{}</dd>", Seed(plan)),
      Html::Of("<dd>{}, by opcert {}</dd>", certificate.issued, plan.opcert)};
  for (const VariantReport& variant : certificate.variants) {
    if (!StatesVariant(page, variant)) return false;
  }
  for (const Refusal& refusal : certificate.refusals) statements.emplace_back(refusal.Text());
  for (const OpStanding& op : certificate.ops) {
    statements.push_back(Html::Of("<td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td>", op.op,
                                  op.required, op.passed, op.inconclusive, op.waived));
  }
  return std::all_of(statements.begin(), statements.end(), [&](const Html& statement) {
    return page.find(statement.Markup()) != page.npos;
  });
}

}  // namespace opcert
