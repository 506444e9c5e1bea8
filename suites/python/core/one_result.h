// Judges what a kernel returned for one set of inputs.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "suites/exchange/stored_op.h"
#include "suites/report/report.h"

namespace opcert::python {

struct Finding {
  Verdict verdict = Verdict::kPass;
  std::string text;  // Unless it passes.
};

// `actual` has each output's bytes. A failure is saved in `folder`, if there is one and the case
// is small. Throws InputError and Interrupted.
Finding JudgeResult(const StoredOp& op, const Inputs& inputs,
                    std::span<const std::string_view> actual, const std::string& folder,
                    int64_t jobs);

}  // namespace opcert::python
