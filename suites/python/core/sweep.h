// Sweeps a kernel in Python against ops that Python defines.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "reference/spec/op_spec.h"
#include "suites/python/core/sweep_cases.h"
#include "suites/report/report.h"
#include "suites/runner/variant.h"

namespace opcert::python {

using Scalars = std::map<std::string, double>;

// The sizes and attributes of a case, which are all numbers.
Scalars ScalarsOf(const OpArguments::ByName<Setting>& settings);

// What one run of a case gives a kernel, beside the values of its inputs.
struct RunDetails {
  Scalars numbers;
  int poison = 0;
  // For the inputs that are views or share memory: the first input in the buffer, the strides, and
  // the offset.
  std::map<std::string, std::tuple<std::string, Shape, int64_t>> views;
  bool same_memory = false;
};

struct SweepRequest {
  std::vector<OpSpec> ops;
  SweepOptions options;
  OptIns accepted;  // As the variant will declare.
  Variant variant;  // Not yet opened.
  bool probes_views = false;
  // Case lines to run first. Those that no longer fit an op are left out.
  std::vector<std::string> earlier;
  double shrink_seconds = 0;
  std::vector<std::string> notes;
  // For a failure's case line and each of its runs: the folder to save it in, and
  // the command that shows it again.
  std::function<std::pair<std::string, std::string>(const std::string&,
                                                    const std::vector<RunDetails>&)>
      prepare_folder;
};

// Throws InputError, BackendUnavailable and Interrupted.
Report RunSweep(SweepRequest request);

}  // namespace opcert::python
