#include <gmock/gmock.h>

#include <set>

#include "generators/case/case_line.h"
#include "generators/case/inputs.h"
#include "generators/draw/schedule.h"
#include "generators/views/in_place.h"
#include "generators/views/places.h"
#include "generators/views/view_keys.h"
#include "reference/input_error.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<Place> Places(const std::string& line) {
  const Case test = ParseCase(line);
  return PlacesOf(*test.kind, test.params, test.Describe());
}

TEST(Views, EachWordKeepsItsStrides) {
  const std::tuple<std::string, Shape, int64_t> words[] = {
      {"offset", {12, 4, 1}, 3},        {"padded", {24, 8, 1}, 0},
      {"sliced", {28, 7, 1}, 8},        {"permuted", {4, 8, 1}, 0},
      {"packed", {24, 8, 1}, 4},        {"broadcast", {0, 4, 1}, 0},
      {"stepped", {24, 8, 2}, 0},       {"transposed", {12, 1, 3}, 0},
      {"channels_last", {12, 1, 3}, 0}, {"broadcast_last", {3, 1, 0}, 0},
      {"far31", {2147483712, 4, 1}, 0}, {"far32", {4294967360, 4, 1}, 0},
      {"100,5,1", {100, 5, 1}, 0}};
  for (const auto& [word, strides, offset] : words) {
    const Place place = Places("softmax x=2x3x4 view_x=" + word)[0];
    EXPECT_EQ(place.strides, strides) << word;
    EXPECT_EQ(place.offset, offset) << word;
    EXPECT_EQ(place.far, word.starts_with("far")) << word;
  }
  EXPECT_THAT(Places("maxpool2d x=1x3x2x5 k=1 layout=nhwc view_x=padded")[0].strides,
              ElementsAre(80, 1, 40, 8));
}

TEST(Views, PackedInputsAreOneProjection) {
  const std::vector<Place> places =
      Places("attention x=2x4x5x8 kv_heads=2 view_x=packed view_key=packed view_value=packed");
  for (size_t i = 0; i < 3; ++i) {
    EXPECT_THAT(places[i].strides, ElementsAre(320, 8, 64, 1));
    EXPECT_EQ(places[i].offset, Shape({0, 32, 48})[i]);
    EXPECT_EQ(places[i].buffer.value_or(i), 0);
  }
}

TEST(Views, TheirGapsCountAsMemory) {
  const auto bytes = [](const std::string& keys) {
    const std::string line = "add_rms_norm x=3x4 " + keys;
    return ViewBytes(ParseCase(line).Describe(), Places(line));
  };
  EXPECT_EQ(bytes(""), 0);
  EXPECT_EQ(bytes("view_x=packed view_residual=packed"), 0);
  EXPECT_EQ(bytes("view_x=padded"), 2 * 4 * 4);
  EXPECT_EQ(bytes("view_y=transposed"), 3 * 4 * 4);
  EXPECT_EQ(bytes("view_x=far32"), 3 * 8192);
}

TEST(Views, ElementsAtOneAddressHaveOneValue) {
  // The larger is made on demand.
  for (const int64_t rows : {3, 300'000}) {
    const Case test =
        ParseCase(fmt::format("add_rms_norm x={}x4 view_x=broadcast view_residual=x", rows));
    const Inputs inputs = MakeInputs(test, test.Describe());
    const std::vector<double> x = inputs["x"].All();
    EXPECT_TRUE(std::equal(x.begin() + 4, x.end(), x.begin()));
    EXPECT_NE(x[0], x[1]);
    EXPECT_TRUE(x == inputs["residual"].All());
    EXPECT_FALSE(inputs.random_signs);
  }
}

TEST(Views, BadOnesAreRefusedWithTheirCause) {
  const std::pair<const char*, const char*> lines[] = {
      {"softmax x=4 view_x=transposed", "view_x=transposed needs 2 or more axes, but x is 4"},
      {"softmax x=2x4 view_x=8", "one stride for each axis of 2x4"},
      {"softmax x=2x4 view_x=3,1", "overlap"},
      {"softmax x=2x4 view_x=-4,1", "out of range"},
      {"softmax x=2x4 view_y=0,1", "repeats elements"},
      {"softmax x=2x4 view_y=broadcast", "unknown"},
      {"softmax x=2x4 view_x=broadcast view_y=x", "would write to elements that repeat"},
      {"softmax x=9000x4 view_x=far31", "may have 8192"},
      {"softmax x=2x2x2 view_x=4000000000,1000000000,1", "more than one axis"},
      {"softmax x=2x2 view_x=broadcast values.x=1,2,3,4", "positions 0 and 2"},
      {"softmax x=2x4 view_x=permuted then_x=2x2x4", "3 or more axes"},
      {"softmax x=2x2x4 view_x=permuted then_x=2x4", "3 or more axes"},
      {"softmax x=2x4 axis=5 view_x=padded expect=invalid", "takes no views"},
      {"softmax x=2x4 reuse=buffers then_x=3x4", "reuse keeps the buffers"},
      {"add_rms_norm x=2x4 view_y=x view_sum=x", "would overwrite the output y"},
      {"add_rms_norm x=2x4 view_residual=x values.residual=1", "the values of x"},
      {"add_rms_norm x=2x4 view_x=packed view_gamma=packed", "number of axes of x"},
      {"attention x=1x1x2x4 keys=3 view_key=x", "one type, shape and layout"},
      {"attention x=1x1x2x4 view_mask=padded", "the case has no mask"},
      {"maxpool2d x=1x4x2x2 k=1 layout=nc4hw4 view_x=padded", "without blocks"},
      {"fully_connected x=2x4 oc=2 wtype=s4 view_w=padded", "whole bytes"}};
  for (const auto& [line, cause] : lines) {
    EXPECT_THAT([text = line] { ParseCase(text); },
                testing::ThrowsMessage<InputError>(HasSubstr(cause)))
        << line;
  }
}

TEST(Views, OnlyRowWiseProgramsWorkInPlace) {
  const Value x = Input("x", ElementType::kF32, {4, 4});
  const Value w = Input("w", ElementType::kF32, {4, 4});
  EXPECT_TRUE(WorksRowByRow({x * w, Softmax(x, -1)}));
  EXPECT_FALSE(WorksRowByRow({Softmax(x, 0)}));
  EXPECT_FALSE(WorksRowByRow({MatMul(x, w)}));
  EXPECT_FALSE(WorksRowByRow({x + Permute(x, {1, 0})}));
}

TEST(Views, SweepsDrawEveryWordInLinesThatReadBack) {
  std::set<std::string> drawn;
  for (const CaseKind& kind : AllCaseKinds()) {
    // A signature alone does not say whether two tensors can have one type and shape.
    const std::string_view op = kind.op->name;
    const bool can_alias = !kind.spec || op == "add" || op == "add_rms_norm" || op == "bias_gelu";
    for (const Views views :
         {Views::kOuter, Views::kAny, Views::kFar, Views::kAliased, Views::kAliasedOuter}) {
      if (!TakesViews(kind, views) || (views >= Views::kAliased && !can_alias)) continue;
      int without = 0;
      for (const Case& test : ScheduleBlock({.kind = &kind, .views = views}, 0, 20)) {
        EXPECT_EQ(CaseLine(ParseCase(CaseLine(test))), CaseLine(test));
        without += !HasViews(kind, test.params);
        for (const Key& key : ViewKeysOf(kind)) drawn.emplace(test.params.Word(key.name));
      }
      EXPECT_LE(without, 2) << kind.op->name << " " << static_cast<int>(views);
    }
  }
  const std::span<const Key> keys = ViewKeysOf(FindCaseKind("add_rms_norm"));
  for (const std::string& word : keys.back().words) {
    EXPECT_TRUE(drawn.contains(word)) << word;
  }
  EXPECT_THAT(drawn, testing::IsSupersetOf({"packed", "broadcast", "broadcast_last", "key"}));
}

}  // namespace
}  // namespace opcert
