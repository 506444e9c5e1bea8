// The cases on whose output size ONNX's opsets and engines disagree.
#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

// For an op with ReadingKey(). Adds the field `disputed`, and draws some such cases under a text.
OpGenerator WithReadings(OpGenerator generator);

}  // namespace opcert
