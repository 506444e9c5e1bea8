// Reads the weights and the output stage of conv2d, fully_connected and matmul. A filter is the
// weights of one output channel.
#pragma once

#include "kernels/cpu/workspace.h"

namespace opcert::kernels::cpu {

// Filters, the channels that each reads, and its taps.
Extent FilterExtent(const Problem& p);

// Quantized weights as unsigned bytes, [filter][channel][tap] in `layout`. Signed ones are raised
// by UnsignedShift, which the zero point must then be too.
const uint8_t* UnsignedFilters(const Problem& p, Layout layout, Workspace& memory);
constexpr int32_t UnsignedShift(Type type) {
  return type == Type::kS8 ? 128 : type == Type::kS4 ? 8 : 0;
}

// The quantization of one block of one filter, for UnsignedFilters' values.
struct BlockFactors {
  int32_t zero_point;
  float scale, offset;
};
BlockFactors FactorsOf(const Problem& p, int64_t filter, int64_t block);

// [filter][tap][channel], with any weight-only quantization undone.
const float* FloatFilters(const Isa& isa, const Problem& p, Workspace& memory);
// The same for an integer op, less the zero points.
const int16_t* CentredFilters(const Isa& isa, const Problem& p, Workspace& memory);

// The bias, the requantization and the clamp.
class OutputStage {
 public:
  void Read(const Problem& p, int64_t channels, Workspace& memory);
  const Epilogue& Get() const { return epilogue_; }
  int32_t* IntegerBias() { return bias_.As<int32_t>(); }

 private:
  Buffer bias_, multipliers_;
  Epilogue epilogue_;
};

}  // namespace opcert::kernels::cpu
