#include "suites/report/wording/range_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "suites/report/text.h"

namespace opcert {
namespace {

// Ten digits hold any size, and hide the noise in a real.
std::string Number(double value) { return fmt::format("{:.10g}", value); }

bool Varies(const NumberRange& range) { return range.least != range.most; }

}  // namespace

std::string RangeText(const KeyRange& range) {
  if (range.cases == 0) return "never set";
  if (range.numbers.empty()) return fmt::to_string(fmt::join(range.words, " "));
  std::vector<std::string> places;
  places.reserve(range.numbers.size());
  for (const NumberRange& place : range.numbers) {
    places.push_back(Number(place.least) + (Varies(place) ? ".." + Number(place.most) : ""));
  }
  return fmt::to_string(fmt::join(places, " x "));
}

std::string MedianText(const KeyRange& range) {
  if (std::none_of(range.numbers.begin(), range.numbers.end(), Varies)) return "";
  std::vector<std::string> places;
  places.reserve(range.numbers.size());
  for (const NumberRange& place : range.numbers) places.push_back(Number(place.median));
  return fmt::to_string(fmt::join(places, "x"));
}

std::string RangeTable(const std::vector<KeyRange>& ranges) {
  size_t width = 0;
  for (const KeyRange& range : ranges) {
    width = std::max({width, Printable(range.op).size(), Printable(range.key).size() + 2});
  }
  const auto line = [&](const std::string& label, const auto& cases, std::string_view median,
                        std::string_view range) {
    return fmt::format("{:<{}} {:>8}  {:<16} {}\n", Printable(label), width, cases, median,
                       Printable(range));
  };
  std::string text;
  std::string_view op;
  for (const KeyRange& range : ranges) {
    if (range.op != op) text += line(range.op, "cases", "median", "range as drawn");
    op = range.op;
    text += line("  " + range.key, range.cases, MedianText(range), RangeText(range));
  }
  return text.empty() ? "" : text + "\n";
}

}  // namespace opcert
