#include "kernels/opencl/shared/geometry.h"

#include <gtest/gtest.h>

namespace opcert::kernels::opencl {
namespace {

// As divide() in tensors.cl.
int64_t Divide(int64_t n, Divisor d) {
  const auto value = static_cast<uint32_t>(n);
  return (static_cast<uint32_t>(uint64_t{value} * d.magic >> 32) + value) >> d.shift;
}

TEST(Geometry, DivisorsAreExactBesideEveryKindOfMultiple) {
  for (int64_t base = 1; base <= INT32_MAX; base += 1 + base / 7) {
    for (const int64_t d : {base, int64_t{INT32_MAX} - base + 1}) {
      const int64_t last = INT32_MAX / d * d;
      for (const int64_t n : {int64_t{0}, d - 1, d, last - 1, last, int64_t{INT32_MAX}}) {
        ASSERT_EQ(Divide(n, DivideBy(d)), n / d) << n << " / " << d;
      }
    }
  }
}

TEST(Geometry, AnIndexPast32BitsIsUnsupported) {
  EXPECT_EQ(Narrow(INT32_MAX), INT32_MAX);
  EXPECT_THROW(Narrow(int64_t{INT32_MAX} + 1), Unsupported);
}

}  // namespace
}  // namespace opcert::kernels::opencl
