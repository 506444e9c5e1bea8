// Sums and means spread a gradient over their windows. A maximum sends it to its first winner.
#include "reference/gradient/rules.h"
#include "reference/op/signature.h"
#include "reference/primitives/elementwise/finite_only.h"
#include "reference/primitives/products/window_record.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

bool IsPlain(const WindowAxis& axis) {
  return axis.kernel == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.output == axis.input;
}

bool IsWhole(const WindowAxis& axis) {
  return axis.output == 1 && axis.kernel == axis.input && axis.dilation == 1 && axis.pad_begin == 0;
}

// [output, tap]: where each tap lies in a plane. A tap on padding repeats the nearest real one,
// which leaves the order of the real ones as it is.
Value TapPositions(const WindowAxes& window) {
  const size_t rank = window.size();
  Value positions;
  for (size_t a = 0; a < rank; ++a) {
    const WindowAxis& axis = window[a];
    Check(Product({axis.output, axis.kernel}) <= kMaxWholeElements,
          "the windows of a maximum have too many taps to differentiate");
    Shape along;
    for (int64_t out = 0; out < axis.output; ++out) {
      const int64_t first = axis.FirstTap(out);
      const int64_t last = axis.EndTap(out) - 1;
      for (int64_t tap = 0; tap < axis.kernel; ++tap) {
        along.push_back(axis.Position(out, std::clamp(tap, first, last)));
      }
    }
    Shape shape(2 * rank, 1);
    shape[a] = axis.output;
    shape[rank + a] = axis.kernel;
    const Value own = Indices(shape, along);
    positions = positions ? positions * Indices({1}, {axis.input}) + own : own;
  }
  return Reshape(positions, {ElementCount(Each(window, &WindowAxis::output)), -1});
}

Value ToWinners(const Value& x, const Value& dy, const WindowAxes& window) {
  const Value taps = TapPositions(window);
  const Value planes = Reshape(x, {-1, ElementCount(Each(window, &WindowAxis::input))});
  // Engines disagree on which element of a window with a NaN wins, so any may.
  const Value rivals = Where(Equal(planes, planes), planes, FiniteOnly(planes));
  const Value winners = ArgMax(Take(rivals, 1, taps), -1, true);
  const Value positions = Gather(Reshape(taps, {1, taps.size(0), -1}), -1, winners);
  const Shape lines = {planes.size(0), -1};
  return ScatterAdd(Broadcast(0, planes.shape()), 1, Reshape(positions, lines), Reshape(dy, lines));
}

Value OverWindows(const Value& shares, WindowAxes window) {
  Shape planes = Each(window, &WindowAxis::output);
  planes.insert(planes.begin(), {-1, 1});
  Shape filter = Each(window, &WindowAxis::kernel);
  filter.insert(filter.begin(), {1, 1});
  for (WindowAxis& axis : window) std::swap(axis.input, axis.output);
  return Convolve(Reshape(shares, planes), Broadcast(1, filter),
                  {.window = window, .transposed = true});
}

}  // namespace

Outputs PoolGradient(const Step& step) {
  const Shape& shape = step[0].shape();
  WindowAxes window = LoadWindow(step.record);
  if (window.empty()) return {step.dy};
  window.erase(window.begin(), std::find_if_not(window.begin(), window.end() - 1, IsPlain));
  const std::string& of = step.record.Word("of");
  if (of == "max") return {Reshape(ToWinners(step[0], step.dy, window), shape)};
  Value shares = step.dy;
  if (of != "sum") {
    const Pooling mean = of == "mean" ? Pooling::kMean : Pooling::kPaddedMean;
    shares = Widen(shares) / Constant(Each(window, &WindowAxis::output), Divisors(mean, window));
  }
  const auto is_simple = [](const WindowAxis& axis) { return IsPlain(axis) || IsWhole(axis); };
  if (std::ranges::all_of(window, is_simple)) return {Broadcast(shares, shape)};
  return {Reshape(OverWindows(shares, window), shape)};
}

}  // namespace opcert
