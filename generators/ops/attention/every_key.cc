#include "generators/ops/attention/every_key.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "generators/data/filling.h"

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

  // How many of this many columns the key feeds.
  int64_t Fed(int64_t key, int64_t width) const { return (width - Column(key) - 1) / columns + 1; }

  int64_t run;
  int64_t columns;  // Any further ones take the same keys again.
  int64_t places;   // For keys, in one column.
  int64_t parts;    // Of each column, which queries favour in turn.
};

// Element d of a row is of_row(that row)(d), so what a row shares is worked out once.
template <class OfRow>
void FillRows(Tensor& tensor, const OfRow& of_row) {
  FillParts(tensor, [=, length = tensor.shape.back()](int64_t first, std::span<double> part) {
    int64_t row = first / length;
    int64_t d = first % length;
    for (auto next = part.begin(); next != part.end(); ++row, d = 0) {
      for (const auto element = of_row(row); d < length && next != part.end(); ++d) {
        *next++ = element(d);
      }
    }
  });
}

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
  // Each head draws its columns' scores, then their signs, then each query, then each key.
  const int64_t noisy = depth - planned;
  const int64_t first_query = deal.columns + width;
  const auto starts = std::make_shared<Shape>(1, first_query + queries * (1 + noisy));
  for (int64_t j = 0; j < keys; ++j) starts->push_back(starts->back() + noisy + deal.Fed(j, width));
  const auto head = [=](int64_t number) { return random.After(number * starts->back()); };

  FillRows(x, [=](int64_t row) {
    const int64_t query = row % queries;
    const Random from = head(row / queries).After(first_query + query * (1 + noisy));
    return [=, favoured = 1 + query % deal.parts](int64_t d) {
      if (d >= planned) return from.After(1 + d - planned).Real(-noise, noise);
      return d == 0 ? Random(from).WithSign(1) * unit : d == favoured ? unit : 0;
    };
  });
  FillRows(key, [=](int64_t row) {
    const int64_t j = row % keys;
    const Random from = head(row / keys);
    const double score = from.After(deal.Column(j)).Real(-kColumnReach, kColumnReach) * unit;
    return [=, own = from.After((*starts)[j]), marked = 1 + deal.Part(j)](int64_t d) {
      if (d >= planned) return own.After(d - planned).Real(-noise, noise);
      return d == 0 ? score : d == marked ? kFavour * unit : 0;
    };
  });
  FillRows(value, [=](int64_t row) {
    const int64_t j = row % keys;
    const Random from = head(row / keys);
    return [=, own = from.After((*starts)[j] + noisy), fed = deal.Column(j)](int64_t column) {
      if ((column < deal.columns ? column : column % deal.columns) != fed) return 0.0;
      return from.After(deal.columns + column).WithSign(1) *
             own.After(column / deal.columns).Real(1, 2);
    };
  });
}

}  // namespace opcert
