#include "reference/ops/built_in.h"

namespace opcert {

OpSpec ConvolutionOp(int64_t axes);
OpSpec TransposedConvolutionOp(int64_t axes);
OpSpec MaxPoolOp(int64_t axes);
OpSpec AvgPoolOp(int64_t axes);
OpSpec AdaptiveAvgPoolOp();
OpSpec AdaptiveMaxPoolOp();
OpSpec ResizeOp();
OpSpec LrnOp();

std::vector<OpSpec> VisionOps() {
  return {ConvolutionOp(1),
          ConvolutionOp(3),
          TransposedConvolutionOp(1),
          TransposedConvolutionOp(3),
          MaxPoolOp(1),
          MaxPoolOp(3),
          AvgPoolOp(1),
          AvgPoolOp(3),
          AdaptiveAvgPoolOp(),
          AdaptiveMaxPoolOp(),
          ResizeOp(),
          LrnOp()};
}

}  // namespace opcert
