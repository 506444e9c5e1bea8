#include "reference/bounds/requantization.h"

namespace opcert {

Interval RoundingBand(double value, double zero_point, double slack) {
  const double delta = 6 * kF32.Roundoff() * (std::abs(value) + std::abs(zero_point) + 1) + slack;
  return {std::ceil(value - 0.5 - delta) + zero_point,
          std::floor(value + 0.5 + delta) + zero_point};
}

double DoubleRoundingSlack(double multiplier) {
  const int shift = -1 - Exponent(multiplier);
  return shift >= 1 ? Pow2(-shift - 1) : 0;
}

Requantizer::Requantizer(double x_scale, double w_scale, double y_scale, double zero_point)
    : multiplier_(x_scale * w_scale / y_scale),
      float_multiplier_(static_cast<float>(x_scale) * static_cast<float>(w_scale) /
                        static_cast<float>(y_scale)),
      zero_point_(zero_point) {
  int exponent = 0;
  q31_ = std::llround(std::frexp(multiplier_, &exponent) * 0x1p31);
  if (q31_ == int64_t{1} << 31) {
    q31_ /= 2;
    ++exponent;
  }
  shift_ = -exponent;
}

int64_t Requantizer::SingleRound(int64_t accumulator) const {
  return (accumulator * q31_ + (int64_t{1} << (30 + shift_))) >> (31 + shift_);
}

int64_t Requantizer::DoubleRound(int64_t accumulator) const {
  if (shift_ <= 0) return SingleRound(accumulator);
  const int64_t high = (accumulator * q31_ + (int64_t{1} << 30)) >> 31;
  const int64_t magnitude = (std::abs(high) + (int64_t{1} << (shift_ - 1))) >> shift_;
  return high < 0 ? -magnitude : magnitude;
}

Interval Requantizer::Allow(double accumulator, Requantization scheme) const {
  if (std::abs(accumulator) > INT32_MAX) return Interval::Anything();
  const double value = accumulator * multiplier_;
  const auto whole = static_cast<int64_t>(accumulator);
  const auto point = [&](auto rounded) {
    return Interval::Point(static_cast<double>(rounded) + zero_point_);
  };
  // Past these shifts the fixed-point schemes are undefined.
  if (std::abs(shift_) > 30) return RoundingBand(value, zero_point_);
  switch (scheme) {
    case Requantization::kFloatEven:
      return point(std::nearbyint(static_cast<float>(whole) * float_multiplier_));
    case Requantization::kFloatAway:
      return point(std::round(static_cast<float>(whole) * float_multiplier_));
    case Requantization::kSingleRound:
      return point(SingleRound(whole));
    case Requantization::kDoubleRound:
      return point(DoubleRound(whole));
    case Requantization::kQ15:
      return RoundingBand(value, zero_point_,
                          DoubleRoundingSlack(multiplier_) + std::abs(value) * 0x1p-15);
    default:
      return RoundingBand(value, zero_point_, DoubleRoundingSlack(multiplier_));
  }
}

}  // namespace opcert
