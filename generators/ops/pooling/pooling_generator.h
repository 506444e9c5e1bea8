// What the generators of max and average pooling share.
#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

// Sets x, and the keys that place the windows and count their taps.
void DrawPoolingWindows(Dice& dice, Budget budget, Params& params);

// Everything but the choice of data, which is what tells the two ops apart.
OpGenerator PoolingGenerator(std::string_view op,
                             void (*draw_data)(Dice&, const Signature&, Params&));

}  // namespace opcert
