// The fast form of an oracle's dot products: matrix products whose operands lie at any offsets.
// The plain loops remain the definition, and confirm every mismatch.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reference/tensor/tensor.h"

namespace opcert {

// For each start s, row i of x and row j of w:
//   out[s.out + x.outputs[i] + w.outputs[j]] =
//       sum over k of x[s.x + x.rows[i] + x.steps[k]] * w[s.w + w.rows[j] + w.steps[k]]
struct Contraction {
  struct Side {
    Shape rows;
    Shape steps;
    Shape outputs;
  };

  struct Start {
    int64_t x;
    int64_t w;
    int64_t out;
  };

  // If set, x is first spread over zeros: its lines move to these offsets, which ascend.
  struct Padding {
    Shape lines;
    int64_t size = 0;
  };

  Side x;
  Side w;
  std::vector<Start> starts;
  Padding padding;
};

enum class Terms : uint8_t { kProducts, kMagnitudes, kSquares };

void Contract(const Contraction& contraction, Terms terms, std::span<const double> x,
              std::span<const double> w, std::span<double> out);

// What `values` must be for their plain products to be these terms.
std::vector<double> AsFactors(Terms terms, std::span<const double> values);

// 0, step, 2 * step and so on.
Shape Multiples(int64_t count, int64_t step);
// Every sum of one from each, with `inner` varying fastest.
Shape Sums(const Shape& outer, const Shape& inner);

}  // namespace opcert
