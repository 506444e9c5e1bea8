#include "suites/report/sensitivity_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <utility>

#include "suites/report/text.h"
#include "suites/report/unsupported.h"

namespace opcert {
namespace {

constexpr size_t kLineWidth = 100;
constexpr int64_t kMostPairs = 24;

// Rounded down, so that 100% means every element.
std::string CheckedPercent(const Sensitivity& sensitivity) {
  if (sensitivity.checked > 0 && sensitivity.checked < 0.01) return "under 1%";
  return fmt::format("{:.0f}%", std::floor(100 * sensitivity.checked + 1e-9));
}

// Empty for cases that must be refused, which have no output.
std::string CellEntry(const Cell& cell) {
  if (cell.sensitivity) return ShortSensitivityText(*cell.sensitivity);
  if (cell.counts.passed > 0) return "";
  if (cell.counts.failed + cell.counts.waived > 0) return "failed";
  return cell.counts.inconclusive > 0 ? "inconclusive" : "unsupported";
}

}  // namespace

std::string SensitivityText(const Sensitivity& sensitivity) {
  const double error = sensitivity.smallest_error;
  return fmt::format("{}, {} of elements checked",
                     error == 0          ? "the right output has no size to scale"
                     : std::isinf(error) ? "no relative error fails"
                                         : fmt::format("relative errors from {:.2g} fail", error),
                     CheckedPercent(sensitivity));
}

std::string ShortSensitivityText(const Sensitivity& sensitivity) {
  std::string text = fmt::format("{:.2g}", sensitivity.smallest_error);
  if (sensitivity.checked < 1) text += fmt::format(" ({} checked)", CheckedPercent(sensitivity));
  return text;
}

std::string SensitivityTable(const std::vector<VariantReport>& variants) {
  VariantReport all;
  for (const VariantReport& variant : variants) {
    for (const Cell& cell : variant.cells) all.Add(cell);
  }
  // An op with many pairs of types is shown by the first of each pair.
  std::map<std::string, int64_t> pairs;
  for (const Cell& cell : all.cells) pairs[cell.op] += cell.wtype.empty() ? 0 : 1;
  for (Cell cell : std::exchange(all.cells, {})) {
    if (pairs[cell.op] > kMostPairs) cell.wtype.clear();
    all.Add(cell);
  }
  const auto measured = [](const Cell& cell) { return cell.sensitivity.has_value(); };
  if (std::none_of(all.cells.begin(), all.cells.end(), measured)) return "";
  std::string text = "sensitivity: the smallest relative error that fails, in the weakest pass";
  std::string_view op;
  const std::set<std::string> lacked = LackedOps(all);
  for (const Cell& cell : all.cells) {
    const std::string entry = CellEntry(cell);
    if (entry.empty() || lacked.contains(cell.op)) continue;
    const std::string item = fmt::format("  {} {}", Printable(cell.Types()), entry);
    if (cell.op != op || text.size() - text.rfind('\n') + item.size() > kLineWidth) {
      text += fmt::format("\n  {:<16}", cell.op == op ? "" : Printable(cell.op));
    }
    op = cell.op;
    text += item;
  }
  return text + "\n";
}

std::string InconclusiveText(const std::vector<InconclusiveCase>& cases, size_t most) {
  std::string text;
  for (size_t i = 0; i < std::min(cases.size(), most); ++i) {
    text += fmt::format("inconclusive on {}: {}\n  case      {}\n",
                        Printable(fmt::to_string(fmt::join(cases[i].variants, ", "))),
                        Printable(cases[i].reason), Printable(cases[i].line));
  }
  if (cases.size() > most) {
    text +=
        fmt::format("and {} more inconclusive listed cases; --strict and --json name them all\n",
                    cases.size() - most);
  }
  return text;
}

}  // namespace opcert
