#include "generators/ops/common_draws.h"
#include "generators/ops/pooling/pooling_generator.h"

namespace opcert {
namespace {

void DrawAvgPoolData(Dice& dice, const Signature& signature, Params& params) {
  const bool real = IsFloat(params.Type());
  // Signed values average out over a large window, and leave little to compare.
  const int signed_weight = signature.reduction <= (real ? 1000 : 100) ? 1 : 0;
  params.SetWord("data",
                 dice.WeightedWord("data", {{28 * signed_weight, "uniform"},
                                            {real ? 28 : 0, "ints"},
                                            {12, "positive"},
                                            {6, "negative"},
                                            {4, "constant"},
                                            {3 * signed_weight, "zero_rows"},
                                            {real ? 4 * signed_weight : 0, "wide"},
                                            {real ? 3 : 0, "offset"},
                                            {real ? 8 : 0, "rounding"},
                                            {real ? 4 : 0, "large"},
                                            {real ? 0 : 10, "extremes"},
                                            {real ? NeedlesWeight(signature) : 0, "needles"}}));
  if (real) return;
  DrawZeroPoint(dice, "xzero", params.Type(), params);
  DrawScale(dice, "xscale", params);
}

}  // namespace

OpGenerator AvgPool2dGenerator() { return PoolingGenerator("avgpool2d", DrawAvgPoolData); }

}  // namespace opcert
