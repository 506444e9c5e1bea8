#include "generators/data/patterns.h"
#include "generators/ops/linear/linear_data.h"

namespace opcert {
namespace {

struct Moments {
  double mean = 0;
  double mean_square = 0;
};

Moments MomentsAbout(double zero_point, const Tensor& tensor) {
  Moments sums;
  tensor.ForEachPart([&](std::span<const double> part) {
    for (const double value : part) {
      sums.mean += value - zero_point;
      sums.mean_square += (value - zero_point) * (value - zero_point);
    }
  });
  const auto count = static_cast<double>(ElementCount(tensor.shape));
  return {sums.mean / count, sums.mean_square / count};
}

// The likely size of a dot product of independent elements.
double DotSize(double terms, Moments x, Moments w) {
  const double drift = terms * x.mean * w.mean;
  return std::sqrt(terms * x.mean_square * w.mean_square + drift * drift);
}

double PowerOfTwoBelow(double value) { return Pow2(Exponent(value)); }

double Limit(const Params& params, std::string_view key) {
  return params.Has(key) ? static_cast<double>(params.Int(key)) : kInfinity;
}

// The first scale is `first`; the others lie up to eight times below it, or twice above.
void FillScales(double first, bool powers_of_two, Random& random, Tensor& scales) {
  FillWith(scales, random, [=](Random& from) {
    const double power = Pow2(static_cast<int>(from.Between(powers_of_two ? -2 : -3, 0)));
    return first * power * (powers_of_two ? 1 : from.Real(1, 2));
  });
  Plant(scales, {{0, first}});
}

}  // namespace

Key LimitKey(const char* name) { return {.name = name, .min = 1, .max = 255}; }

Schema IntegerDataKeys() {
  Schema keys = QuantizationKeys("x") + QuantizationKeys("w") + QuantizationKeys("y");
  for (const char* name : {"xmax", "wmax"}) keys.push_back(LimitKey(name));
  return keys;
}

void FillWeightOnlyLinear(const Params& params, double terms, Inputs& inputs) {
  const std::string_view pattern = params.Word("data");
  const bool exact = pattern == "ints" || pattern == "unit_ints";
  Tensor& x = *inputs.Find("x");
  Tensor& w = *inputs.Find("w");
  Random x_random = StreamOf(params, "x");
  Random random = StreamOf(params, "w");
  if (exact) {
    FillNonzeroIntegers(2, x_random, x);
  } else {
    FillFloats(pattern, 1, x_random, x);
  }
  const double middle = Middle(w.type);
  const double half_range = Highest(w.type) - middle;
  FillQuantized(pattern == "extremes" ? pattern : "uniform", middle, Limit(params, "wmax"), random,
                w);
  const double reach = params.Word("asym") == "zero_point" ? half_range / 2 : 0;
  FillWith(*inputs.Find("w_zero_point"), random, [=](Random& from) {
    return from.Whole(middle - std::floor(reach), middle + std::floor(reach));
  });

  const Moments weights = {0, half_range * half_range / 3};
  const double size = std::max(DotSize(terms, MomentsAbout(0, x), weights), 1.0);
  const double automatic = std::max(random.Real(2, 4) / size, 0x1p-11);
  Tensor& scales = *inputs.Find("w_scale");
  const double first = ScaleOf(params, "w", exact ? PowerOfTwoBelow(automatic) : automatic);
  FillScales(first, exact, random, scales);
  if (Tensor* offsets = inputs.Find("w_offset")) {
    Edit(*offsets, [=](double /*zero*/, int64_t i) {
      const double steps = random.After(i).Real(-half_range / 2, half_range / 2);
      return ElementOf(scales, i) * (exact ? std::floor(steps) : steps);
    });
  }
  if (Tensor* bias = inputs.Find("bias")) {
    Random bias_random = StreamOf(params, "bias");
    FillWith(*bias, bias_random,
             [=](Random& from) { return exact ? from.Whole(-1, 3) : from.Real(-1, 3); });
  }
}

// Scales that the line leaves open are set so that outputs spread over the type's range.
void FillIntegerLinear(const Params& params, double terms, Inputs& inputs) {
  const std::string_view pattern = params.Word("data");
  const bool ties = pattern == "ties";
  Tensor& x = *inputs.Find("x");
  Tensor& w = *inputs.Find("w");
  const double x_zero = ZeroPointOf(params, "x", x.type);
  const double w_zero = ZeroPointOf(params, "w", w.type);
  Random x_random = StreamOf(params, "x");
  Random random = StreamOf(params, "w");
  FillQuantized(pattern, x_zero, Limit(params, "xmax"), x_random, x);
  FillQuantized(pattern, w_zero, Limit(params, "wmax"), random, w);
  inputs.Find("x_zero_point")->values = {x_zero};
  inputs.Find("y_zero_point")->values = {ZeroPointOf(params, "y", x.type)};
  Edit(*inputs.Find("w_zero_point"), [w_zero, type = w.type](double /*zero*/, int64_t i) {
    const double step = w_zero == Middle(type) ? 0 : static_cast<double>(i % 3);
    return std::min(w_zero + step, Highest(type));
  });

  const double size =
      std::max(DotSize(terms, MomentsAbout(x_zero, x), MomentsAbout(w_zero, w)), 1.0);
  double multiplier = random.Real(24, 64) / size;
  if (ties) multiplier = std::min(PowerOfTwoBelow(multiplier), random.OneIn(2) ? 0.5 : 0.25);
  const double x_scale = ScaleOf(params, "x", ties ? 0x1p-5 : random.Real(0x1p-7, 0x1p-4));
  double y_scale = ties ? 0x1p-4 : random.Real(0.04, 0.12);
  if (params.Has("wscale")) y_scale = x_scale * params.Real("wscale") / multiplier;
  y_scale = ScaleOf(params, "y", y_scale);
  inputs.Find("x_scale")->values = {x_scale};
  inputs.Find("y_scale")->values = {y_scale};
  FillScales(ScaleOf(params, "w", multiplier * y_scale / x_scale), ties, random,
             *inputs.Find("w_scale"));
  if (Tensor* bias = inputs.Find("bias")) {
    Random bias_random = StreamOf(params, "bias");
    const double reach = std::min(std::ceil(size / 2), 0x1p28);
    FillWith(*bias, bias_random, [=](Random& from) { return from.Whole(-reach, reach); });
  }
}

}  // namespace opcert
