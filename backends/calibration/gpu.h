// How GPU kernels compute, for the correct variants and for the faults that are seeded in them.
#pragma once

#include "backends/calibration/variant.h"

namespace opcert::calibration {

// f32 operands are truncated to TF32, as the instruction does. Attention narrows its exponentials,
// since they are operands too.
void UseTensorCore(Job& job, TensorCore core);
// On an H100, with fast math.
void UseFlashAttention(Job& job);
Declared FlashAttentionArithmetic();

Narrowing ToOwnType(const Job& job);
// As ONNX, vLLM and Liger define a norm.
void NarrowNormalized(Job& job);
// As PyTorch's group norm does on CUDA.
void NarrowStatistics(Job& job);

}  // namespace opcert::calibration
