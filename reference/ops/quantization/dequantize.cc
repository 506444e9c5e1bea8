#include "reference/bounds/arithmetic.h"
#include "reference/ops/linear/channel_quantization.h"
#include "reference/program/precise.h"

namespace opcert {
namespace {

class Oracle : public ConversionExpectation {
 public:
  Oracle(const Params& /*params*/, const Signature& signature, const Inputs& inputs)
      : ConversionExpectation(signature, inputs) {
    for (int64_t i = 0; i < std::ssize(x_.values); ++i) values_[0][i] = Real<double>(i);
  }

  double PreciseValue(size_t /*output*/, int64_t index) const override {
    return static_cast<double>(Real<Precise>(index));
  }

  // The bound admits x * scale - zero_point * scale too.
  std::vector<Tolerance> Allow(const Declarations& declared) const override {
    const Arithmetic arithmetic(declared, x_, type_);
    std::vector<Tolerance> tolerances(1, {.rule = "dequantization"});
    for (int64_t i = 0; i < std::ssize(x_.values); ++i) {
      const double scale = Scale(i);
      const double magnitude = (std::abs(x_.values[i]) + std::abs(ZeroPoint(i))) * scale;
      tolerances[0].allowed.push_back(
          arithmetic.SumsExactly(Granule({&scale, 1}), magnitude)
              ? arithmetic.StoreExact(values_[0][i])
              : arithmetic.Store(values_[0][i], 3 * arithmetic.u_sum * magnitude));
    }
    return tolerances;
  }

 private:
  template <class T>
  T Real(int64_t i) const {
    return (T(x_.values[i]) - T(ZeroPoint(i))) * T(Scale(i));
  }
};

}  // namespace

Op DequantizeOp() {
  return {"dequantize",
          {TypeKey("type", {"u8", "s8"}), TypeKey("ytype", {"f32", "f16", "bf16"}), ShapeKey("x"),
           FlagKey("per_channel", false), LayoutKey()},
          [](const Params& params) { return DescribeConversion(params, "x"); },
          Expect<Oracle>};
}

}  // namespace opcert
