#include "reference/primitives/select.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <set>
#include <utility>

#include "reference/primitives/indexing.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/unary.h"
#include "reference/primitives/view.h"
#include "reference/program/decision.h"

namespace opcert {
namespace {

// The greater merit comes first. The second member breaks ties.
using Merit = std::pair<double, int64_t>;

// One line of the operand, with the least and the most merit that a kernel may see in each element.
class Contest {
 public:
  Contest(const Declarations& declared, const SelectOptions& options, const UncertainTensor& x,
          const Lines& lines, int64_t line) {
    const bool nan_is_ordered = declared.propagates_nonfinite && !declared.max_ignores_nan;
    const auto merit = [&](double number) {
      constexpr double kMost = std::numeric_limits<double>::max();
      const double size = std::isnan(number) ? kInfinity : std::clamp(number, -kMost, kMost);
      return options.largest ? size : -size;
    };
    for (int64_t i = 0; i < lines.length; ++i) {
      const auto [value, error] = x[lines.Start(line) + i * lines.step];
      const int64_t earliness = options.stable ? -i : 0;
      const double one_end = merit(error.low);
      const double other_end = merit(error.high);
      value_.emplace_back(merit(value), -i);
      low_.emplace_back(std::min(one_end, other_end), earliness);
      high_.emplace_back(std::max(one_end, other_end), earliness);
      lawless_ = lawless_ || error.IsAnything() || (std::isnan(value) && !nan_is_ordered);
    }
    if (!lawless_) return;
    std::ranges::fill(low_, Merit{-kInfinity, 0});
    std::ranges::fill(high_, Merit{kInfinity, 0});
  }

  // A comparison with a NaN may derail a kernel's sort, so that any order can come of it.
  bool IsLawless() const { return lawless_; }

  // Whether the worst element might come first, though the best one is really better.
  bool IsBlind() const {
    const auto [worst, best] = std::ranges::minmax_element(value_);
    return worst->first < best->first && high_[worst - value_.begin()] >= std::ranges::max(low_);
  }

  // For each of the first k places, the lowest and the highest index that may stand there.
  std::vector<Interval> Candidates(int64_t k, bool sorted) const {
    const std::vector<Merit> lows = Descending(low_);
    const std::vector<Merit> highs = Descending(high_);
    const int64_t n = std::ssize(low_);
    std::vector<Interval> candidates(k);
    for (const bool lowest : {true, false}) {
      std::set<int64_t> open;
      for (int64_t place = 0; place < k; ++place) open.insert(open.end(), place);
      for (int64_t step = 0; step < n && !open.empty(); ++step) {
        const int64_t i = lowest ? step : n - 1 - step;
        int64_t first = std::ranges::lower_bound(lows, high_[i], std::greater()) - lows.begin();
        int64_t end = std::ranges::upper_bound(highs, low_[i], std::greater()) - highs.begin();
        if (!sorted && first < k) first = 0, end = k;
        for (auto at = open.lower_bound(first); at != open.end() && *at < end;
             at = open.erase(at)) {
          (lowest ? candidates[*at].low : candidates[*at].high) = static_cast<double>(i);
        }
      }
    }
    return candidates;
  }

  // A pick is right if it is new, and no element that is left is surely better.
  Shape Admit(const std::vector<double>& picks, bool sorted) const {
    const int64_t n = std::ssize(low_);
    const auto index_at = [&](int64_t place) {
      const double pick = picks[place];
      const bool valid = 0 <= pick && pick < static_cast<double>(n) && pick == std::floor(pick);
      return valid ? static_cast<int64_t>(pick) : -1;
    };
    const Shape places = Order(std::ssize(picks), [&](int64_t place) {
      if (sorted) return Merit{0, -place};
      return index_at(place) < 0 ? Merit{-kInfinity, -n} : high_[index_at(place)];
    });
    const Shape by_low = Order(n, [&](int64_t i) { return low_[i]; });
    const Shape by_value = Order(n, [&](int64_t i) { return value_[i]; });
    std::vector<bool> taken(n);
    auto surest = by_low.begin();
    auto best = by_value.begin();
    Shape admitted(picks.size());
    for (const int64_t place : places) {
      while (taken[*surest]) ++surest;
      while (taken[*best]) ++best;
      const int64_t i = index_at(place);
      admitted[place] = i >= 0 && !taken[i] && high_[i] >= low_[*surest] ? i : *best;
      taken[admitted[place]] = true;
    }
    return admitted;
  }

 private:
  static std::vector<Merit> Descending(std::vector<Merit> merits) {
    std::ranges::sort(merits, std::greater());
    return merits;
  }
  static Shape Order(int64_t count, const std::function<Merit(int64_t)>& merit) {
    Shape order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), merit);
    return order;
  }

  std::vector<Merit> value_;
  std::vector<Merit> low_;
  std::vector<Merit> high_;
  bool lawless_ = false;
};

// What the two halves of a selection share.
template <class Base>
class Selecting : public Base {
 public:
  Selecting(const Value& x, size_t axis, int64_t k, const SelectOptions& options)
      : axis_(axis), options_(options), from_(x.shape(), axis) {
    Check(0 < k && k <= from_.length, "{} of {} elements cannot be selected", k, from_.length);
    this->operands = {x};
    this->shape = x.shape();
    this->shape[axis] = k;
  }

  // Every place depends on the whole line.
  Value Region(const Box& box, Slicer& slicer) const override {
    Outputs parts;
    for (const Value& operand : this->operands) {
      parts.push_back(slicer(operand, box.Along(axis_, 0, operand.shape()[axis_])));
    }
    return Slice(Load(this->Save(), parts), axis_, box.start[axis_],
                 box.start[axis_] + box.shape[axis_]);
  }

 protected:
  Record Saved(const char* primitive) const {
    return {primitive,
            {{"axis", static_cast<int64_t>(axis_)},
             {"k", Count()},
             {"largest", int64_t{options_.largest}},
             {"sorted", int64_t{options_.sorted}},
             {"stable", int64_t{options_.stable}}}};
  }
  int64_t Count() const { return this->shape[axis_]; }
  int64_t From(int64_t line, int64_t position) const {
    return from_.Start(line) + position * from_.step;
  }
  int64_t To(int64_t line, int64_t place) const {
    return (line / from_.step * Count() + place) * from_.step + line % from_.step;
  }

  size_t axis_;
  SelectOptions options_;
  Lines from_;
};

class TopIndices : public Primitive<TopIndices, Selecting<Decision>> {
 public:
  TopIndices(const Value& x, size_t axis, int64_t k, const SelectOptions& options)
      : Primitive(x, axis, k, options) {
    type = ElementType::kS32;
  }

  Record Save() const override { return Saved("top_indices"); }
  int64_t Work() const override { return Product({from_.count, from_.length, 8}); }
  std::string_view Rule() const override { return "select"; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    const auto below = [](const T& a, const T& b) { return a < b || (IsNan(b) && !IsNan(a)); };
    Shape order(from_.length);
    for (int64_t line = 0; line < from_.count; ++line) {
      std::iota(order.begin(), order.end(), 0);
      std::ranges::partial_sort(order, order.begin() + Count(), [&](int64_t i, int64_t j) {
        const T& a = in[0][From(line, options_.largest ? i : j)];
        const T& b = in[0][From(line, options_.largest ? j : i)];
        return below(b, a) || (i < j && !below(a, b));
      });
      for (int64_t place = 0; place < Count(); ++place) {
        out[To(line, place)] = static_cast<double>(order[place]);
      }
    }
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor x(frame, operands[0]);
    const std::span<const double> y = frame.Values(this);
    Errors errors(y.size());
    bool certain = true;
    for (int64_t line = 0; line < from_.count; ++line) {
      const std::vector<Interval> candidates =
          Contest(frame.declared, options_, x, from_, line).Candidates(Count(), options_.sorted);
      for (int64_t place = 0; place < Count(); ++place) {
        const auto [low, high] = candidates[place];
        errors[To(line, place)] = Error::Between(y[To(line, place)], low, high);
        certain = certain && low == high;
      }
    }
    return certain ? Errors() : errors;
  }

  Admission Admit(const Declarations& declared, const UncertainTensor& x,
                  std::span<const double> picks) const override {
    Admission admission{.picks = Shape(picks.size())};
    std::vector<double> of_line(Count());
    int64_t blind = 0;
    for (int64_t line = 0; line < from_.count; ++line) {
      const Contest contest(declared, options_, x, from_, line);
      for (int64_t place = 0; place < Count(); ++place) of_line[place] = picks[To(line, place)];
      const Shape admitted = contest.Admit(of_line, options_.sorted);
      for (int64_t place = 0; place < Count(); ++place) {
        admission.picks[To(line, place)] = admitted[place];
      }
      blind += contest.IsBlind();
    }
    admission.blind = 2 * blind > from_.count;
    return admission;
  }
};

// A gather by the operand's own top indices. It knows more than a gather does: whichever element
// takes a place, its value is near the right one.
class TopValues : public Primitive<TopValues, Selecting<Node>> {
 public:
  TopValues(const Value& x, const Value& indices, size_t axis, int64_t k,
            const SelectOptions& options)
      : Primitive(x, axis, k, options) {
    operands.push_back(indices);
    type = x.type();
    Check(indices.shape() == shape && !IsFloat(indices.type()),
          "top_values needs integer indices of the shape {}", ShapeText(shape));
  }

  Record Save() const override { return Saved("top_values"); }
  bool OnlySelects() const override { return true; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    for (int64_t line = 0; line < from_.count; ++line) {
      for (int64_t place = 0; place < Count(); ++place) {
        const auto index = static_cast<double>(in[1][To(line, place)]);
        out[To(line, place)] = in[0][From(line, PositionOf(index, from_.length))];
      }
    }
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor x(frame, operands[0]);
    const UncertainTensor indices(frame, operands[1]);
    if (x.errors.AllExact() && indices.errors.AllExact()) return {};
    Errors errors(indices.values.size());
    for (int64_t line = 0; line < from_.count; ++line) {
      const std::vector<Interval> ends = EndsByPlace(frame, x, line);
      for (int64_t place = 0; place < Count(); ++place) {
        const Uncertain index = indices[To(line, place)];
        const Uncertain y = x[From(line, PositionOf(index.value, from_.length))];
        errors[To(line, place)] = index.error.IsExact(index.value) ? y.error
                                  : ends.empty()                   ? Error::Anything()
                                                                   : Within(y.value, ends[place]);
      }
    }
    return errors;
  }

 private:
  static Error Within(double value, Interval ends) {
    if (!(ends.low < ends.high)) return Error::Exact(value);
    if (!std::isfinite(value)) return Error::Anything();
    const Error error = Error::Between(value, ends.low, ends.high);
    return error.HasNoBound() ? Error::Anything() : error;
  }

  // The element in a place rises with every element, so its ends are those of the sorted ends.
  // There are none if the line is lawless.
  std::vector<Interval> EndsByPlace(Frame& frame, const UncertainTensor& x, int64_t line) const {
    if (Contest(frame.declared, options_, x, from_, line).IsLawless()) return {};
    std::vector<double> lows;
    std::vector<double> highs;
    for (int64_t i = 0; i < from_.length; ++i) {
      lows.push_back(x[From(line, i)].error.low);
      highs.push_back(x[From(line, i)].error.high);
    }
    for (std::vector<double>* ends : {&lows, &highs}) {
      std::ranges::sort(*ends, [](double a, double b) { return a < b || (IsNan(b) && !IsNan(a)); });
      if (options_.largest) std::ranges::reverse(*ends);
    }
    std::vector<Interval> ends(Count());
    for (int64_t place = 0; place < Count(); ++place) ends[place] = {lows[place], highs[place]};
    if (options_.sorted || Count() == 1) return ends;
    if (std::isnan(ends.front().low + ends.back().low)) return {};
    return std::vector(Count(), ends.front().Hull(ends.back()));
  }
};

SelectOptions OptionsOf(const Record& record) {
  return {.largest = record.Int("largest") != 0,
          .sorted = record.Int("sorted") != 0,
          .stable = record.Int("stable") != 0};
}

}  // namespace

Selection TopK(const Value& x, int64_t axis, int64_t k, const SelectOptions& options) {
  const Value indices = Apply<TopIndices>(x, x.Axis(axis), k, options);
  return {Apply<TopValues>(x, indices, x.Axis(axis), k, options), indices};
}

Selection Sort(const Value& x, int64_t axis, const SelectOptions& options) {
  return TopK(x, axis, x.size(axis), options);
}

Value ArgMax(const Value& x, int64_t axis, bool stable) {
  return TopK(x, axis, 1, {.stable = stable}).indices;
}

Value ArgMin(const Value& x, int64_t axis, bool stable) { return ArgMax(-x, axis, stable); }

std::vector<Loader> SelectLoaders() {
  return {{"top_indices", 1, 1,
           [](const Record& r, const Outputs& in) {
             return Apply<TopIndices>(in[0], in[0].Axis(r.Int("axis")), r.Int("k"), OptionsOf(r));
           }},
          {"top_values", 2, 2, [](const Record& r, const Outputs& in) {
             return Apply<TopValues>(in[0], in[1], in[0].Axis(r.Int("axis")), r.Int("k"),
                                     OptionsOf(r));
           }}};
}

}  // namespace opcert
