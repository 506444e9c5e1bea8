// One row of FlashAttention: an online softmax over tiles of keys, in base 2, with the keys split
// in parts that are merged through the logarithms of their sums.
#include <algorithm>
#include <numbers>

#include "backends/calibration/plain/plain.h"

namespace opcert::calibration {
namespace {

constexpr int64_t kMostParts = 4;
constexpr int64_t kLeastTilesInPart = 2;

struct Part {
  double log_sum = 0;
  Values outputs;  // Normalized.
};

Part AttendPart(const Method& method, const Values& scores, const Values& columns, int64_t begin,
                int64_t end) {
  const Format& round = method.round;
  const int64_t keys = std::ssize(scores);
  const double log2e = round(std::numbers::log2e);
  Values outputs(std::ssize(columns) / keys);
  Values weights;
  double maximum = -INFINITY;
  double sum = 0;
  for (int64_t start = begin; start < end; start += method.flash_tile) {
    weights.assign(scores.begin() + start,
                   scores.begin() + std::min(start + method.flash_tile, end));
    const double grown = std::max(maximum, *std::max_element(weights.begin(), weights.end()));
    const double shift = grown == -INFINITY ? 0 : grown;
    const double shrink = method.Exp2(round(round(maximum - shift) * log2e));
    maximum = grown;
    // One FMA for each exponent.
    for (double& weight : weights)
      weight = method.Exp2(round(weight * log2e - round(shift * log2e)));
    sum = method.Sum(weights, round(sum * shrink));
    for (double& weight : weights) weight = method.exponentials(weight);
    for (int64_t d = 0; d < std::ssize(outputs); ++d) {
      outputs[d] = method.Dot(weights, &columns[d * keys + start], round(outputs[d] * shrink));
    }
  }
  if (sum == 0) return {-INFINITY, outputs};
  const double reciprocal = method.Divide(1, sum);
  for (double& output : outputs) output = round(output * reciprocal);
  return {round(maximum + round(std::log(sum))), outputs};
}

}  // namespace

Values FlashRow(const Method& method, const Values& scores, const Values& columns) {
  const Format& round = method.round;
  const int64_t keys = std::ssize(scores);
  const int64_t tiles = (keys + method.flash_tile - 1) / method.flash_tile;
  const int64_t length =
      method.flash_tile * std::max(kLeastTilesInPart, (tiles + kMostParts - 1) / kMostParts);
  std::vector<Part> parts;
  double top = -INFINITY;
  for (int64_t begin = 0; begin < keys; begin += length) {
    parts.push_back(AttendPart(method, scores, columns, begin, std::min(begin + length, keys)));
    if (!(parts.back().log_sum <= top)) top = parts.back().log_sum;
  }
  Values y(parts[0].outputs.size(), top == -INFINITY ? method.empty_row : 0);
  if (top == -INFINITY) return y;
  if (parts.size() == 1) return parts[0].outputs;
  double sum = 0;
  for (const Part& part : parts) sum = round(sum + method.Exp(round(part.log_sum - top)));
  const double log_sum = round(top + round(std::log(sum)));
  for (const Part& part : parts) {
    const double share = method.Exp(round(part.log_sum - log_sum));
    for (size_t d = 0; d < y.size(); ++d) y[d] = round(y[d] + share * part.outputs[d]);
  }
  return y;
}

}  // namespace opcert::calibration
