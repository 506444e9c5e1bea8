// The random choices that build a case, drawn from rapidcheck's generator.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>

#include "reference/tensor.h"

namespace rc {
class Random;
}

namespace opcert {

// How large a case may be.
struct Budget {
  int64_t work = 0;       // Roughly, multiply-adds.
  int64_t long_size = 0;  // If set, one size takes this value, whatever the work.

  Budget Per(int64_t cost) const { return {work / cost, long_size}; }
};

class Dice {
 public:
  explicit Dice(rc::Random& random) : random_(random) {}

  int64_t Between(int64_t low, int64_t high);
  bool Chance(int percent) { return Between(0, 99) < percent; }

  template <class T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Between(0, std::ssize(choices) - 1)];
  }

  template <class T>
  T Weighted(std::initializer_list<std::pair<int, T>> choices) {
    int64_t total = 0;
    for (const auto& choice : choices) total += choice.first;
    int64_t roll = Between(0, total - 1);
    const auto* choice = choices.begin();
    for (; roll >= choice->first; ++choice) roll -= choice->first;
    return choice->second;
  }

  // From 1 to `limit`, mostly at or next to a vector, tile or block edge.
  int64_t EdgeSize(int64_t limit);
  // One edge size for each limit, with a product within the budget. A limit of 1 fixes a size.
  Shape Sizes(Budget budget, const Shape& limits);
  // A limit for a batch, which is usually 1.
  int64_t BatchLimit() { return Weighted<int64_t>({{45, 1}, {45, 4}, {10, 9}}); }

 private:
  rc::Random& random_;
};

}  // namespace opcert
