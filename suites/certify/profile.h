// A profile: what a certificate demands. A released version never changes.
#pragma once

#include <string>
#include <vector>

#include "suites/certify/vocabulary_file.h"
#include "suites/plan/condition.h"

namespace opcert {

struct Profile {
  // A case with this feature may be unsupported.
  struct OptionalFeature {
    std::string name;
    Condition when;
  };

  // A declaration is acceptable if some rule admits it.
  struct Rule {
    std::vector<std::string> names;   // Shell patterns.
    std::vector<std::string> values;  // Empty for any.
    int64_t at_most = 0;              // If set.
    Condition when;                   // If set.
  };

  std::string Label() const { return name + "@" + std::to_string(version); }
  int64_t CaseCount() const { return std::ssize(list) + std::ssize(kinds) * sweep_cases; }
  bool InScope(const Case& test) const;
  bool Accepts(const CaseFields& fields, const std::string& declaration,
               const std::string& value) const;
  // The list, then `sweep_cases` generated cases of each op in turn.
  std::vector<Case> Cases(uint64_t seed) const;
  // Differs between builds that would draw different sweeps from one seed.
  std::string GeneratorDigest() const;

  std::string name;
  int64_t version = 0;
  std::string description;
  std::string digest;       // Of its TOML files.
  std::string list_digest;  // Of its list files.
  std::vector<const CaseKind*> kinds;
  VocabularyFile vocabulary;
  Condition scope;  // If set.
  std::vector<Case> list;
  int64_t sweep_cases = 0;
  int64_t inconclusive_percent = 0;
  int64_t waived_percent = 0;
  std::vector<OptionalFeature> optional;
  std::vector<Rule> rules;
};

// Every shipped NAME@VERSION.
std::vector<std::string> ProfileLabels();
// NAME alone is its newest version. Throws InputError.
Profile LoadProfile(const std::string& label);

}  // namespace opcert
