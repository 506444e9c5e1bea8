#include "suites/bench/fma_peak.h"

#include "suites/bench/common.h"

#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "suites/bench/fma_peak.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opcert::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Returns the number of operations. Twelve chains hide the latency of two units.
double MultiplyAdds(double start, double* sink) {
  constexpr int kChains = 12;
  constexpr int kSteps = 1'000'000;
  const hn::ScalableTag<double> d;
  const auto factor = hn::Set(d, start / 2);
  hn::Vec<decltype(d)> sums[kChains];
#pragma GCC unroll 12
  for (int i = 0; i < kChains; ++i) sums[i] = hn::Set(d, start + i);
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (auto& sum : sums) sum = hn::MulAdd(factor, factor, sum);
  }
#pragma GCC unroll 12
  for (const auto& sum : sums) *sink += hn::GetLane(sum);
  return 2.0 * kChains * kSteps * static_cast<double>(hn::Lanes(d));
}

}  // namespace opcert::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opcert {

HWY_EXPORT(MultiplyAdds);

double MeasureFmaPeak() {
  double sink = 1;
  double operations = 0;
  const double seconds =
      Timed([&] { operations = HWY_DYNAMIC_DISPATCH(MultiplyAdds)(sink, &sink); });
  benchmark::DoNotOptimize(sink);
  return operations / seconds;
}

}  // namespace opcert
#endif
