#include "generators/ops/selection/selection.h"

#include "generators/data/patterns.h"
#include "generators/ops/movement/movement.h"
#include "generators/ops/refining.h"
#include "reference/ops/built_in.h"
#include "reference/program/box.h"

namespace opcert {
namespace {

// One element of the first input, in its line along the case's axis, or else the last.
struct Spot {
  double value;
  ElementType type;
  int64_t position;
  int64_t length;
  Random own;
  Random line;  // The same stream for all of its line.
};

// Each element becomes change(its Spot).
template <class Change>
void AddLinePattern(OpGenerator& generator, const char* name, int percent, Change change) {
  AddPattern(generator, name, percent,
             [change](const Params& params, const Signature&, Inputs& inputs) {
               Tensor& x = inputs.tensors[0];
               const int64_t axis = params.Has("axis") ? params.Int("axis") : -1;
               const Lines lines(x.shape, axis < 0 ? axis + x.shape.size() : axis);
               Edit(x, [=, type = x.type, own = StreamOf(params, "elements"),
                        line = StreamOf(params, "lines")](double value, int64_t i) {
                 return change(Spot{value, type, i / lines.step % lines.length, lines.length,
                                    own.After(4 * i), line.After(4 * lines.LineOf(i))});
               });
             });
}

// A few elements far apart share each extreme.
double Ties(Spot spot) {
  const double extreme = IsFloat(spot.type) ? 2 : 256;
  return spot.own.OneIn(spot.length / 6 + 2) ? spot.own.WithSign(extreme) : spot.value;
}

// Zeros of both signs are the greatest, or the least.
double Zeros(Spot spot) {
  return spot.own.OneIn(3) ? spot.own.WithSign(0) : spot.line.WithSign(std::abs(spot.value));
}

// They differ in their last bits alone.
double Neighbours(Spot spot) {
  const double centre = spot.line.WithSign(
      IsFloat(spot.type) ? 1.5 : std::floor(std::min(Highest(spot.type), 0x1p52) * 0.75));
  const double step = IsFloat(spot.type) ? FormatOf(spot.type).Ulp(centre) : 1;
  return (Lowest(spot.type) < 0 ? centre : std::abs(centre)) + step * spot.own.Whole(-15, 15);
}

// Already in order, so the extremes are at the ends.
double Ramp(Spot spot) {
  const double share = static_cast<double>(spot.position) / static_cast<double>(spot.length);
  const double rising = spot.line.OneIn(2) ? share : 1 - share;
  return IsFloat(spot.type) ? 8 * rising - 4
                            : std::round(rising * std::min(Highest(spot.type), 1e6));
}

// What kernels start a search from, and pad with. In some lines it is all there is.
double Sentinels(Spot spot, bool whole_lines) {
  const bool low = !spot.line.OneIn(3);
  const bool all = whole_lines && spot.line.OneIn(3);
  if (!all && (spot.length < 3 || !spot.own.OneIn(5))) return spot.value;
  if (IsFloat(spot.type)) return low ? -kInfinity : kInfinity;
  return low ? Lowest(spot.type) : Highest(spot.type);
}

// As after a grammar or a top-k filter. At least one logit of each line is left.
double Masked(Spot spot) {
  const bool spared = spot.line.Between(0, spot.length - 1) == spot.position;
  const int64_t one_in = spot.line.OneIn(2) ? 2 : 16;
  return spared || spot.own.OneIn(one_in) ? 4 * spot.value : -kInfinity;
}

void AddOrderPatterns(OpGenerator& generator) {
  AddLinePattern(generator, "ties", 10, Ties);
  AddLinePattern(generator, "ramp", 6, Ramp);
}

void AddExactOrderPatterns(OpGenerator& generator, bool returns_values) {
  AddOrderPatterns(generator);
  AddLinePattern(generator, "zeros", 5, Zeros);
  AddLinePattern(generator, "neighbours", 8, Neighbours);
  AddLinePattern(generator, "sentinels", 8,
                 [=](const Spot& spot) { return Sentinels(spot, !returns_values); });
  RefineMove(generator);
}

}  // namespace

void RefineArgExtreme(OpGenerator& generator) { AddExactOrderPatterns(generator, false); }

void RefineSort(OpGenerator& generator) { AddExactOrderPatterns(generator, true); }

void RefineTopK(OpGenerator& generator) {
  RefineSort(generator);
  DrawAfterSizes(generator, SelectionOps(), {"k"}, [](Dice& dice, Params& params) {
    const int64_t n = AxisLength(params);
    const int64_t limit = dice.Chance(50) ? std::min<int64_t>(n, 64) : n;
    params.SetInt("k", dice.Chance(10) ? n : dice.EdgeSize(limit));
  });
}

void RefineSampling(OpGenerator& generator) {
  AddOrderPatterns(generator);
  AddLinePattern(generator, "masked", 15, Masked);
  // Sums fall just short of a share at the top of its range, and meet one at the bottom.
  FillAfter(generator, [](const Params& params, const Signature& /*signature*/, Inputs& inputs) {
    Tensor& shares = inputs.tensors[1];
    const double top = shares.name == "p" ? 1 : 1 - 0x1p-24;
    Edit(shares, [top, start = StreamOf(params, "ends")](double value, int64_t i) {
      const int64_t roll = start.After(i).Between(0, 15);
      return roll == 0 ? 0 : roll == 1 ? top : value;
    });
  });
}

}  // namespace opcert
