// Every case's verdict on every variant, as tab-separated text.
#pragma once

#include <map>
#include <string>

#include "suites/run/run.h"

namespace opcert {

class VerdictTable {
 public:
  void Add(int64_t index, const Case& test, const Outcomes& outcomes);
  // In the order of the suite, however the cases were scheduled.
  std::string Text(const std::vector<Variant>& variants) const;

 private:
  std::map<int64_t, std::string> rows_;
};

}  // namespace opcert
