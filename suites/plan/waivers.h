// Waivers: known failures that are counted apart. docs/waivers.md describes the files.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "generators/conditions/condition.h"
#include "suites/runner/judge.h"

namespace opcert {

// NAME is one of the shipped files. Throws InputError for an unknown name.
std::filesystem::path LocateWaivers(const std::string& name_or_path);

class Waivers {
 public:
  // Errors name the file and the line. `label` stands for the file in reports.
  void Read(const std::filesystem::path& path, const std::string& label);

  // Whether some waiver excuses this failure.
  bool Excuse(const Case& test, const Variant& variant, const Outcome& outcome) const;
  // Whether one that does also expects stray accesses or crashes. Its bug may then have spoiled a
  // worker that lives on.
  bool MaySpoil(const Case& test, const Variant& variant, const Outcome& outcome) const;
  // Turns an excused failure into Verdict::kWaived, and counts the check in Uses(). An outcome
  // that is already waived is examined again.
  void Review(const Case& test, const Variant& variant, Outcome& outcome);
  const std::vector<WaiverUse>& Uses() const { return uses_; }

 private:
  // Shell patterns, of which one must match; none for any text.
  using Patterns = std::vector<std::string>;

  struct Waiver {
    bool Covers(const Case& test, const Variant& variant, const Outcome& outcome) const;
    bool Expects(const Outcome& failure) const;

    std::vector<const CaseKind*> kinds;
    std::vector<Condition> conditions;
    Patterns failures, messages, backends, variants, implementations, engine_versions;
  };

  std::vector<Waiver> waivers_;
  std::vector<WaiverUse> uses_;
};

}  // namespace opcert
