// The oracle and rule of ops that normalize runs of consecutive elements, then scale and shift.
#pragma once

#include <vector>

#include "reference/op/op.h"

namespace opcert {

// Checks eps, hands it over as an f32, and adds the constant inputs gamma and perhaps beta.
void DescribeNormalization(const Params& params, const Shape& parameter_shape, bool gamma,
                           bool beta, Signature& signature);

class NormalizationOracle : public Expectation {
 public:
  struct Geometry {
    int64_t length;  // Of a run that shares its statistics.
    int64_t repeat;  // Consecutive elements that share a gamma.
    bool centred;    // Whether the mean is subtracted.
  };

  NormalizationOracle(const Params& params, const Inputs& inputs, Geometry geometry);

  double PreciseValue(size_t output, int64_t index) const override;
  std::vector<Tolerance> Allow(const Declarations& declared) const override;
  double IdleValue(size_t /*output*/, int64_t index) const override {
    return Parameter(beta_, index, 0);
  }

 private:
  template <class T>
  struct Moments {
    T mean;
    T deviation;  // sqrt(variance + eps)
  };

  template <class T>
  Moments<T> MomentsOf(int64_t run) const;
  template <class T>
  T Normalize(int64_t index, const Moments<T>& moments) const;
  double Parameter(const Tensor* tensor, int64_t index, double absent) const;

  const Tensor& x_;
  const Tensor* gamma_;
  const Tensor* beta_;
  Geometry geometry_;
  double eps_;
  std::vector<Moments<double>> moments_;
};

// layer_norm and rms_norm, which normalize over the axes from `axis` on.
Signature DescribeTrailingNormalization(const Params& params, bool centred);

template <bool kCentred>
Op TrailingNormalizationOp(std::string_view name) {
  return {name,
          {FloatTypeKey(), ShapeKey("x"), AxisKey(), RealKey("eps", 1e-5), FlagKey("affine", true)},
          [](const Params& params) { return DescribeTrailingNormalization(params, kCentred); },
          [](const Params& params, const Signature& signature,
             const Inputs& inputs) -> std::unique_ptr<Expectation> {
            return std::make_unique<NormalizationOracle>(
                params, inputs, NormalizationOracle::Geometry{signature.reduction, 1, kCentred});
          }};
}

}  // namespace opcert
