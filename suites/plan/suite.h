// A suite: numbered cases, made on demand. docs/suites.md describes the files.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "generators/case/case.h"
#include "generators/conditions/constraints.h"
#include "reference/bounds/declarations.h"

namespace opcert {

struct Claims;

struct Source {
  using Cases = std::function<std::vector<Case>(int64_t first, int64_t count)>;

  int64_t count = 0;
  int64_t block = 1;               // Cases are asked for in blocks of this many.
  bool generated = false;          // Drawn by a sweep, not listed by someone.
  const CaseKind* kind = nullptr;  // If all cases have one op.
  // `first` is a multiple of `block`. Called from several threads.
  Cases cases;
  // If set, only a variant that declares this in `open` runs the cases.
  bool Declarations::*requirement = nullptr;
  // Likewise, only one that accepts these features.
  std::vector<std::string_view> features;
  // Likewise, only one whose constraints on the op have this text.
  std::optional<std::string> audience;
  // Whoever runs the cases leaves out those that break these.
  Constraints where;
  // If set, gives cases that are made to meet some constraints, or null if it finds none.
  std::function<Cases(const Constraints& where)> draw_within;

  bool IsFor(const Claims& claims) const;
};

Source ListedSource(std::vector<Case> cases);

struct Suite {
  std::string name;
  std::string description;
  std::vector<Source> sources;  // Cases are numbered through them in order.
  std::vector<std::string> notes;
  std::map<std::string, std::string> constraints;  // By who stated them.
};

struct SuiteOptions {
  uint64_t seed = 0;
  std::optional<int64_t> cases;  // In place of each sweep's own count.
};

std::vector<std::string> SuiteNames();
// A shipped suite, a .toml suite, or a file of case lines. Errors name the file and the line.
Suite LoadSuite(const std::string& name_or_path, const SuiteOptions& options);
std::vector<Case> ReadCaseLines(const std::string& path);

}  // namespace opcert
