#include "kernels/cpu/decode/split_attention.h"

#include <cmath>

namespace opcert::kernels::cpu {
namespace {

constexpr int64_t kBlockKeys = 64;
constexpr int64_t kShortestSplit = 4 * kBlockKeys;
constexpr int64_t kMostSplits = 16;
constexpr float kInfinity = __builtin_inff();

struct Split {
  int64_t sequence;
  KeyRange keys;
};

// Where a block of keys or of values lies, and what to prefetch while it is read.
class CachedBlock {
 public:
  // `memory` has room for Pointers(a).
  CachedBlock(const SplitAttention& a, const std::byte* cache, int64_t length,
              const std::byte** memory)
      : cache_(cache),
        kv_heads_(a.kv_heads),
        row_bytes_(length * ElementBits(a.cache_type) / 8),
        starts_(memory),
        ahead_(memory + kBlockKeys) {}

  static int64_t Pointers(const SplitAttention& a) { return (1 + a.kv_heads) * kBlockKeys; }

  // The slots of this block, and then of the next.
  void MoveTo(const int64_t* slots) {
    for (int64_t j = 0; j < kBlockKeys; ++j) {
      starts_[j] = cache_ + slots[j] * kv_heads_ * row_bytes_;
      const std::byte* next = cache_ + slots[kBlockKeys + j] * kv_heads_ * row_bytes_;
      for (int64_t h = 0; h < kv_heads_; ++h) ahead_[j * kv_heads_ + h] = next + h * row_bytes_;
    }
  }

  StoredRows Rows(int64_t head) const { return {starts_, head * row_bytes_}; }
  // Not the head's own rows but its share of all, so that memory is read in order.
  StoredRows Ahead(int64_t head) const { return {ahead_ + head * kBlockKeys}; }

 private:
  const std::byte* cache_;
  int64_t kv_heads_, row_bytes_;
  const std::byte **starts_, **ahead_;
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
          std::max(kShortestSplit, RoundUp(DivideUp(end - begin, kMostSplits), kBlockKeys));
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
    scores_ = scratch.Take<float>(threads * group_ * kBlockKeys);
    pointers_ = scratch.Take<const std::byte*>(threads * 2 * CachedBlock::Pointers(a));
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
  // Of two blocks of keys. Past the sequence's end the last slot repeats, since the table may hold
  // anything there.
  void FindSlots(int64_t sequence, int64_t first, int64_t* slots) const {
    const int64_t count = std::min(2 * kBlockKeys, a_.ranges[sequence].end - first);
    int64_t entry = sequence * a_.max_pages + first / a_.page_size;
    for (int64_t j = 0, within = first % a_.page_size; j < count; ++entry, within = 0) {
      const int64_t page = a_.page_table ? a_.page_table[entry] : entry;
      while (j < count && within < a_.page_size) slots[j++] = page * a_.page_size + within++;
    }
    std::fill(slots + count, slots + 2 * kBlockKeys, slots[count - 1]);
  }

  void AttendSplit(int64_t split, int part) {
    const auto [sequence, range] = splits_[split];
    const int64_t pointers = CachedBlock::Pointers(a_);
    CachedBlock keys(a_, a_.keys, a_.depth, pointers_ + 2 * pointers * part);
    CachedBlock values(a_, a_.values, a_.value_size, pointers_ + 2 * pointers * part + pointers);
    float* scores = scores_ + part * group_ * kBlockKeys;
    float* sums = sums_ + split * a_.heads * a_.value_size;
    std::fill_n(sums, a_.heads * a_.value_size, 0.0F);
    for (int64_t first = range.begin; first < range.end; first += kBlockKeys) {
      const int64_t count = std::min(kBlockKeys, range.end - first);
      int64_t slots[2 * kBlockKeys];
      FindSlots(sequence, first, slots);
      keys.MoveTo(slots);
      values.MoveTo(slots);
      for (int64_t kv = 0; kv < a_.kv_heads; ++kv) {
        const int64_t head = kv * group_;
        kernels_.dot({a_.q + (sequence * a_.heads + head) * a_.depth, group_, a_.depth,
                      keys.Rows(kv), keys.Ahead(kv), count, a_.depth, scores, kBlockKeys});
        for (int64_t i = 0; i < group_; ++i) {
          const ScoreRow row = {.scores = scores + i * kBlockKeys,
                                .visible = count,
                                .count = count,
                                .scale = a_.key_scales ? a_.scale * a_.key_scales[kv] : a_.scale,
                                .sums = sums + (head + i) * a_.value_size,
                                .value_size = a_.value_size};
          Weigh(row, sequence, head + i, first, states_[split * a_.heads + head + i]);
        }
        kernels_.blend({scores, group_, kBlockKeys, values.Rows(kv), values.Ahead(kv), count,
                        a_.value_size, sums + head * a_.value_size, a_.value_size});
      }
    }
  }

  // Turns one query's products with the keys from `first` into weights.
  void Weigh(ScoreRow row, int64_t sequence, int64_t head, int64_t first,
             RunningSoftmax& state) const {
    if (a_.softcap > 0) {
      for (int64_t j = 0; j < row.count; ++j) {
        row.scores[j] = std::tanh(row.scores[j] * row.scale / a_.softcap);
      }
      row.scale = a_.softcap;
    }
    float penalties[kBlockKeys];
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
    const std::byte* parts[kMostSplits];
    for (int64_t i = 0; i < count; ++i) {
      shares[i] = static_cast<float>(factors[i] / total);
      const float* sums = sums_ + ((first + i) * a_.heads + head) * a_.value_size;
      parts[i] = reinterpret_cast<const std::byte*>(sums);
    }
    engine_.decode.f32.blend({shares, 1, 0, {parts}, {parts}, count, a_.value_size, y, 0});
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
  const std::byte** pointers_;
};

}  // namespace

void Attend(Engine& engine, const SplitAttention& attention, Workspace& scratch) {
  Attender(engine, attention, scratch).Run();
}

}  // namespace opcert::kernels::cpu
