// Turns a call of a library op into its arguments for our own kernels.
#pragma once

#include <opcert/backend.h>

#include "kernels/common/requests.h"

namespace opcert::adapter {

// Null for an op that no kernels::Request stands for.
using RequestReader = kernels::Request (*)(const opcert_call& call);
RequestReader FindRequestReader(const char* op);

// Whether the op's kernels follow strides and work in place themselves.
bool TakesViews(const char* op);

}  // namespace opcert::adapter
