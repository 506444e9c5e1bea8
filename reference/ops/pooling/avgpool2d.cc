#include "reference/bounds/arithmetic.h"
#include "reference/ops/pooling/pooling.h"
#include "reference/program/precise.h"
#include "reference/rules/requantization.h"

namespace opcert {
namespace {

Signature Describe(const Params& params) {
  Signature signature = DescribePooling(params);
  signature.attributes.emplace_back("count_pad", params["count_pad"]);
  return signature;
}

class Oracle : public PoolingExpectation {
 public:
  Oracle(const Params& params, const Signature& signature, const Inputs& inputs)
      : PoolingExpectation(params, signature, inputs), count_pad_(params.Int("count_pad")) {
    for (int64_t i = 0; i < std::ssize(values_[0]); ++i) {
      divisors_.push_back(Counted(window_.rows, OutRow(i)) *
                          Counted(window_.columns, OutColumn(i)));
      values_[0][i] = Average<double>(i);
      double magnitude = 0;
      if (IsFloat(x_.type)) ForEachValue(i, [&](double value) { magnitude += std::abs(value); });
      magnitudes_.push_back(magnitude);
    }
  }

  double PreciseValue(size_t /*output*/, int64_t index) const override {
    return static_cast<double>(Average<Precise>(index));
  }

  std::vector<Tolerance> Allow(const Declarations& declared) const override {
    std::vector<Tolerance> tolerances;
    tolerances.push_back(IsFloat(x_.type) ? AllowFloat(declared) : AllowInteger());
    return tolerances;
  }

 private:
  // Declared padding counts if asked; what a ceil-mode window hangs over beyond it never does.
  double Counted(const WindowAxis& axis, int64_t out) const {
    return static_cast<double>(count_pad_ ? axis.TapsBefore(out, axis.input + axis.pad_end)
                                          : axis.EndTap(out) - axis.FirstTap(out));
  }

  template <class T>
  T Average(int64_t output) const {
    T sum = 0;
    ForEachValue(output, [&](double value) { sum += T(value - zero_point_); });
    return sum / T(divisors_[output]) + T(zero_point_);
  }

  Tolerance AllowInteger() const {
    Tolerance tolerance{.rule = "requantization", .zero = zero_point_};
    for (size_t i = 0; i < divisors_.size(); ++i) {
      tolerance.allowed.push_back(RoundingBand(values_[0][i] - zero_point_, zero_point_,
                                               DoubleRoundingSlack(1 / divisors_[i])));
    }
    return tolerance;
  }

  Tolerance AllowFloat(const Declarations& declared) const {
    const Arithmetic arithmetic(declared, x_, x_.type);
    const double granule = Granule(x_.values);
    const auto n = static_cast<double>(window_.Taps());
    const double relative = (n + 3) * arithmetic.u_sum + arithmetic.u_division;
    Tolerance tolerance{.rule = "average"};
    tolerance.allowed.reserve(divisors_.size());
    for (size_t i = 0; i < divisors_.size(); ++i) {
      const double value = values_[0][i];
      const double mean_magnitude = magnitudes_[i] / divisors_[i];
      const double step = granule / divisors_[i];
      double error = relative * mean_magnitude + n * arithmetic.tiny + arithmetic.flushed_input;
      // With four bits to spare, the division cannot move the result by half a step.
      if (arithmetic.SumsExactly(step, 16 * mean_magnitude)) error = std::min(error, step / 2);
      Interval allowed = arithmetic.Store(value, error);
      if (std::isfinite(value) && arithmetic.MayOverflow(magnitudes_[i] * (1 + relative))) {
        allowed = Interval::Anything();
      } else if (std::has_single_bit(static_cast<uint64_t>(divisors_[i])) &&
                 arithmetic.SumsExactly(step, mean_magnitude)) {
        allowed = arithmetic.StoreExact(value);
      }
      tolerance.allowed.push_back(allowed);
    }
    return tolerance;
  }

  bool count_pad_;
  std::vector<double> divisors_;
  std::vector<double> magnitudes_;
};

}  // namespace

Op AvgPool2dOp() {
  return {"avgpool2d", PoolingKeys() + Schema{FlagKey("count_pad", false), LayoutKey()}, Describe,
          Expect<Oracle>};
}

}  // namespace opcert
