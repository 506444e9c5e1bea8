// Which features of cases a run exercised, alone and together. docs/coverage.md defines the terms.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace opcert {

struct Combinations {
  int64_t features = 0;
  int64_t pairs = 0;
  int64_t triples = 0;

  Combinations& operator+=(const Combinations& other);
  bool operator==(const Combinations&) const = default;
};

// One op on one backend, over all of its variants.
struct CoverageRow {
  std::string backend;
  std::string op;
  std::string implementation;  // Empty for the op as a whole.
  int64_t checks = 0;
  Combinations exercised;
  std::optional<Combinations> feasible;  // Known only after a reference draw, as is `missed`.
  std::vector<std::string> features;     // Those exercised, as dimension=level, sorted.
  // Every missed feature, then the first few missed pairs and triples whose parts were exercised.
  std::vector<std::vector<std::string>> missed;
  std::string sets;  // In a shard's report: every combination, encoded for merging.

  bool operator==(const CoverageRow&) const = default;
};

// The numbers that stood in one place of a key, such as one axis of a shape.
struct NumberRange {
  double least = 0;
  double median = 0;
  double most = 0;
  // In a shard's report: each distinct number, and how often it came.
  std::vector<double> values;
  std::vector<int64_t> counts;

  bool operator==(const NumberRange&) const = default;
};

// What one key of an op was in some cases: words, or numbers of one length. With neither, the key
// was never set.
struct KeyRange {
  std::string op;
  std::string key;
  int64_t cases = 0;
  std::vector<std::string> words;
  std::vector<NumberRange> numbers;

  bool operator==(const KeyRange&) const = default;
};

struct Coverage {
  int64_t reference_cases = 0;    // Drawn per op to learn what is feasible.
  std::vector<CoverageRow> rows;  // By backend, op and implementation.
  std::vector<KeyRange> ranges;   // By op, then in the order of its keys.

  bool operator==(const Coverage&) const = default;
};

// One line, or nothing if nothing was exercised.
std::string CoverageSummary(const Coverage& coverage);
// A table of every row, with what it missed.
std::string CoverageText(const Coverage& coverage);

}  // namespace opcert
