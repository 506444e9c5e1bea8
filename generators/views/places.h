// What the view keys of a case come to: the strides and the buffer of each tensor.
#pragma once

#include <optional>
#include <vector>

#include "generators/case/op_generator.h"

namespace opcert {

struct Place {
  Shape strides;       // Per logical axis, in elements.
  int64_t offset = 0;  // From the start of the buffer.
  bool view = false;   // Its strides are not dense, or it is only part of its buffer.
  bool far = false;    // Most of its buffer is addresses alone.
  // Earlier tensors: the first in its buffer, and the first with the very same elements.
  std::optional<size_t> buffer;
  std::optional<size_t> same_as;

  // Whether its elements repeat along some axis of this shape.
  bool Repeats(const Shape& shape) const;
};

// For the inputs of a valid signature, then its outputs. Empty if no view key is set. Throws
// InputError for a view that cannot be.
std::vector<Place> PlacesOf(const CaseKind& kind, const Params& params, const Signature& signature);

// At most what views add to a worker's memory: their gaps, and outputs that it cannot free as it
// sends them.
int64_t ViewBytes(const Signature& signature, const std::vector<Place>& places);

// Tensors as PlacesOf numbers them.
inline const TensorSpec& TensorAt(const Signature& signature, size_t index) {
  const size_t inputs = signature.inputs.size();
  return index < inputs ? signature.inputs[index] : signature.outputs[index - inputs];
}

}  // namespace opcert
