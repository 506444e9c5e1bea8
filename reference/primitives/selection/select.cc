#include "reference/primitives/selection/select.h"

#include <algorithm>
#include <cmath>

#include "reference/primitives/elementwise/unary.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/movement/indexing.h"
#include "reference/primitives/movement/view.h"
#include "reference/primitives/selection/contest.h"
#include "reference/program/decision.h"

namespace opcert {
namespace {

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
    Record record = {primitive,
                     {{"axis", static_cast<int64_t>(axis_)},
                      {"k", Count()},
                      {"largest", int64_t{options_.largest}},
                      {"sorted", int64_t{options_.sorted}},
                      {"stable", int64_t{options_.stable}}}};
    if (options_.later_wins) record.fields["later_wins"] = int64_t{1};
    return record;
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
    type = CheckedIndexType(options.index_type, from_.length);
  }

  Record Save() const override {
    Record record = Saved("top_indices");
    SaveIndexType(type, record);
    return record;
  }
  int64_t Work() const override { return Product({from_.count, from_.length + 6 * Count(), 8}); }
  std::string_view Rule() const override { return "select"; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    for (int64_t line = 0; line < from_.count; ++line) {
      const T* const first = &in[0][from_.Start(line)];
      const Shape order = BestOf(from_.length, Count(), options_,
                                 [&](int64_t i) -> const T& { return first[i * from_.step]; });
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

  Admission Admit(const Declarations& declared, std::span<const UncertainTensor> in,
                  std::span<const double> picks) const override {
    Admission admission{.picks = Shape(picks.size())};
    std::vector<double> of_line(Count());
    int64_t blind = 0;
    for (int64_t line = 0; line < from_.count; ++line) {
      const Contest contest(declared, options_, in[0], from_, line);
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
          .stable = record.Int("stable") != 0,
          .later_wins = record.fields.contains("later_wins") && record.Int("later_wins") != 0,
          .index_type = IndexTypeOf(record)};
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
