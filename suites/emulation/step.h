// One primitive of a stored program, as the emulator sees it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#include "suites/emulation/machine.h"

namespace opcert::emulation {

using Sizes = std::vector<int64_t>;
using Numbers = std::vector<double>;

inline int64_t Count(const Sizes& sizes, size_t from = 0) {
  return std::accumulate(sizes.begin() + static_cast<ptrdiff_t>(from), sizes.end(), int64_t{1},
                         std::multiplies());
}

// Calls visit(index, coordinates) in row-major order.
template <class Visit>
void ForEachCoordinate(const Sizes& sizes, Visit visit) {
  Sizes at(sizes.size());
  for (int64_t i = 0, count = Count(sizes); i < count; ++i) {
    visit(i, at);
    for (size_t axis = at.size(); axis-- > 0 && ++at[axis] == sizes[axis];) at[axis] = 0;
  }
}

struct Array {
  // The coordinates are aligned at the back, and an axis of 1 broadcasts.
  int64_t Offset(const Sizes& at) const {
    int64_t offset = 0;
    for (size_t axis = 0, lead = at.size() - shape.size(); axis < shape.size(); ++axis) {
      offset = offset * shape[axis] + (shape[axis] == 1 ? 0 : at[lead + axis]);
    }
    return offset;
  }
  double operator[](const Sizes& at) const { return values[Offset(at)]; }

  // The elements along `axis` that share their other coordinates with `at`.
  Numbers Line(size_t axis, Sizes at) const {
    at[axis] = 0;
    const int64_t first = Offset(at);
    const int64_t step = Count(shape, axis + 1);
    Numbers line(shape[axis]);
    for (int64_t i = 0; i < shape[axis]; ++i) line[i] = values[first + i * step];
    return line;
  }
  // Fills each line along `axis` with make(coordinates).
  template <class Make>
  void SetLines(size_t axis, Make make) {
    Sizes others = shape;
    others[axis] = 1;
    const int64_t step = Count(shape, axis + 1);
    ForEachCoordinate(others, [&](int64_t, const Sizes& at) {
      const Numbers line = make(at);
      for (int64_t i = 0, first = Offset(at); i < shape[axis]; ++i) {
        values[first + i * step] = line[i];
      }
    });
  }

  Sizes shape;
  Numbers values;
};

struct Step;

// The result's elements start as zeros.
struct Call {
  const Array& operator[](size_t operand) const { return *operands[operand]; }

  const Step& step;
  const Machine& machine;
  std::vector<const Array*> operands;
  Array& result;
};

using Kernel = std::function<void(const Call&)>;
using Kernels = std::map<std::string, Kernel, std::less<>>;

struct Step {
  int64_t Int(const std::string& name, size_t at = 0) const {
    return static_cast<int64_t>(numbers.at(name).at(at));
  }
  Sizes Ints(const std::string& name) const {
    return {numbers.at(name).begin(), numbers.at(name).end()};
  }

  std::string primitive;
  Kernel kernel;
  bool computes = false;  // It makes new numbers, and does not just pass some on.
  std::vector<size_t> operands;
  std::map<std::string, Numbers> numbers;
  std::map<std::string, std::string> words;
  Format format;
  Sizes shape;
};

Kernels ElementwiseKernels();
Kernels IndexingKernels();
Kernels RecurrenceKernels();
Kernels ResampleKernels();
Kernels SummingKernels();

}  // namespace opcert::emulation
