#include "reference/dense/elements.h"

#include <gtest/gtest.h>

#include <vector>

#include "reference/tensor/encoding.h"
#include "reference/tensor/tensor.h"

namespace opcert {
namespace {

// Each is tried among enough others to meet the vector loop.
const std::vector<double> kValues = {0.0,     -0.0,     1,         -6,        0.75,       0.1,
                                     65504,   65519.99, 65520,     1e300,     0x1p-14,    0x1.002p0,
                                     0x1p-15, -1e-300,  0x1.006p0, kInfinity, -kInfinity, kNan};

TEST(Elements, FindTheLargestAndTheFinest) {
  for (const double value : kValues) {
    std::vector<double> values(37);
    values[20] = value;
    EXPECT_EQ(LargestMagnitude(values), std::isnan(value) ? kInfinity : std::abs(value));
    EXPECT_EQ(FinestGranule(values), Granule(value)) << value;
  }
}

TEST(Elements, RoundToNearestAndNeverToASubnormal) {
  for (const FloatFormat format : {kF16, kBf16, kF32}) {
    for (const double value : kValues) {
      std::vector<double> values(37, value);
      RoundToNormal(format, values);
      const bool tiny = value != 0 && std::abs(value) < format.Tiny();
      const double right = tiny ? std::copysign(format.Tiny(), value) : RoundNearest(value, format);
      EXPECT_EQ(std::bit_cast<uint64_t>(values[20]), std::bit_cast<uint64_t>(right)) << value;
    }
  }
}

TEST(Elements, RoundToEightBitsAsOneValueDoes) {
  std::vector<double> tried = kValues;
  // Every number and every tie of these formats, with a neighbour on each side.
  for (int exponent = -20; exponent < 18; ++exponent) {
    for (int step = -64; step < 64; ++step) tried.push_back(step * Pow2(exponent - 5));
  }
  for (const TypeRow& row : kTypeTable) {
    const ElementType type = row.type;
    if (IsBlock(type) || !IsMiniFloat(type)) continue;
    for (const double value : tried) {
      std::vector<double> values(37, value);
      RoundToMini(type, values);
      const bool finite = std::isfinite(value);
      const double right =
          RoundTo(type, finite ? std::clamp(value, Lowest(type), Highest(type)) : value);
      ASSERT_EQ(std::bit_cast<uint64_t>(values[20]), std::bit_cast<uint64_t>(right))
          << row.name << " " << value;
    }
  }
}

TEST(Elements, EveryNumberOfSixteenBitsSurvivesARoundTrip) {
  for (const ElementType type : {ElementType::kF16, ElementType::kBf16}) {
    std::vector<uint16_t> words(1 << 16);
    for (size_t i = 0; i < words.size(); ++i) words[i] = i;
    std::vector<double> values(words.size());
    DecodeAll(type, reinterpret_cast<const char*>(words.data()), values);
    EncodeAll(type, values, reinterpret_cast<char*>(words.data()));
    for (size_t i = 0; i < words.size(); ++i) {
      ASSERT_TRUE(std::isnan(values[i]) ? std::isnan(Decode(type, words[i])) : words[i] == i) << i;
    }
  }
}

}  // namespace
}  // namespace opcert
