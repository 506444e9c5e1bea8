#include "suites/report/formats/junit_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>
#include <sstream>

#include "suites/report/text.h"
#include "suites/report/wording/sensitivity_text.h"
#include "suites/report/wording/terminal_report.h"
#include "suites/report/wording/unsupported.h"

namespace opcert {
namespace {

// XML cannot hold most control characters, even escaped.
void Set(pugi::xml_node node, const char* attribute, std::string_view text) {
  node.append_attribute(attribute) = Printable(text).c_str();
}

pugi::xml_node AddSuite(pugi::xml_node root, const std::string& name,
                        const std::map<std::string, std::string>& properties) {
  pugi::xml_node suite = root.append_child("testsuite");
  Set(suite, "name", name);
  pugi::xml_node list = suite.append_child("properties");
  for (const auto& [key, value] : properties) {
    const pugi::xml_node property = list.append_child("property");
    Set(property, "name", key);
    Set(property, "value", value);
  }
  return suite;
}

pugi::xml_node AddCase(pugi::xml_node suite, const std::string& name) {
  const pugi::xml_node test = suite.append_child("testcase");
  Set(test, "classname", suite.attribute("name").value());
  Set(test, "name", name);
  return test;
}

void AddFailure(pugi::xml_node test, std::string_view type, std::string_view message,
                std::string_view detail) {
  const pugi::xml_node failure = test.append_child("failure");
  Set(failure, "type", type);
  Set(failure, "message", message);
  failure.text() = Printable(detail, true).c_str();
}

void AddCell(pugi::xml_node suite, const Report& report, const VariantReport& variant,
             const Cell& cell) {
  pugi::xml_node test = AddCase(suite, cell.op + " " + cell.Types());
  const Counts& counts = cell.counts;
  if (counts.failed > 0) {
    std::string detail;
    std::string_view kind;
    for (const FailureGroup& group : report.failures) {
      if (group.backend != variant.backend || group.Op() != cell.op ||
          std::count(group.variants.begin(), group.variants.end(), variant.variant) == 0) {
        continue;
      }
      if (kind.empty()) kind = Name(group.kind);
      detail += FailureText(group, false);
    }
    AddFailure(test, kind, fmt::format("{} of {} checks failed", counts.failed, counts.checks),
               detail);
  } else if (counts.passed == 0) {
    Set(test.append_child("skipped"), "message", CountsText(counts));
  }
  std::string text = CountsText(counts);
  if (cell.sensitivity) text += "; in the weakest pass, " + SensitivityText(*cell.sensitivity);
  test.append_child("system-out").text() = text.c_str();
}

void CountCases(pugi::xml_node node) {
  node.append_attribute("tests") = node.select_nodes(".//testcase").size();
  node.append_attribute("failures") = node.select_nodes(".//failure").size();
  node.append_attribute("errors") = 0;
}

}  // namespace

std::string ReportJunit(const Report& report) {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("testsuites");
  Set(root, "name", "opcert " + report.suite);
  Set(root, "time", fmt::format("{:.3f}", report.seconds));
  for (const VariantReport& variant : report.variants) {
    const pugi::xml_node suite = AddSuite(root, variant.Label(), variant.declarations);
    const std::set<std::string> lacked = LackedOps(variant);
    for (const Cell& cell : variant.cells) {
      if (!lacked.contains(cell.op)) AddCell(suite, report, variant, cell);
    }
    if (lacked.empty()) continue;
    Set(AddCase(suite, "ops that it lacks").append_child("skipped"), "message", OpsText(lacked));
  }
  // A run can fail without a failed check, and the file must say so too.
  pugi::xml_node run = AddSuite(root, "opcert",
                                {{"version", report.version},
                                 {"suite", report.suite},
                                 {"seed", std::to_string(report.seed)},
                                 {"shard", fmt::format("{}/{}", report.shard, report.shards)}});
  std::string notes = WaiverText(report.waivers, report.Whole());
  for (const auto& [source, condition] : report.constraints) {
    notes += fmt::format("constrained by {}: {}\n", source, condition);
  }
  for (const std::string& note : UnsupportedNotes(report)) notes += note + "\n";
  for (const std::string& note : report.notes) notes += note + "\n";
  const pugi::xml_node completes = AddCase(run, "the run completes");
  if (!report.complete) AddFailure(completes, "incomplete", "the run was cut short", notes);
  for (const std::string& backend : report.IdleBackends()) {
    AddFailure(AddCase(run, "something passes on " + backend), "idle", "nothing passed", "");
  }
  for (const InconclusiveCase& listed : report.inconclusive) {
    pugi::xml_node test = AddCase(run, listed.line);
    if (report.strict) {
      AddFailure(test, "inconclusive", listed.reason, InconclusiveText({listed}, 1));
    } else {
      Set(test.append_child("skipped"), "message", "inconclusive: " + listed.reason);
    }
  }
  run.append_child("system-out").text() = Printable(notes, true).c_str();
  for (pugi::xml_node suite : root.children()) {
    CountCases(suite);
    suite.append_attribute("skipped") = suite.select_nodes(".//skipped").size();
  }
  CountCases(root);
  std::ostringstream text;
  document.save(text, " ");
  return text.str();
}

}  // namespace opcert
