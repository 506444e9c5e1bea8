// Softmax, alone and within attention.
#include <algorithm>
#include <numbers>

#include "backends/calibration/plain/plain.h"

namespace opcert::calibration {
namespace {

double Exponential(const Method& method, double score, double maximum) {
  if (score == -INFINITY && method.guards_empty_rows) return 0;
  const Format& round = method.round;
  const double difference = round(score - (method.subtracts_maximum ? maximum : 0));
  if (!method.base_two) return method.Exp(difference);
  return method.Exp2(round(difference * round(std::numbers::log2e)));
}

void NarrowAll(const Narrowing& narrowing, Values& values) {
  for (double& value : values) value = narrowing(value);
}

// The running state of a softmax over a row of scores. A plain one has a single block.
struct Running {
  // `values` holds a row of as many elements as there are scores for each of `width` outputs.
  Running(const Method& method, const Values& scores, const double* values, int64_t width)
      : maximum(method.first_maximum), outputs(width) {
    const int64_t n = std::ssize(scores);
    const int64_t block = method.online_block ? method.online_block : n;
    for (int64_t start = 0; start < n; start += block) {
      weights.assign(scores.begin() + start, scores.begin() + std::min(start + block, n));
      const double grown = std::max(maximum, *std::max_element(weights.begin(), weights.end()));
      const double shrink = start == 0 ? 0 : Exponential(method, maximum, grown);
      maximum = grown;
      for (double& weight : weights) weight = Exponential(method, weight, maximum);
      if (method.sums_narrowed_exponentials) NarrowAll(method.exponentials, weights);
      if (method.rescale != Rescale::kNeither) sum = method.round(sum * shrink);
      sum = method.Sum(weights, sum);
      NarrowAll(method.exponentials, weights);
      for (int64_t d = 0; d < width; ++d) {
        if (method.rescale == Rescale::kBoth) outputs[d] = method.round(outputs[d] * shrink);
        outputs[d] = method.Dot(weights, values + d * n + start, outputs[d]);
      }
    }
  }

  double maximum;
  double sum = 0;
  Values weights;  // Of the last block.
  Values outputs;
};

double Masked(const Job& job, double score, int64_t head, int64_t query, int64_t key) {
  const kernels::Problem& p = job.p;
  const int64_t keys = job.Reduction();
  const int64_t anchor = p.causal == kernels::Causal::kBottomRight ? keys - p.x.shape[2] : 0;
  if (p.causal != kernels::Causal::kNone && key > query + anchor + job.method.causal_shift) {
    return job.method.masked_score;
  }
  if (job.method.lost_keys.first <= key && key < job.method.lost_keys.second) return -INFINITY;
  if (job.mask.empty()) return score;
  const std::vector<int64_t>& shape = p.mask.shape;
  const int64_t plane = head / p.x.shape[1] % shape[0] * shape[1] + head % shape[1];
  const double mask = job.mask[(plane * shape[2] + query % shape[2]) * keys + key];
  if (p.mask.type != Type::kBool) return job.method.round(score + mask);
  return mask != 0 ? score : job.method.masked_score;
}

// A whole softmax, and then the product with V.
Values UnfusedRow(const Method& method, const Values& scores, const Values& columns) {
  Running running(method, scores, nullptr, 0);
  Values y(columns.size() / scores.size(), method.empty_row);
  if (running.sum == 0) return y;
  for (double& weight : running.weights)
    weight = method.weights(method.Divide(weight, running.sum));
  for (size_t d = 0; d < y.size(); ++d)
    y[d] = method.Dot(running.weights, &columns[d * scores.size()]);
  return y;
}

Values AttendRow(const Method& method, const Values& scores, const Values& columns) {
  if (method.flash_tile) return FlashRow(method, scores, columns);
  if (method.weights.format) return UnfusedRow(method, scores, columns);
  Running running(method, scores, columns.data(), std::ssize(columns) / std::ssize(scores));
  for (double& output : running.outputs) {
    output = running.sum == 0 ? method.empty_row : method.Divide(output, running.sum);
  }
  return running.outputs;
}

}  // namespace

Values Softmax(const Job& job) {
  const Method& method = job.method;
  const int64_t length = job.Reduction();
  const int64_t inner = job.p.x.Count(job.p.axis + 1);
  Values y(job.x.size());
  Values scores(length);
  for (int64_t line = 0; line < std::ssize(y) / length; ++line) {
    const int64_t start = line / inner * inner * length + line % inner;
    for (int64_t k = 0; k < length; ++k) scores[k] = job.x[start + k * inner];
    const Running running(method, scores, nullptr, 0);
    for (int64_t k = 0; k < length; ++k) {
      const double weight = method.online_block ? Exponential(method, scores[k], running.maximum)
                                                : running.weights[k];
      y[start + k * inner] = method.Divide(weight, running.sum);
    }
  }
  return y;
}

Values Attend(const Job& job) {
  const kernels::Problem& p = job.p;
  const Method& method = job.method;
  const int64_t heads = p.x.shape[1];
  const int64_t kv_heads = p.key.shape[1];
  const int64_t depth = p.x.shape[3];
  const int64_t keys = job.Reduction();
  const int64_t width = p.y.shape[3];
  Values y;
  Values scores(keys);
  Values query(depth);
  Values columns(keys * width);
  for (int64_t head = 0; head < p.x.Count(0, 2); ++head) {
    const int64_t shared =
        method.heads_interleaved ? head % kv_heads : head % heads / (heads / kv_heads);
    const int64_t first_key = (head / heads * kv_heads + shared) * keys;
    for (int64_t i = 0; i < keys * width; ++i) {
      columns[i % width * keys + i / width] = job.value[first_key * width + i];
    }
    for (int64_t row = 0; row < p.x.shape[2]; ++row) {
      for (int64_t d = 0; d < depth; ++d) {
        const double q = job.x[(head * p.x.shape[2] + row) * depth + d];
        query[d] = method.scales_queries ? method.round(q * p.scale) : q;
      }
      for (int64_t k = 0; k < keys; ++k) {
        const double dot = method.scores(method.Dot(query, &job.key[(first_key + k) * depth]));
        const double score = method.scales_queries ? dot : method.round(dot * p.scale);
        scores[k] = method.scores(Masked(job, method.scores(score), head, row, k));
      }
      const Values outputs = AttendRow(method, scores, columns);
      y.insert(y.end(), outputs.begin(), outputs.end());
    }
  }
  return y;
}

}  // namespace opcert::calibration
