// The scale and zero point that map a tensor's range, widened to hold 0, onto an 8-bit type.
#include <array>

#include "reference/bounds/arithmetic.h"
#include "reference/op/op.h"
#include "reference/program/precise.h"
#include "reference/rules/requantization.h"

namespace opcert {
namespace {

Signature Describe(const Params& params) {
  Signature signature;
  const Shape& x = signature.RequireShape(params, "x", 1, 5);
  signature.inputs.push_back({"x", params.Type(), x});
  signature.outputs = {{"y_scale", ElementType::kF32, {1}},
                       {"y_zero_point", params.Type("ytype"), {1}}};
  signature.axes = ImageAxes(x.size());
  signature.reduction = signature.work = ElementCount(x);
  return signature;
}

class Oracle : public Expectation {
 public:
  Oracle(const Params& params, const Signature& /*signature*/, const Inputs& inputs)
      : x_(inputs["x"]), type_(params.Type("ytype")) {
    const auto [scale, zero_point] = Derive<double>();
    values_ = {{scale}, {zero_point}};
  }

  double PreciseValue(size_t output, int64_t /*index*/) const override {
    return static_cast<double>(Derive<Precise>()[output]);
  }

  std::vector<Tolerance> Allow(const Declarations& declared) const override {
    const double scale = values_[0][0];
    const double largest = LargestMagnitude(x_.values);
    const Interval range = {Lowest(type_), Highest(type_)};
    // A subtraction, then a division or a product with a rounded reciprocal.
    const double relative = (2 + 2 * declared.division_ulps) * kF32.Roundoff();
    // Either end of the range may be a subnormal that is flushed.
    const double flushed = 2 * Arithmetic(declared, x_, x_.type).flushed_input;
    Interval scales = Interval::Around(scale, relative * scale + flushed / 255);
    Interval zero_points =
        RoundingBand(values_[1][0] - range.low, range.low, 255 * relative + flushed / scale);
    if (largest == 0) {
      // Engines differ on an empty range. What matters is that dividing by the scale is safe.
      scales = {kF32.Tiny(), kF32.Largest()};
      zero_points = range;
    } else if (!std::isfinite(largest) || scale < FormatOf(x_.type).Tiny()) {
      scales = zero_points = std::isfinite(largest) ? Interval::AnyFinite() : Interval::Anything();
    }
    return {{"range", {scales}}, {"range", {zero_points.Clamp(range)}}};
  }

 private:
  template <class T>
  std::array<T, 2> Derive() const {
    const auto [least, most] = std::minmax_element(x_.values.begin(), x_.values.end());
    const T low = std::min(*least, 0.0);
    const T high = std::max(*most, 0.0);
    const T scale = low < high ? (high - low) / T(255) : T(1);
    return {scale, T(Lowest(type_)) - low / scale};
  }

  const Tensor& x_;
  ElementType type_;
};

}  // namespace

Op QuantParamsOp() {
  return {"quant_params",
          {FloatTypeKey(), TypeKey("ytype", {"u8", "s8"}), ShapeKey("x")},
          Describe,
          Expect<Oracle>};
}

}  // namespace opcert
