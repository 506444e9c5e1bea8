#include "suites/report/wording/terminal_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <sstream>

#include "suites/report/sanitizer_log.h"
#include "suites/report/text.h"
#include "suites/report/wording/sensitivity_text.h"
#include "suites/report/wording/unsupported.h"

namespace opcert {
namespace {

constexpr size_t kLogLines = 12;
constexpr size_t kShownConstraintBytes = 200;
constexpr size_t kNamedInconclusiveCases = 20;

std::string Row(std::string_view label, std::string_view text) {
  return text.empty() ? "" : fmt::format("  {:<9} {}\n", label, Printable(text));
}

std::vector<std::string> LastLines(const std::string& log) {
  std::vector<std::string> lines;
  std::istringstream stream(log);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  if (lines.size() > kLogLines) lines.erase(lines.begin(), lines.end() - kLogLines);
  return lines;
}

std::string LogRows(const std::string& log) {
  std::vector<std::string> lines = SanitizerFinding(log);
  if (lines.empty()) lines = LastLines(log);
  std::string rows;
  for (const std::string& line : lines) {
    rows += Row(rows.empty() ? "printed" : "", line.substr(0, 200));
  }
  return rows;
}

std::string Table(const Report& report) {
  size_t width = 8;
  for (const VariantReport& variant : report.variants) {
    width = std::max(width, Printable(variant.Label()).size());
  }
  const auto line = [&](std::string_view label, const auto&... counts) {
    return fmt::format("{:<{}} {:>9} {:>9} {:>7} {:>12} {:>13} {:>7}", label, width, counts...);
  };
  std::string table =
      line("backend", "checks", "passed", "failed", "unsupported", "inconclusive", "waived") + "\n";
  for (const VariantReport& variant : report.variants) {
    const Counts c = variant.Total();
    table += line(Printable(variant.Label()), c.checks, c.passed, c.failed, c.unsupported,
                  c.inconclusive, c.waived);
    const auto device = variant.declarations.find("device");
    if (device != variant.declarations.end()) table += "  " + Printable(device->second);
    table += "\n";
  }
  return table;
}

}  // namespace

bool UseColor() {
  const char* no_color = std::getenv("NO_COLOR");
  return isatty(STDOUT_FILENO) && !(no_color && *no_color);
}

std::string Painted(std::string_view text, bool good, bool color) {
  return color ? fmt::format("\x1b[1;{}m{}\x1b[0m", good ? 32 : 31, text) : std::string(text);
}

std::string CountsText(const Counts& counts) {
  std::string text = fmt::format("{} of {} passed", counts.passed, counts.checks);
  for (const auto& [count, name] : {std::pair(counts.failed, "failed"),
                                    {counts.waived, "waived"},
                                    {counts.unsupported, "unsupported"},
                                    {counts.inconclusive, "inconclusive"}}) {
    if (count > 0) text += fmt::format(", {} {}", count, name);
  }
  return text;
}

std::string PrecisionText(const Precision& precision) {
  return Row("precision:", precision.finding);
}

std::string ForcedText(const FailureGroup& failure) {
  if (failure.forced.empty()) return "";
  return fmt::format("{} (the constraints allow nothing simpler)", fmt::join(failure.forced, ", "));
}

std::string WorstErrorText(const FailureGroup& failure) {
  if (!failure.worst_error) return "";
  const auto& [error, line, message] = *failure.worst_error;
  const std::string size =
      !std::isfinite(error) ? "not finite"
      : error < 10 ? fmt::format("off by {:.3g}% of the largest expected value", 100 * error)
                   : fmt::format("off by {:.3g} times the largest expected value", error);
  return line == failure.shrunk ? size + ", in this case" : size + ": " + message;
}

std::string WorstCaseText(const FailureGroup& failure) {
  const bool elsewhere = failure.worst_error && failure.worst_error->line != failure.shrunk;
  return elsewhere ? failure.worst_error->line : "";
}

std::string FlakyText(const FailureGroup& failure) {
  if (!failure.flaky) return "";
  const auto [failed, tries, repeat] = *failure.flaky;
  return fmt::format("{} of {} {} failed, so the case repeats enough to fail nearly always", failed,
                     tries, repeat == 1 ? "runs" : fmt::format("tries of {} runs", repeat));
}

std::string NoteText(const FailureGroup& failure) {
  if (failure.cut_short) return "the time ran out before it was fully shrunk and explained";
  if (failure.reproduced) return "";
  return failure.preceded_by.empty()
             ? "it did not recur in a fresh worker"
             : "it fails only after other cases, which the replay runs first";
}

std::string FailureText(const FailureGroup& failure, bool color) {
  const std::string label = VariantReport{failure.backend, failure.variant}.Label();
  std::string text = fmt::format("{} {} {}: {}\n", Painted("FAIL", false, color), Printable(label),
                                 Name(failure.kind), Printable(failure.message));
  text += PrecisionText(failure.precision);
  text += Row("case", failure.shrunk);
  for (const std::string& earlier : failure.preceded_by) text += Row("after", earlier);
  text += Row("worst", WorstErrorText(failure));
  text += Row("worst in", WorstCaseText(failure));
  text += Row("flaky", FlakyText(failure));
  text += Row("where", failure.where);
  text += Row("needs", fmt::to_string(fmt::join(failure.needs, ", ")));
  text += Row("forced", ForcedText(failure));
  for (const std::string& other : failure.also) text += Row("also", other);
  text += Row("kernel", failure.implementation);
  if (failure.count > 1) {
    text += Row("seen", fmt::format("in {} checks, on {}", failure.count,
                                    fmt::join(failure.variants, ", ")));
  }
  text += Row("note", NoteText(failure));
  if (failure.original != failure.shrunk) text += Row("original", failure.original);
  return text + LogRows(failure.log) + Row("replay", failure.replay);
}

std::string WaiverText(const std::vector<WaiverUse>& waivers, bool flag_unused) {
  std::string text;
  for (const WaiverUse& use : waivers) {
    const std::string state =
        use.waived == 0 && flag_unused ? "UNUSED" : fmt::format("waived {}", use.waived);
    const std::string_view reason = std::string_view(use.reason).substr(0, use.reason.find('\n'));
    text += fmt::format("{:<21} {}{}{}: {}\n", fmt::format("{}, passed {}", state, use.passed),
                        Printable(use.source), use.name.empty() ? "" : " ", Printable(use.name),
                        Printable(reason));
  }
  return text;
}

std::string ReportText(const Report& report, bool color) {
  std::string text;
  for (const FailureGroup& failure : report.failures) text += FailureText(failure, color) + "\n";
  text += InconclusiveText(report.inconclusive, report.strict ? SIZE_MAX : kNamedInconclusiveCases);
  text += SensitivityTable(report.variants);
  text += Table(report) + WaiverText(report.waivers, report.Whole());
  text += CoverageSummary(report.coverage);
  for (const auto& [source, condition] : report.constraints) {
    // A port of a whole engine may state hundreds.
    const size_t cut = condition.find(" and (", kShownConstraintBytes);
    text += fmt::format("constrained by {}: {}{}\n", Printable(source),
                        Printable(condition.substr(0, cut)),
                        cut == std::string::npos ? "" : " and more, which --json and --html show");
  }
  for (const std::string& note : UnsupportedNotes(report))
    text += "note: " + Printable(note) + "\n";
  for (const std::string& note : report.notes) text += "note: " + Printable(note) + "\n";
  for (const std::string& backend : report.IdleBackends()) {
    text += fmt::format("note: nothing passed on {}, so it fails\n", Printable(backend));
  }
  if (report.FailsStrictly()) {
    text += fmt::format("note: {} listed case(s) are inconclusive, so a strict run fails\n",
                        report.inconclusive.size());
  }
  const Counts total = report.Summary();
  text += fmt::format("{}: {} checks, {} failed",
                      Painted(report.VerdictWord(), report.Conforms(), color), total.checks,
                      total.failed);
  const size_t groups = report.failures.size();
  if (groups > 0) text += fmt::format(" in {} group{}", groups, groups == 1 ? "" : "s");
  return text + fmt::format(" (suite {}, seed {}, {:.1f} s)\n", Printable(report.suite),
                            report.seed, report.seconds);
}

}  // namespace opcert
