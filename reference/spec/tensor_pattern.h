// One input of a signature, read from text such as "T[..., 2*n]" or "s32[m] index(v)".
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "reference/spec/op_spec.h"

namespace opcert {

// What an input means, and so which values it gets.
enum class InputRole : uint8_t {
  kActivation,
  kWeight,
  kGain,
  kBias,
  kPositive,
  kScale,
  kProbability,
  kRange,    // From `low` to `high`.
  kMask,     // 0 or 1.
  kIndex,    // From 0 to below `limit`.
  kUnique,   // Indices that all differ.
  kLength,   // From 1 to `limit`.
  kOffsets,  // Never falling, from 0 to `limit`.
};

// factor · the product of some sizes / divisor + offset.
struct Extent {
  // `values` has one for each size of the signature.
  int64_t Of(const Shape& values) const;

  std::vector<size_t> sizes;
  int64_t factor = 1;
  int64_t divisor = 1;
  int64_t offset = 0;
  bool quotient = false;  // Of its two sizes, rounded down, in place of their product.
};

struct TensorPattern {
  bool Counts() const {
    return role == InputRole::kIndex || role == InputRole::kUnique || role == InputRole::kLength ||
           role == InputRole::kOffsets;
  }

  std::string type;      // A type, or a variable.
  bool batched = false;  // The case's leading axes come before `axes`.
  std::vector<Extent> axes;
  InputRole role = InputRole::kActivation;
  Extent limit;
  double low = 0;
  double high = 0;
  bool constant = false;
  bool optional = false;
  bool broadcast = false;  // Its leading axes are its own, and broadcast with the case's.
};

// Adds to `sizes` those that it names and that are not there. Throws InputError.
TensorPattern ParseTensorPattern(std::string_view text, std::vector<SizeSpec>& sizes);

}  // namespace opcert
