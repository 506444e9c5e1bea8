#include "suites/report/coverage.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "suites/report/text.h"
#include "suites/report/wording/range_text.h"

namespace opcert {
namespace {

// How many missed features, pairs and triples are shown under a row.
constexpr std::array<size_t, 3> kShown = {12, 3, 3};

// Rounds down, so that 100% means all.
std::string Percent(int64_t part, int64_t whole) {
  const int64_t tenths = whole > 0 ? part * 1000 / whole : 1000;
  return fmt::format("{}.{}%", tenths / 10, tenths % 10);
}

std::string Share(const CoverageRow& row, int64_t Combinations::*count) {
  const int64_t exercised = row.exercised.*count;
  if (!row.feasible) return std::to_string(exercised);
  return fmt::format("{} {:>6}", exercised, Percent(exercised, *row.feasible.*count));
}

std::string Label(const CoverageRow& row) {
  return Printable(row.implementation.empty() ? row.backend + " " + row.op
                                              : "  " + row.implementation);
}

std::string MissedLines(const CoverageRow& row) {
  std::array<std::vector<std::string>, 3> by_size;
  for (const std::vector<std::string>& missed : row.missed) {
    if (missed.empty() || missed.size() > by_size.size()) continue;
    by_size[missed.size() - 1].push_back(Printable(fmt::to_string(fmt::join(missed, " + "))));
  }
  std::string lines;
  for (size_t i = 0; i < by_size.size(); ++i) {
    std::vector<std::string>& names = by_size[i];
    if (names.empty()) continue;
    if (names.size() > kShown[i]) {
      names.resize(kShown[i]);
      names.emplace_back("...");
    }
    lines += fmt::format("      missed {}\n", fmt::join(names, i == 0 ? "; " : "\n             "));
  }
  return lines;
}

}  // namespace

Combinations& Combinations::operator+=(const Combinations& other) {
  features += other.features;
  pairs += other.pairs;
  triples += other.triples;
  return *this;
}

std::string CoverageSummary(const Coverage& coverage) {
  if (coverage.rows.empty()) return "";
  Combinations exercised;
  Combinations feasible;
  std::set<std::string_view> backends;
  for (const CoverageRow& row : coverage.rows) {
    if (!row.implementation.empty()) continue;
    backends.insert(row.backend);
    exercised += row.exercised;
    feasible += row.feasible.value_or(Combinations());
  }
  if (coverage.reference_cases > 0) {
    return fmt::format("coverage: {} of features, {} of pairs, {} of triples\n",
                       Percent(exercised.features, feasible.features),
                       Percent(exercised.pairs, feasible.pairs),
                       Percent(exercised.triples, feasible.triples));
  }
  return fmt::format("coverage: {} features, {} pairs, {} triples{}; --coverage shows the gaps\n",
                     exercised.features, exercised.pairs, exercised.triples,
                     backends.size() > 1 ? ", summed over backends" : "");
}

std::string CoverageText(const Coverage& coverage) {
  std::string text = RangeTable(coverage.ranges);
  if (coverage.rows.empty()) return text;
  size_t width = 8;
  for (const CoverageRow& row : coverage.rows) width = std::max(width, Label(row).size());
  const auto line = [&](std::string_view label, const auto&... cells) {
    return fmt::format("{:<{}} {:>8} {:>11} {:>13} {:>15}\n", label, width, cells...);
  };
  text += line("coverage", "checks", "features", "pairs", "triples");
  for (const CoverageRow& row : coverage.rows) {
    text += line(Label(row), row.checks, Share(row, &Combinations::features),
                 Share(row, &Combinations::pairs), Share(row, &Combinations::triples));
    text += MissedLines(row);
  }
  return text + "\n";
}

}  // namespace opcert
