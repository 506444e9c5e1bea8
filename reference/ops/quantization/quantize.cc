#include "reference/ops/linear/channel_quantization.h"
#include "reference/program/precise.h"
#include "reference/rules/requantization.h"

namespace opcert {
namespace {

class Oracle : public ConversionExpectation {
 public:
  Oracle(const Params& /*params*/, const Signature& signature, const Inputs& inputs)
      : ConversionExpectation(signature, inputs), range_{Lowest(type_), Highest(type_)} {
    for (int64_t i = 0; i < std::ssize(x_.values); ++i) values_[0][i] = Quantized<double>(i);
  }

  double PreciseValue(size_t /*output*/, int64_t index) const override {
    return static_cast<double>(Quantized<Precise>(index));
  }

  double IdleValue(size_t /*output*/, int64_t index) const override { return ZeroPoint(index); }

  std::vector<Tolerance> Allow(const Declarations& declared) const override {
    std::vector<Tolerance> tolerances(1, {.rule = "requantization", .zero = ZeroPoint(0)});
    for (int64_t i = 0; i < std::ssize(x_.values); ++i) {
      tolerances[0].allowed.push_back(Band(i, declared).Clamp(range_));
    }
    return tolerances;
  }

 private:
  template <class T>
  T Quantized(int64_t i) const {
    return std::clamp(T(x_.values[i]) / T(Scale(i)) + T(ZeroPoint(i)), T(range_.low),
                      T(range_.high));
  }

  Interval Band(int64_t i, const Declarations& declared) const {
    const double steps = x_.values[i] / Scale(i);
    if (std::isnan(steps)) return Interval::Anything();
    if (std::isinf(steps)) {
      return declared.propagates_nonfinite ? Interval::Point(steps) : Interval::Anything();
    }
    // A power-of-two scale divides exactly, so a tie is a tie for every kernel.
    const bool tie = Scale(i) == Pow2(Exponent(Scale(i))) && steps - std::floor(steps) == 0.5;
    if (tie && declared.quantize_ties != Ties::kAny) {
      const bool even = declared.quantize_ties == Ties::kEven;
      return Interval::Point((even ? std::nearbyint(steps) : std::round(steps)) + ZeroPoint(i));
    }
    const bool flushed =
        !declared.keeps_subnormals && std::abs(x_.values[i]) < FormatOf(x_.type).Tiny();
    return RoundingBand(steps, ZeroPoint(i), flushed ? std::abs(steps) : 0);
  }

  Interval range_;
};

}  // namespace

Op QuantizeOp() {
  return {"quantize",
          {FloatTypeKey(), TypeKey("ytype", {"u8", "s8"}), ShapeKey("x"),
           FlagKey("per_channel", false), LayoutKey()},
          [](const Params& params) { return DescribeConversion(params, "y"); },
          Expect<Oracle>};
}

}  // namespace opcert
