// Where a tensor's elements lie in memory. Its data always travels dense, in its layout's order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "backends/worker/protocol.h"

namespace opcert::worker {

size_t ElementBytes(opcert_type type);

class Geometry {
 public:
  struct Axis {
    uint64_t size;
    uint64_t stride;  // In bytes.
  };

  explicit Geometry(const WireTensor& tensor);

  bool Dense() const { return axes_.empty(); }
  // In bytes, from the start of the first element to the end of the last.
  uint64_t Span() const;
  // The axis with the longest stride.
  Axis Outermost() const;
  // Each element once, without the axes that repeat them.
  Geometry Distinct() const;
  uint64_t DenseBytes() const;

  // Calls visit(offset in memory, bytes) for the stretches that hold these dense bytes, in order.
  template <class Visit>
  void ForEachRun(uint64_t first, uint64_t bytes, Visit visit) const {
    if (bytes == 0) return;
    if (Dense()) return visit(first, bytes);
    // A run is often one element. With its size a constant, a copy of it is one instruction.
    switch (run_) {
      case 1:
        return Walk<1>(first, bytes, visit);
      case 2:
        return Walk<2>(first, bytes, visit);
      case 4:
        return Walk<4>(first, bytes, visit);
      default:
        return Walk<0>(first, bytes, visit);
    }
  }

  template <class Visit>
  void ForEachRun(Visit visit) const {
    ForEachRun(0, DenseBytes(), visit);
  }

 private:
  template <uint64_t kKnownRun, class Visit>
  [[gnu::flatten]] void Walk(uint64_t first, uint64_t bytes, Visit visit) const {
    const uint64_t run = kKnownRun ? kKnownRun : run_;
    const Axis inner = axes_.back();
    std::vector<uint64_t> at(axes_.size());
    uint64_t offset = 0;
    uint64_t index = first / run;
    for (size_t axis = axes_.size(); axis-- > 0; index /= axes_[axis].size) {
      at[axis] = index % axes_[axis].size;
      offset += at[axis] * axes_[axis].stride;
    }
    for (uint64_t skip = first % run; bytes > 0; skip = 0) {
      if (skip > 0 || bytes < run) {
        const uint64_t length = std::min(run - skip, bytes);
        visit(offset + skip, length);
        bytes -= length;
      } else {
        const uint64_t runs = std::min(inner.size - at.back(), bytes / run);
        for (uint64_t i = 0; i < runs; ++i) visit(offset + i * inner.stride, run);
        bytes -= runs * run;
        at.back() += runs - 1;
        offset += (runs - 1) * inner.stride;
      }
      for (size_t axis = axes_.size(); axis-- > 0; at[axis] = 0) {
        offset += axes_[axis].stride;
        if (++at[axis] < axes_[axis].size) break;
        offset -= axes_[axis].size * axes_[axis].stride;
      }
    }
  }

  std::vector<Axis> axes_;  // Those outside a run.
  uint64_t run_;            // Bytes that lie together.
};

// One allocation of a step, and the place of each tensor in it.
struct Extent {
  size_t owner;     // The first tensor in the buffer.
  uint64_t offset;  // Of this tensor's data, in bytes.
  uint64_t buffer_bytes;
  Geometry geometry;
};

// For the inputs, then the outputs.
std::vector<Extent> ExtentsOf(const Step& step);

}  // namespace opcert::worker
