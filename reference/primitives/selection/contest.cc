#include "reference/primitives/selection/contest.h"

#include <functional>
#include <limits>
#include <set>

namespace opcert {
namespace {

using Merit = Contest::Merit;

template <class MeritOf>
Shape FirstOf(int64_t n, int64_t k, MeritOf merit) {
  Shape order(n);
  std::iota(order.begin(), order.end(), 0);
  const auto before = [&](int64_t i, int64_t j) {
    const Merit a = merit(i);
    const Merit b = merit(j);
    return a > b || (a == b && i < j);
  };
  std::nth_element(order.begin(), order.begin() + k - 1, order.end(), before);
  order.resize(k);
  std::ranges::sort(order, before);
  return order;
}

}  // namespace

void SaveIndexType(ElementType type, Record& record) {
  if (type != ElementType::kS32) record.fields["type"] = std::string(Name(type));
}

ElementType IndexTypeOf(const Record& record) {
  return record.fields.contains("type") ? record.Type() : ElementType::kS32;
}

ElementType CheckedIndexType(ElementType type, int64_t length) {
  Check(!IsFloat(type) && static_cast<double>(length - 1) <= Highest(type),
        "{} cannot number {} elements", Name(type), length);
  return type;
}

Contest::Contest(const Declarations& declared, const SelectOptions& options,
                 const UncertainTensor& x, const Lines& lines, int64_t line)
    : value_(lines.length),
      low_(lines.length),
      high_(lines.length),
      excluded_(lines.length),
      later_wins_(options.later_wins),
      stable_(options.stable) {
  const bool nan_is_ordered = declared.propagates_nonfinite && !declared.max_ignores_nan;
  const auto merit = [&](double number) {
    constexpr double kMost = std::numeric_limits<double>::max();
    const double size = std::isnan(number) ? kInfinity : std::clamp(number, -kMost, kMost);
    return options.largest ? size : -size;
  };
  const int64_t start = lines.Start(line);
  for (int64_t i = 0; i < lines.length; ++i) {
    const auto [value, error] = x[start + i * lines.step];
    const double one_end = merit(error.low);
    const double other_end = merit(error.high);
    value_[i] = merit(value);
    low_[i] = std::min(one_end, other_end);
    high_[i] = std::max(one_end, other_end);
    lawless_ = lawless_ || error.IsAnything() || (std::isnan(value) && !nan_is_ordered);
  }
  if (!lawless_) return;
  std::ranges::fill(low_, -kInfinity);
  std::ranges::fill(high_, kInfinity);
}

bool Contest::IsBlind() const {
  int64_t worst = 0;
  Merit surest = Least(0);
  for (int64_t i = 1; i < std::ssize(value_); ++i) {
    if (Exact(i) < Exact(worst)) worst = i;
    surest = std::max(surest, Least(i));
  }
  return value_[worst] < std::ranges::max(value_) && Most(worst) >= surest;
}

std::vector<Merit> Contest::Descending(const std::vector<double>& ends) const {
  std::vector<Merit> merits(ends.size());
  for (int64_t i = 0; i < std::ssize(ends); ++i) merits[i] = Ranked(ends, i);
  std::ranges::sort(merits, std::greater());
  return merits;
}

void Contest::Exclude(int64_t i) {
  value_[i] = low_[i] = high_[i] = -kInfinity;
  excluded_[i] = true;
}

std::vector<Contest::Standing> Contest::Standings(int64_t k) const {
  std::vector<Standing> standings(low_.size(), Standing::kIn);
  if (k == std::ssize(low_)) return standings;
  const Merit last_in = Descending(low_)[k - 1];
  const Merit first_out = Descending(high_)[k];
  for (int64_t i = 0; i < std::ssize(standings); ++i) {
    if (Least(i) <= first_out) standings[i] = Most(i) < last_in ? Standing::kOut : Standing::kOpen;
  }
  return standings;
}

std::vector<Interval> Contest::Candidates(int64_t k, bool sorted) const {
  const std::vector<Merit> lows = Descending(low_);
  const std::vector<Merit> highs = Descending(high_);
  const int64_t n = std::ssize(low_);
  std::vector<Interval> candidates(k);
  for (const bool lowest : {true, false}) {
    std::set<int64_t> open;
    for (int64_t place = 0; place < k; ++place) open.insert(open.end(), place);
    for (int64_t step = 0; step < n && !open.empty(); ++step) {
      const int64_t i = lowest ? step : n - 1 - step;
      int64_t first = std::ranges::lower_bound(lows, Most(i), std::greater()) - lows.begin();
      int64_t end = std::ranges::upper_bound(highs, Least(i), std::greater()) - highs.begin();
      if (!sorted && first < k) first = 0, end = k;
      for (auto at = open.lower_bound(first); at != open.end() && *at < end; at = open.erase(at)) {
        (lowest ? candidates[*at].low : candidates[*at].high) = static_cast<double>(i);
      }
    }
  }
  return candidates;
}

Shape Contest::Admit(std::span<const double> picks, bool sorted) const {
  const int64_t n = std::ssize(low_);
  const int64_t k = std::ssize(picks);
  Shape places(k);
  std::iota(places.begin(), places.end(), 0);
  if (!sorted) {
    std::ranges::stable_sort(places, std::greater(), [&](int64_t place) {
      const int64_t i = PositionPicked(picks[place], n);
      return i < 0 ? Merit{-kInfinity, -n} : Most(i);
    });
  }
  // Fewer than k are ever taken, so one of the first k is always left.
  const Shape by_low = FirstOf(n, k, [&](int64_t i) { return Least(i); });
  Shape by_value;
  std::vector<bool> taken(n);
  size_t surest = 0;
  size_t best = 0;
  Shape admitted(k);
  for (const int64_t place : places) {
    while (taken[by_low[surest]]) ++surest;
    int64_t i = PositionPicked(picks[place], n);
    if (i < 0 || taken[i] || Most(i) < Least(by_low[surest])) {
      if (by_value.empty()) by_value = FirstOf(n, k, [&](int64_t j) { return Exact(j); });
      while (taken[by_value[best]]) ++best;
      i = by_value[best];
    }
    admitted[place] = i;
    taken[i] = true;
  }
  return admitted;
}

}  // namespace opcert
