// A rectangular part of a tensor, and the walk over strided elements that views and broadcasts use.
#pragma once

#include <array>
#include <cstdint>

#include "reference/tensor/tensor.h"

namespace opcert {

struct Box {
  Shape start;
  Shape shape;

  static Box Whole(const Shape& of) { return {Shape(of.size()), of}; }
  static Box Element(const Shape& of, int64_t index) {
    return {Coordinates(of, index), Shape(of.size(), 1)};
  }

  // This box with one axis changed.
  Box Along(size_t axis, int64_t first, int64_t count) const {
    Box box = *this;
    box.start[axis] = first;
    box.shape[axis] = count;
    return box;
  }
  // What an operand of this shape contributes, if it is broadcast to the boxed tensor.
  Box Unbroadcast(const Shape& operand) const;

  auto operator<=>(const Box&) const = default;  // NOLINT(modernize-use-nullptr)
};

// Calls visit(index in the box, index in the whole, count) for each run of the box that is unbroken
// in a tensor of this shape.
void ForEachRun(const Shape& whole, const Box& box,
                const std::function<void(int64_t, int64_t, int64_t)>& visit);

// Row-major.
Shape DenseStrides(const Shape& shape);
// Dense strides that read `from` as if it had the shape `to`.
Shape BroadcastStrides(const Shape& from, const Shape& to);
// By NumPy's rules. Throws InputError if they do not fit.
Shape BroadcastShape(const Shape& a, const Shape& b);
int64_t OffsetOf(const Shape& coordinates, const Shape& strides);

// A tensor as lines along one axis.
struct Lines {
  Lines(const Shape& shape, size_t axis)
      : length(shape[axis]),
        step(ElementCount(std::span(shape).subspan(axis + 1))),
        count(ElementCount(shape) / length) {}

  int64_t Start(int64_t line) const { return line / step * step * length + line % step; }
  int64_t LineOf(int64_t index) const { return index / step / length * step + index % step; }

  int64_t length;
  int64_t step;
  int64_t count;
};

// Calls visit(index, offsets) for each element of `shape`, with one offset for each set of strides.
template <size_t kCount, class Visit>
void Walk(const Shape& shape, const std::array<Shape, kCount>& strides, Visit visit) {
  using Offsets = std::array<int64_t, kCount>;
  struct Loop {
    int64_t size;
    Offsets steps;
    int64_t done;
  };
  // Innermost first. Axes that run on from each other make one loop.
  std::vector<Loop> loops;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    Loop loop{shape[axis], {}, 0};
    bool runs_on = !loops.empty();
    for (size_t k = 0; k < kCount; ++k) {
      loop.steps[k] = strides[k][axis];
      runs_on = runs_on && loop.steps[k] == loops.back().steps[k] * loops.back().size;
    }
    if (runs_on) {
      loops.back().size *= loop.size;
    } else {
      loops.push_back(loop);
    }
  }
  const Loop inner = loops.empty() ? Loop{1, {}, 0} : loops[0];
  Offsets first{};
  for (int64_t index = 0;;) {
    Offsets at = first;
    for (const int64_t end = index + inner.size; index < end; ++index) {
      visit(index, at);
      for (size_t k = 0; k < kCount; ++k) at[k] += inner.steps[k];
    }
    size_t level = 1;
    for (; level < loops.size(); ++level) {
      Loop& loop = loops[level];
      const bool wraps = ++loop.done == loop.size;
      for (size_t k = 0; k < kCount; ++k) first[k] += loop.steps[k] * (wraps ? 1 - loop.size : 1);
      if (!wraps) break;
      loop.done = 0;
    }
    if (level >= loops.size()) return;
  }
}

}  // namespace opcert
