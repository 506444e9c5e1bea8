// Top-k by a rising threshold: vectors skip what cannot beat the kth best so far.
#include <bit>
#include <cstring>
#include <span>

#include "kernels/cpu/ops/requests.h"
#include "kernels/cpu/stream/folds.h"
#include "kernels/cpu/stream/tile.h"

namespace opcert::kernels::cpu {
namespace {

// An integer with the order of the value, where NaN is greatest and the zeros are equal.
int64_t Rank(int64_t value) { return value; }
int64_t Rank(float value) {
  if (stream::IsNan(value)) return INT32_MAX;
  const auto bits = std::bit_cast<int32_t>(value);
  return bits < 0 ? -(bits & INT32_MAX) : bits;
}

template <class T>
struct Candidate {
  // The better comes first, and of equals the earlier.
  bool operator<(const Candidate& other) const {
    return cost != other.cost ? cost < other.cost : position < other.position;
  }

  int64_t cost;
  int64_t position;
  T value;
};

template <class T>
class Selector {
 public:
  // `room` is for more than k candidates, or for a whole run.
  Selector(const Engine& engine, const TopK& op, std::span<Candidate<T>> room)
      : loops_(engine.loops.Of<T>()),
        op_(op),
        room_(room),
        x_(engine, op.x),
        values_(engine, op.values),
        indices_(engine, op.indices) {}

  void Select(int64_t run) {
    const auto [outer, length, inner] = op_.runs;
    count_ = 0;
    has_threshold_ = false;
    for (int64_t start = 0; start < length; start += stream::kTileSize) {
      const int64_t count = std::min(stream::kTileSize, length - start);
      const int64_t first = (run / inner * length + start) * inner + run % inner;
      Sift(x_.Read({first, 1, count, 0, inner}, count), count, start);
    }
    if (count_ > op_.k) KeepBest();
    if (op_.sorted) std::sort(room_.begin(), room_.begin() + op_.k);
    for (int64_t start = 0; start < op_.k; start += stream::kTileSize) {
      const int64_t count = std::min(stream::kTileSize, op_.k - start);
      const stream::Patch patch = {(run / inner * op_.k + start) * inner + run % inner, 1, count, 0,
                                   inner};
      T* values = values_.Destination(patch, count);
      int64_t* indices = indices_.Destination(patch, count);
      for (int64_t i = 0; i < count; ++i) {
        values[i] = room_[start + i].value;
        indices[i] = room_[start + i].position;
      }
      values_.Write(values, patch, count);
      indices_.Write(indices, patch, count);
    }
  }

 private:
  void Sift(const T* x, int64_t count, int64_t start) {
    for (int64_t i = 0; i < count; ++i) {
      if (has_threshold_ && !stream::IsNan(threshold_.value)) {
        const T low = op_.largest ? stream::Identity<T>(stream::Fold::kMax) : threshold_.value;
        const T high = op_.largest ? threshold_.value : stream::Identity<T>(stream::Fold::kMin);
        i += loops_.skip(x + i, count - i, low, high);
        if (i == count) return;
      }
      const int64_t rank = Rank(x[i]);
      const Candidate<T> candidate = {op_.largest ? ~rank : rank, start + i, x[i]};
      if (has_threshold_ && candidate.cost >= threshold_.cost) continue;
      room_[count_++] = candidate;
      if (count_ == std::ssize(room_) && count_ > op_.k) KeepBest();
    }
  }

  void KeepBest() {
    std::nth_element(room_.begin(), room_.begin() + op_.k - 1, room_.begin() + count_);
    count_ = op_.k;
    threshold_ = room_[op_.k - 1];
    has_threshold_ = true;
  }

  const stream::Loops<T>& loops_;
  const TopK& op_;
  std::span<Candidate<T>> room_;
  int64_t count_ = 0;
  bool has_threshold_ = false;
  Candidate<T> threshold_{};
  stream::Tile<T> x_, values_;
  stream::Tile<int64_t> indices_;
};

template <class T>
RequestKernel MakeSelection(Engine& engine, const TopK& op, const char* name) {
  const int64_t room = std::min(op.runs.length, 2 * op.k + 8);
  const int64_t runs = op.runs.outer * op.runs.inner;
  std::vector<Candidate<T>> memory(room * std::min<int64_t>(runs, engine.pool.Threads()));
  return RequestKernel::Of<TopK>(
      {{"implementation", name}},
      [&engine, room, runs, memory = std::move(memory)](const TopK& op) mutable {
        engine.pool.Split(runs, op.x.Count(), [&](int64_t begin, int64_t end, int part) {
          Selector<T> selector(engine, op, std::span(memory).subspan(part * room, room));
          for (int64_t run = begin; run < end; ++run) selector.Select(run);
        });
      });
}

}  // namespace

RequestKernel MakeKernel(Engine& engine, const TopK& op) {
  return stream::NeedsIntegers(op.x.type) ? MakeSelection<int64_t>(engine, op, "threshold_s64")
                                          : MakeSelection<float>(engine, op, "threshold_f32");
}

}  // namespace opcert::kernels::cpu
