#include "reference/primitives/quantization/gguf.h"

#include <gmock/gmock.h>

#include "reference/program/region.h"
#include "reference/program/testing.h"

namespace opcert {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Two blocks of q4_0, with the scales 0.5 and -2^-24. In both, byte i holds the codes i and 15 - i.
Value TwoBlocks(Workbench& bench) {
  std::vector<double> bytes;
  for (const int scale : {0x3800, 0x8001}) {
    for (const int byte : {scale & 255, scale >> 8}) bytes.push_back(byte);
    for (int i = 0; i < 16; ++i) bytes.push_back(i + 16 * (15 - i));
  }
  return DecodeGguf(bench.Given("w", {1, 36}, bytes, ElementType::kQ4_0));
}

TEST(DecodeGguf, ARegionMayCutBlocks) {
  Workbench bench;
  const Value w = TwoBlocks(bench);
  EXPECT_THAT(w.shape(), ElementsAre(1, 64));
  EXPECT_THAT(bench.Values(RegionOf(w, {{0, 14}, {1, 4}})), ElementsAre(3, 3.5, 3.5, 3));
  EXPECT_THAT(bench.Values(RegionOf(w, {{0, 31}, {1, 2}})), ElementsAre(-4, 0x1p-21));
}

TEST(DecodeGguf, ASubnormalScaleMayNotBeFlushed) {
  Workbench bench;
  EXPECT_EQ(bench.Ends(TwoBlocks(bench))[32], std::pair(0x1p-21, 0x1p-21));
}

TEST(DecodeGguf, RefusesPartsOfBlocksAndOtherTypes) {
  EXPECT_THAT(Refusal([] {
                DecodeGguf(Input("w", ElementType::kQ4K, {2, 150}));
              }),
              HasSubstr("whole blocks of 144 bytes"));
  EXPECT_THAT(Refusal([] {
                DecodeGguf(Input("w", ElementType::kU8, {2, 18}));
              }),
              HasSubstr("u8 is not a type of GGUF blocks"));
}

}  // namespace
}  // namespace opcert
