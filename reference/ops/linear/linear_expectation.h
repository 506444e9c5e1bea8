// The oracle of every op whose outputs are dot products of activations and weights.
//
// An op supplies only its geometry:
//   template <class Visit> void ForEachTerm(int64_t output, Visit visit) const;  // visit(xi, wi)
//   int64_t Channel(int64_t output) const;  // Which bias, and which row of scales.
// and, for speed, perhaps the same terms as matrix products:
//   std::optional<Contraction> AsContraction() const;
#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "reference/dense/contraction.h"
#include "reference/op/op.h"
#include "reference/ops/linear/dot_product.h"
#include "reference/ops/linear/linear.h"
#include "reference/program/precise.h"
#include "reference/rules/requantization.h"

namespace opcert {

// Everything that does not depend on the geometry: operands with their quantization undone, the
// bias, the output stage and the tolerance.
class LinearExpectation : public Expectation {
 public:
  std::vector<Tolerance> Allow(const Declarations& declared) const override;
  double IdleValue(size_t output, int64_t index) const override;

 protected:
  LinearExpectation(const Params& params, const Signature& signature, const Inputs& inputs);

  // Per output, the sum over input channels of max|x| times the filter's absolute sum, and how many
  // channels that is. Empty where Winograd's algorithm cannot apply.
  virtual std::pair<std::vector<double>, int64_t> WinogradReach() const { return {}; }

  template <class T>
  T Output(const T& dot, int64_t channel) const {
    T value = dot + T(Bias(channel));
    if (kind_ == LinearKind::kInteger) {
      value = value * T(requantizers_[channel].Multiplier()) + T(zero_point_);
    }
    if (value < T(range_.low)) return T(range_.low);
    return T(range_.high) < value ? T(range_.high) : value;
  }

  // Fills the sums. Returns false where a padding zero could meet an infinite weight.
  bool SumFast(const Contraction& contraction);
  // Call once the sums and channels_ are filled.
  void Finish();

  std::span<const double> x_;
  std::span<const double> w_;
  // What a kernel that factors out the zero point handles in place of |w|. Else empty.
  std::vector<double> w_magnitude_;
  // Per output, as in DotSums. Those that no rule will ask for are empty.
  std::vector<double> dots_;
  std::vector<double> magnitudes_;
  std::vector<double> squares_;
  std::vector<int32_t> channels_;

 private:
  double Bias(int64_t channel) const { return bias_ ? bias_->values[channel] : 0; }
  void UndoWeightQuantization(int64_t block);
  DotFacts Facts(const Declarations& declared) const;
  std::vector<double> ActivationQuantizationError(int64_t bits) const;
  Tolerance AllowFloat(const Declarations& declared) const;
  Tolerance AllowInteger(const Declarations& declared) const;

  const Inputs& inputs_;
  const Tensor* bias_;
  LinearKind kind_;
  Interval range_;
  int64_t reduction_;
  bool skips_zeros_;
  double zero_point_ = 0;
  std::vector<double> centred_x_;
  std::vector<double> real_w_;
  std::vector<Requantizer> requantizers_;
};

template <class Geometry>
class LinearOracle : public LinearExpectation {
 public:
  LinearOracle(const Params& params, const Signature& signature, const Inputs& inputs)
      : LinearExpectation(params, signature, inputs), geometry_(params, signature) {
    // Outputs of one channel come in runs of one length.
    int64_t run = 1;
    while (run < std::ssize(dots_) && geometry_.Channel(run) == 0) ++run;
    for (int64_t i = 0; i < std::ssize(dots_); i += run) {
      std::fill_n(&channels_[i], run, static_cast<int32_t>(geometry_.Channel(i)));
    }
    std::optional<Contraction> fast;
    if constexpr (requires { geometry_.AsContraction(); }) fast = geometry_.AsContraction();
    if (!fast || !SumFast(*fast)) {
      for (int64_t i = 0; i < std::ssize(dots_); ++i) SumPlainly(i);
    }
    Finish();
  }

  double PreciseValue(size_t /*output*/, int64_t index) const override {
    const auto dot = Dot<Precise>(index, [](int64_t, int64_t) {});
    return static_cast<double>(Output(dot, channels_[index]));
  }

 protected:
  Geometry geometry_;

 private:
  template <class T, class Observe>
  T Dot(int64_t output, Observe observe) const {
    T dot = 0;
    geometry_.ForEachTerm(output, [&](int64_t xi, int64_t wi) {
      dot += T(x_[xi]) * T(w_[wi]);
      observe(xi, wi);
    });
    return dot;
  }

  void SumPlainly(int64_t output) {
    const double* weights = w_magnitude_.empty() ? w_.data() : w_magnitude_.data();
    double magnitude = 0;
    double squares = 0;
    dots_[output] = Dot<double>(output, [&](int64_t xi, int64_t wi) {
      const double product = x_[xi] * weights[wi];
      magnitude += std::abs(product);
      squares += product * product;
    });
    if (!magnitudes_.empty()) magnitudes_[output] = magnitude;
    if (!squares_.empty()) squares_[output] = squares;
  }
};

}  // namespace opcert
