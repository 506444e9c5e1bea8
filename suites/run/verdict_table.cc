#include "suites/run/verdict_table.h"

#include "generators/case/case_line.h"
#include "suites/report/text.h"

namespace opcert {

void VerdictTable::Add(int64_t index, const Case& test, const Outcomes& outcomes) {
  std::string& row = rows_[index] = fmt::format("{}\t{}", index, CaseLine(test));
  for (const std::optional<Outcome>& outcome : outcomes) {
    row.append("\t").append(outcome ? Name(outcome->verdict) : "-");
    if (outcome && (outcome->Failed() || outcome->verdict == Verdict::kWaived)) {
      row.append(":").append(Name(outcome->kind));
    }
  }
}

std::string VerdictTable::Text(const std::vector<Variant>& variants) const {
  std::string text = "# opcert results, format 1\nindex\tcase";
  for (const Variant& variant : variants) text += "\t" + Printable(variant.Label());
  for (const auto& row : rows_) text.append("\n").append(row.second);
  return text + "\n";
}

}  // namespace opcert
