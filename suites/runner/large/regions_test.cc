#include <gmock/gmock.h>

#include "generators/case/case_line.h"
#include "reference/program/builder.h"
#include "suites/runner/large/sample.h"
#include "suites/runner/trial.h"

namespace opcert {
namespace {

TEST(Tiling, CoversEachElementOnce) {
  const Value x = Input("x", ElementType::kF32, {3, 701, 333});
  const Box part = {{1, 5, 7}, {2, 690, 301}};
  const Tiling blocks(Exp(x), part);
  ASSERT_GT(blocks.Count(), 4);
  std::vector<int> hits(ElementCount(x.shape()));
  for (int64_t block = 0; block < blocks.Count(); ++block) {
    EXPECT_EQ(blocks.BlockAt(blocks[block].start), block);
    ForEachRun(x.shape(), blocks[block], [&](int64_t, int64_t first, int64_t count) {
      for (int64_t i = first; i < first + count; ++i) ++hits[i];
    });
  }
  ForEachRun(x.shape(), part, [&](int64_t, int64_t first, int64_t count) {
    for (int64_t i = first; i < first + count; ++i) --hits[i];
  });
  EXPECT_EQ(std::ranges::count(hits, 0), std::ssize(hits));
}

TEST(Tiling, FitsTheMemoryAtRealSizes) {
  for (const char* line : {
           "matmul x=4096x4096 w=4096x14336",
           "matmul x=32x8192x128 w=32x128x8192",
           "fully_connected type=u8 x=4096x4096 oc=4096 per_channel=1",
           "conv2d x=1x128x1024x1024 oc=128 k=3 pad=same layout=nhwc",
           "conv2d x=4x256x512x512 oc=256 k=7 groups=256",
           "conv2d x=1x64x1024x1024 oc=64 k=3 wtype=s8",
           "conv_transpose2d x=1x128x512x512 oc=64 k=4 stride=2",
           "maxpool2d x=1x8x4096x4096 k=3 stride=2",
           "avgpool2d type=u8 x=1x8x4096x4096 k=3",
           "layer_norm x=16x4096x4096",
           "group_norm x=64x512x64x64 groups=32",
           "softmax x=8192x32000",
           "softmax x=4x1000x32000 axis=1",
           "add_rms_norm x=32768x4096",
           "quantize x=64x512x64x64 per_channel=1",
           "attention type=bf16 x=1x32x2048x128 kv_heads=8 mask=bool",
       }) {
    Trial trial(ParseCase(line));
    for (const Value& result : trial.stages.front().Results()) {
      EXPECT_LE(Tiling(result).Each().bytes, kBlockBytes) << line;
    }
  }
}

TEST(Tiling, CountsTheErrorsOfQuantizedActivations) {
  Trial trial(ParseCase("gguf_matmul wtype=q8_0 x=96x13824 n=1"));
  const Tiling blocks(trial.stages.front().Results()[0]);
  EXPECT_LE(blocks.Tile()[0], 24);
  // Both operands have errors, so a finer cut would nearly double the work.
  Trial both(
      ParseCase("fully_connected type=f16 x=2048x14336 oc=4096 wtype=s4 block=32 asym=zero_point"));
  EXPECT_LE(Tiling(both.stages.front().Results()[0]).Each().bytes, 2 * kBlockBytes);
}

TEST(Tiling, CutsAcrossWideGroupsIntoFewBlocks) {
  Trial trial(ParseCase("conv_transpose2d x=1x3x2x1 oc=197811 k=1 groups=3"));
  Stage& whole = trial.stages.front();
  const Tiling blocks(whole.Results()[0]);
  EXPECT_LE(blocks.Count(), 64);
  EXPECT_LE(blocks.Each().bytes, kBlockBytes);
  const Box border = {{0, 65935, 0, 0}, {1, 5, 2, 1}};
  const std::unique_ptr<Stage> part = whole.Part(0, border, true);
  const std::vector<Interval>& own = part->Allow({}).tolerances[0].allowed;
  const std::vector<Interval>& all = whole.Allow({}).tolerances[0].allowed;
  for (size_t i = 0; i < own.size(); ++i) {
    EXPECT_EQ(own[i].low, all[2 * border.start[1] + i].low);
    EXPECT_EQ(own[i].high, all[2 * border.start[1] + i].high);
  }
}

// A scale and a transform depend on elements that the region's own values do not.
TEST(Regions, AllowWhatTheWholeDoes) {
  struct Example {
    const char* line;
    const char* name;
    const char* value;
    double least_width;  // As a share of the whole's.
  };
  for (const auto& [line, name, value, least_width] : std::vector<Example>{
           {"conv2d x=1x2x200x190 oc=2 k=3x5 stride=2x1 dilation=1x2 pad=4,0,1,3", "transform",
            "fft", .99},
           {"conv2d x=1x2x200x190 oc=2 k=3 pad=1", "winograd", "6", 0.8},
           {"conv_transpose2d x=1x2x200x190 oc=2 k=4x3 stride=2x3 pad=1", "transform", "fft", 0.99},
           {"fully_connected x=600x128 oc=4 wtype=s8 data=wide", "activations", "int8", 0.99},
       }) {
    SCOPED_TRACE(line);
    Declarations declared;
    declared.Set(name, value);
    Trial trial(ParseCase(line));
    Stage& whole = trial.stages.front();
    const std::vector<Interval>& allowed = whole.Allow(declared).tolerances[0].allowed;
    const Shape& shape = whole.signature.outputs[0].shape;
    for (const int64_t third : {0, 1, 2}) {
      Box box = Box::Whole(shape);
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] > 9) box = box.Along(axis, (shape[axis] - 9) * third / 2, 9);
      }
      const std::unique_ptr<Stage> part = whole.Part(0, box, true);
      EXPECT_LT(8 * CostOf(part->Results()).bytes, CostOf(whole.Results()).bytes);
      const std::vector<Interval>& own = part->Allow(declared).tolerances[0].allowed;
      ForEachRun(shape, box, [&, least = least_width](int64_t i, int64_t at, int64_t count) {
        for (; count-- > 0 && !HasFailure(); ++i, ++at) {
          const double width = allowed[at].high - allowed[at].low;
          EXPECT_NEAR(part->Expected().Values()[0][i], whole.Expected().Values()[0][at],
                      width / 1e4);
          EXPECT_NEAR((own[i].high - own[i].low) / width, 1, 1 - least);
        }
      });
    }
  }
}

RegionPlan PlanOf(const char* line, uint64_t seed) {
  Trial trial(ParseCase(line));
  const Value result = trial.stages.front().Results()[0];
  return PlanRegions(result, Tiling(result), false, seed);
}

bool Holds(const RegionPlan& plan, const Shape& at) {
  return std::ranges::any_of(plan.regions, [&](const Box& box) {
    for (size_t axis = 0; axis < at.size(); ++axis) {
      if (at[axis] < box.start[axis] || at[axis] >= box.start[axis] + box.shape[axis]) return false;
    }
    return true;
  });
}

TEST(Sample, HasTheOuterRowsAndBothSidesOfEdges) {
  const RegionPlan plan = PlanOf("matmul x=4099x4096 w=4096x14339", 0);
  EXPECT_FALSE(plan.complete);
  for (const Shape& at : std::vector<Shape>{{0, 777}, {4098, 9001}, {1234, 0}, {3001, 14338}}) {
    EXPECT_TRUE(Holds(plan, at)) << ShapeText(at);
  }
  for (const int64_t row : {1023, 1024, 2048, 2049, 4095, 4096}) {
    EXPECT_TRUE(std::ranges::any_of(plan.regions, [&](const Box& box) {
      return box.shape[1] > 1 && box.start[0] <= row && row < box.start[0] + box.shape[0];
    })) << row;
  }
  EXPECT_EQ(PlanOf("matmul x=4099x4096 w=4096x14339", 0).regions, plan.regions);
  EXPECT_NE(PlanOf("matmul x=4099x4096 w=4096x14339", 1).regions, plan.regions);
}

TEST(Sample, HasTheElementsAtWhichOffsetsWrap) {
  const RegionPlan plan = PlanOf("quantize type=f16 x=1100003x4001", 0);
  for (const int64_t index : {(int64_t{1} << 31) - 1, int64_t{1} << 31, int64_t{1} << 32}) {
    EXPECT_TRUE(Holds(plan, Coordinates({1100003, 4001}, index))) << index;
  }
}

TEST(Sample, IsEverythingWhereThatIsCheap) {
  EXPECT_TRUE(PlanOf("matmul type=f16 x=1x4096 w=4096x128256", 0).complete);
}

}  // namespace
}  // namespace opcert
