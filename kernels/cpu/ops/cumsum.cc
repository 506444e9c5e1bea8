// Running sums. Reversing and leaving a term out only change where the tiles lie.
#include "kernels/cpu/ops/requests.h"
#include "kernels/cpu/stream/bundles.h"

namespace opcert::kernels::cpu {
namespace {

using stream::Bundle;
using stream::Grid;
using stream::Patch;

template <class T>
class Scanner {
 public:
  Scanner(const Engine& engine, const Cumsum& op)
      : loops_(engine.loops), op_(op), x_(engine, op.x), y_(engine, op.y) {}

  void operator()(Bundle bundle) {
    std::fill_n(carries_.begin(), RoundUp(bundle.runs, loops_.lanes), 0);
    if (op_.reverse) {
      bundle.first += (bundle.length - 1) * bundle.step;
      bundle.step = -bundle.step;
    }
    if (op_.exclusive) {
      y_.Write(carries_.data(), {bundle.first, 1, bundle.runs, 0, bundle.run_stride}, bundle.runs);
      --bundle.length;
    }
    const int64_t delay = op_.exclusive ? bundle.step : 0;
    if (bundle.runs == 1) return Along(bundle, delay);
    bundle.phases = 1;
    bundle.ForEachTile(loops_.lanes, [&](const Patch& patch, const Grid& grid, int64_t) {
      Scan(patch, grid.pitch, delay,
           [&](const T* x, T* y) { loops_.Of<T>().scan_columns(x, grid, carries_.data(), y); });
    });
  }

 private:
  void Along(const Bundle& bundle, int64_t delay) {
    for (int64_t start = 0; start < bundle.length; start += stream::kTileSize) {
      const int64_t count = std::min(stream::kTileSize, bundle.length - start);
      Scan({bundle.first + start * bundle.step, 1, count, 0, bundle.step}, count, delay,
           [&](const T* x, T* y) { loops_.Of<T>().scan_run(x, count, carries_.data(), y); });
    }
  }

  template <class Sum>
  void Scan(Patch patch, int64_t pitch, int64_t delay, Sum sum) {
    const T* x = x_.Read(patch, pitch);
    patch.first += delay;
    T* y = y_.Destination(patch, pitch);
    sum(x, y);
    y_.Write(y, patch, pitch);
  }

  const stream::AllLoops& loops_;
  const Cumsum& op_;
  stream::Tile<T> x_, y_;
  std::array<T, stream::kMostColumns> carries_{};
};

}  // namespace

RequestKernel MakeKernel(Engine& engine, const Cumsum& op) {
  return stream::OverBundles<Scanner>(engine, op, "scan");
}

}  // namespace opcert::kernels::cpu
