// What a certification stores, and its JSON forms. docs/formats.md specifies them.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "suites/report/report.h"

namespace opcert {

using Texts = std::map<std::string, std::string>;

// Format 1 knows no sensitivity, and counts every listed case that did not fail as passed.
inline constexpr int kCertificateFormat = 2;
// With constraints or a user's profile. A reader that knows of neither refuses it.
inline constexpr int kConstrainedFormat = 3;
inline constexpr const char* kProfileFile = "profile.toml";
inline constexpr const char* kResultsFile = "results.jsonl";
inline constexpr const char* kCertificateFile = "certificate.json";
inline constexpr const char* kPageFile = "certificate.html";

struct VariantFacts {
  std::string name;
  std::string environment;  // What the variant itself sets.
  Texts declarations;
};

// What is being certified, and against what. It is fixed before the first case runs.
struct Plan {
  int format = kCertificateFormat;
  std::string opcert;
  std::string profile;
  std::string profile_sha256;
  std::string list_sha256;
  std::string generator_sha256;
  uint64_t seed = 0;
  bool fresh_seed = false;
  int64_t shard = 1;
  int64_t shards = 1;
  std::string backend;
  std::string plugin_sha256;
  std::vector<VariantFacts> variants;
  std::vector<std::string> waivers_sha256;
  std::string where;  // The constraints on all cases.

  bool MeasuresSensitivity() const { return format > 1; }
  // All that two parts of one certification share, under names fit for messages.
  Texts Identity() const;
};

struct CheckRecord {
  Verdict verdict = Verdict::kPass;
  FailureKind kind = FailureKind::kMismatch;
  std::string message;
  std::string implementation;
  double tolerance_used = 0;
  std::vector<Texts> declared;  // By the op, in each of its runs.
  // As in Outcome.
  std::optional<Sensitivity> sensitivity;
  std::string witness;
  bool blind = false;
};

struct CaseRecord {
  int64_t index = 0;
  std::string line;
  std::vector<CheckRecord> checks;  // One for each variant.
};

struct Results {
  Plan plan;
  std::vector<CaseRecord> cases;
};

// Of one op's required cases, each counted once, by its best result on any variant.
struct OpStanding {
  std::string op;
  int64_t required = 0;
  int64_t passed = 0;
  int64_t inconclusive = 0;
  int64_t waived = 0;
  std::optional<Sensitivity> sensitivity;  // The weakest of those that passed.
};

// One value of one declaration, whether a variant or an op declared it.
struct DeclarationUse {
  std::string name;
  std::string value;
  int64_t checks = 0;  // That ran under it.
  std::set<std::string> ops;
  std::set<std::string> variants;
};

struct FeatureSupport {
  std::string feature;
  int64_t cases = 0;
  std::vector<int64_t> passed;  // By each variant, under acceptable declarations.
};

struct Refusal {
  std::string rule;  // failed, unsupported, declarations, blind, inconclusive, waivers or empty.
  std::string subject;
  int64_t count = 0;
  std::string example;
  std::string detail;

  std::string Text() const;
};

struct Certificate {
  std::string issued;  // The day, in UTC.
  Plan plan;
  std::vector<Refusal> refusals;
  std::vector<OpStanding> ops;
  std::vector<DeclarationUse> declarations;
  std::vector<FeatureSupport> optional;
  std::vector<VariantReport> variants;
  std::vector<WaiverUse> waivers;
  Texts files;  // The SHA-256 of each.

  bool Granted() const { return refusals.empty(); }
  // refused, or certified, perhaps followed by _within_constraints and by _with_waivers.
  std::string Verdict() const;
};

// Each is one line of the results file, with its newline.
std::string PlanLine(const Plan& plan);
std::string RecordLine(const CaseRecord& record);
// Throws InputError, naming `path` and the line.
Results ParseResults(std::string_view text, const std::string& path);

std::string CertificateJson(const Certificate& certificate);
// Reads what the results cannot say: `issued` and `files`. Throws InputError.
Certificate ParseCertificateSeal(std::string_view text, const std::string& path);
// Where two JSON texts first differ, as a JSON pointer; empty if they hold the same.
std::string FirstDifference(std::string_view a, std::string_view b);

}  // namespace opcert
