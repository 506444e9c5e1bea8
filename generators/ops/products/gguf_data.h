#pragma once

#include <string_view>

#include "generators/data/filling.h"

namespace opcert {

// Any codes and group factors, under finite scales and minimums of either sign.
void FillGgufBlocks(std::string_view pattern, const Random& random, Tensor& tensor);

}  // namespace opcert
