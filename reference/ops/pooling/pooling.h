// What max and average pooling share.
#pragma once

#include "reference/op/op.h"
#include "reference/ops/window.h"

namespace opcert {

Schema PoolingKeys();
Signature DescribePooling(const Params& params);
// `pooled`, and after it any window that starts past the input. No text gives that a value, so any
// is right.
Value WithEmptyWindows(const Params& params, Value pooled);

}  // namespace opcert
