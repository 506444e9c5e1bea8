// Highway includes this file once per target.
#include "kernels/cpu/stream/loops.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/cpu/stream/folds.h"
#include "kernels/cpu/stream/integers.h"
#include "kernels/cpu/stream/tiny_floats.h"
#include "kernels/cpu/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/stream/loops.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

#include "kernels/cpu/stream/simd/lanes-inl.h"

#include "kernels/cpu/stream/simd/math-inl.h"
#include "kernels/cpu/stream/simd/wide_math-inl.h"

#include "kernels/cpu/stream/simd/codecs-inl.h"
#include "kernels/cpu/stream/simd/folds-inl.h"
#include "kernels/cpu/stream/simd/maps-inl.h"
#include "kernels/cpu/stream/simd/rotate-inl.h"
#include "kernels/cpu/stream/simd/scans-inl.h"

namespace opcert::kernels::cpu::stream::HWY_NAMESPACE {

void FillLoops(AllLoops& loops) {
  loops.lanes = Lanes();
  AddCodecs(loops);
  AddFolds(loops);
  AddMaps(loops.floats);
  AddMaps(loops.integers);
  AddScans(loops);
  loops.rotate = Rotate;
}

}  // namespace opcert::kernels::cpu::stream::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opcert::kernels::cpu::stream {
namespace {

HWY_EXPORT(FillLoops);

}  // namespace

AllLoops LoadLoops(std::string_view target) {
  const TargetScope scope(target);
  AllLoops loops{};
  HWY_DYNAMIC_DISPATCH(FillLoops)(loops);
  return loops;
}

}  // namespace opcert::kernels::cpu::stream
#endif
