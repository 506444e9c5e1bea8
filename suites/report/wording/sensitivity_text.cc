#include "suites/report/wording/sensitivity_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "suites/report/text.h"
#include "suites/report/wording/unsupported.h"

namespace opcert {
namespace {

constexpr size_t kLineWidth = 100;
constexpr int64_t kMostPairs = 24;

// Rounded down, so that 100% means every element.
std::string CheckedPercent(const Sensitivity& sensitivity) {
  if (sensitivity.checked > 0 && sensitivity.checked < 0.01) return "under 1%";
  return fmt::format("{:.0f}%", std::floor(100 * sensitivity.checked + 1e-9));
}

// The power of ten that leaves a positive number two digits before the point.
double UnitOfSecondDigit(double value) { return std::pow(10, std::floor(std::log10(value)) - 1); }

// "50,000" or "2.5 million", rounded down to two digits.
std::string PartsText(double parts) {
  constexpr double kMostParts = 1e12;
  // So that 1 / 0.001 is not just under 1,000.
  parts = std::min(parts, kMostParts) * (1 + 1e-9);
  const double unit = std::max(1.0, UnitOfSecondDigit(parts));
  parts = std::floor(parts / unit) * unit;
  for (const auto& [size, name] :
       {std::pair(1e12, "trillion"), {1e9, "billion"}, {1e6, "million"}}) {
    if (parts >= size) return fmt::format("{:g} {}", parts / size, name);
  }
  const int64_t whole = std::llround(parts);
  return whole < 1000 ? std::to_string(whole) : fmt::format("{},{:03}", whole / 1000, whole % 1000);
}

std::string CaughtText(double error) {
  if (error == 0) return "the right output has no size to scale";
  if (!std::isfinite(error)) return "would not catch a wrongly scaled output";
  if (error <= 0.5) return "catches errors of 1 part in " + PartsText(1 / error);
  const double unit = UnitOfSecondDigit(error);
  return fmt::format("catches only errors of {:g} times the value",
                     std::ceil(error / unit - 1e-9) * unit);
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

std::string PlainSensitivityText(const Sensitivity& sensitivity) {
  std::string text = CaughtText(sensitivity.smallest_error);
  if (sensitivity.checked < 1) {
    text += fmt::format("; up to {:.0f} in 100 elements got little or no check",
                        std::max(1.0, std::ceil(100 * (1 - sensitivity.checked) - 1e-9)));
  }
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
