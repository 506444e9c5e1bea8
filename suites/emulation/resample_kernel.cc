#include <algorithm>
#include <cmath>

#include "suites/emulation/step.h"

namespace opcert::emulation {
namespace {

double CubicWeight(const Machine& m, double a, double distance) {
  const double d = m(distance);
  if (d <= 1) return m(m(m(m(m(m(a + 2) * d) - m(a + 3)) * d) * d) + 1);
  return m(m(m(m(m(m(a * d) - m(5 * a)) * d) + 8 * a) * d) - 4 * a);
}

double ValueAt(const Call& call, const Numbers& line, double position) {
  const Machine& m = call.machine;
  const std::string& by = call.step.words.at("by");
  const auto end = static_cast<double>(line.size() - 1);
  const auto at = [&](double place) {
    return line[static_cast<size_t>(std::clamp(place, 0.0, end))];
  };
  const double below = std::floor(position);
  const double t = position - below;
  if (by == "linear") return m(at(below) + m(m(t) * m(at(below + 1) - at(below))));
  if (by != "cubic") {
    const bool up = by == "ceil" ? t > 0 : by == "nearest_up" ? t >= 0.5 : by != "floor" && t > 0.5;
    return at(up ? below + 1 : below);
  }
  const bool excludes = call.step.Int("exclude_outside") != 0;
  Numbers weights;
  Numbers elements;
  for (const double place : {below - 1, below, below + 1, below + 2}) {
    if (excludes && (place < 0 || place > end)) continue;
    weights.push_back(
        CubicWeight(m, call.step.numbers.at("cubic_a")[0], std::abs(place - position)));
    elements.push_back(at(place));
  }
  const double sum = m.Dot(weights, elements);
  return excludes ? m.Divide(sum, m.Sum(weights)) : sum;
}

// An axis at a time, with each position at one end of its slack.
void Resample(const Call& call) {
  const Sizes counts = call.step.Ints("counts");
  const double way = call.machine.style.prefers_later ? 1 : -1;
  Array x = call[0];
  int64_t first = 0;
  for (size_t axis = x.shape.size() - counts.size(); const int64_t count : counts) {
    Array next = {x.shape, {}};
    next.shape[axis] = count;
    next.values.resize(Count(next.shape));
    next.SetLines(axis, [&](const Sizes& at) {
      const Numbers line = x.Line(axis, at);
      Numbers out;
      for (int64_t i = first; i < first + count; ++i) {
        const double slack = call.step.numbers.at("slack")[i];
        out.push_back(ValueAt(call, line, call.step.numbers.at("positions")[i] + way * slack));
      }
      return out;
    });
    x = std::move(next);
    first += count;
    ++axis;
  }
  call.result.values = x.values;
}

}  // namespace

Kernels ResampleKernels() { return {{"resample", Resample}}; }

}  // namespace opcert::emulation
