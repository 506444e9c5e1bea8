#include "generators/ops/common_draws.h"
#include "generators/ops/pooling/pooling_generator.h"

namespace opcert {
namespace {

// Negative data shows a wrong start value and zero padding; ties would hide a missed tap.
void DrawMaxPoolData(Dice& dice, const Signature& signature, Params& params) {
  const bool real = IsFloat(params.Type());
  params.SetWord("data",
                 dice.WeightedWord("data", {{45, "uniform"},
                                            {30, "negative"},
                                            {6, "positive"},
                                            {4, "ints"},
                                            {3, "zero_rows"},
                                            {real ? 7 : 0, "wide"},
                                            {real ? 5 : 0, "large"},
                                            {real ? 4 : 0, "lowest"},
                                            {real ? 0 : 5, "extremes"},
                                            {real ? NeedlesWeight(signature) : 0, "needles"}}));
  if (real) return;
  DrawZeroPoint(dice, "xzero", params.Type(), params);
  DrawScale(dice, "xscale", params);
}

}  // namespace

OpGenerator MaxPool2dGenerator() { return PoolingGenerator("maxpool2d", DrawMaxPoolData); }

}  // namespace opcert
