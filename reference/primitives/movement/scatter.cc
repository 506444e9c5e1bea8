#include "reference/primitives/movement/scatter.h"

#include <algorithm>

#include "reference/primitives/loaders.h"
#include "reference/primitives/movement/indexing.h"
#include "reference/primitives/movement/view.h"
#include "reference/primitives/reductions/running_sum.h"

namespace opcert {
namespace {

// An update that lands on some position, or that may.
struct Arrival {
  Uncertain update;
  bool lands;  // By the right value of its index.
  bool certain;
};

class ScatterNode : public Primitive<ScatterNode> {
 public:
  ScatterNode(bool adds, const Value& x, size_t axis, const Value& indices, const Value& updates)
      : adds_(adds), axis_(axis), lines_(x.shape(), axis) {
    Shape expected = x.shape();
    if (updates.rank() == x.rank()) expected[axis] = updates.shape()[axis];
    Check(updates.shape() == expected, "updates of the shape {} do not fit {} along axis {}",
          ShapeText(updates.shape()), ShapeText(x.shape()), axis);
    operands = {x, Broadcast(indices, expected), updates};
    shape = x.shape();
    type = x.type() == updates.type() && !adds ? x.type() : CommonType(x, updates);
  }

  Record Save() const override {
    return {adds_ ? "scatter_add" : "scatter", {{"axis", static_cast<int64_t>(axis_)}}};
  }
  int64_t Work() const override { return ElementCount(shape) + ElementCount(operands[2].shape()); }
  int64_t Reduction() const override { return adds_ ? Updates().length + 1 : 1; }
  std::string_view Rule() const override { return adds_ ? "scatter" : ""; }
  bool OnlySelects() const override {
    return !adds_ && operands[0].type() == operands[2].type() && !IsFloat(operands[1].type());
  }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    std::ranges::copy(in[0], out.begin());
    const Lines updates = Updates();
    for (int64_t i = 0; i < std::ssize(in[2]); ++i) {
      const int64_t position = PositionOf(static_cast<double>(in[1][i]), lines_.length);
      T& element = out[lines_.Start(updates.LineOf(i)) + position * lines_.step];
      element = adds_ ? element + in[2][i] : in[2][i];
    }
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor x(frame, operands[0]);
    const UncertainTensor indices(frame, operands[1]);
    const UncertainTensor updates(frame, operands[2]);
    const std::span<const double> y = frame.Values(this);
    const Lines from = Updates();
    Errors errors(y.size());
    std::vector<std::vector<Arrival>> arrivals(lines_.length);
    for (int64_t line = 0; line < lines_.count; ++line) {
      for (int64_t n = 0, i = from.Start(line); n < from.length; ++n, i += from.step) {
        const Uncertain index = indices[i];
        const int64_t right = PositionOf(index.value, lines_.length);
        ForEachPosition(index, lines_.length, [&](int64_t position) {
          arrivals[position].push_back(
              {updates[i], position == right, index.error.IsExact(index.value)});
        });
      }
      for (int64_t n = 0, i = lines_.Start(line); n < lines_.length; ++n, i += lines_.step) {
        errors[i] = arrivals[n].empty() ? x[i].error
                    : adds_             ? Added(frame.arithmetic, y[i], x[i], arrivals[n])
                                        : Replaced(y[i], x[i], arrivals[n]);
        arrivals[n].clear();
      }
    }
    return errors;
  }

  // Any update of a line may land in the box.
  Value Region(const Box& box, Slicer& slicer) const override {
    const auto lines = [&](const Value& of) {
      return slicer(of, box.Along(axis_, 0, of.shape()[axis_]));
    };
    const Value whole_lines = Apply<ScatterNode>(adds_, lines(operands[0]), axis_,
                                                 lines(operands[1]), lines(operands[2]));
    return Slice(whole_lines, axis_, box.start[axis_], box.start[axis_] + box.shape[axis_]);
  }

 private:
  Lines Updates() const { return {operands[2].shape(), axis_}; }

  static Error Replaced(double value, const Uncertain& old, std::span<const Arrival> arrivals) {
    if (arrivals.size() == 1 && arrivals[0].certain) return arrivals[0].update.error;
    Error error = Error::Exact(value);
    for (const Arrival& arrival : arrivals) error = OrElse(value, error, arrival.update);
    return std::ranges::any_of(arrivals, &Arrival::certain) ? error : OrElse(value, error, old);
  }

  Error Added(const Arithmetic& arithmetic, double value, const Uncertain& old,
              std::span<const Arrival> arrivals) const {
    RunningSum sum;
    sum.Add(old);
    std::vector<double> terms = {old.value};
    for (const auto& [update, lands, certain] : arrivals) {
      Uncertain term = lands ? update : Uncertain{0, Error::Exact(0)};
      if (!certain) {
        term.error = OrElse(term.value, term.error, lands ? Uncertain{0, Error::Exact(0)} : update);
      }
      sum.Add(term);
      terms.push_back(term.value);
    }
    return sum.Total(arithmetic, type, value, arithmetic.Coherence(terms));
  }

  bool adds_;
  size_t axis_;
  Lines lines_;
};

}  // namespace

Value Scatter(const Value& x, int64_t axis, const Value& indices, const Value& updates) {
  return Apply<ScatterNode>(false, x, x.Axis(axis), indices, updates);
}

Value ScatterAdd(const Value& x, int64_t axis, const Value& indices, const Value& updates) {
  return Apply<ScatterNode>(true, x, x.Axis(axis), indices, updates);
}

std::vector<Loader> ScatterLoaders() {
  return {{"scatter", 3, 3,
           [](const Record& r, const Outputs& in) {
             return Scatter(in[0], r.Int("axis"), in[1], in[2]);
           }},
          {"scatter_add", 3, 3, [](const Record& r, const Outputs& in) {
             return ScatterAdd(in[0], r.Int("axis"), in[1], in[2]);
           }}};
}

}  // namespace opcert
