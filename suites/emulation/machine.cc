#include "suites/emulation/machine.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace opcert::emulation {
namespace {

constexpr int64_t kLanes = 8;
constexpr int64_t kBlock = 16;

double PowerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(1023 + exponent) << 52);
}

double Shorten(double value, Format format, bool truncate, bool flush) {
  if (format.digits == 53 || !std::isfinite(value)) return value;
  const double size = std::abs(value);
  const double least_normal = PowerOfTwo(format.min_exponent);
  if (size < least_normal) {
    const double step = least_normal * PowerOfTwo(1 - format.digits);
    const double steps = truncate ? std::trunc(value / step) : std::nearbyint(value / step);
    return flush && std::abs(steps * step) < least_normal ? 0 * value : steps * step;
  }
  const int dropped = 53 - format.digits;
  auto bits = std::bit_cast<uint64_t>(size);
  if (!truncate) bits += (uint64_t{1} << (dropped - 1)) - 1 + (bits >> dropped & 1);
  const auto rounded = std::bit_cast<double>(bits >> dropped << dropped);
  const bool overflows = rounded >= PowerOfTwo(2 - format.min_exponent);
  return std::copysign(overflows ? std::numeric_limits<double>::infinity() : rounded, value);
}

}  // namespace

Format Format::Named(std::string_view name) {
  if (name == "f32") return {24, -126};
  if (name == "tf32") return {11, -126};
  if (name == "f16") return {11, -14};
  if (name == "bf16") return {8, -126};
  return {};
}

double Machine::Round(double value, Format format) const {
  return Shorten(value, format, false, style.flushes);
}

double Machine::Store(double value, Format format) const {
  return Shorten(value, format, style.truncating_store, style.flushes);
}

double Machine::Divide(double a, double b) const {
  return (*this)(style.reciprocals ? a * (*this)(1 / b) : a / b);
}

template <class Add>
double Machine::Accumulate(int64_t first, int64_t count, double start, const Add& add) const {
  const auto run = [&](double total, int64_t from, int64_t end, int64_t step) {
    for (int64_t i = from; i < end; i += step) total = add(total, first + i);
    return total;
  };
  switch (style.order) {
    case Order::kForward:
      return run(start, 0, count, 1);
    case Order::kBackward: {
      double total = 0;
      for (int64_t i = count; i-- > 0;) total = add(total, first + i);
      return (*this)(total + start);
    }
    case Order::kPairwise: {
      if (count <= 2) return run(start, 0, count, 1);
      const int64_t half = count / 2;
      return (*this)(Accumulate(first, half, start, add) +
                     Accumulate(first + half, count - half, 0, add));
    }
    case Order::kLanes: {
      std::array<double, kLanes> lanes{};
      for (int64_t lane = 0; lane < kLanes; ++lane) lanes[lane] = run(0, lane, count, kLanes);
      for (int64_t width = kLanes / 2; width > 0; width /= 2) {
        for (int64_t i = 0; i < width; ++i) lanes[i] = (*this)(lanes[i] + lanes[i + width]);
      }
      return (*this)(lanes[0] + start);
    }
    case Order::kBlocks:
      for (int64_t i = 0; i < count; i += kBlock) {
        start = (*this)(start + run(0, i, std::min(i + kBlock, count), 1));
      }
  }
  return start;
}

double Machine::Sum(std::span<const double> terms) const {
  return Accumulate(0, std::ssize(terms), 0,
                    [&](double total, int64_t i) { return (*this)(total + terms[i]); });
}

double Machine::Dot(std::span<const double> a, std::span<const double> b, double bias) const {
  const bool narrows = operands_.digits < Format().digits;
  return Accumulate(0, std::ssize(a), bias, [&](double total, int64_t i) {
    const double product = narrows ? Round(a[i], operands_) * Round(b[i], operands_) : a[i] * b[i];
    return (*this)(total + (style.fma ? product : (*this)(product)));
  });
}

void Machine::Scan(std::span<double> line, double (*combine)(double, double)) const {
  const int64_t n = std::ssize(line);
  const auto take = [&](int64_t to, int64_t from) {
    line[to] = (*this)(combine(line[from], line[to]));
  };
  if (style.order == Order::kPairwise) {
    for (int64_t reach = 1; reach < n; reach *= 2) {
      for (int64_t i = n; i-- > reach;) take(i, i - reach);
    }
    return;
  }
  const int64_t block = style.order == Order::kLanes    ? kLanes
                        : style.order == Order::kBlocks ? kBlock
                                                        : n;
  for (int64_t i = 0; i < n; ++i) {
    if (i % block > 0) take(i, i - 1);
  }
  for (int64_t i = block; i < n; ++i) take(i, i / block * block - 1);
}

}  // namespace opcert::emulation
