// The cases of one opcert.check: an ordinary sweep, fitted to what a kernel in Python can bear.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "generators/case/case.h"
#include "suites/runner/link/opt_in.h"

namespace opcert::python {

struct SweepOptions {
  int64_t cases = 0;  // 0 for the default, which is fewer if every case is large.
  uint64_t seed = 0;
  // The sizes of the user's example, which the first cases have. Empty if there is none.
  std::map<std::string, int64_t> example;
  // How many versions a compiler may be made to build. 0 for any number.
  int64_t specializations = 0;
  bool each_shape_specializes = false;
  int64_t largest_elements = 0;       // Of a drawn case. 0 for any number.
  std::vector<std::string> specials;  // The words of `special` to add cases for.
};

// Throws InputError if the example is too large to check.
std::vector<Case> SweepCases(const CaseKind& kind, const SweepOptions& options,
                             const OptIns& accepted);

}  // namespace opcert::python
