#include "reference/dense/contraction.h"

#include <gtest/gtest.h>

#include <cmath>

namespace opcert {
namespace {

std::vector<double> SmallIntegers(int64_t count, int64_t period) {
  std::vector<double> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = static_cast<double>(i * i % period - 3);
  return values;
}

// Sums of small integers are exact in any order.
void CheckProduct(int64_t rows, int64_t columns, int64_t length, Terms terms) {
  const std::vector<double> x = SmallIntegers(rows * length, 11);
  const std::vector<double> w = SmallIntegers(columns * length, 13);
  std::vector<double> expected(rows * columns);
  for (int64_t i = 0; i < rows * columns; ++i) {
    for (int64_t k = 0; k < length; ++k) {
      const double product = x[i / columns * length + k] * w[i % columns * length + k];
      expected[i] += terms == Terms::kProducts     ? product
                     : terms == Terms::kMagnitudes ? std::abs(product)
                                                   : product * product;
    }
  }
  std::vector<double> actual(expected.size(), -1);
  Contract({{Multiples(rows, length), Multiples(length, 1), Multiples(rows, columns)},
            {Multiples(columns, length), Multiples(length, 1), Multiples(columns, 1)},
            {{0, 0, 0}}},
           terms, x, w, actual);
  EXPECT_EQ(actual, expected) << rows << "x" << length << " by " << columns;
}

TEST(Contraction, FormsEachKindOfSumOnEveryPath) {
  for (const Terms terms : {Terms::kProducts, Terms::kMagnitudes, Terms::kSquares}) {
    for (const int64_t rows : {1, 7, 8, 19}) {
      for (const int64_t columns : {1, 9, 27}) {
        for (const int64_t length : {1, 31, 32, 47, 4099})
          CheckProduct(rows, columns, length, terms);
      }
    }
  }
}

TEST(Contraction, ReadsAFewElementsOfALargeOperand) {
  std::vector<double> x(200);
  for (size_t i = 0; i < x.size(); ++i) x[i] = -static_cast<double>(i + 1);
  const std::vector<double> w = {1, 1000, 1000000};
  Contraction contraction = {
      {{0, 1}, {0, 50, 101}, {0, 1}}, {{0}, {0, 1, 2}, {0}}, {{0, 0, 0}, {97, 0, 2}}};
  std::vector<double> sums(4);
  Contract(contraction, Terms::kProducts, x, w, sums);
  EXPECT_EQ(sums, (std::vector<double>{-102051001, -103052002, -199148098, -200149099}));
  // Zeros lie at 0, at 101 to 198 and after 298.
  contraction.padding = {{1, 199}, 300};
  Contract(contraction, Terms::kMagnitudes, x, w, sums);
  EXPECT_EQ(sums, (std::vector<double>{50000, 51001, 97, 101000098}));
}

}  // namespace
}  // namespace opcert
