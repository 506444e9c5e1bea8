// Highway includes this file once per target.
#include "kernels/cpu/isa.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <type_traits>

#include "kernels/cpu/amx.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/isa.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

#include "kernels/cpu/simd/vector-inl.h"
#include "kernels/cpu/stream/simd/lanes-inl.h"
#include "kernels/cpu/stream/simd/math-inl.h"

#include "kernels/cpu/simd/convert-inl.h"
#include "kernels/cpu/simd/fused-inl.h"
#include "kernels/cpu/simd/gemm-inl.h"
#include "kernels/cpu/simd/normalize-inl.h"
#include "kernels/cpu/simd/softmax-inl.h"
#include "kernels/cpu/simd/sparse-inl.h"
#include "kernels/cpu/simd/window-inl.h"
#include "kernels/cpu/simd/winograd-inl.h"

namespace opcert::kernels::cpu::HWY_NAMESPACE {

int64_t FillIsa(Isa& isa) {
  isa.lanes = Lanes();
  AddConversions(isa);
  AddFused(isa);
  AddGemm(isa);
  AddNormalization(isa);
  AddSoftmax(isa);
  AddWindows(isa);
  isa.sparse = Sparse;
  isa.winograd_input = WinogradInput;
  isa.winograd_output = WinogradOutput;
  return HWY_TARGET;
}

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opcert::kernels::cpu {
namespace {

HWY_EXPORT(FillIsa);

}  // namespace

Isa LoadIsa(std::string_view name) {
  Isa isa{.amx = name == kAmx};
  if (isa.amx) EnableAmx();
  const TargetScope scope(isa.amx ? IsaNames().at(0) : name);
  isa.name = TargetName(HWY_DYNAMIC_DISPATCH(FillIsa)(isa));
  return isa;
}

}  // namespace opcert::kernels::cpu
#endif
