// A profile: what a certificate demands. A released version never changes.
#pragma once

#include <string>
#include <vector>

#include "generators/conditions/condition.h"
#include "generators/conditions/constraints.h"
#include "suites/certify/vocabulary_file.h"

namespace opcert {

inline constexpr std::string_view kOwnProfile = "own:";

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

  const std::string& Label() const { return label; }
  bool IsOwn() const { return !own_text.empty(); }
  // Leaves out the listed cases that break it, and the ops that it excludes by name. Throws
  // InputError.
  void Constrain(const std::vector<std::string>& conditions);
  int64_t CaseCount() const { return std::ssize(list) + std::ssize(kinds) * sweep_cases; }
  bool InScope(const Case& test) const;
  bool Accepts(const CaseFields& fields, const std::string& declaration,
               const std::string& value) const;
  // The list, then `sweep_cases` generated cases of each op in turn.
  std::vector<Case> Cases(uint64_t seed) const;
  // Of its files and its constraints.
  std::string Digest() const;
  // Differs between builds that would draw different sweeps from one seed.
  std::string GeneratorDigest() const;

  std::string label;     // NAME@VERSION, or own:NAME for a user's.
  std::string own_text;  // The file of a user's profile.
  std::string description;
  std::string digest;       // Of its TOML files.
  std::string list_digest;  // Of its list files.
  std::vector<const CaseKind*> kinds;
  VocabularyFile vocabulary;
  std::string scope_text;
  Condition scope;  // If set.
  Constraints where;
  std::vector<Case> list;
  int64_t sweep_cases = 0;
  int64_t inconclusive_percent = 0;
  int64_t waived_percent = 0;
  std::vector<OptionalFeature> optional;
  std::vector<Rule> rules;
};

// Every shipped NAME@VERSION.
std::vector<std::string> ProfileLabels();
// NAME alone is its newest version. Both throw InputError.
Profile LoadProfile(const std::string& label);
// A user's file, which changes a shipped profile.
Profile LoadOwnProfile(const std::filesystem::path& path);

}  // namespace opcert
