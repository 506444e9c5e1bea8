// Counts the values that each key of one op has had.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "generators/case/case.h"
#include "suites/report/coverage.h"

namespace opcert {

// Each value with its count, in order. A map would take four times the memory.
using ValueCounts = std::vector<std::pair<double, int64_t>>;

class RangeTally {
 public:
  explicit RangeTally(const CaseKind& kind);

  void Add(const Params& params, const Signature& signature);
  // Takes a range of a mergeable report. Throws InputError if it is damaged.
  void Add(const KeyRange& shard);
  void AppendTo(std::vector<KeyRange>& ranges, bool mergeable) const;

 private:
  struct KeyTally {
    const Key* key;
    const Field* field;  // Gives the value where the key is left out. May be null.
    int64_t worded = 0;
    std::set<std::string> words;
    std::map<size_t, std::vector<ValueCounts>> by_length;

    std::vector<ValueCounts>& Places(size_t length);
  };

  std::string op_;
  std::vector<KeyTally> keys_;
};

}  // namespace opcert
