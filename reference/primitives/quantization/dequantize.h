#pragma once

#include <span>

#include "reference/program/value.h"

namespace opcert {

class Frame;

// (q - zero_point) * scale + offset as f32, with the products formed in any order. All broadcast,
// and the offset may be absent.
Value Dequantize(const Value& q, const Value& scale, const Value& zero_point,
                 const Value& offset = {});

// Given weights, or activations, that a product takes in their quantized form. A kernel may factor
// the scale and the zero point out of the sum, so the product's rule accounts for the
// dequantization. The scale may be quantized in its turn.
class QuantizedWeights {
 public:
  explicit QuantizedWeights(const Value& weights);

  explicit operator bool() const { return node_ != nullptr; }
  // For each weight, |scale| * (|q| + |zero_point|) + |offset|.
  std::span<const double> Magnitudes(Frame& frame) const;
  // The scale, and the offset if there is one.
  std::vector<Value> Factors() const;
  // Whether every zero point and offset is 0.
  bool IsSymmetric(Frame& frame) const;
  // The smallest normal number of q's type times the largest scale, or 0 for an integer.
  double LeastNormal(Frame& frame) const;
  // For each weight, the size below which it may be lost in a type whose normal numbers end at
  // `tiny`. That is more than `tiny` where its scale or offset underflows.
  std::vector<double> UnderflowLimits(Frame& frame, double tiny) const;
  // For each weight of a GGUF block, scale * q. Empty for other weights.
  std::vector<double> Uncentred(Frame& frame) const;

 private:
  const Node* node_ = nullptr;
};

}  // namespace opcert
