#include "reference/primitives/products/matmul_by_id.h"

#include <gmock/gmock.h>

#include "reference/program/file.h"
#include "reference/program/region.h"
#include "reference/program/testing.h"

namespace opcert {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class ByIdTest : public testing::Test, public Workbench {
 protected:
  // Each element is its coordinate along the first axis.
  Value Large(std::string_view name, const Shape& shape) {
    const int64_t slice = ElementCount(shape) / shape[0];
    const auto source = [this, slice](int64_t first, std::span<double> out) {
      read_ += std::ssize(out);
      for (double& value : out) {
        const int64_t coordinate = first++ / slice;
        value = static_cast<double>(coordinate);
      }
    };
    inputs.tensors.push_back({{.name = name, .shape = shape}, {}, source});
    return Input(std::string(name), ElementType::kF32, shape);
  }

  int64_t read_ = 0;
};

TEST_F(ByIdTest, HasTheBoundsOfAPlainProduct) {
  const Value x = Tanh(Given("x", {1, 3}, {0.1, -0.7, 0.4}));
  const Value w = Given("w", {2, 2, 3}, {1, 2, 3, 4, 5, 6, 0.3, 0.2, -0.1, 0.6, 0.7, 0.9});
  const Value y = MatMulById(x, w, Given("ids", {1}, {1}, ElementType::kS32));
  const Value plain = MatMul(x, Slice(w, 0, 1, 2), {.transpose_w = true});
  EXPECT_EQ(Ends(y), Ends(plain));
  declared.operands = kBf16;
  EXPECT_EQ(Ends(y), Ends(plain));
  EXPECT_THAT(Refusal([&] { Values(MatMulById(x, w, Indices({1}, {2}))); }),
              HasSubstr("the index 2 is out of range"));
}

TEST_F(ByIdTest, ReadsEachChosenMatrixOnceAndNoOther) {
  const Value x = Given("x", {64}, std::vector<double>(64, 1));
  const Value y = MatMulById(x, Large("w", {100'000, 2, 64}), Indices({3}, {7, 99'999, 7}));
  EXPECT_THAT(Values(y), ElementsAre(448, 448, 64 * 99'999, 64 * 99'999, 448, 448));
  EXPECT_EQ(read_, 2 * 2 * 64);
  EXPECT_EQ(Values(ParseProgram(ProgramText({y}))[0]), Values(y));
  EXPECT_EQ(Expectation({y}, inputs).PreciseValue(0, 3), 64 * 99'999);
}

TEST_F(ByIdTest, ARegionOfALookupReadsOnlyItsRows) {
  const Value rows = Take(Large("table", {100'000, 32}), 0, Indices({3}, {5, -1, 70}));
  const Value part = RegionOf(rows, {{1, 8}, {2, 16}});
  const std::vector<double> values = Values(part);
  EXPECT_EQ(read_, 2 * 16);
  EXPECT_EQ(values.front(), 99'999);
  EXPECT_EQ(Ends(part).back(), std::pair(70.0, 70.0));
}

}  // namespace
}  // namespace opcert
