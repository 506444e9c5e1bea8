#include "generators/case/input_names.h"

#include <set>

#include "generators/draw/schedule.h"
#include "reference/spec/op_spec.h"

namespace opcert {
namespace {

// Which inputs such an op has depends on its keys, so these are gathered from drawn cases.
std::set<std::string> OfOpsWithoutSpec() {
  std::set<std::string> names;
  for (const CaseKind& kind : AllCaseKinds()) {
    if (kind.spec) continue;
    DrawUnscheduled({.kind = &kind}, kScheduleBlock, [&](const Case& test) {
      for (const TensorSpec& input : test.Describe().inputs) names.emplace(input.name);
      return true;
    });
  }
  return names;
}

}  // namespace

std::vector<std::string> InputNames() {
  // Those ops are all built in, while the others may be registered at any time.
  static const std::set<std::string> kDrawn = OfOpsWithoutSpec();
  std::set<std::string> names = kDrawn;
  for (const CaseKind& kind : AllCaseKinds()) {
    if (!kind.spec) continue;
    for (const InputSpec& input : kind.spec->inputs) names.insert(input.name);
  }
  return {names.begin(), names.end()};
}

}  // namespace opcert
