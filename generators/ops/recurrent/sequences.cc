#include "generators/ops/recurrent/sequences.h"

#include <fmt/core.h>

#include <cmath>

#include "generators/data/filling.h"
#include "generators/draw/sizes.h"
#include "generators/ops/own_draw.h"
#include "generators/ops/refining.h"
#include "reference/input_error.h"

namespace opcert {
namespace {

// Two of the longest chunks in use, and a tail.
constexpr int64_t kLongestSequence = 4200;
// Any case may have one chunk of 64 steps, and a tail.
constexpr int64_t kShortSequence = 80;
constexpr double kFastestDecay = 64;
// The lower ends of the ranges of a and g.
constexpr double kLeastRate = -65536;
constexpr double kLeastLogDecay = -128;

// One size for each limit, and then the length, which has the first call on the budget. `price` is
// that of one step of one element.
Shape DrawSequenceSizes(Dice& dice, Budget budget, int64_t price, Shape limits) {
  budget = budget.Per(price);
  if (budget.reach != Reach::kEdges) {
    limits.push_back(kLongestSequence);
    Shape sizes = DrawSizes(dice, budget, limits, limits.size() - 1);
    Trim(dice, std::max<int64_t>(budget.volume, 1 << 15) / sizes.back(), sizes.back(), sizes);
    return sizes;
  }
  int64_t length = budget.long_size;
  if (length == 0) {
    const int64_t longest = std::clamp(budget.work / 2, kShortSequence, kLongestSequence);
    length = dice.Chance(12) ? 1 : dice.EdgeSize(longest);
  }
  const int64_t room = std::max<int64_t>(budget.work / length, length > kShortSequence ? 4 : 12);
  Shape sizes = dice.Sizes({room}, limits);
  Trim(dice, room, 0, sizes);
  sizes.push_back(length);
  return sizes;
}

void DrawCausalConv1d(Dice& dice, Budget budget, Params& params) {
  params.Set("x", DrawSequenceSizes(dice, budget, 32, {dice.BatchLimit(), 300}));
  const int64_t width = dice.Chance(75) ? dice.Pick<int64_t>({2, 3, 4, 4}) : dice.Between(2, 16);
  params.SetInt("width", width);
  params.SetInt("kept", width - 1 + (dice.Chance(65) ? 0 : dice.Pick<int64_t>({1, 1, 2, 3, 7})));
}

void DrawSelectiveScan(Dice& dice, Budget budget, Params& params) {
  const Shape sizes =
      DrawSequenceSizes(dice, budget, 32, {dice.BatchLimit(), dice.Chance(60) ? 1 : 8, 70, 130});
  params.Set("u", Shape{sizes[0], sizes[1] * sizes[2], sizes[4]});
  params.SetInt("groups", sizes[1]);
  params.SetInt("states", sizes[3]);
}

void DrawGatedDeltaRule(Dice& dice, Budget budget, Params& params) {
  const Shape sizes = DrawSequenceSizes(dice, budget, 24,
                                        {dice.BatchLimit(), 8, dice.Chance(50) ? 1 : 4, 260, 130});
  // The bound's cost grows with the square of the depth.
  const int64_t depth = sizes[5] > kShortSequence ? std::min<int64_t>(sizes[3], 33) : sizes[3];
  params.Set("q", Shape{sizes[0], sizes[5], sizes[1], depth});
  params.SetInt("value_heads", sizes[1] * sizes[2]);
  params.SetInt("width", sizes[4]);
  if (dice.Chance(30)) params.Set("scale", dice.Pick({1.0, 0.125, 0.3}));
}

// Adds the data key `decay`: about how much of its logarithm the state loses in a step.
void AddDecay(OpGenerator& generator) {
  generator.data_keys.push_back(RealKey("decay", 0.1));
  generator.draw_data = [generic = generator.draw_data](Dice& dice, const Signature& signature,
                                                        Params& params) {
    generic(dice, signature, params);
    params.Set("decay", dice.Pick({0.0, 1e-4, 1e-3, 1e-3, 0.01, 0.01, 0.1, 0.1, 1.0, 4.0, 30.0}));
  };
  generator.check = [](const Params& params, const Signature& /*signature*/) {
    if (params.Real("decay") >= 0 && params.Real("decay") <= kFastestDecay) return;
    throw InputError(fmt::format("decay must be from 0 to {}", kFastestDecay));
  };
}

// Takes a tensor that fills the range from `least` to 0 to one with about this mean size.
void ScaleRange(Tensor& tensor, double least, double mean) {
  Edit(tensor, [=](double value, int64_t /*index*/) {
    return std::max(least, value * (2 * mean / -least));
  });
}

void FillTimeSteps(const Params& params, const Signature& /*signature*/, Inputs& inputs) {
  const bool softplus = params.Int("softplus") != 0;
  for (const char* name : {"delta", "delta_bias"}) {
    Tensor* tensor = inputs.Find(name);
    if (tensor && !softplus) Edit(*tensor, [](double value, int64_t) { return std::abs(value); });
  }
  const Tensor& delta = inputs["delta"];
  std::vector<double> sample(std::min<int64_t>(ElementCount(delta.shape), 256));
  delta.Read(0, sample);
  double usual = 0;
  for (const double step : sample)
    usual += std::max(step, 0.0) / static_cast<double>(sample.size());
  if (softplus || inputs.Find("delta_bias")) usual += 0.5;
  ScaleRange(*inputs.Find("a"), kLeastRate, params.Real("decay") / std::max(usual, 0x1p-9));
}

// A key longer than √2 makes the state grow.
void NormalizeRows(Tensor& tensor) {
  FillParts(tensor, [raw = tensor](int64_t first, std::span<double> part) {
    std::vector<double> row(raw.shape.back());
    double norm = 0;
    for (int64_t i = 0; i < std::ssize(part); ++i) {
      const int64_t position = (first + i) % std::ssize(row);
      if (i == 0 || position == 0) {
        raw.Read(first + i - position, row);
        norm = 0;
        for (const double value : row) norm += value * value;
        norm = std::sqrt(norm);
      }
      part[i] = norm > 0 ? row[position] / norm : 0;
    }
  });
}

}  // namespace

void RefineCausalConv1d(OpGenerator& generator) { ReplaceDraw(generator, DrawCausalConv1d); }

void RefineCell(OpGenerator& generator) { ShareBudget(generator, 12); }

void RefineSelectiveScan(OpGenerator& generator) {
  ReplaceDraw(generator, DrawSelectiveScan);
  ShareBudget(generator, 3);
  AddDecay(generator);
  // With another tensor's values, the state could grow without end.
  KeepDistinct(generator, "delta");
  FillAfter(generator, FillTimeSteps);
}

void RefineGatedDeltaRule(OpGenerator& generator) {
  ReplaceDraw(generator, DrawGatedDeltaRule);
  ShareBudget(generator, 3);
  AddDecay(generator);
  KeepDistinct(generator, "k");
  FillAfter(generator, [](const Params& params, const Signature& /*signature*/, Inputs& inputs) {
    ScaleRange(*inputs.Find("g"), kLeastLogDecay, params.Real("decay"));
    if (!params.Int("l2norm")) NormalizeRows(*inputs.Find("k"));
  });
}

}  // namespace opcert
