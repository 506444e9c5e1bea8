// One maker for each family of kernels. Engine::Create chooses between them.
#pragma once

#include "kernels/cpu/kernel.h"

namespace opcert::kernels::cpu {

std::unique_ptr<Kernel> MakeGemmConvolution(Engine& engine, const Problem& problem);
std::unique_ptr<Kernel> MakeWinograd(Engine& engine, const Problem& problem);
std::unique_ptr<Kernel> MakeSparseConvolution(Engine& engine, const Problem& problem);
std::unique_ptr<Kernel> MakeDepthwise(Engine& engine, const Problem& problem);
std::unique_ptr<Kernel> MakeTransposedConvolution(Engine& engine, const Problem& problem);
std::unique_ptr<Kernel> MakePooling(Engine& engine, const Problem& problem);
std::unique_ptr<Kernel> MakeFullyConnected(Engine& engine, const Problem& problem);
std::unique_ptr<Kernel> MakeMatmul(Engine& engine, const Problem& problem);
std::unique_ptr<Kernel> MakeQuantizedGemv(Engine& engine, const Problem& problem);
std::unique_ptr<Kernel> MakeStreamedProduct(Engine& engine, const Problem& problem);
std::unique_ptr<Kernel> MakeNormalization(Engine& engine, const Problem& problem);
std::unique_ptr<Kernel> MakeSoftmax(Engine& engine, const Problem& problem);
std::unique_ptr<Kernel> MakeAttention(Engine& engine, const Problem& problem);
std::unique_ptr<Kernel> MakeOneQueryAttention(Engine& engine, const Problem& problem);
std::unique_ptr<Kernel> MakeConversion(Engine& engine, const Problem& problem);
std::unique_ptr<Kernel> MakeQuantParams(Engine& engine, const Problem& problem);
std::unique_ptr<Kernel> MakeAddRmsNorm(Engine& engine, const Problem& problem);
std::unique_ptr<Kernel> MakeBiasGelu(Engine& engine, const Problem& problem);

// The x of fully_connected or matmul, as row-major rows of the reduction's length.
const void* ReadRows(const Problem& p, Workspace& memory);

}  // namespace opcert::kernels::cpu
