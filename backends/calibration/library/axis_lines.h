// An array as lines along one axis.
#pragma once

#include "backends/calibration/library/run.h"

namespace opcert::library {

struct AxisLines {
  AxisLines(const Array& of, int64_t axis)
      : length(of.Size(axis)), step(of.Count(axis + 1, of.Rank())), count(of.Count() / length) {}

  int64_t At(int64_t line, int64_t position) const {
    return (line / step * length + position) * step + line % step;
  }
  std::vector<double> Read(const Array& of, int64_t line) const {
    std::vector<double> elements(length);
    for (int64_t i = 0, at = At(line, 0); i < length; ++i, at += step) elements[i] = of[at];
    return elements;
  }

  int64_t length;
  int64_t step;
  int64_t count;
};

}  // namespace opcert::library
