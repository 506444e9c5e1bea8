#include "generators/case/input_names.h"

#include <set>

#include "generators/draw/schedule.h"

namespace opcert {

const std::vector<std::string>& InputNames() {
  static const std::vector<std::string> kNames = [] {
    std::set<std::string> names;
    for (const CaseKind& kind : AllCaseKinds()) {
      DrawUnscheduled({.kind = &kind}, kScheduleBlock, [&](const Case& test) {
        for (const TensorSpec& input : test.Describe().inputs) names.emplace(input.name);
        return true;
      });
    }
    return std::vector(names.begin(), names.end());
  }();
  return kNames;
}

}  // namespace opcert
