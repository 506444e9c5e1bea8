// A tensor core's dot product. Each step aligns a few exact products and the accumulator to their
// largest exponent, cuts each short, adds them exactly, and truncates the sum to f32.
#pragma once

#include <cstdint>
#include <span>

namespace opcert::calibration {

struct TensorCore {
  int64_t terms;              // In one step.
  int fraction_bits;          // That survive the alignment.
  int least_exponent = -126;  // A subnormal operand is aligned as if it had this one.

  double Dot(std::span<const double> a, const double* b, double sum) const;
};

// For 16-bit operands. A step takes half as many of TF32.
inline constexpr TensorCore kV100{4, 23};
inline constexpr TensorCore kA100{8, 24};
inline constexpr TensorCore kH100{16, 25};

}  // namespace opcert::calibration
