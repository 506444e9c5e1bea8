#include "reference/tensor/float_format.h"

#include <gtest/gtest.h>

#include "reference/tensor/encoding.h"
#include "reference/tensor/layout.h"

namespace opcert {
namespace {

TEST(FloatFormat, EveryHalfSurvivesARoundTripAndTiesGoToEven) {
  for (const ElementType type : {ElementType::kF16, ElementType::kBf16}) {
    for (uint32_t bits = 0; std::isfinite(Decode(type, bits + 1)); ++bits) {
      const double value = Decode(type, bits);
      const double next = Decode(type, bits + 1);
      ASSERT_EQ(Encode(type, value), bits);
      ASSERT_EQ(Encode(type, -value), bits | 0x8000);
      ASSERT_EQ(RoundTo(type, (value + next) / 2), bits % 2 ? next : value);
      ASSERT_EQ(RoundDown((value + 3 * next) / 4, FormatOf(type)), value);
      ASSERT_EQ(RoundUp((3 * value + next) / 4, FormatOf(type)), next);
    }
  }
}

TEST(FloatFormat, OverflowStartsHalfAStepAboveTheLargest) {
  EXPECT_EQ(RoundNearest(65519, kF16), 65504);
  EXPECT_EQ(RoundNearest(-65520, kF16), -kInfinity);
}

TEST(FloatFormat, GranuleDividesTheValue) {
  EXPECT_EQ(Granule(6), 2);
  EXPECT_EQ(Granule(-0.75), 0.25);
  EXPECT_EQ(Granule(8), 8);
  for (const double value : {0.0, -kInfinity, kNan}) EXPECT_EQ(Granule(value), kInfinity);
}

TEST(Layout, PlacesChannelsAsDocumented) {
  Tensor tensor{{"x", ElementType::kU8, {1, 5, 1, 2}, Layout::kNhwc},
                {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}};
  EXPECT_EQ(Pack(tensor), std::string({1, 3, 5, 7, 9, 2, 4, 6, 8, 10}));
  tensor.layout = Layout::kNc4hw4;
  EXPECT_EQ(Pack(tensor), std::string({1, 3, 5, 7, 2, 4, 6, 8, 9, 0, 0, 0, 10, 0, 0, 0}));
  EXPECT_EQ(Unpack(tensor, Pack(tensor)), tensor.values);
}

TEST(Layout, PacksTheLowNibbleFirst) {
  const Tensor tensor{{"w", ElementType::kS4, {3}}, {-8, 7, -1}};
  EXPECT_EQ(Pack(tensor), "\x78\x0F");
  EXPECT_EQ(Unpack(tensor, Pack(tensor)), tensor.values);
}

}  // namespace
}  // namespace opcert
