#include "generators/ops/selection/selection.h"

#include "generators/ops/refining.h"
#include "reference/ops/built_in.h"

namespace opcert {

void RefineTopK(OpGenerator& generator) {
  DrawAfterSizes(generator, SelectionOps(), {"k"}, [](Dice& dice, Params& params) {
    const int64_t n = AxisLength(params);
    const int64_t limit = dice.Chance(50) ? std::min<int64_t>(n, 64) : n;
    params.SetInt("k", dice.Chance(10) ? n : dice.EdgeSize(limit));
  });
}

}  // namespace opcert
