// Highway includes this file once per target. It is the only one that compiles vector code.
#include "kernels/cpu/isa.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <stdexcept>
#include <type_traits>

// Register tiles are arrays of vectors, which scalable vectors cannot form.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/isa.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

#include "kernels/cpu/simd/vector-inl.h"

#include "kernels/cpu/simd/convert-inl.h"
#include "kernels/cpu/simd/gemm-inl.h"
#include "kernels/cpu/simd/normalize-inl.h"
#include "kernels/cpu/simd/softmax-inl.h"
#include "kernels/cpu/simd/sparse-inl.h"
#include "kernels/cpu/simd/window-inl.h"
#include "kernels/cpu/simd/winograd-inl.h"

// It uses softmax's exponential.
#include "kernels/cpu/simd/fused-inl.h"

namespace opcert::kernels::cpu::HWY_NAMESPACE {

int64_t FillIsa(Isa& isa) {
  isa.lanes = kLanes;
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

std::string NameOf(int64_t target) {
  std::string name = hwy::TargetName(target);
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  return name;
}

}  // namespace

std::vector<std::string> IsaNames() {
  std::vector<std::string> names;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) names.push_back(NameOf(target));
  return names;
}

Isa LoadIsa(std::string_view name) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (NameOf(target) != name) continue;
    // Highway's choice is process-wide, so it is narrowed only while the table is filled.
    Isa isa{};
    hwy::SetSupportedTargetsForTest(target);
    isa.name = NameOf(HWY_DYNAMIC_DISPATCH(FillIsa)(isa));
    hwy::SetSupportedTargetsForTest(0);
    return isa;
  }
  throw std::invalid_argument("this machine has no SIMD target '" + std::string(name) + "'");
}

std::string HighwayVersion() {
  return std::to_string(HWY_MAJOR) + "." + std::to_string(HWY_MINOR) + "." +
         std::to_string(HWY_PATCH);
}

}  // namespace opcert::kernels::cpu
#endif
