#include "generators/solve/aim.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <optional>

namespace opcert {
namespace {

using Numbers = std::vector<double>;
using Relation = Formula::Relation;

// More than the axes of any shape, so that gaining a missing axis is progress.
constexpr int64_t kMissing = 10;
constexpr int kSecantSteps = 6;
constexpr size_t kMostValues = 4;
constexpr int64_t kLongestPeriod = 1 << 17;
constexpr int64_t kScanned = 32;

bool IsWhole(double number) {
  return std::abs(number) <= INT32_MAX && number == std::floor(number);
}

bool WantsEqual(const Goal& test) {
  return test.test->relation == (test.wanted ? Relation::kEqual : Relation::kUnequal);
}

// Axis by axis. Empty if the lengths do not fit.
Numbers Gaps(const Expression& left, const Expression& right, const Bindings& at) {
  Numbers a = left(at).numbers;
  Numbers b = right(at).numbers;
  if (a.size() == 1 && !b.empty()) a.resize(b.size(), double{a[0]});
  if (b.size() == 1) b.resize(a.size(), double{b[0]});
  if (a.size() != b.size()) return {};
  for (size_t i = 0; i < a.size(); ++i) a[i] -= b[i];
  return a;
}

class Line : public Bindings {
 public:
  Line(const Sight& now, const Sight& probe) : now_(now), probe_(probe) {}

  const Line& At(int64_t value) {
    value_ = value;
    return *this;
  }

  FieldValue operator[](std::string_view name) const override {
    size_t place = 0;
    while (now_.fields.fields[place].first != name) ++place;
    FieldValue field = now_.fields.fields[place].second;
    const Numbers& other = probe_.fields.fields[place].second.numbers;
    for (size_t i = 0; i < other.size() && other.size() == field.numbers.size(); ++i) {
      double& number = field.numbers[i];
      number += std::floor((other[i] - number) * static_cast<double>(value_ - now_.value) /
                           static_cast<double>(probe_.value - now_.value));
    }
    return field;
  }

 private:
  const Sight& now_;
  const Sight& probe_;
  int64_t value_ = 0;
};

class Aimer {
 public:
  Aimer(const Goal& test, const Sight& now, const Sight& probe, Dice& dice)
      : formula_(*test.test), now_(now), probe_(probe), dice_(dice) {}

  // The likeliest first.
  Shape Candidates() {
    for (const Formula::Remainder& remainder : formula_.remainders) AddPeriods(remainder);
    std::vector<const Expression*> rights;
    for (const Expression& right : formula_.rights) {
      rights.insert(rights.begin() + dice_.Between(0, std::ssize(rights)), &right);
    }
    for (const Expression* right : rights) AddRoots(*right);
    const int64_t from = now_.value;
    Add({from + dice_.Pick<int64_t>({1, 1, 2, 3}), from - 1, from + 1, 1, 0, 2 * from});
    return std::move(values_);
  }

  bool Bears() const {
    const auto moves = [&](const Expression& side) {
      return side(now_.fields).numbers != side(probe_.fields).numbers;
    };
    const auto turns = [&](const Formula::Remainder& remainder) {
      return moves(remainder.dividend) || moves(remainder.divisor);
    };
    return moves(formula_.left) || std::ranges::any_of(formula_.rights, moves) ||
           std::ranges::any_of(formula_.remainders, turns);
  }

 private:
  void Add(std::initializer_list<int64_t> values) { values_.insert(values_.end(), values); }

  std::optional<int64_t> Root(const Expression& right, size_t axis) {
    const auto gap = [&](int64_t value) {
      const Numbers gaps = Gaps(formula_.left, right, line_.At(value));
      return axis < gaps.size() ? gaps[axis] : kNan;
    };
    int64_t a = now_.value;
    int64_t b = probe_.value;
    double at_a = gap(a);
    double at_b = gap(b);
    if (at_a == at_b) return std::nullopt;
    for (int step = 0; step < kSecantSteps && at_a != at_b && at_b != 0; ++step) {
      const double next =
          std::round(static_cast<double>(b) - at_b * static_cast<double>(b - a) / (at_b - at_a));
      if (!IsWhole(next)) return std::nullopt;
      a = std::exchange(b, static_cast<int64_t>(next));
      at_a = std::exchange(at_b, gap(b));
    }
    return b;
  }

  void AddRoots(const Expression& right) {
    const size_t axes = Gaps(formula_.left, right, now_.fields).size();
    for (size_t axis = 0; axis < axes; ++axis) {
      const std::optional<int64_t> root = Root(right, axis);
      if (!root) continue;
      if (formula_.relation == Relation::kOrder) AddAround(*root);
      Add({*root, *root + 1, *root - 1});
    }
  }

  // On both sides of a bound: far, near, and at the edges that kernels care about.
  void AddAround(int64_t bound) {
    const int64_t size = std::max<int64_t>(std::abs(bound), 2);
    if (dice_.Chance(15)) Add({bound, bound + 1, bound - 1});
    if (dice_.Chance(35)) {
      const auto edge = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(size)));
      const int64_t above = edge << dice_.Pick<int>({0, 0, 1});
      Add({above + dice_.Pick<int64_t>({-1, 0, 0, 1})});
    }
    if (dice_.Chance(60)) Add({dice_.EdgeSize(size)});
    for (const int64_t reach : {size, size / 8 + 1, int64_t{8}}) {
      const int64_t distance = dice_.Between(1, reach);
      Add({bound + distance, bound - distance});
    }
  }

  void AddPeriods(const Formula::Remainder& remainder) {
    const Numbers dividends = remainder.dividend(now_.fields).numbers;
    const Numbers probed = remainder.dividend(probe_.fields).numbers;
    const Numbers divisors = remainder.divisor(now_.fields).numbers;
    for (size_t i = 0; i < std::min(dividends.size(), probed.size()) && !divisors.empty(); ++i) {
      const double divisor = divisors[i % divisors.size()];
      if (!IsWhole(dividends[i]) || !IsWhole(divisor)) continue;
      const auto dividend = static_cast<int64_t>(dividends[i]);
      if (probed[i] == dividends[i]) {
        // The knob may be the divisor.
        Add({std::gcd(dividend, now_.value > 0 ? now_.value : dice_.EdgeSize(dividend))});
      } else if (divisor >= 1) {
        const double slope =
            (probed[i] - dividends[i]) / static_cast<double>(probe_.value - now_.value);
        AddPeriod(dividend, slope, static_cast<int64_t>(divisor));
      }
    }
  }

  void AddPeriod(int64_t dividend, double slope, int64_t divisor) {
    // The dividend grows by `rise` with each `run` of the knob.
    const int64_t run = std::max<int64_t>(1, std::llround(1 / std::abs(slope)));
    const int64_t rise = std::llround(std::fmod(slope * static_cast<double>(run), divisor));
    const int64_t steps = divisor / std::gcd(divisor, rise);
    const int64_t period = steps * run;
    if (period > kLongestPeriod) return Add({period});
    Shape wanted = {0};
    for (const Expression& right : formula_.rights) {
      const Numbers numbers = right(now_.fields).numbers;
      if (numbers.empty() || !IsWhole(numbers[0])) continue;
      wanted.insert(wanted.begin() + dice_.Between(0, std::ssize(wanted) - 1),
                    static_cast<int64_t>(numbers[0]));
    }
    const int64_t from = now_.value;
    for (const int64_t rest : wanted) {
      int64_t step = 0;
      while (step < steps && (dividend + step * rise - rest) % divisor != 0) ++step;
      if (step == steps) continue;
      const int64_t next = from + step * run;
      // Most sizes are far below one period, and would all come to the same.
      const auto more =
          dice_.Weighted<int64_t>({{45, 0}, {22, 1}, {14, 2}, {9, 3}, {10, dice_.Between(4, 8)}});
      if (from < period) Add({next + more * period});
      Add({next, next - period, next + period});
    }
    // This keeps whatever divided the knob.
    if (from > 0) Add({std::lcm(from, period)});
  }

  const Formula& formula_;
  const Sight& now_;
  const Sight& probe_;
  Dice& dice_;
  Line line_{now_, probe_};
  Shape values_;
};

}  // namespace

FieldValue Snapshot::operator[](std::string_view name) const {
  for (const auto& [known, value] : fields) {
    if (known == name) return value;
  }
  return {};
}

int64_t Misses(const Goal& goal, const Bindings& at) {
  if (!goal.test) {
    int64_t misses = goal.any ? INT64_MAX : 0;
    for (const Goal& part : goal.parts) {
      misses = goal.any ? std::min(misses, Misses(part, at)) : misses + Misses(part, at);
    }
    return misses;
  }
  if (goal.Met(at)) return 0;
  const FieldValue left = goal.test->left(at);
  if (left.numbers.empty()) return left.word.empty() ? kMissing : 1;
  if (!WantsEqual(goal)) return 1;
  int64_t misses = kMissing;
  for (const Expression& right : goal.test->rights) {
    const Numbers gaps = Gaps(goal.test->left, right, at);
    if (!gaps.empty()) misses = std::min(misses, std::ssize(gaps) - std::ranges::count(gaps, 0.0));
  }
  return std::max<int64_t>(misses, 1);
}

Aim TakeAim(const Goal& test, const Goal& goal, const Sight& now, const Sight& probe, Taste taste,
            Dice& dice) {
  Aimer aimer(test, now, probe, dice);
  if (!aimer.Bears()) return {};
  Shape candidates = aimer.Candidates();
  if (taste == Taste::kNearest) {
    std::ranges::stable_sort(candidates, {}, [&](int64_t n) { return std::abs(n - now.value); });
  }
  Line line(now, probe);
  const int64_t missed = Misses(test, now.fields);
  const int64_t all_missed = Misses(goal, now.fields);
  Aim aim{.bears = true};
  Shape upsetting;
  const auto consider = [&](int64_t value) {
    if (value < std::min<int64_t>(now.value, 0) || value > INT32_MAX) return;
    if (std::ranges::count(aim.values, value) + std::ranges::count(upsetting, value) > 0) return;
    if (Misses(test, line.At(value)) >= missed) return;
    (Misses(goal, line) < all_missed ? aim.values : upsetting).push_back(value);
  };
  for (size_t i = 0; i < candidates.size() && aim.values.size() < kMostValues; ++i) {
    consider(candidates[i]);
  }
  // What is not linear may still hold nearby.
  const bool curved = !test.test->remainders.empty() || !WantsEqual(test);
  for (int64_t n = 1; curved && n <= kScanned && aim.values.empty() && upsetting.empty(); ++n) {
    consider(now.value + n);
  }
  aim.values.insert(aim.values.end(), upsetting.begin(), upsetting.end());
  aim.values.resize(std::min(aim.values.size(), kMostValues));
  return aim;
}

}  // namespace opcert
