#pragma once

#include <string_view>

#include "generators/data/filling.h"

namespace opcert {

struct ScaledOperand {
  Tensor& elements;
  Tensor& scales;
  Tensor* tensor_scale;  // If there is one, `scales` are quantized too.
  bool is_weight;
};

// The elements use the range of their type, and the scales bring them back to about `size`.
void FillScaled(std::string_view pattern, double size, Random& random,
                const ScaledOperand& operand);

}  // namespace opcert
