#include "reference/bounds/arithmetic.h"

#include <array>

#include "reference/dense/elements.h"
#include "reference/dense/rows.h"

namespace opcert {
namespace {

// Errors finer than this are lost in the oracle's own.
constexpr double kFinestRoundoff = 0x1p-48;
constexpr int kGrids = 16;
constexpr size_t kMostLanes = 32;

double TowardZero(double value, FloatFormat format) {
  return value > 0 ? RoundDown(value, format) : RoundUp(value, format);
}

// What rounding takes from the sums of every `lanes`th term.
template <class Terms>
double LossInLanes(Terms first, const Terms& last, size_t lanes, FloatFormat format) {
  std::array<double, kMostLanes> sums{};
  double lost = 0;
  for (size_t lane = 0; first != last; ++first, lane = (lane + 1) & (lanes - 1)) {
    const double exact = sums[lane] + *first;
    sums[lane] = RoundNearest(exact, format);
    lost += sums[lane] - exact;
  }
  return std::abs(lost);
}

// Which way a tie falls depends on the sum so far, and among regular terms all may fall one way.
// This is the most that the usual orders lose, if ties are frequent at this `step`.
double LossAtTies(std::span<const double> terms, double step, FloatFormat format) {
  const double granule = FinestGranule(terms);
  if (granule >= step || granule * std::sqrt(static_cast<double>(terms.size())) < step) return 0;
  double lost = LossInLanes(terms.rbegin(), terms.rend(), 1, format);
  for (size_t lanes = 1; lanes <= kMostLanes; lanes *= 2) {
    lost = std::max(lost, LossInLanes(terms.begin(), terms.end(), lanes, format));
  }
  return std::isfinite(lost) ? lost : 0;
}

}  // namespace

Arithmetic::Arithmetic(const Declarations& declarations)
    : declared(declarations),
      u(std::max(declared.accumulator.Roundoff(), kFinestRoundoff)),
      truncates(declared.accumulator_rounding != Rounding::kNearest),
      smallest_(declared.accumulator.Tiny()),
      largest_(declared.accumulator.Largest()) {
  u_sum = truncates ? 3 * u : u;
  const double fast_division = declared.math == Math::kFast ? 2.5 : 0;
  u_division = 2 * (std::max(declared.division_ulps, fast_division) - 0.5) * u;
  tiny = Underflow(declared.accumulator);
}

// A partial sum is a multiple of its ulp, so what adding a term loses depends on the term alone.
// This adds those losses up for grids near the coarsest ulp, and keeps what chance cannot explain.
double Arithmetic::Coherence(std::span<const double> terms) const {
  if (std::ssize(terms) <= kShortSum) return 0;
  double total = 0;
  double magnitude = 0;
  for (const double term : terms) {
    total += term;
    magnitude += std::abs(term);
  }
  const double step = u * LargestPartial(total, magnitude);
  if (!(step > 0 && step < kInfinity)) return 0;
  double squares = 0;
  for (int grid = 0; grid < kGrids; ++grid) {
    const double stretch = 2 + std::fmod(0.618034 * (grid + 1), 1.0);
    const double lost = stretch * RoundingLoss(terms, 1 / (stretch * step));
    squares += lost * lost / kGrids;
  }
  // Those grids meet no ties. Summing allows five times this, so half of a known loss is enough.
  const double at_ties = LossAtTies(terms, step, declared.accumulator) / step / 2;
  squares = std::max(squares, at_ties * at_ties);
  const auto n = static_cast<double>(terms.size());
  return std::sqrt(std::max(0.0, squares - 1.5 * n)) / n;
}

Spread Arithmetic::Narrowing(FloatFormat format) const {
  if (format == kF64) return {};
  const double v = format.Roundoff();
  if (declared.store_rounding == Rounding::kNearest) return {v, v * v / 3, 0};
  return {2 * v, v * v / 3, 2 * v};
}

Spread Arithmetic::OperandNarrowing() const {
  if (declared.operands == kF64) return {};
  const double v = declared.operands.Roundoff();
  return {declared.operand_rounding == Rounding::kNearest ? v : 2 * v, v * v / 3, 0};
}

// Each part is rounded once, and so is each sum of parts.
Spread Arithmetic::RepeatedTerm(double term, double size, int64_t distinct) const {
  const double ulp = declared.accumulator.Ulp(size);
  if (std::fmod(term, ulp) == 0) return {};
  return {.drift = ulp / 2 * std::min(1.0, std::sqrt(12 / static_cast<double>(distinct)))};
}

Spread Arithmetic::SummingParts(const SumShape& sum) const {
  const FloatFormat format = declared.Narrowed(Intermediate::kPartialSums);
  if (format == kF64) return {};
  if (sum.magnitude > format.Largest()) return {kInfinity, kNan, 0};
  const Spread each = Narrowing(format);
  const Spread underflow = Spread::Worst(2 * sum.roundings * Underflow(format));
  const double radius = (sum.roundings + 1) * each.radius * sum.magnitude;
  // Beyond this many, equal parts can err together by more than the variance admits.
  constexpr double kFewParts = 64;
  if (sum.roundings > kFewParts) return Spread::Worst(radius) + underflow;
  return underflow + Spread{radius, (sum.roundings + 2) * each.variance * sum.partial * sum.partial,
                            (sum.roundings + 1) * each.drift * sum.partial};
}

double Arithmetic::Underflow(FloatFormat format) const {
  return declared.keeps_subnormals || format.IsMini() ? format.Ulp(0) : format.Tiny();
}

Interval Arithmetic::RoundEnds(double low, double high, FloatFormat format) const {
  Interval ends;
  if (declared.store_rounding == Rounding::kNearest) {
    ends = {RoundNearest(low, format), RoundNearest(high, format)};
  } else {
    ends = declared.store_rounding == Rounding::kAny
               ? Interval{RoundDown(low, format), RoundUp(high, format)}
               : Interval{TowardZero(low, format), TowardZero(high, format)};
    // Cutting bits off a number that is too large leaves an infinity.
    if (low < -format.Largest()) ends.low = -kInfinity;
    if (high > format.Largest()) ends.high = kInfinity;
  }
  const bool flushable = !format.IsMini() && low < format.Tiny() && high > -format.Tiny();
  return flushable && !declared.keeps_subnormals ? ends.Hull({0, 0}) : ends;
}

Error Arithmetic::MayRound(const Error& error, double value, FloatFormat format) const {
  if (!std::isfinite(value) || error.IsAnything()) return error;
  const double size = error.HasNoBound() ? std::abs(value) : std::max(-error.low, error.high);
  if (size > format.Largest()) return Error::Anything();
  if (error.HasNoBound()) return error;
  const Interval ends = RoundEnds(error.low, error.high, format);
  const double ulp = format.Ulp(value);
  const double miss = std::abs(RoundNearest(value, format) - value);
  Error rounded = {
      std::min(error.low, ends.low), std::max(error.high, ends.high),
      error.variance + std::max(miss * miss, ends.low < ends.high ? ulp * ulp / 12 : 0),
      error.drift};
  if (rounded.IsExact(value)) return rounded;
  if (declared.store_rounding != Rounding::kNearest) rounded.drift += ulp;
  if (ends.Contains(0) && !declared.keeps_subnormals) {
    rounded.drift += std::min(size, format.Tiny());
  }
  return rounded;
}

Error Arithmetic::MayRoundScaled(const Error& error, double value, FloatFormat format) const {
  if (!std::isfinite(value)) return error;
  if (error.HasNoBound()) return std::abs(value) > format.Largest() ? Error::Anything() : error;
  if (error.IsExact(value) && Fits(value, format)) return error;
  const double size = std::max(-error.low, error.high);
  if (size > format.Largest()) return Error::Anything();
  Spread spread = Narrowing(format) * size;
  if (error.low < format.Tiny() && error.high > -format.Tiny()) {
    spread += Spread::Worst(std::min(size, Underflow(format)));
  }
  return error.Widened(spread);
}

Interval Arithmetic::StoreMini(const Error& error, FloatFormat format) const {
  if (std::isnan(error.low)) return format.HasNan() ? Interval::Point(kNan) : Interval::Anything();
  if (!format.HasZero() && error.low <= 0) return Interval::Anything();
  Interval ends = {error.low, error.high};
  if (std::isfinite(error.low) && std::isfinite(error.high)) {
    ends = RoundEnds(error.low, error.high, format);
  }
  // Conversions to a power of two round up, down or to nearest, and no standard prefers one.
  if (!format.HasZero() && std::isfinite(error.high)) {
    ends = {RoundDown(error.low, format), std::max(RoundUp(error.high, format), format.Tiny())};
  }
  const double largest = format.Largest();
  const Interval saturated = {std::clamp(ends.low, -largest, largest),
                              std::clamp(ends.high, -largest, largest)};
  // A copy keeps an infinity, and ONNX has saturated one to NaN in the types with one zero.
  const bool unsettled = std::isinf(error.low) && declared.overflow == Overflow::kSaturate &&
                         (format.HasInfinity() || !format.HasMinusZero());
  const Overflow overflow = unsettled ? Overflow::kAny : declared.overflow;
  if (!format.HasNan() || overflow == Overflow::kSaturate) return saturated;
  if (format.HasInfinity()) return overflow == Overflow::kNan ? ends : ends.Hull(saturated);
  if (overflow == Overflow::kNan && std::isinf(ends.low) && ends.low == ends.high) {
    return Interval::Point(kNan);
  }
  return {ends.low < -largest ? -Interval::kOverflowNan : saturated.low,
          ends.high > largest ? Interval::kOverflowNan : saturated.high};
}

// Rounding keeps order, so the ends of what is stored are the rounded ends.
Interval Arithmetic::Store(const Error& error, double value, ElementType type) const {
  if (error.IsAnything()) return Interval::Anything();
  if (!std::isfinite(value)) {
    if (!declared.propagates_nonfinite) return Interval::Anything();
    return IsMiniFloat(type) ? StoreMini(error, FormatOf(type)) : Interval::Point(error.low);
  }
  if (error.HasNoBound()) {
    return std::abs(value) > Highest(type) ? Interval::Anything() : Interval::AnyFinite();
  }
  if (IsMiniFloat(type)) return StoreMini(error, FormatOf(type));
  if (!IsFloat(type)) return {std::ceil(error.low), std::floor(error.high)};
  return RoundEnds(error.low, error.high, FormatOf(type));
}

std::vector<Interval> Arithmetic::Store(const Errors& errors, std::span<const double> values,
                                        ElementType type) const {
  const FloatFormat format = FormatOf(type);
  const bool nearest =
      IsFloat(type) && format.HasZero() && declared.store_rounding == Rounding::kNearest;
  const double tiny_stored = format.Tiny();
  const double largest = format.Largest();
  std::vector<Interval> stored(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const Error error = errors.At(i, values[i]);
    // Nearly every element is far from both ends of the range, and needs none of the care for them.
    const double nearer = std::max(error.low, -error.high);
    const double further = std::max(-error.low, error.high);
    if (nearest && nearer >= tiny_stored && further <= largest && !std::isnan(values[i])) {
      stored[i] = {RoundInRange(error.low, format), RoundInRange(error.high, format)};
    } else if (error.low == 0 && error.high == 0 && !std::isnan(values[i]) && format.HasZero()) {
      stored[i] = Interval::Point(0);
    } else {
      stored[i] = Store(error, values[i], type);
    }
  }
  return stored;
}

}  // namespace opcert
