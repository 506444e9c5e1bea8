#include "reference/ops/normalization/normalization.h"

#include "reference/bounds/arithmetic.h"
#include "reference/program/precise.h"

namespace opcert {
namespace {

// Past this relative error in the statistics, a first-order bound says nothing.
constexpr double kFirstOrderLimit = 0.1;

double Eps(const Params& params) { return RoundNearest(params.Real("eps"), kF32); }

}  // namespace

void DescribeNormalization(const Params& params, const Shape& parameter_shape, bool gamma,
                           bool beta, Signature& signature) {
  signature.Require(Eps(params) >= 0, "eps={} must not be negative", params.Real("eps"));
  signature.attributes.emplace_back("eps", Eps(params));
  const ElementType type = params.Type();
  if (gamma) signature.inputs.push_back({"gamma", type, parameter_shape, Layout::kNchw, true});
  if (beta) signature.inputs.push_back({"beta", type, parameter_shape, Layout::kNchw, true});
  signature.outputs.push_back(signature.inputs[0]);
  signature.outputs[0].name = "y";
  signature.work = Product({4, ElementCount(signature.inputs[0].shape)});
}

Signature DescribeTrailingNormalization(const Params& params, bool centred) {
  Signature signature;
  const Shape& x = signature.RequireShape(params, "x", 1, 5);
  const Shape normalized(x.begin() + static_cast<int64_t>(signature.RequireAxis(params, x.size())),
                         x.end());
  signature.inputs.push_back({"x", params.Type(), x});
  const bool affine = params.Int("affine");
  DescribeNormalization(params, normalized, affine, affine && centred, signature);
  signature.reduction = ElementCount(normalized);
  signature.axes = MatrixAxes(x.size());
  return signature;
}

template <class T>
NormalizationOracle::Moments<T> NormalizationOracle::MomentsOf(int64_t run) const {
  const auto values = std::span(x_.values).subspan(run * geometry_.length, geometry_.length);
  const T count = static_cast<double>(geometry_.length);
  T sum = 0;
  for (const double value : values) sum += T(value);
  const T mean = geometry_.centred ? sum / count : T(0);
  T squares = 0;
  for (const double value : values) squares += (T(value) - mean) * (T(value) - mean);
  return {mean, Sqrt(squares / count + T(eps_))};
}

template <class T>
T NormalizationOracle::Normalize(int64_t index, const Moments<T>& moments) const {
  return (T(x_.values[index]) - moments.mean) / moments.deviation * T(Parameter(gamma_, index, 1)) +
         T(Parameter(beta_, index, 0));
}

double NormalizationOracle::Parameter(const Tensor* tensor, int64_t index, double absent) const {
  if (!tensor) return absent;
  const auto repeat = static_cast<uint32_t>(geometry_.repeat);
  return tensor->values[static_cast<uint32_t>(index) / repeat %
                        static_cast<uint32_t>(tensor->values.size())];
}

NormalizationOracle::NormalizationOracle(const Params& params, const Inputs& inputs,
                                         Geometry geometry)
    : x_(inputs["x"]),
      gamma_(inputs.Find("gamma")),
      beta_(inputs.Find("beta")),
      geometry_(geometry),
      eps_(Eps(params)) {
  values_[0].reserve(x_.values.size());
  for (int64_t start = 0; start < std::ssize(x_.values); start += geometry.length) {
    moments_.push_back(MomentsOf<double>(start / geometry.length));
    for (int64_t i = start; i < start + geometry.length; ++i) {
      values_[0].push_back(Normalize(i, moments_.back()));
    }
  }
}

double NormalizationOracle::PreciseValue(size_t /*output*/, int64_t index) const {
  return static_cast<double>(Normalize(index, MomentsOf<Precise>(index / geometry_.length)));
}

std::vector<Tolerance> NormalizationOracle::Allow(const Declarations& declared) const {
  const Arithmetic arithmetic(declared, x_, x_.type);
  const auto length = static_cast<double>(geometry_.length);
  const double roundings =
      (arithmetic.Depth(geometry_.length) + 8) * arithmetic.u_sum + 2 * arithmetic.u_division;
  std::vector<Tolerance> tolerances(1, {.rule = "normalization"});
  std::vector<Interval>& allowed = tolerances[0].allowed;
  allowed.reserve(x_.values.size());
  for (const auto& [mean, deviation] : moments_) {
    const double variance = deviation * deviation;
    const double condition = std::sqrt(1 + mean * mean / variance);
    const double m = roundings * condition + 2 * arithmetic.tiny / variance +
                     2 * (arithmetic.flushed_input + arithmetic.tiny) / deviation;
    const bool bounded =
        m <= kFirstOrderLimit &&
        !arithmetic.MayOverflow((1 + 2 * m) * length * std::max(variance, std::abs(mean)));
    // However wrong the statistics are, a deviation that is not 0 keeps |z| near sqrt(length) at
    // most.
    const bool divides_safely =
        eps_ >= arithmetic.tiny || 8 * arithmetic.u * condition + 2 * arithmetic.tiny / variance +
                                           2 * arithmetic.flushed_input / deviation <=
                                       kFirstOrderLimit;
    const bool finite =
        divides_safely &&
        !arithmetic.MayOverflow(2 * length * std::max(variance + mean * mean, std::abs(mean)));
    for (int64_t k = 0; k < geometry_.length; ++k) {
      const int64_t i = std::ssize(allowed);
      const double value = values_[0][i];
      if (!bounded && std::isfinite(value)) {
        const double most = 2 * std::sqrt(length) * std::abs(Parameter(gamma_, i, 1)) +
                            std::abs(Parameter(beta_, i, 0));
        allowed.push_back(finite ? arithmetic.StoreUnbounded(most) : Interval::Anything());
        continue;
      }
      const double z = std::abs(x_.values[i] - mean) / deviation;
      const double error = std::abs(Parameter(gamma_, i, 1)) * m * (1 + z) +
                           2 * arithmetic.u_sum * std::abs(Parameter(beta_, i, 0));
      allowed.push_back(arithmetic.Store(value, error));
    }
  }
  return tolerances;
}

}  // namespace opcert
