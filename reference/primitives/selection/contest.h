// Which elements of a line a kernel may take for the best, for every primitive that selects.
#pragma once

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "reference/primitives/elementwise/elementwise.h"
#include "reference/primitives/selection/select.h"

namespace opcert {

// The positions of the k best of n elements, in order. at(position) gives one.
template <class At>
Shape BestOf(int64_t n, int64_t k, const SelectOptions& options, At at) {
  const auto below = [](const auto& a, const auto& b) { return a < b || (IsNan(b) && !IsNan(a)); };
  const auto before = [&](int64_t i, int64_t j) {
    const auto& a = at(options.largest ? i : j);
    const auto& b = at(options.largest ? j : i);
    return below(b, a) || ((options.later_wins ? j < i : i < j) && !below(a, b));
  };
  Shape order(n);
  std::iota(order.begin(), order.end(), 0);
  std::nth_element(order.begin(), order.begin() + k - 1, order.end(), before);
  order.resize(k);
  std::ranges::sort(order, before);
  return order;
}

// A kernel's pick as a position below n, or -1.
inline int64_t PositionPicked(double pick, int64_t n) {
  const bool valid = 0 <= pick && pick < static_cast<double>(n) && pick == std::floor(pick);
  return valid ? static_cast<int64_t>(pick) : -1;
}

// Stored programs name the type of their indices only if it is not s32.
void SaveIndexType(ElementType type, Record& record);
ElementType IndexTypeOf(const Record& record);
// Throws InputError unless it can number this many elements.
ElementType CheckedIndexType(ElementType type, int64_t length);

// One line of the operand, with the least and the most merit that a kernel may see in each element.
class Contest {
 public:
  // The greater merit comes first. The second member breaks ties.
  using Merit = std::pair<double, int64_t>;
  enum class Standing : uint8_t { kOut, kOpen, kIn };

  Contest(const Declarations& declared, const SelectOptions& options, const UncertainTensor& x,
          const Lines& lines, int64_t line);

  // A comparison with a NaN may derail a kernel's sort, so that any order can come of it.
  bool IsLawless() const { return lawless_; }
  // Whether the worst element might come first, though the best one is really better.
  bool IsBlind() const;
  Merit Least(int64_t i) const { return Ranked(low_, i); }
  // It then loses to all others.
  void Exclude(int64_t i);

  // Whether each element is among the first k.
  std::vector<Standing> Standings(int64_t k) const;
  // For each of the first k places, the lowest and the highest index that may stand there.
  std::vector<Interval> Candidates(int64_t k, bool sorted) const;
  // A pick is right if it is new, and no element that is left is surely better. Gives the picks,
  // with a right one in place of each that is not.
  Shape Admit(std::span<const double> picks, bool sorted) const;

 private:
  int64_t Precedence(int64_t i) const { return excluded_[i] ? INT64_MIN : later_wins_ ? i : -i; }
  Merit Exact(int64_t i) const { return {value_[i], Precedence(i)}; }
  // `ends` is low_ or high_. Only a stable kernel must break their ties.
  Merit Ranked(const std::vector<double>& ends, int64_t i) const {
    return {ends[i], excluded_[i] || (stable_ && !lawless_) ? Precedence(i) : 0};
  }
  Merit Most(int64_t i) const { return Ranked(high_, i); }
  std::vector<Merit> Descending(const std::vector<double>& ends) const;

  std::vector<double> value_;
  std::vector<double> low_;
  std::vector<double> high_;
  std::vector<bool> excluded_;
  bool later_wins_;
  bool stable_;
  bool lawless_ = false;
};

}  // namespace opcert
