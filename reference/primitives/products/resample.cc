#include "reference/primitives/products/resample.h"

#include "reference/primitives/elementwise/elementwise.h"
#include "reference/primitives/loaders.h"

namespace opcert {
namespace {

constexpr std::array<std::string_view, 6> kInterpolationNames = {
    "floor", "ceil", "nearest_down", "nearest_up", "linear", "cubic"};
constexpr size_t kMostAxes = 3;

// The elements that meet at each position of one axis.
struct Stencil {
  struct Tap {
    int64_t element;
    double weight;
  };

  void EndPosition() { starts.push_back(taps.size()); }

  std::vector<Tap> taps;
  std::vector<size_t> starts = {0};
};
using Stencils = std::vector<Stencil>;
// For each axis, by what multiple of their slack its positions are moved.
using Ways = std::array<double, kMostAxes>;

// The error of `value`, if `other` is right too.
Error Admitting(const Error& error, double value, double other) {
  if (error.IsAnything() || other == value || (std::isnan(other) && std::isnan(value)))
    return error;
  if (!std::isfinite(other + value)) return Error::Anything();
  return Error::Between(value, std::min(error.low, other), std::max(error.high, other));
}

class ResampleNode : public Primitive<ResampleNode> {
 public:
  ResampleNode(const Value& x, ResampleOptions options) : options_(std::move(options)) {
    operands = {x};
    type = x.type();
    shape = x.shape();
    const size_t count = options_.axes.size();
    Check(IsFloat(type) && count >= 1 && count <= std::min(shape.size(), kMostAxes),
          "resampling takes from 1 to {} axes of a float tensor", kMostAxes);
    Check(std::abs(options_.cubic_a) <= 2, "a cubic's coefficient is from -2 to 2");
    first_axis_ = shape.size() - count;
    for (size_t a = 0; a < count; ++a) {
      const auto& [positions, slack] = options_.axes[a];
      Check(!positions.empty() && slack.size() == positions.size(),
            "resampling needs positions, and a slack for each");
      const auto length = static_cast<double>(Length(a));
      for (size_t i = 0; i < positions.size(); ++i) {
        Check(positions[i] >= -0.5 && positions[i] < length && slack[i] >= 0 && slack[i] <= 0.25,
              "the position {} ± {} is too vague, or off an axis of {}", positions[i], slack[i],
              length);
      }
      shape[first_axis_ + a] = std::ssize(positions);
    }
  }

  Record Save() const override {
    Shape counts;
    std::vector<double> positions;
    std::vector<double> slack;
    for (const ResampleAxis& axis : options_.axes) {
      counts.push_back(std::ssize(axis.positions));
      positions.insert(positions.end(), axis.positions.begin(), axis.positions.end());
      slack.insert(slack.end(), axis.slack.begin(), axis.slack.end());
    }
    return {"resample",
            {{"by", std::string(kInterpolationNames[static_cast<size_t>(options_.interpolation)])},
             {"counts", counts},
             {"positions", positions},
             {"slack", slack},
             {"cubic_a", std::vector{options_.cubic_a}},
             {"exclude_outside", int64_t{options_.exclude_outside}}}};
  }
  int64_t Reduction() const override {
    return ElementCount(Shape(options_.axes.size(), std::max<int64_t>(1, 2 * Radius())));
  }
  int64_t Work() const override { return Product({ElementCount(shape), Reduction()}); }
  std::string_view Rule() const override { return OnlySelects() ? "" : "interpolation"; }
  bool OnlySelects() const override { return Radius() == 0; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    std::ranges::copy(Weigh(in[0], Moved({})), out.begin());
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor x(frame, operands[0]);
    const std::span<const double> y = frame.Values(this);
    if (!HasSlack() && OnlySelects() && x.errors.AllExact()) return {};
    Errors errors = EachError(y.size(), [&](size_t i) { return Error::Exact(y[i]); });
    SpreadArrays carried(x.errors.AllExact() ? 0 : y.size());
    const auto moved = [&](const Ways& ways) {
      const Stencils stencils = Moved(ways);
      if (!x.errors.AllExact()) Carry(x, stencils, carried);
      return Weigh(x.values, stencils);
    };
    if (!HasSlack()) {
      if (!x.errors.AllExact()) Carry(x, Moved({}), carried);
    } else if (OnlySelects()) {
      // The elements at the corners of the box of positions.
      for (size_t corner = 0; corner < size_t{1} << options_.axes.size(); ++corner) {
        Ways ways{};
        for (size_t a = 0; a < options_.axes.size(); ++a) ways[a] = (corner >> a & 1) != 0 ? 1 : -1;
        const std::vector<double> other = moved(ways);
        for (size_t i = 0; i < y.size(); ++i) errors[i] = Admitting(errors[i], y[i], other[i]);
      }
    } else {
      // A peak may lie within the slack. It is no further off than the end that faces away from it.
      for (size_t a = 0; a < options_.axes.size(); ++a) {
        Ways ways{};
        ways[a] = -1;
        const std::vector<double> below = moved(ways);
        ways[a] = 1;
        const std::vector<double> above = moved(ways);
        for (size_t i = 0; i < y.size(); ++i) {
          const Error ends =
              Admitting(Admitting(Error::Exact(y[i]), y[i], below[i]), y[i], above[i]);
          errors[i] = ends.IsAnything() ? ends : errors[i].Widened(ends.About(y[i]));
        }
      }
    }
    for (size_t i = 0; i < carried.radius.size(); ++i) {
      const Error sum = FromSum(0, carried[i]);
      errors[i] = sum.HasNoBound() && !errors[i].IsAnything() ? sum : errors[i].Widened(carried[i]);
    }
    if (!OnlySelects()) AddRoundings(frame.arithmetic, x, y, errors);
    return errors;
  }

  // It keeps more elements than are touched, so that no new end changes a weight.
  Value Region(const Box& box, Slicer& slicer) const override {
    ResampleOptions options = options_;
    Box needed = box;
    for (size_t a = 0; a < options.axes.size(); ++a) {
      const size_t axis = first_axis_ + a;
      auto& [positions, slack] = options.axes[a];
      for (std::vector<double>* list : {&positions, &slack}) {
        list->resize(box.start[axis] + box.shape[axis]);
        list->erase(list->begin(), list->begin() + box.start[axis]);
      }
      const auto [least, most] = std::ranges::minmax(positions);
      const int64_t first = Clamped(a, std::floor(least) - 3);
      needed = needed.Along(axis, first, Clamped(a, std::ceil(most) + 3) - first + 1);
      for (double& position : positions) position -= static_cast<double>(first);
    }
    return Resample(slicer(operands[0], needed), std::move(options));
  }

 private:
  int64_t Length(size_t a) const { return operands[0].shape()[first_axis_ + a]; }
  int64_t Clamped(size_t a, double element) const {
    return std::clamp<int64_t>(static_cast<int64_t>(element), 0, Length(a) - 1);
  }
  // How far from a position an element can have weight.
  int64_t Radius() const {
    if (options_.interpolation == Interpolation::kCubic) return 2;
    return options_.interpolation == Interpolation::kLinear ? 1 : 0;
  }
  bool HasSlack() const {
    return std::ranges::any_of(
        options_.axes, [](const ResampleAxis& axis) { return std::ranges::max(axis.slack) > 0; });
  }

  double Picked(double position) const {
    using enum Interpolation;
    const Interpolation by = options_.interpolation;
    if (by == kFloor || by == kNearestUp) return std::floor(position + (by == kFloor ? 0 : 0.5));
    return std::ceil(position - (by == kCeil ? 0 : 0.5));
  }

  double WeightAt(double distance) const {
    if (Radius() == 1) return 1 - distance;
    const double a = options_.cubic_a;
    if (distance <= 1) return (1 - distance) * (1 + distance - (a + 2) * distance * distance);
    return a * (distance - 1) * (distance - 2) * (distance - 2);
  }

  // Returns what the weights came to before they were scaled.
  double AddTaps(size_t a, double position, Stencil& stencil) const {
    if (Radius() == 0) {
      stencil.taps.push_back({Clamped(a, Picked(position)), 1});
      return 1;
    }
    const size_t first = stencil.taps.size();
    double total = 0;
    for (int64_t offset = 1 - Radius(); offset <= Radius(); ++offset) {
      const double place = std::floor(position) + static_cast<double>(offset);
      const int64_t element = Clamped(a, place);
      const double weight = WeightAt(std::abs(place - position));
      const bool outside = static_cast<double>(element) != place;
      if (weight == 0 || (outside && options_.exclude_outside)) continue;
      stencil.taps.push_back({element, weight});
      total += weight;
    }
    for (size_t tap = first; tap < stencil.taps.size(); ++tap) stencil.taps[tap].weight /= total;
    return total;
  }

  Stencils Moved(const Ways& ways) const {
    Stencils stencils(options_.axes.size());
    for (size_t a = 0; a < stencils.size(); ++a) {
      const auto& [positions, slack] = options_.axes[a];
      for (size_t i = 0; i < positions.size(); ++i) {
        AddTaps(a, positions[i] + ways[a] * slack[i], stencils[a]);
        stencils[a].EndPosition();
      }
    }
    return stencils;
  }

  // Every element that a kernel may read, even with a weight of 0. Excluding some raises the rest.
  Stencils Touched() const {
    Stencils stencils(options_.axes.size());
    for (size_t a = 0; a < stencils.size(); ++a) {
      const auto& [positions, slack] = options_.axes[a];
      const auto end = static_cast<double>(Length(a) - 1);
      for (size_t i = 0; i < positions.size(); ++i) {
        const double reach = static_cast<double>(Radius()) + slack[i];
        const double centre = std::clamp(positions[i], 0.0, end);
        Stencil unused;
        const double gain =
            options_.exclude_outside ? std::max(1.0, 1 / AddTaps(a, positions[i], unused)) : 1;
        const int64_t last = Clamped(a, std::floor(centre + reach));
        for (int64_t at = Clamped(a, std::ceil(centre - reach)); at <= last; ++at) {
          stencils[a].taps.push_back({at, gain});
        }
        stencils[a].EndPosition();
      }
    }
    return stencils;
  }

  template <class T>
  std::vector<T> Weigh(std::span<const T> values, const Stencils& stencils) const {
    std::vector<T> weighed;
    int64_t inner = 1;
    for (size_t a = stencils.size(); a-- > 0; inner *= shape[first_axis_ + a]) {
      const auto& [taps, starts] = stencils[a];
      const int64_t count = shape[first_axis_ + a];
      const int64_t outer = std::ssize(values) / Length(a) / inner;
      std::vector<T> next(outer * count * inner);
      for (int64_t o = 0; o < outer; ++o) {
        for (int64_t position = 0; position < count; ++position) {
          T* to = &next[(o * count + position) * inner];
          for (size_t tap = starts[position]; tap < starts[position + 1]; ++tap) {
            const T* from = &values[(o * Length(a) + taps[tap].element) * inner];
            for (int64_t i = 0; i < inner; ++i) to[i] += from[i] * taps[tap].weight;
          }
        }
      }
      weighed = std::move(next);
      values = weighed;
    }
    return weighed;
  }

  // Raises `most` to what the errors of x come to. Neighbours may be one element, so their
  // deviations add.
  void Carry(const UncertainTensor& x, Stencils stencils, SpreadArrays& most) const {
    for (Stencil& stencil : stencils) {
      for (Stencil::Tap& tap : stencil.taps) tap.weight = std::abs(tap.weight);
    }
    SpreadArrays given(x.errors, x.values);
    for (double& variance : given.variance) variance = std::sqrt(variance);
    for (const auto part : {&SpreadArrays::radius, &SpreadArrays::variance, &SpreadArrays::drift}) {
      const std::vector<double> sums = Weigh<double>(given.*part, stencils);
      for (size_t i = 0; i < sums.size(); ++i) {
        const double sum = part == &SpreadArrays::variance ? sums[i] * sums[i] : sums[i];
        if (std::isnan(sum) || sum > (most.*part)[i]) (most.*part)[i] = sum;
      }
    }
  }

  // A weight's error is absolute, as is that of a + t·(b − a), so all elements count in full. A
  // cubic's weights come by Horner's rule, through values of up to 8|a|.
  void AddRoundings(const Arithmetic& arithmetic, const UncertainTensor& x,
                    std::span<const double> y, const Errors& errors) const {
    std::vector<double> sizes(x.values.size());
    for (size_t i = 0; i < sizes.size(); ++i) {
      const auto [value, error] = x[i];
      sizes[i] = std::abs(value) + error.About(value).radius;
    }
    sizes = Weigh<double>(sizes, Touched());
    const auto axes = static_cast<double>(options_.axes.size());
    const double roundings = Radius() == 1 ? 4 : 16 + 48 * std::abs(options_.cubic_a);
    const double narrowing = arithmetic.Narrowing(arithmetic.declared.intermediates).radius +
                             arithmetic.OperandNarrowing().radius;
    const double relative = axes * (roundings * arithmetic.u_sum + 2 * narrowing);
    const Spread underflow = Spread::Worst(2 * static_cast<double>(Reduction()) * arithmetic.tiny);
    for (size_t i = 0; i < y.size(); ++i) {
      if (errors[i].IsAnything()) continue;
      if (!arithmetic.InnerMayOverflow(2 * sizes[i])) {
        // The weights of one axis come to less than 2.
        const double flushed = std::min(sizes[i], (4 * axes - 2) * arithmetic.InnerUnderflow());
        errors[i] = errors[i].Widened(Spread::Smooth(relative * sizes[i]) + underflow +
                                      Spread::Worst(flushed));
      } else {
        // An infinity may meet a weight of 0, or itself.
        const bool given = std::isnan(y[i]) && std::isnan(sizes[i]);
        errors[i] = given ? arithmetic.Nonfinite(y[i]) : Error::Anything();
      }
    }
  }

  ResampleOptions options_;
  size_t first_axis_ = 0;
};

Value LoadResample(const Record& record, const Outputs& in) {
  const auto* const name = std::ranges::find(kInterpolationNames, record.Word("by"));
  Check(name != kInterpolationNames.end(), "'{}' is no kind of interpolation", record.Word("by"));
  ResampleOptions options = {
      .interpolation = static_cast<Interpolation>(name - kInterpolationNames.begin()),
      .cubic_a = record.Reals("cubic_a", 1)[0],
      .exclude_outside = record.Int("exclude_outside") != 0};
  int64_t total = 0;
  for (const int64_t count : record.Ints("counts")) {
    Check(count >= 1 && count <= INT32_MAX, "an axis cannot have {} positions", count);
    total += count;
  }
  const std::vector<double> positions = record.Reals("positions", total);
  const std::vector<double> slack = record.Reals("slack", total);
  int64_t first = 0;
  for (const int64_t count : record.Ints("counts")) {
    const auto part = [&](const std::vector<double>& all) {
      return std::vector(all.begin() + first, all.begin() + first + count);
    };
    options.axes.push_back({part(positions), part(slack)});
    first += count;
  }
  return Resample(in[0], std::move(options));
}

}  // namespace

Value Resample(const Value& x, ResampleOptions options) {
  return Apply<ResampleNode>(x, std::move(options));
}

std::vector<Loader> ResampleLoaders() { return {{"resample", 1, 1, LoadResample}}; }

}  // namespace opcert
