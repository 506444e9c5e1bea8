// Flash attention: a block of queries meets the keys a block at a time, under an online softmax, so
// the full matrix of scores never exists. Heads that share keys are rows of the same products.
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/ops/ops.h"

namespace opcert::kernels::cpu {
namespace {

constexpr int64_t kBlockQueries = 48;
constexpr int64_t kBlockKeys = 64;  // Whole panels on every target.

class Attention : public Kernel {
 public:
  Attention(Engine& engine, const Problem& p)
      : Kernel(engine),
        length_(p.x.shape[2]),
        depth_(p.x.shape[3]),
        keys_(p.key.shape[2]),
        value_size_(p.value.shape[3]),
        head_queries_(p.x.shape[1] / p.key.shape[1] * length_),
        packed_keys_(isa_),
        packed_values_(isa_) {
    traits_ = {.implementation = keys_ > kBlockKeys ? "flash_blocks" : "flash_one_block",
               .online_softmax = true};
  }

 private:
  // Queries are counted through the whole batch.
  struct Block {
    int64_t head, first, count;
    const float* x;
    const float* added;
    float* y;
  };

  void Compute(const Problem& p) override {
    const float* x = scratch_.Floats(p.x);
    const float* key = scratch_.Floats(p.key);
    const float* value = scratch_.Floats(p.value);
    const float* added = p.mask.type == Type::kBool ? nullptr : scratch_.Floats(p.mask);
    const int64_t heads = p.key.Count(0, 2);
    packed_keys_.Reset(heads, depth_, keys_);
    packed_values_.Reset(heads, keys_, value_size_);
    pool_.Split(heads, p.key.Count() + p.value.Count(), [&](int64_t begin, int64_t end, int) {
      for (int64_t head = begin; head < end; ++head) {
        packed_keys_.Pack(head, key + head * keys_ * depth_, depth_, true);
        packed_values_.Pack(head, value + head * keys_ * value_size_, value_size_, false);
      }
    });
    const int64_t blocks = DivideUp(head_queries_, kBlockQueries);
    auto* scores = scratch_.Take<float>(pool_.Threads() * kBlockQueries * kBlockKeys);
    scratch_.Write(p.y, Layout::kNchw, [&](void* y) {
      pool_.Split(heads * blocks, (p.x.Count() + p.y.Count()) * keys_,
                  [&](int64_t begin, int64_t end, int part) {
                    for (int64_t task = begin; task < end; ++task) {
                      const int64_t within = task % blocks * kBlockQueries;
                      const int64_t first = task / blocks * head_queries_ + within;
                      Attend(
                          p,
                          {task / blocks, first, std::min(kBlockQueries, head_queries_ - within),
                           x + first * depth_, added, static_cast<float*>(y) + first * value_size_},
                          scores + part * kBlockQueries * kBlockKeys);
                    }
                  });
    });
  }

  int64_t VisibleKeys(const Problem& p, int64_t query) const {
    if (p.causal == Causal::kNone) return keys_;
    const int64_t lead = p.causal == Causal::kBottomRight ? keys_ - length_ : 0;
    return std::clamp<int64_t>(query % length_ + lead + 1, 0, keys_);
  }

  int64_t MaskRow(const Problem& p, int64_t query) const {
    const std::vector<int64_t>& shape = p.mask.shape;
    const int64_t head = query / length_;
    const int64_t plane = head / p.x.shape[1] % shape[0] * shape[1] + head % shape[1];
    return (plane * shape[2] + query % shape[2]) * keys_;
  }

  void Attend(const Problem& p, const Block& b, float* scores) const {
    const uint8_t* queries[kBlockQueries];
    const uint8_t* weights[kBlockQueries];
    int64_t visible[kBlockQueries];
    int64_t mask_rows[kBlockQueries];
    RunningSoftmax running[kBlockQueries];
    int64_t reach = 0;
    for (int64_t i = 0; i < b.count; ++i) {
      queries[i] = reinterpret_cast<const uint8_t*>(b.x + i * depth_);
      weights[i] = reinterpret_cast<const uint8_t*>(scores + i * kBlockKeys);
      visible[i] = VisibleKeys(p, b.first + i);
      mask_rows[i] = p.mask ? MaskRow(p, b.first + i) : 0;
      reach = std::max(reach, visible[i]);
    }
    const uint8_t* kept = p.mask.type == Type::kBool ? p.mask.As<uint8_t>() : nullptr;
    const int64_t panel = isa_.panel_columns;
    std::fill_n(b.y, b.count * value_size_, 0.0F);
    for (int64_t start = 0; start < reach; start += kBlockKeys) {
      const int64_t count = std::min(kBlockKeys, reach - start);
      for (int64_t j = 0; j < count; j += panel) {
        isa_.gemm_f32({queries, b.count, kOneTap, 1, depth_, packed_keys_.Panel(b.head, start + j),
                       std::min(panel, keys_ - start - j), scores + j, kBlockKeys, false});
      }
      for (int64_t i = 0; i < b.count; ++i) {
        const int64_t at = mask_rows[i] + start;
        isa_.softmax_step(
            {scores + i * kBlockKeys, std::clamp<int64_t>(visible[i] - start, 0, count), count,
             p.scale, b.added ? b.added + at : nullptr, kept ? kept + at : nullptr,
             b.y + i * value_size_, value_size_},
            running[i]);
      }
      for (int64_t j = 0; j < value_size_; j += panel) {
        isa_.gemm_f32({weights, b.count, kOneTap, 1, count, packed_values_.Panel(b.head, j, start),
                       std::min(panel, value_size_ - j), b.y + j, value_size_, true});
      }
    }
    for (int64_t i = 0; i < b.count; ++i) {
      float* y = b.y + i * value_size_;
      if (running[i].total == 0) {
        std::fill_n(y, value_size_, 0.0F);  // Every key is masked.
      } else {
        const auto scale = static_cast<float>(1 / running[i].total);
        isa_.normalize_run(y, value_size_, 0, scale, 0, nullptr, nullptr, y);
      }
    }
  }

  const int64_t length_, depth_, keys_, value_size_;
  const int64_t head_queries_;  // For each head of keys.
  PackedMatrices packed_keys_, packed_values_;
};

}  // namespace

std::unique_ptr<Kernel> MakeAttention(Engine& engine, const Problem& problem) {
  return std::make_unique<Attention>(engine, problem);
}

}  // namespace opcert::kernels::cpu
