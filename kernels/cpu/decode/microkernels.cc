// Highway includes this file once per target.
#include "kernels/cpu/decode/microkernels.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "kernels/cpu/isa.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/decode/microkernels.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

#include "kernels/cpu/simd/vector-inl.h"

#include "kernels/cpu/decode/streaming-inl.h"
#include "kernels/cpu/simd/convert-inl.h"

#include "kernels/cpu/decode/block_formats-inl.h"
#include "kernels/cpu/decode/element_formats-inl.h"

#include "kernels/cpu/decode/code_product-inl.h"
#include "kernels/cpu/decode/panel_product-inl.h"
#include "kernels/cpu/decode/row_products-inl.h"

namespace opcert::kernels::cpu::HWY_NAMESPACE {

DecodeIsa MakeDecodeIsa() {
  using namespace decode;
  return {.lanes = Width(),
          .f32 = KernelsOfRows<StoredF32>(),
          .f16 = KernelsOfRows<StoredHalf<F16>>(),
          .bf16 = KernelsOfRows<StoredHalf<Bf16>>(),
          .s8 = KernelsOfRows<StoredS8>(),
          .e4m3fn = KernelsOfRows<StoredE4m3fn>(),
          .e5m2 = KernelsOfRows<StoredE5m2>(),
          .e4m3fnuz = {.widen = WidenRow<StoredFnuz<3, 8>>},
          .e5m2fnuz = {.widen = WidenRow<StoredFnuz<2, 16>>},
          .codes_4bit = MultiplyCodes<4>,
          .codes_8bit = MultiplyCodes<8>,
          .q4_0 = KernelOfBlocks<Q40>("panels_q4_0"),
          .q8_0 = KernelOfBlocks<Q80>("panels_q8_0"),
          .q4_k = KernelOfBlocks<Q4K>("panels_q4_k"),
          .q6_k = KernelOfBlocks<Q6K>("panels_q6_k"),
          .quantize = QuantizeRuns};
}

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opcert::kernels::cpu {
namespace {

HWY_EXPORT(MakeDecodeIsa);

}  // namespace

DecodeIsa LoadDecodeIsa(std::string_view target) {
  const TargetScope scope(target);
  return HWY_DYNAMIC_DISPATCH(MakeDecodeIsa)();
}

const RowKernels& DecodeIsa::RowsOf(Type type) const {
  using enum Type;
  const std::pair<Type, const RowKernels*> table[] = {
      {kF32, &f32},       {kF16, &f16},   {kBf16, &bf16},         {kS8, &s8},
      {kE4m3fn, &e4m3fn}, {kE5m2, &e5m2}, {kE4m3fnuz, &e4m3fnuz}, {kE5m2fnuz, &e5m2fnuz}};
  for (const auto& [stored, kernels] : table) {
    if (stored == type) return *kernels;
  }
  throw Unsupported("weights or keys of this type");
}

const BlockKernel& DecodeIsa::BlocksOf(Type type) const {
  if (type == Type::kQ4_0) return q4_0;
  if (type == Type::kQ8_0) return q8_0;
  if (type == Type::kQ4K) return q4_k;
  if (type == Type::kQ6K) return q6_k;
  throw Unsupported("GGUF types other than q4_0, q8_0, q4_k and q6_k");
}

}  // namespace opcert::kernels::cpu
#endif
