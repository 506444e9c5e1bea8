#include "backends/worker/digest.h"

#include <gtest/gtest.h>

#include <set>
#include <string>

namespace opcert::worker {
namespace {

// Two blocks and a tail.
TEST(Digest, ChangesWithEveryBitAndWithEveryPairOfSigns) {
  const std::string zeros(150, '\0');
  const auto flipped = [](std::string bytes, size_t bit) {
    bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ 1 << bit % 8);
    return bytes;
  };
  std::set<uint64_t> seen = {Digest(zeros)};
  for (size_t bit = 0; bit < 8 * zeros.size(); ++bit) {
    const std::string changed = flipped(zeros, bit);
    EXPECT_TRUE(seen.insert(Digest(changed)).second) << bit;
    for (size_t other = 15; bit % 16 == 15 && other < bit; other += 16) {
      EXPECT_NE(Digest(flipped(changed, other)), Digest(zeros)) << bit << " " << other;
    }
  }
}

}  // namespace
}  // namespace opcert::worker
