#include "suites/report/sanitizer_log.h"

#include <algorithm>

namespace opcert {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kSummary = "SUMMARY: ";
constexpr int kTopFrames = 4;

bool Has(std::string_view line, std::string_view part) { return line.find(part) != kNone; }

// Returns the first line, and removes it.
std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

bool OpensReport(std::string_view line) {
  return (Has(line, "Sanitizer: ") && (Has(line, "ERROR: ") || Has(line, "WARNING: "))) ||
         Has(line, ": runtime error: ");
}

// Where the last report starts, since UBSan carries on after the earlier ones.
size_t ReportStart(std::string_view log) {
  size_t start = kNone;
  for (std::string_view rest = log; !rest.empty();) {
    const size_t at = log.size() - rest.size();
    if (OpensReport(TakeLine(rest))) start = at;
  }
  return start;
}

}  // namespace

void TrimLog(size_t bytes, std::string& log) {
  if (log.size() <= bytes) return;
  const size_t start = ReportStart(log);
  log.erase(0, std::min(start, log.size() - bytes));
  if (log.size() <= 2 * bytes) return;
  // Whole lines go, so that no two halves join.
  const size_t from = std::min(log.rfind('\n', bytes), bytes);
  const size_t to = log.find('\n', log.size() - bytes);
  log.erase(from, (to == kNone ? log.size() - bytes : to) - from);
}

std::string SanitizerSummary(std::string_view log) {
  const std::vector<std::string> finding = SanitizerFinding(log);
  if (finding.empty() || !finding.back().starts_with(kSummary)) return "";
  return finding.back().substr(kSummary.size());
}

std::vector<std::string> SanitizerFinding(std::string_view log) {
  const size_t start = ReportStart(log);
  if (start == kNone) return {};
  log.remove_prefix(start);
  std::vector<std::string> finding = {std::string(TakeLine(log))};
  bool first_stack = true;
  for (int frames = 0; !log.empty() && !finding.back().starts_with(kSummary);) {
    std::string_view line = TakeLine(log);
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    const bool frame = line.starts_with('#');
    first_stack = first_stack && (frame || frames == 0);
    frames += frame ? 1 : 0;
    const bool wanted = first_stack ? !line.empty() && frames <= kTopFrames
                                    : Has(line, " is located ") || Has(line, " <== ");
    if (wanted || line.starts_with(kSummary)) finding.emplace_back(line);
  }
  return finding;
}

}  // namespace opcert
