// What the primitives that map broadcast operands to one element share.
#pragma once

#include "reference/bounds/frame.h"
#include "reference/program/region.h"

namespace opcert {

// The type of a result of both: the wider float, or an integer of at least 32 bits. A constant does
// not count.
ElementType CommonType(const Value& a, const Value& b);
// Whether integer arithmetic in this type reaches both ends without wrapping, and the oracle's
// without rounding.
bool HoldsWhole(ElementType type, double low, double high);
// What a step owes if its result, within `carried`, may overflow. Only a last step that surely does
// owes anything: an infinity, if the backend propagates those.
Error Overflowing(Frame& frame, const Node* node, const Error& carried);

class Elementwise : public Node {
 public:
  explicit Elementwise(std::vector<Value> of) {
    operands = std::move(of);
    for (const Value& operand : operands) shape = BroadcastShape(shape, operand.shape());
  }

  Value Region(const Box& box, Slicer& slicer) const override {
    std::vector<Value> parts;
    parts.reserve(operands.size());
    for (const Value& operand : operands) {
      parts.push_back(slicer(operand, box.Unbroadcast(operand.shape())));
    }
    return Load(Save(), parts);
  }

 protected:
  // Calls visit(index, the index in each operand).
  template <size_t kCount, class Visit>
  void ForEach(Visit visit) const {
    std::array<Shape, kCount> strides;
    for (size_t k = 0; k < kCount; ++k) strides[k] = BroadcastStrides(operands[k].shape(), shape);
    Walk(shape, strides, visit);
  }
};

// One element of an operand, as a rule sees it.
struct Uncertain {
  double value;
  Error error;
};

// An operand's values beside its errors.
class UncertainTensor {
 public:
  UncertainTensor(Frame& frame, const Value& operand)
      : values(frame.Values(operand)), errors(frame.Received(operand)) {}

  Uncertain operator[](size_t i) const { return {values[i], errors.At(i, values[i])}; }

  std::span<const double> values;
  Errors errors;
};

// The error of a result that is not finite, or of an operand without a bound. Empty for the rest.
template <class... Operands>
std::optional<Error> Degenerate(const Arithmetic& arithmetic, double value,
                                const Operands&... operands) {
  if (std::isfinite(value) && !(operands.error.HasNoBound() || ...)) [[likely]] {
    return std::nullopt;
  }
  if ((operands.error.IsAnything() || ...)) return Error::Anything();
  if (std::isfinite(value)) {
    return arithmetic.MayOverflow(std::abs(value)) ? Error::Anything() : Error::Unbounded();
  }
  if (std::isnan(value)) {
    const bool given = (!std::isfinite(operands.value) || ...);
    const bool certain = given || (operands.error.IsExact(operands.value) && ...);
    return certain ? arithmetic.Nonfinite(value) : Error::Anything();
  }
  return (operands.error.HasNoBound() || ...) ? Error::Anything() : Error::Exact(value);
}

}  // namespace opcert
