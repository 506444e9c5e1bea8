#include "kernels/cpu/decode/split_attention.h"

#include <cmath>
#include <numeric>

namespace opcert::kernels::cpu {
namespace {

constexpr int64_t kStepKeys = 64;
constexpr int64_t kShortestSplit = 4 * kStepKeys;
constexpr int64_t kMostSplits = 16;
constexpr float kInfinity = __builtin_inff();

struct Split {
  int64_t sequence;
  KeyRange keys;
};

class Attender {
 public:
  Attender(Engine& engine, const SplitAttention& a, Workspace& scratch)
      : engine_(engine),
        a_(a),
        kernels_(engine.decode.RowsOf(a.cache_type)),
        group_(a.heads / a.kv_heads) {
    for (int64_t sequence = 0; sequence < std::ssize(a.ranges); ++sequence) {
      const auto [begin, end] = a.ranges[sequence];
      const int64_t length =
          std::max(kShortestSplit, RoundUp(DivideUp(end - begin, kMostSplits), kStepKeys));
      first_splits_.push_back(std::ssize(splits_));
      for (int64_t at = begin; at < end; at += length) {
        splits_.push_back({sequence, {at, std::min(at + length, end)}});
      }
      work_ += (end - begin) * a.heads * (a.depth + a.value_size);
    }
    first_splits_.push_back(std::ssize(splits_));
    states_.resize(splits_.size() * a.heads);
    sums_ = scratch.Take<float>(std::ssize(states_) * a.value_size);
    const int64_t threads = engine.pool.Threads();
    scores_ = scratch.Take<float>(threads * group_ * kStepKeys);
  }

  void Run() {
    engine_.pool.Split(std::ssize(splits_), work_, [&](int64_t begin, int64_t end, int part) {
      for (int64_t split = begin; split < end; ++split) AttendSplit(split, part);
    });
    const int64_t queries = std::ssize(a_.ranges) * a_.heads;
    engine_.pool.Split(queries, std::ssize(states_) * a_.value_size,
                       [&](int64_t begin, int64_t end, int) {
                         for (int64_t query = begin; query < end; ++query) Merge(query);
                       });
  }

 private:
  // Of a block of keys. Past the sequence's end the last slot repeats, since the table may hold
  // anything there.
  void FindSlots(int64_t sequence, int64_t first, int64_t* slots) const {
    const int64_t end = a_.ranges[sequence].end, page_size = a_.page_size;
    first = std::min(first, end - 1);
    const int64_t count = std::min(kStepKeys, end - first);
    int64_t entry = sequence * a_.max_pages + first / page_size;
    for (int64_t j = 0, within = first % page_size; j < count; ++entry, within = 0) {
      const int64_t page = a_.page_table ? a_.page_table[entry] : entry;
      const int64_t run = std::min(count - j, page_size - within);
      std::iota(slots + j, slots + j + run, page * page_size + within);
      j += run;
    }
    std::fill(slots + count, slots + kStepKeys, slots[count - 1]);
  }

  StoredRows RowsOf(const std::byte* cache, int64_t length, int64_t kv,
                    const int64_t* slots) const {
    const int64_t bytes = length * ElementBits(a_.cache_type) / 8;
    return {cache + kv * bytes, slots, a_.kv_heads * bytes};
  }

  void AttendSplit(int64_t split, int part) {
    const auto [sequence, range] = splits_[split];
    int64_t two_blocks[2][kStepKeys];
    int64_t *slots = two_blocks[0], *next = two_blocks[1];
    FindSlots(sequence, range.begin, next);
    float* scores = scores_ + part * group_ * kStepKeys;
    float* sums = sums_ + split * a_.heads * a_.value_size;
    std::fill_n(sums, a_.heads * a_.value_size, 0.0F);
    for (int64_t first = range.begin; first < range.end; first += kStepKeys) {
      const int64_t count = std::min(kStepKeys, range.end - first);
      std::swap(slots, next);
      FindSlots(sequence, first + kStepKeys, next);
      for (int64_t kv = 0; kv < a_.kv_heads; ++kv) {
        const int64_t head = kv * group_;
        // The keys prefetch their values, and those the keys that come next.
        const StoredRows keys = RowsOf(a_.keys, a_.depth, kv, slots);
        const StoredRows values = RowsOf(a_.values, a_.value_size, kv, slots);
        const StoredRows next_keys = kv + 1 < a_.kv_heads ? RowsOf(a_.keys, a_.depth, kv + 1, slots)
                                                          : RowsOf(a_.keys, a_.depth, 0, next);
        kernels_.dot({a_.q + (sequence * a_.heads + head) * a_.depth, group_, a_.depth, keys,
                      values, count, a_.depth, scores, kStepKeys});
        for (int64_t i = 0; i < group_; ++i) {
          const ScoreRow row = {.scores = scores + i * kStepKeys,
                                .visible = count,
                                .count = count,
                                .scale = a_.key_scales ? a_.scale * a_.key_scales[kv] : a_.scale,
                                .sums = sums + (head + i) * a_.value_size,
                                .value_size = a_.value_size};
          Weigh(row, sequence, head + i, first, states_[split * a_.heads + head + i]);
        }
        kernels_.blend({scores, group_, kStepKeys, values, next_keys, count, a_.value_size,
                        sums + head * a_.value_size, a_.value_size});
      }
    }
  }

  // Turns one query's products with the keys from `first` into weights.
  void Weigh(ScoreRow row, int64_t sequence, int64_t head, int64_t first,
             RunningSoftmax& state) const {
    if (a_.softcap > 0) {
      float capped[kStepKeys] = {};
      std::copy_n(row.scores, row.count, capped);
      for (float& score : capped) score = score * row.scale / a_.softcap;
      engine_.loops.floats.maps[Elementwise::Function::kTanh](capped, capped, capped, row.count,
                                                              row.scores);
      row.scale = a_.softcap;
    }
    float penalties[kStepKeys];
    if (a_.slopes) {
      const int64_t distance = a_.ranges[sequence].end - 1 - first;
      for (int64_t j = 0; j < row.count; ++j) {
        penalties[j] = a_.slopes[head] * static_cast<float>(j - distance);
      }
      row.added = penalties;
    }
    if (a_.added) row.added = a_.added + a_.mask_rows[sequence * a_.heads + head] + first;
    if (a_.kept) row.kept = a_.kept + a_.mask_rows[sequence * a_.heads + head] + first;
    engine_.isa.softmax_step(row, state);
  }

  void Merge(int64_t query) const {
    const int64_t head = query % a_.heads;
    const int64_t first = first_splits_[query / a_.heads];
    const int64_t count = first_splits_[query / a_.heads + 1] - first;
    const auto state = [&](int64_t i) { return states_[(first + i) * a_.heads + head]; };
    const float sink = a_.sinks ? a_.sinks[head] : -kInfinity;
    float maximum = sink;
    for (int64_t i = 0; i < count; ++i) maximum = std::max(maximum, state(i).maximum);
    // Where every key is masked, the factors must be 0 and not NaN.
    const double pivot = maximum == -kInfinity ? 0 : maximum;
    double factors[kMostSplits];
    double total = std::exp(sink - pivot);
    for (int64_t i = 0; i < count; ++i) {
      factors[i] = std::exp(state(i).maximum - pivot);
      total += factors[i] * state(i).total;
    }
    if (a_.log_sums) a_.log_sums[query] = static_cast<float>(pivot + std::log(total));
    float* y = a_.y + query * a_.value_size;
    std::fill_n(y, a_.value_size, 0.0F);
    if (total == 0) return;

    float shares[kMostSplits];
    int64_t parts[kMostSplits];
    for (int64_t i = 0; i < count; ++i) {
      shares[i] = static_cast<float>(factors[i] / total);
      parts[i] = (first + i) * a_.heads + head;
    }
    const StoredRows sums = {reinterpret_cast<const std::byte*>(sums_), parts, 4 * a_.value_size};
    engine_.decode.f32.blend({shares, 1, 0, sums, sums, count, a_.value_size, y, 0});
    if (!a_.value_scales) return;
    for (int64_t k = 0; k < a_.value_size; ++k) y[k] *= a_.value_scales[head / group_];
  }

  Engine& engine_;
  const SplitAttention& a_;
  const RowKernels& kernels_;
  const int64_t group_;  // The heads of queries for each head of keys.
  int64_t work_ = 0;
  std::vector<Split> splits_;
  std::vector<int64_t> first_splits_;  // Of each sequence, and then their count.
  // For each split and head.
  std::vector<RunningSoftmax> states_;
  float* sums_;
  // For each thread.
  float* scores_;
};

}  // namespace

void Attend(Engine& engine, const SplitAttention& attention, Workspace& scratch) {
  Attender(engine, attention, scratch).Run();
}

}  // namespace opcert::kernels::cpu
