#include "reference/ops/pooling/pooling.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

Signature Describe(const Params& params) {
  Signature signature = DescribePooling(params);
  signature.attributes.emplace_back("count_pad", params["count_pad"]);
  return signature;
}

Value Averages(const Params& params, const Operands& in) {
  const Pooling mean = params.Int("count_pad") ? Pooling::kPaddedMean : Pooling::kMean;
  const WindowAxes window = WindowOf(params).Axes();
  const Value x = in["x"];
  if (IsFloat(x.type())) return Pool(mean, x, window);
  const Value zero = in["x_zero_point"];
  const Value divisors = Constant({window[0].output, window[1].output}, Divisors(mean, window));
  return Requantize(Pool(Pooling::kSum, x - zero, window), 1, 1, divisors, zero,
                    {.type = x.type(), .by_scheme = false});
}

Outputs DefineAvgPool(const Params& params, const Operands& in) {
  return {WithEmptyWindows(params, Averages(params, in))};
}

}  // namespace

Op AvgPool2dOp() {
  return {"avgpool2d", PoolingKeys() + Schema{FlagKey("count_pad", false), LayoutKey()}, Describe,
          DefineAvgPool};
}

}  // namespace opcert
