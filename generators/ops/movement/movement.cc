#include "generators/ops/movement/movement.h"

#include <fmt/core.h>

#include "generators/data/patterns.h"
#include "generators/ops/refining.h"
#include "reference/input_error.h"
#include "reference/ops/built_in.h"
#include "reference/tensor/encoding.h"

namespace opcert {
namespace {

struct IndexRange {
  explicit IndexRange(const Params& params)
      : high(AxisLength(params) - 1), low(params.Int("negative") ? -high - 1 : 0) {}

  int64_t high;
  int64_t low;
};

// Anywhere, all in a few places, or in one run, which a kernel may take for a plain copy.
void FillIndices(const Params& params, const Signature& /*signature*/, Inputs& inputs) {
  const IndexRange range(params);
  Random random = StreamOf(params, "indices");
  Tensor& indices = *inputs.Find("indices");
  const int64_t style = random.Between(0, 7);
  const int64_t first = random.Between(range.low, range.high);
  if (style == 0) {
    return Edit(indices, [=](double /*value*/, int64_t i) {
      return static_cast<double>(range.low +
                                 (first - range.low + i) % (range.high - range.low + 1));
    });
  }
  FillWith(indices, random, [=](Random& from) {
    const int64_t any = style == 1 ? from.Between(first, std::min(first + 2, range.high))
                                   : from.Between(range.low, range.high);
    const int64_t end = from.OneIn(2) ? range.low : range.high;
    return static_cast<double>(from.OneIn(16) ? end : any);
  });
}

void RefineIndices(OpGenerator& generator) {
  FillAfter(generator, FillIndices);
  CheckAfter(
      generator, "indices",
      [](const Params& params, const TensorSpec& /*spec*/, std::span<const double> values) {
        const IndexRange range(params);
        for (const double value : values) {
          if (static_cast<double>(range.low) <= value && value <= static_cast<double>(range.high))
            continue;
          throw InputError(fmt::format("values.indices has {}, but its axis takes {} to {}", value,
                                       range.low, range.high));
        }
      });
  // Or it could be given as x itself.
  std::ranges::find(generator.views, "indices", &Viewable::name)->kind = Viewable::Kind::kInput;
}

// A whole number may be cut to its `share` of the range, which leaves room for a sum.
void FillBits(const Params& params, double share, Tensor& tensor) {
  Random random = StreamOf(params, tensor.name);
  if (IsFloat(tensor.type)) {
    const auto top = static_cast<int64_t>(Encode(tensor.type, Highest(tensor.type)));
    return FillWith(tensor, random, [top, type = tensor.type](Random& from) {
      return from.WithSign(Decode(type, from.Between(0, top)));
    });
  }
  FillWith(tensor, random,
           [low = Lowest(tensor.type) * share, high = Highest(tensor.type) * share](Random& from) {
             return std::trunc(from.Real(low, high));
           });
}

void DrawPadding(Dice& dice, Params& params) {
  const Shape shape = params.Ints("x");
  const std::string_view mode = params.Word("mode");
  size_t axis = shape.size() - 3;
  for (const auto& sides :
       {std::array{"front", "back"}, std::array{"top", "bottom"}, std::array{"left", "right"}}) {
    const int64_t length = shape[axis++];
    if (dice.Chance(35)) continue;
    int64_t left = length;
    for (const char* side : sides) {
      // Mostly a window's few elements, and sometimes more than the axis has.
      int64_t amount =
          dice.Chance(75) ? dice.Between(0, 3) : dice.EdgeSize(std::min<int64_t>(length + 2, 70));
      if (mode == "reflect") amount = std::min(amount, length - 1);
      if (mode == "constant" && amount < left && dice.Chance(15)) {
        left -= amount;
        amount = -amount;
      }
      params.SetInt(side, amount);
    }
  }
}

// Each end may count from the back, and one at the edge may lie beyond it.
void DrawSlice(Dice& dice, Params& params) {
  const int64_t n = AxisLength(params);
  const int64_t low = dice.Chance(35) ? 0 : dice.Between(0, n - 1);
  const int64_t high = dice.Chance(35) ? n - 1 : dice.Between(low, n - 1);
  const auto written = [&](int64_t place, bool clamped) {
    if (clamped && dice.Chance(50)) {
      return place > 0 ? dice.Pick<int64_t>({n, n + 1, 2 * n, INT32_MAX})
                       : dice.Pick<int64_t>({-n - 1, -2 * n - 1, INT32_MIN});
    }
    return place < 0 || (place < n && dice.Chance(35)) ? place - n : place;
  };
  const int64_t stride = dice.Chance(80) ? dice.Pick<int64_t>({1, 1, 2, 3}) : dice.EdgeSize(n + 1);
  const bool backwards = dice.Chance(40);
  params.SetInt("step", backwards ? -stride : stride);
  params.SetInt("start", backwards ? written(high, high == n - 1) : written(low, low == 0));
  params.SetInt("end", backwards ? written(low - 1, low == 0) : written(high + 1, high == n - 1));
}

}  // namespace

void RefineMove(OpGenerator& generator) {
  AddPattern(generator, "bits", 20,
             [](const Params& params, const Signature& /*signature*/, Inputs& inputs) {
               FillBits(params, 1, inputs.tensors[0]);
               if (Tensor* tail = inputs.Find("tail")) FillBits(params, 1, *tail);
             });
}

void RefineGather(OpGenerator& generator) {
  RefineMove(generator);
  RefineIndices(generator);
}

// Floats of any size would only overflow, or vanish beside each other.
void RefineScatterAdd(OpGenerator& generator) {
  AddPattern(
      generator, "bits", 15, [](const Params& params, const Signature& signature, Inputs& inputs) {
        if (IsFloat(params.Type())) return;
        for (const char* name : {"x", "updates"}) {
          FillBits(params, 0.5 / static_cast<double>(signature.reduction), *inputs.Find(name));
        }
      });
  RefineIndices(generator);
}

void RefinePad(OpGenerator& generator) {
  RefineMove(generator);
  DrawAfterSizes(generator, MovementOps(), {"front", "back", "top", "bottom", "left", "right"},
                 DrawPadding);
}

void RefineSlice(OpGenerator& generator) {
  RefineMove(generator);
  DrawAfterSizes(generator, MovementOps(), {"start", "end", "step"}, DrawSlice);
}

}  // namespace opcert
