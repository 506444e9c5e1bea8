#pragma once

#include <span>

#include "reference/program/value.h"

namespace opcert {

class Frame;

// (q - zero_point) * scale + offset as f32, with the products formed in any order. All broadcast,
// and the offset may be absent.
Value Dequantize(const Value& q, const Value& scale, const Value& zero_point,
                 const Value& offset = {});

// Given weights that a product takes in their quantized form. A kernel may factor the scale and the
// zero point out of the sum, so the product's rule accounts for the dequantization.
class QuantizedWeights {
 public:
  explicit QuantizedWeights(const Value& weights);

  explicit operator bool() const { return node_ != nullptr; }
  // For each weight, |scale| * (|q| + |zero_point|) + |offset|.
  std::span<const double> Magnitudes(Frame& frame) const;
  // The scale, and the offset if there is one.
  std::vector<Value> Factors() const;

 private:
  const Node* node_ = nullptr;
};

}  // namespace opcert
