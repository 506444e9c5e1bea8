// The tolerance of one query's output: a softmax of rounded scores, times the values.
#pragma once

#include <span>
#include <vector>

#include "reference/bounds/arithmetic.h"

namespace opcert {

// One query against every key.
struct AttentionRow {
  std::vector<double> scores;      // -infinity where masked.
  std::vector<double> magnitudes;  // |scale| times the sum of |query * key|, plus |mask|.
  std::vector<double> weights;     // Empty if every key is masked.
};

struct AttentionFacts {
  int64_t depth = 0;  // Of a query.
  double scale = 0;
  double largest_query = 0;
  double largest_key = 0;
  double largest_value = 0;
};

// `values` holds one row for each key, as long as `expected`. Appends an interval for each element.
void AllowAttentionRow(const Declarations& declared, const Arithmetic& arithmetic,
                       const AttentionFacts& facts, const AttentionRow& row,
                       std::span<const double> values, std::span<const double> expected,
                       std::vector<Interval>& allowed);

}  // namespace opcert
