// The front door for the library ops.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "kernels/common/requests.h"
#include "kernels/cpu/kernel.h"

namespace opcert::kernels::cpu {

// Names and values, as in docs/declarations.md.
using Declarations = std::vector<std::pair<const char*, std::string>>;

struct RequestKernel {
  // Calls run(op) with the alternative that the request holds.
  template <class Op, class Run>
  static RequestKernel Of(Declarations declarations, Run run) {
    return {std::move(declarations),
            [run = std::move(run)](const Request& request) mutable { run(std::get<Op>(request)); }};
  }

  Declarations declarations;
  // The request is the one that was prepared, with this run's buffers.
  std::function<void(const Request&)> run;
};

// The engine must outlive the kernel.
RequestKernel Prepare(Engine& engine, const Request& request);

}  // namespace opcert::kernels::cpu
