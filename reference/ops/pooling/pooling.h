// What max and average pooling share.
#pragma once

#include "reference/op/op.h"
#include "reference/ops/window.h"

namespace opcert {

Schema PoolingKeys();
Signature DescribePooling(const Params& params);

}  // namespace opcert
