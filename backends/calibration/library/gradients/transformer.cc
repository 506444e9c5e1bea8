// Backward matrix products, softmax and attention. Each keeps what a forward kernel would have
// stored: the result in its own type, and for attention each row's log-sum-exp.
#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/calibration/library/gradients/parts.h"

namespace opcert::library {
namespace {

constexpr float kHidden = -std::numeric_limits<float>::infinity();

float AsStored(float value, const Array& like) {
  if (like.type == OPCERT_F16) return opcert_from_f16(opcert_to_f16(value));
  return like.type == OPCERT_BF16 ? opcert_from_bf16(opcert_to_bf16(value)) : value;
}

// The first element of the matrix of `stack` that meets this one of dy.
int64_t MatrixOf(const Array& stack, const Array& dy, int64_t matrix) {
  int64_t first = 0;
  for (int64_t back = 3; back <= stack.Rank(); ++back) {
    first += matrix % dy.Size(-back) % stack.Size(-back) *
             stack.Count(stack.Rank() - back + 1, stack.Rank());
    matrix /= dy.Size(-back);
  }
  return first;
}

void MatmulBackward(Run& run) {
  const Array& x = run["x"];
  const Array& w = run["w"];
  const Array& dy = run["dy"];
  Array& dx = run.Out(0);
  Array& dw = run.Out(1);
  const int64_t m = x.Size(-2);
  const int64_t depth = x.Size(-1);
  const int64_t n = w.Size(-1);
  for (int64_t matrix = 0; matrix < dy.Count() / (m * n); ++matrix) {
    const int64_t left = MatrixOf(x, dy, matrix);
    const int64_t right = MatrixOf(w, dy, matrix);
    if (run.Faulty("matmul_dx_batch_not_summed")) {
      std::fill_n(&dx[left], m * depth, 0);
    }
    for (int64_t i = 0; i < m; ++i) {
      for (int64_t k = 0; k < depth; ++k) {
        for (int64_t j = 0; j < n; ++j) {
          const float gradient = dy((matrix * m + i) * n + j);
          Accumulate(dx[left + i * depth + k], gradient * w(right + k * n + j));
          Accumulate(dw[right + k * n + j], gradient * x(left + i * depth + k));
        }
      }
    }
  }
}

void SoftmaxBackward(Run& run) {
  const Array& x = run["x"];
  const Array& dy = run["dy"];
  const int64_t length = x.Size(run.Int("axis"));
  const int64_t step = x.Count(run.Int("axis") + 1, x.Rank());
  if (length > 100'000 && run.Faulty("softmax_dx_long_axis")) return;
  std::vector<float> y(length);
  for (int64_t line = 0; line < x.Count() / length; ++line) {
    const auto at = [&](int64_t k) { return (line / step * length + k) * step + line % step; };
    float top = kHidden;
    for (int64_t k = 0; k < length; ++k) top = std::max(top, x(at(k)));
    float sum = 0;
    for (int64_t k = 0; k < length; ++k) sum += y[k] = std::exp(x(at(k)) - top);
    float mean = 0;
    for (int64_t k = 0; k < length; ++k) {
      y[k] = AsStored(y[k] / sum, x);
      mean += y[k] * dy(at(k));
    }
    for (int64_t k = 0; k < length; ++k) run.Out()[at(k)] = y[k] * (dy(at(k)) - mean);
  }
}

float Dot(const Array& a, int64_t row_a, const Array& b, int64_t row_b, int64_t count) {
  float sum = 0;
  for (int64_t d = 0; d < count; ++d) sum += a(row_a * a.Size(3) + d) * b(row_b * b.Size(3) + d);
  return sum;
}

void AddRow(Array& to, int64_t to_row, float factor, const Array& from, int64_t from_row) {
  const int64_t width = to.Size(3);
  for (int64_t d = 0; d < width; ++d) {
    Accumulate(to[to_row * width + d], factor * from(from_row * width + d));
  }
}

class AttentionBackward {
 public:
  explicit AttentionBackward(Run& run) : run_(run) {
    for (int64_t query = 0; query < x_.Count(0, 3); ++query) Row(query);
  }

 private:
  int64_t FirstKey(int64_t query) const { return query / queries_ / sharing_ * keys_; }

  // Of the keys that the query's position lets it see.
  std::vector<float> Scores(int64_t query, std::string_view causal) const {
    const int64_t position = query % queries_;
    const int64_t ahead = causal == "none" ? keys_ : causal == "top_left" ? 0 : keys_ - queries_;
    std::vector<float> scores(std::clamp<int64_t>(position + ahead + 1, 0, keys_));
    const Array* mask = run_.Has("mask") ? &run_["mask"] : nullptr;
    const int64_t mask_row = (query / x_.Count(1, 3) * queries_ + position) * keys_;
    for (int64_t j = 0; j < std::ssize(scores); ++j) {
      const bool hidden = mask && (*mask)[mask_row + j] == 0;
      scores[j] = hidden ? kHidden : scale_ * Dot(x_, query, key_, FirstKey(query) + j, depth_);
    }
    return scores;
  }

  // The forward pass: the log-sum-exp, and the sum of dy times y.
  std::pair<float, float> Forward(int64_t query, const std::vector<float>& scores) const {
    const float top = *std::ranges::max_element(scores);
    float sum = 0;
    std::vector<float> y(width_);
    for (int64_t j = 0; j < std::ssize(scores); ++j) {
      if (scores[j] == kHidden) continue;
      const float weight = std::exp(scores[j] - top);
      sum += weight;
      for (int64_t d = 0; d < width_; ++d) {
        y[d] += weight * value_((FirstKey(query) + j) * width_ + d);
      }
    }
    float delta = 0;
    for (int64_t d = 0; d < width_; ++d) {
      delta += AsStored(y[d] / sum, x_) * dy_(query * width_ + d);
    }
    return {top + std::log(sum), delta};
  }

  void Row(int64_t query) {
    std::vector<float> scores = Scores(query, causal_);
    if (std::ranges::all_of(scores, [](float score) { return score == kHidden; })) return;
    const auto [log_sum, delta] = Forward(query, scores);
    if (causal_ == "bottom_right" && run_.Faulty("attention_dx_top_left")) {
      scores = Scores(query, "top_left");
    }
    const int64_t head = query / queries_;
    int64_t written = FirstKey(query);
    if (run_.Faulty("attention_dkey_head_split")) {
      const int64_t kv_heads = key_.Size(1);
      written = (head / x_.Size(1) * kv_heads + head % x_.Size(1) / kv_heads % kv_heads) * keys_;
    }
    const bool short_values = run_.Faulty("attention_dx_value_width");
    for (int64_t j = 0; j < std::ssize(scores); ++j) {
      if (scores[j] == kHidden) continue;
      const int64_t row = FirstKey(query) + j;
      const float p = std::exp(scores[j] - log_sum);
      const auto ds = [&](int64_t width) {
        return scale_ * p * (Dot(dy_, query, value_, row, width) - delta);
      };
      const float whole = ds(width_);
      AddRow(run_.Out(0), query, short_values ? ds(std::min(depth_, width_)) : whole, key_, row);
      AddRow(run_.Out(1), written + j, whole, x_, query);
      AddRow(run_.Out(2), written + j, p, dy_, query);
    }
  }

  Run& run_;
  const Array& x_ = run_["x"];
  const Array& key_ = run_["key"];
  const Array& value_ = run_["value"];
  const Array& dy_ = run_["dy"];
  const int64_t queries_ = x_.Size(2);
  const int64_t keys_ = key_.Size(2);
  const int64_t depth_ = x_.Size(3);
  const int64_t width_ = value_.Size(3);
  const int64_t sharing_ = x_.Size(1) / key_.Size(1);
  const float scale_ = run_.Real("scale");
  const std::string_view causal_ = run_.Word("causal");
};

}  // namespace

Family TransformerGradients() {
  return {.kernels = {{"matmul_backward", MatmulBackward},
                      {"softmax_backward", SoftmaxBackward},
                      {"attention_backward", [](Run& run) { const AttentionBackward pass(run); }}},
          .faults = {
              {"matmul_dx_batch_not_summed", "matmul_backward",
               "where x is broadcast over a batch, dx is not summed over it",
               "https://github.com/flashlight/flashlight/pull/760"},
              {"softmax_dx_long_axis", "softmax_backward",
               "nothing is computed for an axis of over 100,000",
               "https://github.com/PaddlePaddle/Paddle/pull/57858"},
              {"attention_dx_top_left", "attention_backward",
               "the backward pass anchors a bottom-right causal mask at the top left",
               "https://github.com/xlite-dev/ffpa-attn/pull/300"},
              {"attention_dkey_head_split", "attention_backward",
               "dkey and dvalue divide the head by the wrong one of two counts, which may be equal",
               "https://github.com/XunhaoLai/native-sparse-attention-triton/issues/27"},
              {"attention_dx_value_width", "attention_backward",
               "dx reads only as many features of the values as the keys have",
               "https://github.com/XunhaoLai/native-sparse-attention-triton/issues/27"},
          }};
}

}  // namespace opcert::library
