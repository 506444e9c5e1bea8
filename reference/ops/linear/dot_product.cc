#include "reference/ops/linear/dot_product.h"

namespace opcert {

DotRule::DotRule(const Declarations& declared, const Arithmetic& arithmetic, const DotFacts& facts)
    : declared_(declared),
      arithmetic_(arithmetic),
      facts_(facts),
      n_(static_cast<double>(facts.roundings)),
      granule_(std::min(facts.product_granule, facts.bias_granule)),
      u_operands_(facts.operands_fit ? 0 : declared.operands.Roundoff()),
      underflow_(2 * n_ * arithmetic.tiny) {
  if (arithmetic.flushed_input > 0) underflow_ += n_ * arithmetic.flushed_input * facts.largest_w;
  if (!facts.operands_fit) {
    underflow_ += n_ * declared.operands.Tiny() * (facts.largest_x + facts.largest_w);
  }
}

// The bias may be added before or after the sum is rounded to the output's type.
Interval DotRule::Exact(double dot, double bias) const {
  const Interval once = arithmetic_.StoreExact(dot + bias);
  if (bias == 0 || arithmetic_.u_store == 0) return once;
  const Interval early = arithmetic_.StoreExact(dot);
  return once.Hull(arithmetic_.StoreExact(early.low + bias))
      .Hull(arithmetic_.StoreExact(early.high + bias));
}

Interval DotRule::Bounded(double dot, double bias, double error) const {
  return arithmetic_.Store(dot + bias, error, std::abs(dot) + error);
}

Interval DotRule::Direct(const DotSums& sums, double bias, double extra_error) const {
  const double magnitude = sums.magnitude + std::abs(bias);
  if (!std::isfinite(sums.dot + bias)) return arithmetic_.Nonfinite(sums.dot + bias);
  if (arithmetic_.MayOverflow(magnitude)) return Interval::Anything();
  if (facts_.operands_fit && extra_error == 0 && arithmetic_.SumsExactly(granule_, magnitude)) {
    return Exact(sums.dot, bias);
  }
  const double relative = n_ * arithmetic_.u_sum + 2 * u_operands_ + u_operands_ * u_operands_;
  // Rounding can carry a sum that just fits over the top.
  if (arithmetic_.MayOverflow(magnitude * (1 + relative))) return Interval::Anything();
  return Bounded(sums.dot, bias, relative * magnitude + underflow_ + extra_error);
}

Interval DotRule::Winograd(const DotSums& sums, double bias, int64_t channels, double reach) const {
  // A tile mixes its inputs, so one that is not finite may spoil any output.
  if (!std::isfinite(reach)) return Interval::Anything();
  const int64_t tile = declared_.winograd_tile;
  const bool stored_exactly = declared_.operands == kF64;
  // F(2,3) adds two fraction bits; its input and output transforms grow values by 4 and 9.
  if (tile == 2 && stored_exactly &&
      arithmetic_.SumsExactly(granule_ / 4, 36 * reach + std::abs(bias))) {
    return Exact(sums.dot, bias);
  }
  const double kappa = tile == 2 ? 16 : tile == 4 ? 860 : 1560;
  const double relative =
      static_cast<double>(channels + 16) * arithmetic_.u_sum + 2 * declared_.operands.Roundoff();
  double error = kappa * (relative * reach + underflow_) +
                 static_cast<double>(channels + 16) * arithmetic_.u_sum * std::abs(bias);
  const bool small_integers = facts_.largest_x * facts_.largest_w <= 4 * granule_ &&
                              std::abs(bias) <= 1024 * granule_ && channels <= 1024;
  if (small_integers && stored_exactly && arithmetic_.u_sum <= kF32.Roundoff()) {
    error = std::min(error, std::max(granule_ / 2, kappa * underflow_));
  }
  return Bounded(sums.dot, bias, error);
}

double DotRule::Sigma(const DotSums& sums, double bias) const {
  const double value = sums.dot + bias;
  const double steps = declared_.accumulator_rounding == Rounding::kNearest ? n_ : n_ * n_ + 4;
  const double relative = steps * arithmetic_.u * arithmetic_.u + 2 * u_operands_ * u_operands_;
  return std::sqrt(relative * (sums.squares + bias * bias) +
                   arithmetic_.u_store * arithmetic_.u_store *
                       (value * value + sums.dot * sums.dot) +
                   underflow_ * underflow_ / 4 + arithmetic_.tiny_store * arithmetic_.tiny_store);
}

}  // namespace opcert
