// The reductions, argmax and argmin. Each is a few folds over a bundle of runs.
#include <cmath>

#include "kernels/cpu/ops/requests.h"
#include "kernels/cpu/stream/bundles.h"
#include "kernels/cpu/stream/folds.h"

namespace opcert::kernels::cpu {
namespace {

using stream::Bundle;
using stream::Fold;
using stream::Grid;
using stream::Patch;
using stream::Tile;
using Function = Reduction::Function;

// A value for each column. That of run r is at r, and repeats if the run has more columns.
template <class T>
using Columns = std::array<T, stream::kMostColumns>;

template <class T, class Value>
void SetForEachRun(const Bundle& bundle, Columns<T>& columns, Value value) {
  for (int64_t run = 0; run < bundle.runs; ++run) {
    const auto own = static_cast<T>(value(run));
    for (int64_t j = run; j < bundle.Columns(); j += bundle.runs) columns[j] = own;
  }
}

// One thread's passes over x.
template <class T>
class Folder {
 public:
  using Total = stream::Total<T>;

  Folder(const Engine& engine, const Tensor& x) : loops_(engine.loops), x_(engine, x) {}

  // Sets the total of each run.
  void Pass(Fold fold, const Bundle& bundle) {
    std::fill_n(totals.begin(), bundle.Columns(), stream::Identity<Total>(fold));
    bundle.ForEachTile(loops_.lanes, [&](const Patch& patch, Grid grid, int64_t) {
      const T* x = x_.ReadRows(patch, grid.pitch);
      loops_.Of<T>().folds[fold](x, grid, pivots.data(), totals.data());
    });
    for (int64_t half = bundle.Columns() / 2; half >= bundle.runs; half /= 2) {
      for (int64_t j = 0; j < half; ++j)
        totals[j] = stream::Merge(fold, totals[j], totals[j + half]);
    }
  }

  // Makes each run's total, over the divisor, its pivot.
  void Pivot(const Bundle& bundle, Total divisor = 1) {
    SetForEachRun(bundle, pivots, [&](int64_t run) { return totals[run] / divisor; });
  }

  // Calls body(elements, patch, grid, the number of its first row).
  template <class Body>
  void ForEachTile(const Bundle& bundle, Body body) {
    bundle.ForEachTile(loops_.lanes, [&](const Patch& patch, const Grid& grid, int64_t row) {
      body(x_.Read(patch, grid.pitch), patch, grid, row);
    });
  }

  alignas(64) Columns<T> pivots{};
  alignas(64) Columns<Total> totals{};

 private:
  const stream::AllLoops& loops_;
  Tile<T> x_;
};

template <class T>
class Reducer {
 public:
  Reducer(const Engine& engine, const Reduction& op)
      : loops_(engine.loops), op_(op), folder_(engine, op.x), y_(engine, op.y) {}

  void operator()(const Bundle& bundle) {
    switch (op_.function) {
      case Function::kSum:
        return Simple(Fold::kSum, bundle);
      case Function::kMax:
        return Simple(Fold::kMax, bundle);
      case Function::kMin:
        return Simple(Fold::kMin, bundle);
      case Function::kProd:
        return Simple(Fold::kProduct, bundle);
      default:
        if constexpr (std::is_same_v<T, float>) Composite(bundle);
    }
  }

 private:
  void Simple(Fold fold, const Bundle& bundle) {
    folder_.Pass(fold, bundle);
    WriteRuns(bundle, [&](int64_t run) { return folder_.totals[run]; });
  }

  void Composite(const Bundle& bundle) requires std::is_same_v<T, float> {
    const auto length = static_cast<double>(bundle.length);
    const auto& totals = folder_.totals;
    const auto& pivots = folder_.pivots;
    const Function function = op_.function;
    if (function == Function::kMean) {
      folder_.Pass(Fold::kSum, bundle);
      WriteRuns(bundle, [&](int64_t run) { return totals[run] / length; });
    } else if (function == Function::kVariance) {
      folder_.Pass(Fold::kSum, bundle);
      folder_.Pivot(bundle, length);
      folder_.Pass(Fold::kSquares, bundle);
      const double divisor = length - static_cast<double>(op_.correction);
      WriteRuns(bundle, [&](int64_t run) { return totals[run] / divisor; });
    } else if (function == Function::kLogSumExp) {
      SumExponentials(bundle);
      WriteRuns(bundle, [&](int64_t run) {
        return std::isfinite(pivots[run]) ? pivots[run] + std::log(totals[run]) : pivots[run];
      });
    } else if (function == Function::kLogSoftmax) {
      SumExponentials(bundle);
      SetForEachRun(bundle, scales_, [](int64_t) { return 1; });
      SetForEachRun(bundle, shifts_, [&](int64_t run) { return -std::log(totals[run]); });
      WriteElements(bundle);
    } else {
      folder_.Pass(Fold::kSquares, bundle);
      SetForEachRun(bundle, scales_, [&](int64_t run) {
        const double eps = op_.eps;
        return 1 / (function == Function::kL2NormBySum ? std::sqrt(totals[run] + eps)
                                                       : std::max(std::sqrt(totals[run]), eps));
      });
      WriteElements(bundle);
    }
  }

  void SumExponentials(const Bundle& bundle) {
    folder_.Pass(Fold::kMax, bundle);
    folder_.Pivot(bundle);
    folder_.Pass(Fold::kExponentials, bundle);
  }

  template <class Value>
  void WriteRuns(const Bundle& bundle, Value value) {
    T* y = y_.Destination(bundle.results, bundle.runs);
    for (int64_t run = 0; run < bundle.runs; ++run) y[run] = static_cast<T>(value(run));
    y_.Write(y, bundle.results, bundle.runs);
  }

  void WriteElements(const Bundle& bundle) requires std::is_same_v<T, float> {
    folder_.ForEachTile(bundle, [&](const T* x, const Patch& patch, const Grid& grid, int64_t) {
      T* y = y_.Destination(patch, grid.pitch);
      loops_.rescale(x, grid, folder_.pivots.data(), scales_.data(), shifts_.data(), y);
      y_.Write(y, patch, grid.pitch);
    });
  }

  const stream::AllLoops& loops_;
  const Reduction& op_;
  Folder<T> folder_;
  Tile<T> y_;
  Columns<T> scales_{}, shifts_{};
};

// Finds the extreme, and then where it is.
template <class T>
class Locator {
 public:
  Locator(const Engine& engine, const ArgExtreme& op)
      : loops_(engine.loops.Of<T>()),
        fold_(op.largest ? Fold::kMax : Fold::kMin),
        last_(op.last_of_ties),
        folder_(engine, op.x),
        index_(engine, op.index) {}

  void operator()(const Bundle& whole) {
    const int64_t start = whole.runs == 1 && whole.length > kSegment ? BestSegment(whole) : -1;
    const Bundle bundle = start < 0 ? whole : Segment(whole, start);
    folder_.Pass(fold_, bundle);
    folder_.Pivot(bundle);
    std::fill_n(rows_.begin(), bundle.Columns(), -1);
    folder_.ForEachTile(bundle, [&](const T* x, const Patch&, const Grid& grid, int64_t row) {
      loops_.locate(x, grid, folder_.pivots.data(), row, last_, rows_.data());
    });
    int64_t* index = index_.Destination(bundle.results, bundle.runs);
    for (int64_t run = 0; run < bundle.runs; ++run) {
      index[run] = std::max<int64_t>(start, 0) + Position(bundle, run);
    }
    index_.Write(index, bundle.results, bundle.runs);
  }

 private:
  // Of a long run, only the best segment is read twice.
  static constexpr int64_t kSegment = 2 * stream::kTileSize;

  static Bundle Segment(Bundle bundle, int64_t start) {
    bundle.first += start * bundle.step;
    bundle.length = std::min(kSegment, bundle.length - start);
    return bundle;
  }

  int64_t BestSegment(const Bundle& bundle) {
    int64_t best_start = 0;
    auto best = stream::Identity<stream::Total<T>>(fold_);
    const auto same = [](auto a, auto b) {
      return a == b || (stream::IsNan(a) && stream::IsNan(b));
    };
    for (int64_t start = 0; start < bundle.length; start += kSegment) {
      folder_.Pass(fold_, Segment(bundle, start));
      const auto own = folder_.totals[0];
      const auto merged = stream::Merge(fold_, best, own);
      if (last_ ? same(merged, own) : !same(merged, best)) best_start = start;
      best = merged;
    }
    return best_start;
  }

  int64_t Position(const Bundle& bundle, int64_t run) const {
    int64_t best = -1;
    for (int64_t phase = 0; phase < bundle.phases; ++phase) {
      const int64_t position = rows_[phase * bundle.runs + run] * bundle.phases + phase;
      if (position >= 0 && (best < 0 || (position > best) == last_)) best = position;
    }
    return best;
  }

  const stream::Loops<T>& loops_;
  const Fold fold_;
  const bool last_;
  Folder<T> folder_;
  Tile<int64_t> index_;
  Columns<int64_t> rows_{};
};

}  // namespace

RequestKernel MakeKernel(Engine& engine, const Reduction& op) {
  return stream::OverBundles<Reducer>(engine, op, "fold",
                                      {{"sum_depth", std::to_string(kSumDepth)}});
}

RequestKernel MakeKernel(Engine& engine, const ArgExtreme& op) {
  return stream::OverBundles<Locator>(engine, op, "locate");
}

}  // namespace opcert::kernels::cpu
