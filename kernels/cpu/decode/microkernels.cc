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
  return {.lanes = Lanes(),
          .f32 = KernelsOfRows<StoredF32>(),
          .f16 = KernelsOfRows<StoredHalf<F16>>(),
          .bf16 = KernelsOfRows<StoredHalf<Bf16>>(),
          .s8 = KernelsOfRows<StoredS8>(),
          .e4m3fn = KernelsOfRows<StoredE4m3fn>(),
          .e5m2 = KernelsOfRows<StoredE5m2>(),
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
  if (type == Type::kF32) return f32;
  if (type == Type::kF16) return f16;
  if (type == Type::kBf16) return bf16;
  if (type == Type::kS8) return s8;
  if (type == Type::kE4m3fn) return e4m3fn;
  if (type == Type::kE5m2) return e5m2;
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
