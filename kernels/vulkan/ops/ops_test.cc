#include "kernels/vulkan/ops/ops.h"

#include <gtest/gtest.h>

namespace opcert::kernels::vulkan {
namespace {

// The suites reach only small dividends, where a poor multiplier would still do.
TEST(DivisorTest, IsExactRoundTheLastMultipleBelow2To31) {
  for (const int64_t size : {1, 2, 3, 7, 641, 4096, 4097, 128256, (1 << 29) + 1, (1 << 30) - 1}) {
    const Divisor divisor = DivisorOf(size);
    const int64_t last = INT32_MAX / size * size;
    for (const int64_t index : {size - 1, size, last - 1, last, int64_t{INT32_MAX}}) {
      const uint64_t product = 2 * index * uint64_t{static_cast<uint32_t>(divisor.multiplier)};
      EXPECT_EQ(product >> (32 + divisor.shift), static_cast<uint64_t>(index / size))
          << index << " / " << size;
    }
  }
}

}  // namespace
}  // namespace opcert::kernels::vulkan
