// Groups failed checks by cause, so that one bug is one entry and a frequent one hides no other.
#pragma once

#include <string>
#include <vector>

#include "suites/report/report.h"
#include "suites/runner/suite.h"
#include "suites/runner/symptom.h"
#include "suites/runner/variant.h"
#include "suites/runner/waivers.h"

namespace opcert {

struct FailedCheck {
  int64_t index;  // In the suite.
  const Source* source;
  int64_t position;  // In the source.
  const Variant* variant;
  const CaseKind* op;
  std::string line;
  FailureKind kind;
  std::string message;
  Symptom symptom;
};

struct TriageOptions {
  int64_t jobs = 1;
  bool shrink = true;  // Without it, nothing is run, and there is one group for each op and kind.
  std::string program;
  const Waivers* waivers = nullptr;
};

// Every check is counted in exactly one group. The result does not depend on their order.
std::vector<FailureGroup> Triage(std::vector<FailedCheck> checks, const TriageOptions& options);

}  // namespace opcert
