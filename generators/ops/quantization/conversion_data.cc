#include "generators/ops/quantization/conversion_data.h"
#include "generators/data/patterns.h"

namespace opcert {
namespace {

// Fills the scales and zero points of the tensor x or y. Channels after the first vary.
void FillChannelQuantization(const Params& params, std::string_view tensor, ElementType type,
                             bool powers_of_two, Inputs& inputs) {
  Random random = StreamOf(params, "scale");
  Tensor& scales = inputs.tensors[1];
  Tensor& zero_points = inputs.tensors[2];
  FillWith(scales, random, [=](Random& from) {
    const double power = Pow2(static_cast<int>(from.Between(-8, 2)));
    return power * (powers_of_two ? 1 : from.Real(1, 2));
  });
  Plant(scales, {{0, ScaleOf(params, tensor, ElementOf(scales, 0))}});
  const double zero_point = ZeroPointOf(params, tensor, type);
  const double reach = zero_point == Middle(type) ? 0 : 20;
  FillWith(zero_points, random,
           [=](Random& from) { return RoundTo(type, zero_point + from.Whole(-reach, reach)); });
  Plant(zero_points, {{0, zero_point}});
}

}  // namespace

// Values are drawn in steps of the scale, and reach a little past both ends of the range.
void FillQuantize(const Params& params, const Signature& /*signature*/, Inputs& inputs) {
  const std::string_view pattern = params.Word("data");
  const ElementType type = params.Type("ytype");
  FillChannelQuantization(params, "y", type, pattern == "ties" || pattern == "ints", inputs);
  Tensor& x = inputs.tensors[0];
  Random random = StreamOf(params, "x");
  const double centre = Middle(type) - ZeroPointOf(params, "y", type);
  if (pattern == "ties") {
    FillWith(x, random,
             [=](Random& from) { return from.Whole(-60, 60) + std::trunc(centre / 2) + 0.5; });
  } else if (pattern == "uniform") {
    FillWith(x, random, [=](Random& from) { return centre + from.Real(-140, 140); });
  } else if (pattern == "extremes") {
    // Far enough out to overflow a 16-bit or 32-bit integer on the way.
    const int64_t top = Highest(x.type) <= kF16.Largest() ? 11 : 34;
    FillWith(x, random, [=](Random& from) {
      return from.WithSign(Pow2(static_cast<int>(from.Between(6, top))));
    });
  } else {
    FillFloats(pattern, pattern == "offset" ? 1 : 100, random, x);
  }
  const Tensor& scales = inputs.tensors[1];
  const int64_t channels = ElementCount(scales.shape);
  const int64_t pixels = channels > 1 ? ElementCount(std::span(x.shape).subspan(2)) : 1;
  Edit(x, [=, largest = Highest(x.type)](double steps, int64_t i) {
    return std::clamp(steps * ElementOf(scales, i / pixels % channels), -largest, largest);
  });
}

void FillDequantize(const Params& params, const Signature& /*signature*/, Inputs& inputs) {
  const std::string_view pattern = params.Word("data");
  Tensor& x = inputs.tensors[0];
  FillChannelQuantization(params, "x", x.type, pattern == "ints", inputs);
  if (pattern == "rounding") {
    // With 11-bit scales the products are exact in f32, and too wide for a 16-bit output.
    Edit(inputs.tensors[1],
         [](double scale, int64_t /*index*/) { return RoundNearest(scale, kTf32); });
  }
  Random random = StreamOf(params, "x");
  FillQuantized(pattern, ElementOf(inputs.tensors[2], 0), kInfinity, random, x);
}

void FillQuantParams(const Params& params, const Signature& /*signature*/, Inputs& inputs) {
  const std::string_view pattern = params.Word("data");
  if (pattern == "zeros") return;
  Tensor& x = inputs.tensors[0];
  Random random = StreamOf(params, "x");
  FillFloats(pattern, 1, random, x);
  if (pattern != "edge_peaks") return;
  // Only the extremes matter, so these sit where a loop's head or tail would miss them.
  const double sign = random.WithSign(1);
  const double first = sign * random.Real(2, 8);
  Plant(x, {{0, first}, {ElementCount(x.shape) - 1, -sign * random.Real(2, 8)}});
}

}  // namespace opcert
