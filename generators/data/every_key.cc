#include "generators/data/every_key.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace opcert {
namespace {

constexpr int64_t kLongestRun = 16;
// These three are in units of a score.
constexpr double kColumnReach = 2.5;
constexpr double kFavour = 3;
constexpr double kNoiseDeviation = 0.25;

// Deals the keys out to the columns, a run at a time.
struct Deal {
  Deal(int64_t keys, int64_t width, int64_t most_parts)
      : run(std::clamp<int64_t>(keys / width, 1, kLongestRun)),
        columns(std::min(width, keys)),
        places((keys + run * columns - 1) / (run * columns) * run),
        parts(std::clamp<int64_t>(most_parts, 1, places)) {}

  int64_t Column(int64_t key) const { return key / run % columns; }
  int64_t Part(int64_t key) const {
    return (key / (run * columns) * run + key % run) * parts / places;
  }

  int64_t run;
  int64_t columns;  // Any further ones take the same keys again.
  int64_t places;   // For keys, in one column.
  int64_t parts;    // Of each column, which queries favour in turn.
};

}  // namespace

// The first feature holds the score of a key's column, and the next ones mark its part.
void FillEveryKey(double scale, Random random, Tensor& x, Tensor& key, Tensor& value) {
  const int64_t depth = x.shape[3];
  const int64_t keys = key.shape[2];
  const int64_t width = value.shape[3];
  const int64_t queries = x.shape[2] * x.shape[1] / key.shape[1];
  const Deal deal(keys, width, std::min(queries, depth / 2));
  const int64_t planned = deal.parts > 1 ? 1 + deal.parts : 1;
  const double unit = 1 / std::sqrt(scale);
  const double noise =
      unit * std::sqrt(3 * kNoiseDeviation / std::sqrt(static_cast<double>(depth)));
  const auto fill_row = [&](Tensor& tensor, int64_t row, double first, int64_t part, double mark) {
    double* features = &tensor.values[row * depth];
    features[0] = first * unit;
    if (deal.parts > 1) features[1 + part] = mark * unit;
    for (int64_t d = planned; d < depth; ++d) features[d] = random.Real(-noise, noise);
  };
  std::vector<double> scores(deal.columns);
  std::vector<double> signs(width);
  for (int64_t head = 0; head < key.shape[0] * key.shape[1]; ++head) {
    for (double& score : scores) score = random.Real(-kColumnReach, kColumnReach);
    for (double& sign : signs) sign = random.WithSign(1);
    for (int64_t query = 0; query < queries; ++query) {
      fill_row(x, head * queries + query, random.WithSign(1), query % deal.parts, 1);
    }
    for (int64_t j = 0; j < keys; ++j) {
      fill_row(key, head * keys + j, scores[deal.Column(j)], deal.Part(j), kFavour);
      for (int64_t column = deal.Column(j); column < width; column += deal.columns) {
        value.values[(head * keys + j) * width + column] = signs[column] * random.Real(1, 2);
      }
    }
  }
}

}  // namespace opcert
