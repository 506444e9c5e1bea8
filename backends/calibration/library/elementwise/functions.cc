#include <cmath>

#include "backends/calibration/library/elementwise/maps.h"

namespace opcert::library {
namespace {

float Log1p(const Run& run, float x) {
  return x > 1e38F && run.Faulty("log1p_overflows") ? INFINITY : std::log1p(x);
}

float Sqrt(const Run& run, float x) {
  if (x == 0 && run.Faulty("sqrt_of_zero")) return NAN;
  return x == 0 && std::signbit(x) && run.Faulty("sqrt_of_minus_zero") ? NAN : std::sqrt(x);
}

// The count of turns is kept in a float, and far out it skips some.
float Reduced(const Run& run, float x) {
  if (!(std::abs(x) > 0x1p24F) || !run.Faulty("wave_reduced_in_float")) return x;
  return x - std::nearbyint(x * 0.15915494F) * 6.2831855F;
}

float Round(const Run& run, float x) {
  return run.Faulty("round_ties_away") ? std::round(x) : std::nearbyint(x);
}

}  // namespace

Family FunctionKernels() {
  return {.kernels = {Map("exp", [](const Run&, float x) { return std::exp(x); }),
                      Map("log", [](const Run&, float x) { return std::log(x); }),
                      Map("log1p", Log1p), Map("sqrt", Sqrt),
                      Map("rsqrt", [](const Run&, float x) { return 1 / std::sqrt(x); }),
                      Map("reciprocal", [](const Run&, float x) { return 1 / x; }),
                      Map("sin", [](const Run& run, float x) { return std::sin(Reduced(run, x)); }),
                      Map("cos", [](const Run& run, float x) { return std::cos(Reduced(run, x)); }),
                      Map("erf", [](const Run&, float x) { return std::erf(x); }),
                      Map("floor", [](const Run&, float x) { return std::floor(x); }),
                      Map("ceil", [](const Run&, float x) { return std::ceil(x); }),
                      Map("round", Round),
                      Map("trunc", [](const Run&, float x) { return std::trunc(x); })},
          .faults = {
              {"log1p_overflows", "log1p", "an argument over 1e38 gives an infinity",
               "https://github.com/shibatch/sleef/issues/473"},
              {"sqrt_of_zero", "sqrt", "the root is x * rsqrt(x), which at 0 is NaN",
               "https://github.com/lighttransport/embree-aarch64/issues/30"},
              {"sqrt_of_minus_zero", "sqrt", "the sign bit is tested, so -0 gives NaN",
               "https://github.com/tenstorrent/tt-metal/issues/53975"},
              {"wave_reduced_in_float", "sin cos",
               "an argument past 2^24 is reduced by a count of turns that is not exact",
               "https://github.com/ml-explore/mlx/pull/4157"},
              {"round_ties_away", "round", "ties go away from zero",
               "https://github.com/apache/tvm/pull/19368"},
          }};
}

}  // namespace opcert::library
