#include "generators/ops/pooling/pooling_data.h"
#include "generators/data/needles.h"
#include "generators/data/patterns.h"

namespace opcert {

void FillPooling(const Params& params, const Signature& signature, Inputs& inputs) {
  Tensor& x = inputs.tensors[0];
  Random random = StreamOf(params, "x");
  const std::string_view pattern = params.Word("data");
  if (!IsFloat(x.type)) {
    const double zero_point = ZeroPointOf(params, "x", x.type);
    FillQuantized(pattern, zero_point, kInfinity, random, x);
    inputs.Find("x_scale")->values = {ScaleOf(params, "x", random.Real(0x1p-7, 0x1p-3))};
    inputs.Find("x_zero_point")->values = {zero_point};
    return;
  }
  const double exact_limit = Pow2(FormatOf(x.type).digits);
  if (pattern == "ints") {
    const double room = std::floor(exact_limit / static_cast<double>(signature.reduction));
    FillNonzeroIntegers(std::clamp(room, 1.0, 31.0), random, x);
  } else if (pattern == "rounding") {
    const double top = std::min(exact_limit, 2048.0);
    FillWith(x, random, [=](Random& from) { return from.Whole(top / 2, top); });
  } else if (pattern == "lowest") {
    // Below anything that stands in for minus infinity.
    const double lowest = Lowest(x.type);
    FillWith(x, random, [=](Random& from) { return lowest * from.Real(0.5, 1); });
  } else if (pattern == "large") {
    // Three of these leave f16's range.
    const double sign = random.WithSign(1);
    FillWith(x, random, [=](Random& from) { return sign * from.Real(24'000, 60'000); });
  } else {
    FillFloats(pattern, 1, random, x);
  }
  if (pattern == "needles") {
    const double height = std::clamp(static_cast<double>(signature.reduction), 2.0, 16'384.0);
    PlantNeedles(x.shape[2] * x.shape[3], height, StreamOf(params, "needles"), x);
  }
}

}  // namespace opcert
