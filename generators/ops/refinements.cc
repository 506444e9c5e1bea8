#include "generators/ops/refinements.h"

#include <map>

#include "generators/ops/gradients/backward_generators.h"

namespace opcert {

void Refine(OpGenerator& generator) {
  static const std::map<std::string_view, void (*)(OpGenerator&)> kByOp = {
      // Elementwise

      // Activation

      // Reduction

      // Selection

      // Movement

      // Attention

      // Product

      // Expert

      // Quantization

      // Recurrent

      // Vision

      // Gradient
      {"conv2d_backward", RefineConv2dBackward},
      {"maxpool2d_backward", RefinePoolingBackward},
      {"avgpool2d_backward", RefinePoolingBackward},
      {"group_norm_backward", RefineGroupNormBackward},
      {"attention_backward", RefineAttentionBackward},

  };
  if (const auto found = kByOp.find(generator.op); found != kByOp.end()) found->second(generator);
}

}  // namespace opcert
