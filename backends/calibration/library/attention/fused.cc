// Attention as flash decoding does it: an online softmax over each split of the keys, and then a
// merge of the splits through their log-sum-exps.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "backends/calibration/library/attention/family.h"

namespace opcert::library {
namespace {

constexpr float kNothing = -std::numeric_limits<float>::infinity();
constexpr int64_t kSplit = 256;
constexpr int64_t kTile = 64;

struct Sequence {
  int64_t first_query;
  int64_t queries;
  int64_t length;
  Sizes rows;  // Of each key in k and v. A last page is listed whole.
};

// An output that is already normalized, and its log-sum-exp.
struct State {
  void Merge(const State& other) {
    if (other.log_sum == kNothing) return;
    const float top = std::max(log_sum, other.log_sum);
    const float mine = std::exp(log_sum - top);
    const float theirs = std::exp(other.log_sum - top);
    for (size_t i = 0; i < y.size(); ++i)
      y[i] = (y[i] * mine + other.y[i] * theirs) / (mine + theirs);
    log_sum = top + std::log(mine + theirs);
  }

  std::vector<float> y;
  float log_sum = kNothing;
};

class Attender {
 public:
  explicit Attender(Run& run)
      : run_(run),
        paged_(run.Has("k_cache")),
        decodes_(std::string_view(run.call.op) == "paged_decode"),
        q_(run["q"]),
        k_(run[paged_ ? "k_cache" : "k"]),
        v_(run[paged_ ? "v_cache" : "v"]),
        heads_(q_.Size(-2)),
        kv_heads_(k_.Size(-2)),
        depth_(q_.Size(-1)),
        width_(v_.Size(-1)),
        scale_(run.Real("scale") > 0 ? run.Real("scale")
                                     : 1 / std::sqrt(static_cast<float>(depth_))),
        cap_(run.Real("softcap")),
        left_(run.Int("window_left")),
        right_(decodes_ || run.Int("causal") ? 0 : run.Int("window_right")) {
    if (run.Faulty("window_one_too_wide") && left_ >= 0) ++left_;
    queries_.assign(q_.values.begin(), q_.values.end());
    keys_ = Dequantized(k_, "k_scale");
    values_ = Dequantized(v_, "v_scale");
  }

  // lse_at(token, head) is where its log-sum-exp goes.
  template <class Place>
  void Attend(const Sequence& sequence, Place lse_at) {
    for (int64_t head = 0; head < heads_; ++head) {
      Select(head);
      for (int64_t i = 0; i < sequence.queries; ++i) {
        const int64_t token = sequence.first_query + i;
        const int64_t row = token * heads_ + head;
        const State state = Row(sequence, row, i + sequence.length - sequence.queries);
        std::ranges::copy(state.y, &run_.Out(0)[row * width_]);
        run_.Out(1)[lse_at(token, head)] = state.log_sum;
      }
    }
  }

 private:
  std::vector<float> Dequantized(const Array& cache, const char* scales) const {
    std::vector<float> values(cache.values.begin(), cache.values.end());
    if (!run_.Has(scales)) return values;
    const int64_t width = cache.Size(-1);
    for (int64_t row = 0; row < cache.Count() / width; ++row) {
      const float scale =
          run_[scales](run_.Faulty("first_heads_cache_scale") ? 0 : row % kv_heads_);
      for (int64_t i = 0; i < width; ++i) values[row * width + i] *= scale;
    }
    return values;
  }

  void Select(int64_t head) {
    const auto of = [&](const char* input, int64_t at, float absent) {
      return run_.Has(input) ? run_[input](at) : absent;
    };
    kv_head_ = head / (heads_ / kv_heads_);
    slope_ = of("slopes", head, 0);
    sink_ = of("sinks", head, kNothing);
    if (run_.Faulty("sink_without_k_scale") && k_.type == OPCERT_E4M3FN)
      sink_ *= of("k_scale", kv_head_, 1);
  }

  float Cap(float score) const {
    if (cap_ == 0) return score;
    if (!run_.Faulty("softcap_overflows") || std::abs(score) < cap_) {
      return cap_ * std::tanh(score / cap_);
    }
    const float up = std::exp(score / cap_);
    const float down = std::exp(-score / cap_);
    return cap_ * ((up - down) / (up + down));
  }

  float Score(int64_t query, int64_t key_row, int64_t distance) const {
    const float* key = &keys_[(key_row * kv_heads_ + kv_head_) * depth_];
    const float* own = &queries_[query * depth_];
    const float dot = std::transform_reduce(own, own + depth_, key, 0.0F);
    if (run_.Faulty("alibi_one_step_off")) ++distance;
    return Cap(dot * scale_) - slope_ * static_cast<float>(std::abs(distance));
  }

  void AddValue(float weight, int64_t key_row, std::vector<float>& y) const {
    const float* value = &values_[(key_row * kv_heads_ + kv_head_) * width_];
    for (float& element : y) element += weight * *value++;
  }

  State Split(const Sequence& sequence, int64_t query, int64_t position, int64_t begin,
              int64_t end) const {
    const int64_t page = paged_ ? k_.Size(1) : 1;
    const bool skips_tails = run_.Faulty("page_tail_skipped") && page > 128;
    const bool one_warp = run_.Faulty("values_past_one_warp_lost") && v_.type == OPCERT_F32;
    State state = {std::vector<float>(width_)};
    float top = run_.Faulty("finite_minus_infinity") ? -5e4F : kNothing;
    float sum = 0;
    for (int64_t j = begin; j < end; ++j) {
      if (skips_tails && j % page >= page / 128 * 128) continue;
      const float score = Score(query, sequence.rows[j], position - j);
      if (score > top) {
        const float rescale = std::exp(top - score);
        for (float& element : state.y) element *= rescale;
        sum *= rescale;
        top = score;
      }
      const float weight = std::exp(score - top);
      sum += weight;
      if (!(one_warp && j % page >= 128)) AddValue(weight, sequence.rows[j], state.y);
    }
    if (sum == 0) return state;
    for (float& element : state.y) element /= sum;
    state.log_sum = top + std::log(sum);
    return state;
  }

  // What goes wrong in the slots of the last page that lie past the length.
  void MishandlePadding(const Sequence& sequence, int64_t query, State& state) const {
    for (int64_t j = sequence.length; j < std::ssize(sequence.rows); ++j) {
      if (run_.Faulty("padding_values_times_zero")) AddValue(0, sequence.rows[j], state.y);
      if (run_.Faulty("padding_scores_plus_mask")) {
        state.Merge({std::vector<float>(width_), Score(query, sequence.rows[j], 0) + kNothing});
      }
      if (run_.Faulty("softcap_after_mask") && cap_ > 0) {
        state.Merge({std::vector<float>(width_), -cap_});
      }
    }
  }

  State Row(const Sequence& sequence, int64_t query, int64_t position) const {
    const int64_t begin = left_ < 0 ? 0 : std::max<int64_t>(0, position - left_);
    const int64_t end =
        right_ < 0 ? sequence.length : std::min(sequence.length, position + right_ + 1);
    const State sink = {std::vector<float>(width_), sink_};
    if (end <= begin && run_.Faulty("sink_lost_without_keys")) return {sink.y};
    State state = sink;
    if (run_.Faulty("sink_in_two_splits") && begin >= kSplit) state.Merge(sink);
    for (int64_t first = begin / kSplit * kSplit; first < end; first += kSplit) {
      state.Merge(
          Split(sequence, query, position, std::max(first, begin), std::min(first + kSplit, end)));
    }
    MishandlePadding(sequence, query, state);
    if (run_.Faulty("masked_first_tile_nan") && begin >= kTile) {
      std::ranges::fill(state.y, std::numeric_limits<float>::quiet_NaN());
    }
    return state;
  }

  Run& run_;
  bool paged_, decodes_;
  const Array &q_, &k_, &v_;
  int64_t heads_, kv_heads_, depth_, width_;
  float scale_, cap_;
  int64_t left_, right_;
  std::vector<float> queries_, keys_, values_;

  // Of the selected head.
  int64_t kv_head_ = 0;
  float slope_ = 0, sink_ = kNothing;
};

Sequence Contiguous(int64_t first_query, int64_t queries, int64_t first_key, int64_t length) {
  Sequence sequence = {first_query, queries, length, Sizes(length)};
  for (int64_t& row : sequence.rows) row = first_key++;
  return sequence;
}

Sequence Paged(const Run& run, int64_t s, int64_t first_query, int64_t queries) {
  const Array& table = run["page_table"];
  const int64_t page_size = run.Int("page_size");
  Sequence sequence = {first_query, queries, run["lengths"].Int(s), {}};
  for (int64_t entry = 0; entry * page_size < sequence.length; ++entry) {
    int64_t page = table.Int(s * table.Size(1) + entry);
    if (run.Faulty("page_pairs_taken_as_adjacent") && entry % 2 == 1) {
      page = (table.Int(s * table.Size(1) + entry - 1) + 1) % run.Int("pages");
    }
    for (int64_t slot = 0; slot < page_size; ++slot)
      sequence.rows.push_back(page * page_size + slot);
  }
  return sequence;
}

void FlashAttention(Run& run) {
  Attender attender(run);
  const int64_t queries = run.Int("queries");
  const int64_t keys = run.Int("keys");
  const int64_t heads = run.Int("heads");
  for (int64_t b = 0; b < run.Int("batch"); ++b) {
    attender.Attend(
        Contiguous(b * queries, queries, b * keys, keys),
        [=](int64_t token, int64_t h) { return (b * heads + h) * queries + token % queries; });
  }
}

void PackedAttention(Run& run) {
  Attender attender(run);
  const Array& offsets = run["q_offsets"];
  const int64_t tokens = run.Int("tokens");
  const int64_t heads = run.Int("heads");
  for (int64_t s = 0; s < run.Int("seqs"); ++s) {
    const int64_t first = offsets.Int(s);
    const int64_t queries = offsets.Int(s + 1) - first;
    const Sequence sequence =
        run.Has("page_table") ? Paged(run, s, first, queries)
                              : Contiguous(first, queries, run["k_offsets"].Int(s),
                                           run["k_offsets"].Int(s + 1) - run["k_offsets"].Int(s));
    const bool as_padded = run.Faulty("empty_lse_at_padded_offset") && sequence.length == 0;
    attender.Attend(sequence, [=](int64_t token, int64_t h) {
      if (as_padded) return ((s * heads + h) * queries + token - first) % (heads * tokens);
      return h * tokens + token;
    });
  }
}

void PagedDecode(Run& run) {
  Attender attender(run);
  const int64_t heads = run.Int("heads");
  for (int64_t s = 0; s < run.Int("seqs"); ++s) {
    attender.Attend(Paged(run, s, s, 1),
                    [=](int64_t token, int64_t h) { return token * heads + h; });
  }
}

}  // namespace

Family FusedAttention() {
  return {
      .kernels = {{"flash_attention", FlashAttention},
                  {"ragged_attention", PackedAttention},
                  {"paged_prefill", PackedAttention},
                  {"paged_decode", PagedDecode}},
      .faults = {
          {"window_one_too_wide", "flash_attention", "a window has one more key on its left",
           "https://github.com/microsoft/onnxruntime/pull/25927"},
          {"softcap_overflows", "paged_prefill",
           "tanh as a ratio of exponentials is NaN past 88 times the cap",
           "https://github.com/vllm-project/vllm/issues/56578"},
          {"softcap_after_mask", "paged_decode",
           "the cap lifts the scores of the slots past a length from minus infinity",
           "https://github.com/flashinfer-ai/flashinfer/pull/350"},
          {"alibi_one_step_off", "paged_decode", "every ALiBi distance is one too long",
           "https://github.com/vllm-project/vllm/pull/945"},
          {"sink_in_two_splits", "flash_attention",
           "the sink counts twice if the first split lies outside the window",
           "https://github.com/ROCm/rocm-libraries/issues/12227"},
          {"sink_lost_without_keys", "flash_attention",
           "a query that sees no key leaves its sink out of the log-sum-exp",
           "https://github.com/ROCm/rocm-libraries/pull/12229"},
          {"sink_without_k_scale", "paged_prefill",
           "with an fp8 cache, the sink is merged with scores that lack k_scale",
           "https://github.com/local-inference-lab/b12x/issues/119"},
          {"masked_first_tile_nan", "paged_prefill",
           "a first tile that lies outside the window makes the running maximum NaN",
           "https://github.com/vllm-project/vllm/pull/4405"},
          {"finite_minus_infinity", "paged_decode",
           "the running maximum starts at -5e4, so lower scores give zeros",
           "https://github.com/flashinfer-ai/flashinfer/issues/4450"},
          {"empty_lse_at_padded_offset", "ragged_attention",
           "a sequence without keys writes its log-sum-exp as if the batch were padded",
           "https://github.com/Dao-AILab/flash-attention/issues/2842"},
          {"padding_values_times_zero", "paged_decode",
           "values past the length are multiplied by a weight of 0, which keeps NaN",
           "https://github.com/vllm-project/vllm/pull/936"},
          {"padding_scores_plus_mask", "paged_decode",
           "keys past the length are hidden by adding minus infinity, which keeps NaN",
           "https://github.com/deepbeepmeep/Wan2GP/pull/1628"},
          {"page_tail_skipped", "paged_decode",
           "tiles of 128 keys skip the rest of a larger page that they do not divide",
           "https://github.com/tile-ai/TileOPs/pull/1787"},
          {"values_past_one_warp_lost", "paged_decode",
           "of an f32 page, only the first 128 values are added up",
           "https://github.com/vllm-project/vllm/pull/438"},
          {"page_pairs_taken_as_adjacent", "paged_decode",
           "every second page is taken to follow the one before it in memory",
           "https://github.com/hw-native-sys/pypto/pull/470"},
          {"first_heads_cache_scale", "paged_prefill", "every head gets the first head's scales",
           "https://github.com/sgl-project/sgl-kernel-xpu/pull/252"},
      }};
}

}  // namespace opcert::library
