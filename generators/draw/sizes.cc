#include "generators/draw/sizes.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace opcert {
namespace {

constexpr int64_t kLargestMinorLimit = 9;
constexpr int64_t kLargestBatch = 128;
// Outer axes have lower limits, and no loop is unrolled along them.
constexpr int64_t kLeastAlignedLimit = 34;
// About how often a lopsided product uses each of its elements.
constexpr int64_t kReuse = 16;

// Batches, heads, image sides and channels; then tokens and hidden sizes; then feed-forward widths.
constexpr auto kModelSizes = std::to_array<int64_t>(
    {7,    8,    12,    13,    14,    16,    19,    24,    28,    32,    40,    48,   49,   56,
     64,   77,   80,    96,    112,   128,   144,   160,   192,   197,   224,   256,  320,  384,
     448,  512,  576,   577,   640,   768,   896,   960,   1000,  1024,  1152,  1280, 1500, 1536,
     2048, 2304, 2560,  2880,  3072,  3584,  4096,  4544,  4864,  5120,  5632,  6144, 7168, 8192,
     8960, 9728, 10240, 10944, 11008, 12288, 13824, 14336, 16384, 18944, 28672, 29568});

constexpr auto kVocabularySizes = std::to_array<int64_t>(
    {30522, 32000, 32064, 49152, 50257, 51865, 65024, 100352, 128256, 151936, 201088, 262144});

bool IsMajor(int64_t limit) { return limit > kLargestMinorLimit; }

Shape AlignedSizes(Dice& dice, Budget budget, const Shape& limits) {
  Shape sizes = dice.Sizes(budget, limits);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    // A size of 1 has fast paths of its own.
    if (limits[axis] < kLeastAlignedLimit || (sizes[axis] == 1 && dice.Chance(60))) continue;
    sizes[axis] = RoundUpTo(budget.side, sizes[axis]);
  }
  return sizes;
}

Shape ModelSizes(Dice& dice, Budget budget, const Shape& limits, size_t reduced) {
  std::vector<size_t> order(limits.size());
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = std::ssize(order) - 1; i > 0; --i)
    std::swap(order[i], order[dice.Between(0, i)]);
  if (budget.reach == Reach::kDeep || dice.Chance(40)) {
    std::iter_swap(order.begin(), std::find(order.begin(), order.end(), reduced));
  }
  Shape sizes(limits.size(), 1);
  if (budget.long_size) {
    const auto first = std::find_if(order.begin(), order.end(), [&](size_t axis) {
      return IsMajor(limits[axis]) || (axis == reduced && limits[axis] > 1);
    });
    if (first != order.end()) {
      sizes[*first] = budget.long_size;
      budget.volume /= budget.long_size;
      order.erase(first);
    }
  }
  for (const size_t axis : order) {
    if (limits[axis] == 1 || budget.volume < 2) continue;
    if (IsMajor(limits[axis])) {
      sizes[axis] = ModelSize(dice, budget.volume);
    } else if (dice.Chance(50)) {
      sizes[axis] = dice.Chance(50) ? ModelSize(dice, std::min(budget.volume, kLargestBatch))
                                    : dice.EdgeSize(std::min(budget.volume, limits[axis]));
    }
    budget.volume /= sizes[axis];
  }
  return sizes;
}

Shape BroadSizes(Dice& dice, Budget budget, const Shape& limits) {
  const int64_t majors = std::count_if(limits.begin(), limits.end(), IsMajor);
  const int64_t least = Root(budget.volume, std::max<int64_t>(majors, 1));
  const int64_t multiple =
      least >= 16 && dice.Chance(35) ? std::max<int64_t>(least / 64, 1) * 8 : 1;
  Shape sizes(limits.size(), 1);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (IsMajor(limits[axis])) sizes[axis] = RoundUpTo(multiple, SizeFrom(dice, least));
  }
  // Now and then one axis is longer still, or there is a batch.
  const int64_t longer = dice.Between(0, std::ssize(sizes) - 1);
  if (limits[longer] > 1 && dice.Chance(20)) sizes[longer] *= dice.Pick<int64_t>({2, 2, 3, 4});
  return sizes;
}

}  // namespace

Shape DrawSizes(Dice& dice, Budget budget, const Shape& limits, size_t reduced) {
  if (budget.reach == Reach::kEdges || limits.empty()) return dice.Sizes(budget, limits);
  if (budget.reach == Reach::kAligned) return AlignedSizes(dice, budget, limits);
  if (budget.reach == Reach::kBroad) return BroadSizes(dice, budget, limits);
  return ModelSizes(dice, budget, limits, reduced);
}

Budget ForProduct(Budget budget) {
  budget.volume *= budget.reach == Reach::kBroad ? budget.side : kReuse;
  return budget;
}

Budget VolumePer(int64_t cost, Budget budget) {
  budget.volume /= cost;
  return budget;
}

int64_t SizeAmong(Dice& dice, std::span<const int64_t> sizes, int64_t limit) {
  const int64_t fitting = std::upper_bound(sizes.begin(), sizes.end(), limit) - sizes.begin();
  return sizes[dice.Between(0, std::max<int64_t>(fitting - 1, 0))];
}

int64_t ModelSize(Dice& dice, int64_t limit) {
  if (limit <= kModelSizes[1]) return dice.Between(1, std::max<int64_t>(limit, 1));
  const int64_t centre = SizeAmong(dice, kModelSizes, limit);
  return centre + dice.Weighted<int64_t>({{8, 0}, {1, -1}, {1, 1}});
}

int64_t VocabularySize(Dice& dice) { return SizeAmong(dice, kVocabularySizes, INT64_MAX); }

int64_t SizeFrom(Dice& dice, int64_t least) {
  if (least < 16) return dice.Between(least, least + least / 2);
  if (dice.Chance(35)) return dice.Between(least, least + least / 4);
  const int64_t round = RoundUpTo(8, least + least / 8 * dice.Pick<int64_t>({0, 0, 0, 1, 2, 4}));
  return std::max(least, round + dice.Pick<int64_t>({-1, 0, 0, 1}));
}

int64_t Root(int64_t volume, int64_t degree) {
  if (degree == 1) return std::max<int64_t>(volume, 1);
  for (int64_t root = 2;; ++root) {
    if (ElementCount(Shape(degree, root)) > volume) return root - 1;
  }
}

}  // namespace opcert
