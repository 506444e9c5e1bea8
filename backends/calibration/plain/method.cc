#include "backends/calibration/plain/method.h"

#include <algorithm>
#include <array>
#include <numbers>

namespace opcert::calibration {
namespace {

template <class Round, class Term>
double Serial(Round round, int64_t begin, int64_t end, double sum, Term term) {
  for (int64_t i = begin; i < end; ++i) sum = round(sum + term(i));
  return sum;
}

template <class Round, class Term>
double Pairwise(Round round, int64_t begin, int64_t end, Term term) {
  if (end - begin <= 2) return Serial(round, begin, end, 0, term);
  const int64_t middle = (begin + end) / 2;
  return round(Pairwise(round, begin, middle, term) + Pairwise(round, middle, end, term));
}

template <class Round, class Term>
double Add(const Method& method, Round round, int64_t count, double first, Term term) {
  const int64_t n = method.Kept(count);
  switch (method.order) {
    case Order::kSerial:
      return Serial(round, 0, n, first, term);
    case Order::kReversed:
      return Serial(round, 0, n, first, [&](int64_t i) { return term(n - 1 - i); });
    case Order::kPairwise:
      return round(first + Pairwise(round, 0, n, term));
    case Order::kLanes: {
      std::array<double, 16> lanes{first};
      for (int64_t i = 0; i < n; ++i) {
        double& lane = lanes[i & (method.lanes - 1)];
        lane = round(lane + term(i));
      }
      return Pairwise(round, 0, std::min(n, method.lanes), [&](int64_t i) { return lanes[i]; });
    }
    default:
      const int64_t part = std::max<int64_t>(8, (n + 3) / 4);
      for (int64_t begin = 0; begin < n; begin += part) {
        const double partial = Serial(round, begin, std::min(begin + part, n), 0, term);
        const bool narrowed = method.split_partials && n > part;
        first = round(first + (narrowed ? (*method.split_partials)(partial) : partial));
        if (narrowed) first = method.partial_sums(first);
      }
      return first;
  }
}

// Shifts right, with ties upwards.
int64_t RoundingShift(int64_t value, int shift) {
  return shift == 0 ? value : ((value >> (shift - 1)) + 1) >> 1;
}

}  // namespace

double Method::Exp(double value) const {
  return fast_math ? Exp2(round(value * round(std::numbers::log2e))) : round(std::exp(value));
}

// An instruction interpolates in a table, so its error is a ripple that is zero at powers of two.
double Method::Elementary(double exact, double ulps) const {
  if (!fast_math || !std::isnormal(exact)) return round(exact);
  int exponent = 0;
  const double fraction = std::frexp(exact, &exponent);
  const double ripple = std::sin(64 * std::numbers::pi * fraction);
  return round(exact + std::ldexp((ulps - 0.5) * ripple, exponent - round.digits));
}

double Method::Sum(std::span<const double> terms, double first) const {
  return Add(*this, round, std::ssize(terms), first, [&](int64_t i) { return terms[i]; });
}

double Method::Dot(std::span<const double> a, const double* b, double first) const {
  if (tensor_core) return tensor_core->Dot(a, b, first);
  if (round == kSingle) {  // Most of the time goes here, and the machine's own f32 is faster.
    const auto single = [](double value) -> double { return static_cast<float>(value); };
    return Add(*this, single, std::ssize(a), first,
               [&](int64_t i) { return fma ? a[i] * b[i] : single(a[i] * b[i]); });
  }
  return Add(*this, round, std::ssize(a), first, [&](int64_t i) { return Term(a[i], b[i]); });
}

double Method::Requantize(double value, double multiplier) const {
  const double product = kSingle(kSingle(value) * multiplier);
  if (rounding == Rounding::kAway) return std::round(product);
  if (rounding == Rounding::kTruncate) return std::trunc(product);
  int exponent = 0;
  const double fraction = std::frexp(multiplier, &exponent);
  const int bits = rounding == Rounding::kQ15 ? 15 : 31;
  if (rounding == Rounding::kEven || exponent > bits || exponent < -30 ||
      std::abs(value) > INT32_MAX) {
    return std::nearbyint(product);
  }
  const int64_t wide = static_cast<int64_t>(value) * std::llround(std::ldexp(fraction, bits));
  if (rounding != Rounding::kDouble || exponent >= 0) {
    return static_cast<double>(RoundingShift(wide, bits - exponent));
  }
  const int64_t high = RoundingShift(wide, bits);
  return std::copysign(static_cast<double>(RoundingShift(std::abs(high), -exponent)), value);
}

}  // namespace opcert::calibration
