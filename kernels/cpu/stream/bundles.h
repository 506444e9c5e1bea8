// Groups the runs along an axis into bundles, whose runs are the columns of tiles.
#pragma once

#include <algorithm>

#include "kernels/cpu/request_kernel.h"
#include "kernels/cpu/stream/tile.h"

namespace opcert::kernels::cpu::stream {

// The most columns of a bundle. It is a whole number of vectors.
inline constexpr int64_t kMostColumns = 256;

// Element i of run r is at first + r * run_stride + i * step.
struct Bundle {
  int64_t Columns() const { return runs * phases; }

  // Calls body(patch, grid, the number of its first row). Element i of run r is in row i / phases,
  // and column i % phases * runs + r.
  template <class Body>
  void ForEachTile(int64_t lanes, Body body) const {
    const auto visit = [&](int64_t row, int64_t rows, int64_t columns) {
      body(Patch{first + row * phases * step, rows, columns, phases * step, run_stride},
           Grid{rows, columns, (columns + lanes - 1) & -lanes}, row);
    };
    const int64_t rows = length / phases;
    const int64_t height = kTileSize / ((Columns() + lanes - 1) & -lanes);
    for (int64_t row = 0; row < rows; row += height) {
      visit(row, std::min(height, rows - row), Columns());
    }
    if (rows * phases < length) visit(rows, 1, (length - rows * phases) * runs);
  }

  int64_t first, runs, run_stride, step, length;
  // Above 1 only if the bundle is one stretch of memory. Its few runs then take many columns each.
  int64_t phases;
  Patch results;  // In a tensor with one element for each run.
};

class Bundles {
 public:
  explicit Bundles(const Runs& runs) : runs_(runs) {
    const bool few = runs.inner < kPhases;
    phases_ = few && runs.length >= kLongRun ? kPhases : 1;
    across_outer_ = few && phases_ == 1 && runs.outer > runs.inner;
    // Such a bundle fits one tile, so a second pass does not gather it again.
    width_ = across_outer_ ? kTileSize / kLongRun : kMostColumns;
    parts_ = DivideUp(across_outer_ ? runs.outer : runs.inner, width_);
  }

  int64_t Count() const { return parts_ * (across_outer_ ? runs_.inner : runs_.outer); }

  Bundle operator[](int64_t index) const {
    const auto [outer, length, inner] = runs_;
    const int64_t o = across_outer_ ? index / inner * width_ : index / parts_;
    const int64_t i = across_outer_ ? index % inner : index % parts_ * width_;
    const int64_t runs = std::min(width_, across_outer_ ? outer - o : inner - i);
    return {.first = o * length * inner + i,
            .runs = runs,
            .run_stride = across_outer_ ? length * inner : 1,
            .step = inner,
            .length = length,
            .phases = phases_,
            .results = {o * inner + i, 1, runs, 0, across_outer_ ? inner : 1}};
  }

 private:
  static constexpr int64_t kPhases = 16;
  static constexpr int64_t kLongRun = 64;

  Runs runs_;
  int64_t phases_, width_, parts_;
  // Short runs with few neighbours are bundled with those of the next outer positions.
  bool across_outer_;
};

// A kernel whose threads each make a Worker<T>(engine, op), and call it with their bundles of op.x.
template <template <class> class Worker, class Op>
RequestKernel OverBundles(Engine& engine, const Op& op, const std::string& name,
                          Declarations declarations = {}) {
  const bool integers = NeedsIntegers(op.x.type);
  declarations.emplace_back("implementation", name + (integers ? "_s64" : "_f32"));
  return RequestKernel::Of<Op>(std::move(declarations), [&engine, integers](const Op& op) {
    const Bundles bundles(op.runs);
    engine.pool.Split(bundles.Count(), op.x.Count(), [&](int64_t begin, int64_t end, int) {
      const auto run = [&](auto&& worker) {
        for (int64_t i = begin; i < end; ++i) worker(bundles[i]);
      };
      if (integers) return run(Worker<int64_t>(engine, op));
      run(Worker<float>(engine, op));
    });
  });
}

}  // namespace opcert::kernels::cpu::stream
