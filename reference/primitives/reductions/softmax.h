#pragma once

#include "reference/program/value.h"

namespace opcert {

// In any of its forms: plain, online, or through the log of the sum.
Value Softmax(const Value& x, int64_t axis = -1);
// The exponentials of log-probabilities. A kernel may have saved those, so that an error of a whole
// row stays in its weights, or may take any form of a softmax.
Value WeightsOfLogs(const Value& logs, int64_t axis);

}  // namespace opcert
