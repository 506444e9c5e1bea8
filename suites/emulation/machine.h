// The arithmetic of an emulated kernel. Like all of the emulator, it uses nothing of reference/.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <string_view>

namespace opcert::emulation {

struct Format {
  int digits = 53;
  int min_exponent = -1022;

  // Any other name, an integer's too, gives a format that rounds nothing.
  static Format Named(std::string_view name);
};

// A NaN wins.
inline double Larger(double a, double b) { return std::isnan(a) || a > b ? a : b; }

enum class Order : uint8_t { kForward, kBackward, kPairwise, kLanes, kBlocks };
enum class Fusion : uint8_t {
  kFused,   // No value is rounded until it is stored.
  kEager,   // Each is rounded to its type.
  kPartly,  // Every other one is.
};

// The choices that a right kernel is free to make.
struct Style {
  Order order = Order::kForward;
  Fusion fusion = Fusion::kEager;
  bool fma = false;
  bool reciprocals = false;  // It multiplies by them in place of dividing.
  bool one_pass = false;     // Welford's variance.
  bool flushes = false;
  bool prefers_later = false;  // At a tie.

  // These need declaring.
  bool online_softmax = false;
  bool truncating_store = false;
  std::string_view accumulator = "f32";
  std::string_view operands = "exact";
  std::string_view intermediates = "exact";
  std::string_view normalized = "exact";
  std::string_view probabilities = "exact";
};

class Machine {
 public:
  explicit Machine(const Style& of_style)
      : style(of_style),
        accumulator_(Format::Named(style.accumulator)),
        operands_(Format::Named(style.operands)),
        plain_single_(style.accumulator == "f32" && !style.flushes) {}

  double Round(double value, Format format) const;
  double Store(double value, Format format) const;
  // The result of one operation.
  double operator()(double exact) const {
    return plain_single_ ? static_cast<float>(exact) : Round(exact, accumulator_);
  }

  double Exp(double x) const { return (*this)(std::exp(static_cast<float>((*this)(x)))); }
  double Divide(double a, double b) const;
  double Sum(std::span<const double> terms) const;
  // Each running total, as a serial, blocked or doubling scan forms it.
  void Scan(std::span<double> line, double (*combine)(double, double)) const;
  // Narrows its operands, if the style does.
  double Dot(std::span<const double> a, std::span<const double> b, double bias = 0) const;

  const Style style;

 private:
  // add(total, i) gives the total with term i.
  template <class Add>
  double Accumulate(int64_t first, int64_t count, double start, const Add& add) const;

  Format accumulator_;
  Format operands_;
  bool plain_single_;  // The processor's own rounding will do, and is faster.
};

}  // namespace opcert::emulation
