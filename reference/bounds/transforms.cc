#include "reference/bounds/transforms.h"

namespace opcert {

Spread WinogradError(const Arithmetic& arithmetic, const WinogradData& data, const Reach& reach,
                     double bias) {
  // A tile mixes its inputs, so one that is not finite may spoil any output.
  if (!std::isfinite(reach.sum)) return Spread::Worst(kInfinity);
  const Declarations& declared = arithmetic.declared;
  const int64_t tile = declared.winograd_tile;
  const bool stored_exactly = declared.operands == kF64 && declared.intermediates == kF64;
  // F(2,3) adds two fraction bits; its input and output transforms grow values by 4 and 9.
  if (tile == 2 && stored_exactly &&
      arithmetic.SumsExactly(data.granule / 4, 36 * reach.sum + std::abs(bias))) {
    return {};
  }
  // 4, 88/3 and 356/9 for each axis, to three digits. docs/tolerances.md derives them.
  const double growth = tile == 2 ? 16 : tile == 4 ? 860 : 1560;
  const auto roundings = static_cast<double>(reach.channels + 16);
  const double magnitude = growth * reach.sum;
  const double walk = growth * std::sqrt(reach.squares);
  const Spread narrowing =
      arithmetic.OperandNarrowing() + arithmetic.Narrowing(declared.intermediates);
  const double lost = 2 * arithmetic.tiny + (narrowing.radius > 0 ? declared.operands.Tiny() : 0);
  const Spread underflow = Spread::Worst(growth * 9 * roundings * lost);
  Spread spread = arithmetic.Summing({roundings, magnitude, walk}) +
                  Spread{2 * narrowing.radius * magnitude,
                         2 * narrowing.radius * narrowing.radius * walk * walk};
  if (!data.random_signs) spread = Spread::Worst(spread.radius);
  spread += underflow + Spread::Worst(roundings * arithmetic.u_sum * std::abs(bias));
  // This limit is measured, not derived.
  const bool small_integers = data.largest_product <= 4 * data.granule &&
                              std::abs(bias) <= 1024 * data.granule && reach.channels <= 1024;
  if (small_integers && stored_exactly && arithmetic.u_sum <= kF32.Roundoff()) {
    return Spread::Worst(std::min(spread.radius, std::max(data.granule / 2, underflow.radius)));
  }
  return spread;
}

// Each of the three transforms errs by 7u for each stage, relative to its 2-norm.
Spread FourierError(const Arithmetic& arithmetic, const Reach& reach, double points) {
  const Spread narrowing =
      arithmetic.OperandNarrowing() + arithmetic.Narrowing(arithmetic.declared.intermediates);
  const double roundings = 21 * std::log2(points) + static_cast<double>(reach.channels) + 4;
  // An unscaled transform makes values this much larger on the way.
  if (arithmetic.MayOverflow(points * points * reach.sum)) return Spread::Worst(kInfinity);
  return Spread::Worst((roundings * arithmetic.u_sum + 3 * narrowing.radius) * reach.sum +
                       roundings * points * arithmetic.tiny);
}

}  // namespace opcert
