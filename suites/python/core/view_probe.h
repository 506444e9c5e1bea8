// Tries a few views on a kernel that has not said whether it takes them. A kernel may be meant for
// contiguous inputs alone, so what this finds is a note, and never a failure.
#pragma once

#include <span>
#include <string>

#include "generators/case/case.h"
#include "suites/runner/variant.h"

namespace opcert::python {

// Gives views to one of the cases that `variant` has passed. The note is empty if the kernel is
// right on each, or raises an error.
std::string ProbeViews(std::span<const Case> passed, Variant variant);

}  // namespace opcert::python
