// What came of a run. docs/formats.md describes its JSON form.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reference/judge/sensitivity.h"
#include "suites/report/cause.h"
#include "suites/report/coverage.h"

namespace opcert {

std::string_view Version();

enum class Verdict : uint8_t { kPass, kFail, kUnsupported, kInconclusive, kWaived };

std::string_view Name(Verdict verdict);
// Both throw InputError for an unknown name.
Verdict ParseVerdict(std::string_view name);
FailureKind ParseFailureKind(std::string_view name);

struct Counts {
  int64_t checks = 0;
  int64_t passed = 0;
  int64_t failed = 0;
  int64_t unsupported = 0;
  int64_t inconclusive = 0;
  int64_t waived = 0;

  void Add(Verdict verdict);
  Counts& operator+=(const Counts& other);
  bool operator==(const Counts&) const = default;
};

// Lowers `weakest` to `other` in each figure. One that is empty was not measured.
void Weaken(std::optional<Sensitivity>& weakest, const std::optional<Sensitivity>& other);

// The checks of one op, type and weight type on one variant.
struct Cell {
  std::string op;
  std::string type;
  std::string wtype;  // Empty unless the weights have another type.
  Counts counts;
  double tolerance_used = 0;               // The largest share that a passing element used.
  std::optional<Sensitivity> sensitivity;  // The weakest of any pass.
  uint32_t failed_digest = 0;  // The sum of a hash of each failed check, so that shards add up.

  // "f16", or "f16/s4".
  std::string Types() const { return wtype.empty() ? type : type + "/" + wtype; }
};

// Stands for the rest, once a variant has given many different reasons.
inline constexpr std::string_view kOtherReasons = "other reasons";
// Starts the reason for a case that a variant's own constraints exclude.
inline constexpr std::string_view kOutsideConstraint = "not sent, since it breaks the constraint ";

struct VariantReport {
  std::string backend;
  std::string variant;
  std::map<std::string, std::string> declarations;
  std::vector<Cell> cells;
  std::map<std::string, int64_t> unsupported_reasons;
  std::map<std::string, std::map<std::string, int64_t>> reasons_by_op;

  std::string Label() const;
  Counts Total() const;
  // Adds it, in order, if it is missing.
  Cell& CellFor(std::string_view op, std::string_view type, std::string_view wtype = "");
  void Add(const Cell& cell);
  // As in the reports that predate sensitivity.
  void JoinWeightTypes();
};

// A listed case that could not tell a right output from a wrong one.
struct InconclusiveCase {
  int64_t index = 0;  // In the suite.
  std::string line;
  std::string reason;                 // On the first of the variants.
  std::vector<std::string> variants;  // Their labels.
};

struct WrongElement {
  std::string output;
  std::vector<int64_t> index;
  double expected = 0;
  double actual = 0;
  double allowed_low = 0;
  double allowed_high = 0;
};

// In logical order.
struct TensorValues {
  std::string name;
  std::vector<int64_t> shape;
  std::vector<double> values;
};

// The error as a share of its tolerance, the worst in each cell, over the last two axes.
struct HeatMap {
  std::vector<int64_t> shape;  // Rows and columns.
  std::vector<double> values;
};

// Whether a mismatch is a rounding choice.
struct Precision {
  std::string finding;                   // In words. Empty if it was not looked into.
  std::vector<std::string> passes_with;  // The tightest further declarations, as NAME=VALUE.
};

// The check of a group that was furthest off. Shrinking often leaves little of an error.
struct WorstError {
  double error = 0;  // As a share of the largest expected value. Infinite if it is not finite.
  std::string line;
  std::string message;
};

// How often a case fails on the same inputs, if not always.
struct Flakiness {
  int64_t failed = 0;
  int64_t tries = 0;
  int64_t repeat = 1;  // The runs in each try.
};

// The failures that share one cause, explained through the smallest of them.
struct FailureGroup {
  std::string backend;
  std::string variant;
  std::vector<std::string> variants;  // Every variant that shows it.
  FailureKind kind = FailureKind::kMismatch;
  int64_t count = 0;
  std::string shrunk;
  std::string original;
  std::vector<std::string> also;  // Other shrunk cases that are put down to the same cause.
  std::string message;
  std::string implementation;
  std::string where;               // Where the wrong elements lie, in words.
  std::vector<std::string> needs;  // Without any one of these, it passes on fresh data.
  std::string replay;
  std::string log;  // The end of what the backend printed.
  bool reproduced = true;
  std::vector<std::string> preceded_by;  // Cases that must run first in the same worker.
  std::optional<WrongElement> worst;
  std::vector<TensorValues> tensors;  // Of a small case: its inputs, `expected` and `actual`.
  HeatMap heat;
  Precision precision;
  std::vector<std::string> forced;  // As `needs`, but the constraints allow nothing simpler.
  std::optional<WorstError> worst_error;
  std::optional<Flakiness> flaky;
  bool cut_short = false;     // The time ran out before `shrunk` was the smallest case.
  std::vector<Cause> causes;  // That of `shrunk` is first. Empty if it was not diagnosed.

  std::string Op() const { return shrunk.substr(0, shrunk.find(' ')); }
};

// What one waiver did.
struct WaiverUse {
  std::string source;  // FILE:LINE
  std::string name;
  std::string reason;
  std::string link;
  int64_t waived = 0;
  int64_t passed = 0;   // Checks that meet its conditions and did not need it.
  std::string example;  // The shortest case that it waived.

  void Add(const WaiverUse& other);
};

// In the selection of a shard: a digest of the suite's cases.
inline constexpr std::string_view kFingerprint = "suite fingerprint";

struct Report {
  static constexpr int kFormat = 1;

  std::string version{Version()};
  std::string suite;
  uint64_t seed = 0;
  int64_t shard = 1;
  int64_t shards = 1;
  // What else chose the cases, such as --op and --cases, so that shards can be matched.
  std::map<std::string, std::string> selection;
  bool complete = true;
  bool strict = false;  // Whether an inconclusive listed case fails the run.
  // Without it, every listed case that did not fail is counted as passed.
  bool measures_sensitivity = true;
  double seconds = 0;
  std::vector<VariantReport> variants;
  std::vector<FailureGroup> failures;
  std::vector<InconclusiveCase> inconclusive;  // By index.
  std::vector<WaiverUse> waivers;
  std::vector<std::string> notes;
  Coverage coverage;
  std::map<std::string, std::string> constraints;  // By who stated them.

  Counts Summary() const;
  // Backends on which nothing passed. A shard may hold too few cases to tell, and has none.
  std::vector<std::string> IdleBackends() const;
  bool FailsStrictly() const { return strict && !inconclusive.empty(); }
  bool Conforms() const;
  // Neither a shard nor cut short.
  bool Whole() const { return complete && shards == 1; }
  const char* VerdictWord() const {
    return !complete ? "INCOMPLETE" : Conforms() ? "PASS" : "FAIL";
  }
};

}  // namespace opcert
