#include "generators/draw/dice.h"

#include <rapidcheck/Random.h>

#include <numeric>

#include "generators/data/random.h"
#include "generators/draw/vocabulary.h"

namespace opcert {

int64_t Dice::Between(int64_t low, int64_t high) { return BitsBetween(random_.next(), low, high); }

bool Dice::Admits(std::string_view key) const { return !vocabulary_ || vocabulary_->keys.Has(key); }

bool Dice::Admits(std::string_view key, std::string_view word) const {
  return !vocabulary_ || vocabulary_->keys.Has(key, word);
}

bool Dice::Since(int64_t edition) const { return !vocabulary_ || vocabulary_->edition >= edition; }

const char* Dice::PickWord(std::string_view key, std::initializer_list<const char*> words) {
  return Choose(words, [&](const char* word) { return Admits(key, word) ? 1 : 0; });
}

const char* Dice::WeightedWord(std::string_view key,
                               std::initializer_list<std::pair<int, const char*>> words) {
  return Choose(words, [&](const auto& word) { return Admits(key, word.second) ? word.first : 0; })
      .second;
}

int64_t Dice::EdgeSize(int64_t limit) {
  if (limit <= 1) return 1;
  const int64_t top = std::bit_width(static_cast<uint64_t>(limit)) - 1;
  const int64_t edge = int64_t{1} << Between(1, top);
  // Models are as fond of 3, 5 and 7 times a power of two.
  if (Since(3) && edge >= 16 && Chance(18)) {
    const int64_t centre = edge + edge / 4 * Pick<int64_t>({1, 2, 2, 3});
    return std::min(centre + Pick<int64_t>({-1, 0, 0, 0, 1}), limit);
  }
  if (Chance(40)) return Between(edge, std::min(2 * edge, limit));
  return std::min(edge + Pick<int64_t>({-1, 0, 0, 1}), limit);
}

Shape Dice::Sizes(Budget budget, const Shape& limits) {
  std::vector<size_t> order(limits.size());
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = std::ssize(order) - 1; i > 0; --i) std::swap(order[i], order[Between(0, i)]);
  // Beside a very long axis most sizes are 1, which makes such cases cheap enough to draw often.
  const int percent_of_ones =
      budget.long_size > 2048 && budget.work < 32 * budget.long_size ? 60 : 6;
  Shape sizes(limits.size(), 1);
  for (const size_t axis : order) {
    if (limits[axis] == 1) continue;
    if (budget.long_size) {
      sizes[axis] = std::exchange(budget.long_size, 0);
    } else if (!Chance(percent_of_ones)) {
      // A floor of 3 keeps the sizes that are drawn last from all being 1.
      sizes[axis] = EdgeSize(std::min(limits[axis], std::max<int64_t>(budget.work, 3)));
    }
    budget.work /= sizes[axis];
  }
  return sizes;
}

}  // namespace opcert
