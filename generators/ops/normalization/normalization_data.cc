#include "generators/ops/normalization/normalization_data.h"
#include "generators/data/needles.h"
#include "generators/data/patterns.h"

namespace opcert {
namespace {

// A mean as far from the spread as the type resolves, and as the bound for any order can judge.
void FillOffset(double length, Random& random, Tensor& x) {
  const double resolved = Pow2(FormatOf(x.type).digits - 4);
  const double ratio = std::min({1e4, resolved, std::max(3e5 / (length + 8), 2.0)});
  const double mean = random.WithSign(random.Real(64, 128));
  const double reach = 1.75 * mean / ratio;
  FillWith(x, random, [=](Random& from) { return mean + from.Real(-reach, reach); });
}

// ramp and outlier follow the data of ncnn's group norm test.
void FillByChannel(bool ramp, Tensor& x) {
  const int64_t channels = x.shape.size() > 1 ? x.shape[1] : 1;
  const RowView planes(
      {.shape = {x.shape[0] * channels, ElementCount(x.shape) / x.shape[0] / channels},
       .reduced_axes = 0b10});
  EditRows(x, planes, [=](double /*zero*/, int64_t plane, int64_t pixel) {
    const int64_t channel = plane % channels;
    if (ramp)
      return 10 + 0.5 * static_cast<double>(channel) + static_cast<double>(pixel % 7 - 3) / 8;
    if (channels % 2 == 1 && channel + 1 == channels) return 0.0;
    return (channel % 2 ? -1 : 1) * (channel < 2 && pixel < 4 ? 64 : 1.0 / 64);
  });
}

}  // namespace

void FillNormalization(const Params& params, const Signature& signature, Inputs& inputs) {
  Tensor& x = inputs.tensors[0];
  Random random = StreamOf(params, "x");
  const std::string_view pattern = params.Word("data");
  if (pattern == "offset") {
    FillOffset(static_cast<double>(signature.reduction), random, x);
  } else if (pattern == "ramp" || pattern == "outlier") {
    FillByChannel(pattern == "ramp", x);
  } else if (pattern == "near_eps") {
    FillFloats("uniform", std::sqrt(3 * params.Real("eps")), random, x);
  } else {
    // The squares of large values leave f16's range.
    FillFloats(pattern, pattern == "large" ? 1000 : 1, random, x);
  }
  if (pattern == "needles") {
    const double height = std::sqrt(static_cast<double>(signature.reduction));
    PlantNeedles(signature.reduction, height, StreamOf(params, "needles"), x);
  }
  Random affine = StreamOf(params, "gamma");
  if (Tensor* gamma = inputs.Find("gamma")) {
    FillWith(*gamma, affine, [=](Random& from) { return from.WithSign(from.Real(0.5, 1.5)); });
  }
  if (Tensor* beta = inputs.Find("beta")) FillFloats("uniform", 1, affine, *beta);
}

}  // namespace opcert
