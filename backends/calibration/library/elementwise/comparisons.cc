#include <cmath>

#include "backends/calibration/library/elementwise/maps.h"

namespace opcert::library {
namespace {

bool DropsNan(const Run& run, double a) {
  return std::isnan(a) && run.Faulty("extremum_scalar_drops_nan") && run["b"].Count() == 1;
}

void Where(Run& run) {
  const Array& condition = run["condition"];
  const Array& a = run["a"];
  const Array& b = run["b"];
  Array& y = run.Out();
  for (int64_t i = 0; i < y.Count(); ++i) {
    y[i] = (condition.Broadcast(y, i) != 0 ? a : b).Broadcast(y, i);
  }
}

void Clamp(Run& run) {
  const Array& x = run["x"];
  const Array& low = run["low"];
  const Array& high = run["high"];
  Array& y = run.Out();
  for (int64_t i = 0; i < y.Count(); ++i) {
    y[i] = Smaller(Larger(x.Broadcast(y, i), low.Broadcast(y, i)), high.Broadcast(y, i));
  }
}

}  // namespace

Family ComparisonKernels() {
  return {.kernels = {Zip("equal", [](const Run&, auto a, auto b) { return a == b; }),
                      Zip("not_equal", [](const Run&, auto a, auto b) { return a != b; }),
                      Zip("less", [](const Run&, auto a, auto b) { return a < b; }),
                      Zip("less_equal", [](const Run&, auto a, auto b) { return a <= b; }),
                      Zip("greater", [](const Run&, auto a, auto b) { return a > b; }),
                      Zip("greater_equal", [](const Run&, auto a, auto b) { return a >= b; }),
                      Zip("minimum", [](const Run& run, auto a,
                                        auto b) { return DropsNan(run, a) ? b : Smaller(a, b); }),
                      Zip("maximum", [](const Run& run, auto a,
                                        auto b) { return DropsNan(run, a) ? b : Larger(a, b); }),
                      {"where", Where},
                      {"clamp", Clamp}},
          .faults = {{"extremum_scalar_drops_nan", "minimum maximum",
                      "NaN is lost where the second operand is one element",
                      "https://github.com/microsoft/onnxruntime/issues/21455"}}};
}

}  // namespace opcert::library
