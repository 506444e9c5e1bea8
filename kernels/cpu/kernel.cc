#include "kernels/cpu/kernel.h"

#include "kernels/cpu/decode/streamed_product.h"
#include "kernels/cpu/ops/ops.h"

namespace opcert::kernels::cpu {
namespace {

using Maker = std::unique_ptr<Kernel> (*)(Engine&, const Problem&);

Maker ChooseConvolution(const Problem& p, bool prefers_winograd) {
  if (p.sparse > 0) return MakeSparseConvolution;
  if (p.groups > 1 && p.groups == p.x.shape[1]) return MakeDepthwise;
  constexpr std::array<int64_t, 2> kOne = {1, 1};
  constexpr std::array<int64_t, 2> kThree = {3, 3};
  const bool fits_winograd = IsFloat(p.x.type) && p.groups == 1 && p.kernel == kThree &&
                             p.stride == kOne && p.dilation == kOne;
  return prefers_winograd && fits_winograd ? MakeWinograd : MakeGemmConvolution;
}

// With few rows, reading the weights is the cost, so they are best left as narrow as they come.
Maker ChooseProduct(const Problem& p, Maker packed) {
  constexpr int64_t kCachedWeights = 8 << 20;
  const int64_t filters = p.y.shape.back();
  const int64_t rows = p.y.Count() / filters;
  const bool quantized = !IsFloat(p.w.type);
  const int64_t few = p.w.Count() > kCachedWeights ? kMostStreamedRows : quantized ? 4 : 8;
  if (!IsFloat(p.x.type) || p.w.type == Type::kF32 || rows > few) return packed;
  if (quantized) return MakeQuantizedGemv;
  return p.w.shape.size() == 2 ? MakeStreamedProduct : packed;
}

Maker Choose(const Problem& p, bool prefers_winograd) {
  switch (p.op) {
    case OpKind::kConv2d:
      return ChooseConvolution(p, prefers_winograd);
    case OpKind::kConvTranspose2d:
      return MakeTransposedConvolution;
    case OpKind::kFullyConnected:
      return ChooseProduct(p, MakeFullyConnected);
    case OpKind::kMatmul:
      return ChooseProduct(p, MakeMatmul);
    case OpKind::kMaxPool2d:
    case OpKind::kAvgPool2d:
      return MakePooling;
    case OpKind::kGroupNorm:
    case OpKind::kLayerNorm:
    case OpKind::kRmsNorm:
      return MakeNormalization;
    case OpKind::kSoftmax:
      return MakeSoftmax;
    case OpKind::kAttention:
      return p.x.shape[2] == 1 ? MakeOneQueryAttention : MakeAttention;
    case OpKind::kQuantize:
    case OpKind::kDequantize:
      return MakeConversion;
    case OpKind::kQuantParams:
      return MakeQuantParams;
    case OpKind::kAddRmsNorm:
      return MakeAddRmsNorm;
    case OpKind::kBiasGelu:
      return MakeBiasGelu;
  }
  throw Unsupported("an unknown op");
}

}  // namespace

std::unique_ptr<Kernel> Engine::Create(const Problem& problem) {
  std::unique_ptr<Kernel> kernel = Choose(problem, winograd)(*this, problem);
  if (problem.w.constant) {
    Workspace memory(isa);
    kernel->Pack(problem, memory);
  }
  return kernel;
}

void Kernel::Run(const Problem& problem) {
  scratch_.Rewind();
  if (problem.w && !problem.w.constant) Pack(problem, scratch_);
  Compute(problem);
}

}  // namespace opcert::kernels::cpu
