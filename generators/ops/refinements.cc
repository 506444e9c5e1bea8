#include "generators/ops/refinements.h"

#include <map>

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

  };
  if (const auto found = kByOp.find(generator.op); found != kByOp.end()) found->second(generator);
}

}  // namespace opcert
