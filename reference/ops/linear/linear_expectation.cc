#include "reference/ops/linear/linear_expectation.h"

namespace opcert {
namespace {

bool Fits(std::span<const double> values, FloatFormat format) {
  return format == kF64 || std::all_of(values.begin(), values.end(), [&](double value) {
           return value == 0 ||
                  (RoundNearest(value, format) == value && std::abs(value) >= format.Tiny());
         });
}

}  // namespace

LinearExpectation::LinearExpectation(const Params& params, const Signature& signature,
                                     const Inputs& inputs)
    : x_(inputs["x"].values),
      w_(inputs["w"].values),
      dots_(ElementCount(signature.outputs[0].shape)),
      channels_(dots_.size()),
      inputs_(inputs),
      bias_(inputs.Find("bias")),
      kind_(KindOf(params)),
      range_(OutputRange(params, inputs)),
      reduction_(signature.reduction),
      skips_zeros_(params.Has("sparse") && params.Int("sparse") > 0) {
  if (kind_ != LinearKind::kInteger) magnitudes_.resize(dots_.size());
  if (kind_ == LinearKind::kFloat && inputs.random_signs) squares_.resize(dots_.size());
  if (kind_ != LinearKind::kFloat) UndoWeightQuantization(params.Int("block"));
  if (kind_ != LinearKind::kInteger) return;
  centred_x_ = inputs["x"].values;
  const double x_zero_point = inputs["x_zero_point"].values[0];
  for (double& value : centred_x_) value -= x_zero_point;
  x_ = centred_x_;
  zero_point_ = inputs["y_zero_point"].values[0];
  const std::vector<double>& scales = inputs["w_scale"].values;
  const double x_scale = inputs["x_scale"].values[0];
  const double y_scale = inputs["y_scale"].values[0];
  for (int64_t channel = 0; channel < signature.outputs[0].shape[1]; ++channel) {
    requantizers_.emplace_back(x_scale, scales[channel % scales.size()], y_scale, zero_point_);
  }
}

// Integer ops only lose the zero point here: their scales belong to requantization.
void LinearExpectation::UndoWeightQuantization(int64_t block) {
  const Tensor& w = inputs_["w"];
  const Tensor& scales = inputs_["w_scale"];
  const Tensor& zero_points = inputs_["w_zero_point"];
  const Tensor* offsets = inputs_.Find("w_offset");
  const bool real = kind_ == LinearKind::kWeightOnly;
  const RowView rows(w);
  real_w_.resize(w.values.size());
  if (real) w_magnitude_.resize(w.values.size());
  for (int64_t row = 0; row < rows.Rows(); ++row) {
    const int64_t first_scale = row % scales.shape[0] * scales.shape[1];
    for (int64_t k = 0; k < rows.Length(); ++k) {
      const int64_t i = rows.Index(row, k);
      const int64_t s = first_scale + (block ? k / block : 0);
      real_w_[i] = w.values[i] - zero_points.values[s];
      if (!real) continue;
      const double offset = offsets ? offsets->values[s] : 0;
      real_w_[i] = scales.values[s] * real_w_[i] + offset;
      w_magnitude_[i] =
          std::abs(offset) +
          std::abs(scales.values[s]) * (std::abs(w.values[i]) + std::abs(zero_points.values[s]));
    }
  }
  w_ = real_w_;
}

bool LinearExpectation::SumFast(const Contraction& contraction) {
  if (!contraction.padding.lines.empty() && !std::isfinite(LargestMagnitude(w_))) return false;
  Contract(contraction, Terms::kProducts, x_, w_, dots_);
  if (!magnitudes_.empty()) {
    Contract(contraction, Terms::kMagnitudes, x_, w_magnitude_.empty() ? w_ : w_magnitude_,
             magnitudes_);
  }
  if (!squares_.empty()) Contract(contraction, Terms::kSquares, x_, w_, squares_);
  return true;
}

void LinearExpectation::Finish() {
  values_[0].resize(dots_.size());
  for (size_t i = 0; i < dots_.size(); ++i) values_[0][i] = Output(dots_[i], channels_[i]);
}

double LinearExpectation::IdleValue(size_t /*output*/, int64_t index) const {
  return RoundTo(inputs_["x"].type, Output(0.0, channels_[index]));
}

std::vector<Tolerance> LinearExpectation::Allow(const Declarations& declared) const {
  std::vector<Tolerance> tolerances;
  tolerances.push_back(kind_ == LinearKind::kInteger ? AllowInteger(declared)
                                                     : AllowFloat(declared));
  return tolerances;
}

Tolerance LinearExpectation::AllowInteger(const Declarations& declared) const {
  Tolerance tolerance{.rule = "requantization", .zero = zero_point_};
  tolerance.allowed.reserve(dots_.size());
  for (size_t i = 0; i < dots_.size(); ++i) {
    const double accumulator = dots_[i] + Bias(channels_[i]);
    const bool overflows = std::abs(dots_[i]) > INT32_MAX;
    tolerance.allowed.push_back(overflows ? Interval::Anything()
                                          : requantizers_[channels_[i]]
                                                .Allow(accumulator, declared.requantization)
                                                .Clamp(range_));
  }
  return tolerance;
}

DotFacts LinearExpectation::Facts(const Declarations& declared) const {
  DotFacts facts{.roundings = reduction_ + 1,
                 .bias_granule = bias_ ? Granule(bias_->values) : kInfinity,
                 .largest_x = LargestMagnitude(x_),
                 .largest_w = LargestMagnitude(w_),
                 .operands_fit = Fits(x_, declared.operands) && Fits(w_, declared.operands) &&
                                 (!bias_ || Fits(bias_->values, declared.operands))};
  double w_granule = Granule(w_);
  if (kind_ == LinearKind::kWeightOnly) {
    facts.roundings += 3;
    // Scales and offsets may be rounded on their own, and applied to partial sums.
    for (const char* name : {"w_scale", "w_offset"}) {
      if (const Tensor* factor = inputs_.Find(name)) {
        w_granule = std::min(w_granule, Granule(factor->values));
        facts.operands_fit = facts.operands_fit && Fits(factor->values, declared.operands);
      }
    }
  }
  facts.product_granule = Granule(x_) * w_granule;
  return facts;
}

// Per channel. The coarsest scheme has one symmetric scale for the tensor, and errs by half a step.
std::vector<double> LinearExpectation::ActivationQuantizationError(int64_t bits) const {
  const double steps = Pow2(static_cast<int>(bits) - 1) - 1;
  const double half_step = LargestMagnitude(x_) * (0.5 / steps + 8 * kF32.Roundoff());
  const RowView rows(inputs_["w"]);
  std::vector<double> errors(rows.Rows());
  for (int64_t row = 0; row < rows.Rows(); ++row) {
    for (int64_t k = 0; k < rows.Length(); ++k) {
      errors[row] += half_step * std::abs(w_[rows.Index(row, k)]);
    }
  }
  return errors;
}

Tolerance LinearExpectation::AllowFloat(const Declarations& declared) const {
  const Arithmetic arithmetic(declared, inputs_["x"], inputs_["x"].type);
  const DotRule rule(declared, arithmetic, Facts(declared));
  std::pair<std::vector<double>, int64_t> reach;
  if (declared.winograd_tile) reach = WinogradReach();
  const bool winograd = !reach.first.empty();
  std::vector<double> extra;
  if (declared.activation_bits && kind_ == LinearKind::kWeightOnly) {
    extra = ActivationQuantizationError(declared.activation_bits);
  }
  // Skipping a zero weight, or factoring out a zero point, changes what an infinity gives.
  const bool nonfinite_is_defined = kind_ == LinearKind::kFloat && !skips_zeros_;
  const bool drops_nan = declared.max_ignores_nan && !range_.IsAnything();

  Tolerance tolerance{.rule = winograd ? "Winograd" : "dot product"};
  tolerance.allowed.resize(dots_.size());
  if (!squares_.empty() && !winograd) {
    tolerance.sigma.resize(dots_.size());
  }
  for (size_t i = 0; i < dots_.size(); ++i) {
    const DotSums sums = {dots_[i], magnitudes_[i], squares_.empty() ? 0 : squares_[i]};
    const double bias = Bias(channels_[i]);
    Interval allowed = winograd ? rule.Winograd(sums, bias, reach.second, reach.first[i])
                                : rule.Direct(sums, bias, extra.empty() ? 0 : extra[channels_[i]]);
    if (!std::isfinite(sums.dot) &&
        (!nonfinite_is_defined || (drops_nan && std::isnan(sums.dot)))) {
      allowed = Interval::Anything();
    }
    const bool unclamped = range_.low < allowed.low && allowed.high < range_.high;
    if (!tolerance.sigma.empty() && unclamped && sums.magnitude > 0) {
      tolerance.sigma[i] = rule.Sigma(sums, bias);
    }
    tolerance.allowed[i] = allowed.Clamp(range_);
  }
  return tolerance;
}

}  // namespace opcert
