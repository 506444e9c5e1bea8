// The data patterns that mean the same for any tensor. docs/case-line.md describes them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "generators/data/filling.h"
#include "reference/op/params.h"
#include "reference/tensor/tensor.h"

namespace opcert {

// `data`, with the shared patterns and an op's own.
Key DataKey(const std::vector<std::string>& own = {});
// NAMEscale and NAMEzero, for a quantized tensor x, w or y.
Schema QuantizationKeys(std::string_view tensor);

inline Random StreamOf(const Params& params, std::string_view name) {
  return {static_cast<uint64_t>(params.Int("seed")), name};
}

// Values of about the size of `scale`. A pattern that is not a shared one gives `uniform`.
void FillFloats(std::string_view pattern, double scale, Random& random, Tensor& tensor);
// Stored integers, placed relative to their zero point and no larger than `limit`.
void FillQuantized(std::string_view pattern, double zero_point, double limit, Random& random,
                   Tensor& tensor);
// Integers from 1 to `largest`, of either sign: a dropped one always shows.
void FillNonzeroIntegers(double largest, Random& random, Tensor& tensor);
// Sets about a third of the rows, never the first, to `zero`.
void ZeroRows(double zero, Random& random, Tensor& tensor);

// The value of NAMEzero, or else the middle of the type.
double ZeroPointOf(const Params& params, std::string_view tensor, ElementType type);
// The value of NAMEscale, or else `automatic`.
double ScaleOf(const Params& params, std::string_view tensor, double automatic);

}  // namespace opcert
