// The random choices that build a case, drawn from rapidcheck's generator.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <type_traits>
#include <utility>

#include "reference/tensor/tensor.h"

namespace rc {
class Random;
}

namespace opcert {

struct Vocabulary;

// Which of an engine's paths the sizes aim at.
enum class Reach : uint8_t {
  kEdges,    // Tails: each size on its own, at or next to an edge.
  kAligned,  // Fast paths: all are multiples of `side`.
  kModel,    // Those of real models, on as many axes as `volume` has room for.
  kDeep,     // Split sums: the reduced axis has `long_size`, and the others share `volume` with it.
  kBroad,    // Large tiles and threads: all are large at once, as in a square with this `side`.
};

// How large a case may be.
struct Budget {
  int64_t work = 0;       // Roughly, multiply-adds.
  int64_t long_size = 0;  // If set, one size takes this value, whatever the work.
  Reach reach = Reach::kEdges;
  int64_t side = 0;
  int64_t volume = 0;  // If set, the product of the sizes follows this, and not `work`.

  Budget Per(int64_t cost) const { return {work / cost, long_size, reach, side, volume}; }
};

class Dice {
 public:
  // Without a vocabulary, everything may be drawn.
  explicit Dice(rc::Random& random, const Vocabulary* vocabulary = nullptr)
      : random_(random), vocabulary_(vocabulary) {}

  // Whether a key may be drawn. Ask before throwing any dice for it.
  bool Admits(std::string_view key) const;
  bool Admits(std::string_view key, std::string_view word) const;
  // Guards any other change to what is drawn, such as new sizes. The released profiles have
  // edition 1, and a change takes a number above that of the newest profile.
  bool Since(int64_t edition) const;

  // One of a key's words, evenly or by weight, as if those that are not admitted were not there.
  const char* PickWord(std::string_view key, std::initializer_list<const char*> words);
  const char* WeightedWord(std::string_view key,
                           std::initializer_list<std::pair<int, const char*>> words);

  int64_t Between(int64_t low, int64_t high);
  bool Chance(int percent) { return Between(0, 99) < percent; }

  template <class T>
  T Pick(std::initializer_list<T> choices) {
    static_assert(!std::is_same_v<T, const char*>, "PickWord heeds the vocabulary");
    return choices.begin()[Between(0, std::ssize(choices) - 1)];
  }

  template <class T>
  T Weighted(std::initializer_list<std::pair<int, T>> choices) {
    static_assert(!std::is_same_v<T, const char*>, "WeightedWord heeds the vocabulary");
    return Choose(choices, [](const auto& choice) { return choice.first; }).second;
  }

  // From 1 to `limit`, mostly at or next to a vector, tile or block edge.
  int64_t EdgeSize(int64_t limit);
  // One edge size for each limit, with a product within the budget. A limit of 1 fixes a size.
  Shape Sizes(Budget budget, const Shape& limits);
  // A limit for a batch, which is usually 1.
  int64_t BatchLimit() { return Weighted<int64_t>({{45, 1}, {45, 4}, {10, 9}}); }

 private:
  template <class T, class Weight>
  const T& Choose(std::initializer_list<T> choices, Weight weight) {
    int64_t total = 0;
    for (const T& choice : choices) total += weight(choice);
    int64_t roll = Between(0, total - 1);
    const T* choice = choices.begin();
    for (; roll >= weight(*choice); ++choice) roll -= weight(*choice);
    return *choice;
  }

  rc::Random& random_;
  const Vocabulary* vocabulary_;
};

}  // namespace opcert
