// Groups failed checks by cause, so that one bug is one entry and a frequent one hides no other.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "suites/plan/suite.h"
#include "suites/plan/waivers.h"
#include "suites/report/report.h"
#include "suites/runner/link/process.h"
#include "suites/runner/symptom.h"
#include "suites/runner/variant.h"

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
  OutputSet wrong_outputs = 0;
  double error = 0;
};

struct TriageOptions {
  int64_t jobs = 1;
  std::string program;
  const Waivers* waivers = nullptr;
  Clock::time_point deadline = Clock::time_point::max();
  std::string limit = "the time";  // What set the deadline, for the note that it ran out.
};

// Every check is counted in exactly one group. The result does not depend on their order.
class Investigation {
 public:
  Investigation(std::vector<FailedCheck> checks, TriageOptions options);
  ~Investigation();

  // Until this has run, there is one group for each backend, op and kind. What stops a diagnosis
  // leaves a note, and loses no failure. Each of them gets one diagnosis before any gets two.
  void Shrink();

  // Another thread may ask for both at any time.
  std::vector<FailureGroup> Groups() const;
  std::vector<std::string> Notes() const;

 private:
  class Bucket;

  std::vector<FailedCheck> checks_;
  TriageOptions options_;
  std::vector<std::unique_ptr<Bucket>> buckets_;
};

// The groups of a whole investigation.
std::vector<FailureGroup> Triage(std::vector<FailedCheck> checks, const TriageOptions& options);

}  // namespace opcert
