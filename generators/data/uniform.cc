#include "generators/data/uniform.h"

#include "generators/data/filling.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "generators/data/uniform.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opcert::HWY_NAMESPACE {

void DrawUniform(double low, double high, Random random, std::span<double> values) {
  for (double& value : values) value = random.Real(low, high);
}

}  // namespace opcert::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opcert {

HWY_EXPORT(DrawUniform);

void FillUniform(double low, double high, Random& random, Tensor& tensor) {
  FillParts(tensor, [low, high, start = random](int64_t first, std::span<double> part) {
    HWY_DYNAMIC_DISPATCH(DrawUniform)(low, high, start.After(first), part);
  });
  random = random.After(ElementCount(tensor.shape));
}

}  // namespace opcert
#endif
