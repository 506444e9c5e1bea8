#include "reference/primitives/quantization/range.h"

#include "reference/bounds/requantization.h"
#include "reference/primitives/elementwise/elementwise.h"
#include "reference/primitives/loaders.h"

namespace opcert {
namespace {

class RangeNode : public Primitive<RangeNode> {
 public:
  RangeNode(const Value& x, ElementType onto, bool gives_scale)
      : onto_(onto), gives_scale_(gives_scale), steps_(Highest(onto) - Lowest(onto)) {
    Check(!IsFloat(onto), "a range is mapped onto an integer type, not {}", Name(onto));
    operands = {x};
    shape = {1};
    type = gives_scale ? ElementType::kF32 : onto;
  }

  Record Save() const override {
    return {gives_scale_ ? "range_scale" : "range_zero_point",
            {{"type", std::string(Name(onto_))}}};
  }
  int64_t Reduction() const override { return ElementCount(operands[0].shape()); }
  int64_t Work() const override { return Reduction(); }
  std::string_view Rule() const override { return "range"; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    const auto [scale, zero] = Derive(in[0]);
    out[0] = gives_scale_ ? scale : RoundToEven(zero) + Lowest(onto_);
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor x(frame, operands[0]);
    double moved = 0;
    bool anything = false;
    for (size_t i = 0; i < x.values.size() && !x.errors.AllExact(); ++i) {
      const Error& error = x.errors[i];
      anything = anything || error.IsAnything();
      moved =
          std::max(moved, std::min(error.About(x.values[i]).radius, (error.high - error.low) / 2));
    }
    const double value = frame.Values(this)[0];
    const double largest = frame.LargestOf(operands[0]);
    return EachError(1, [&](size_t) {
      if (anything || !std::isfinite(largest)) return Error::Anything();
      // Engines differ on an empty range. What matters is that dividing by the scale is safe.
      if (largest == 0 && gives_scale_) return Error::Between(value, kF32.Tiny(), kF32.Largest());
      const auto [scale, zero] = Derive(x.values);
      const bool open =
          largest == 0 || scale < FormatOf(operands[0].type()).Tiny() || std::isinf(moved);
      // A subtraction, then a division or a product with a rounded reciprocal.
      const double relative =
          3 * kF32.Roundoff() + frame.arithmetic.u_division * kF32.Roundoff() / frame.arithmetic.u;
      // Either end of the range may have moved.
      if (gives_scale_) {
        return open ? Error::Unbounded()
                    : Error::Around(value, Spread::Worst(relative * scale + 2 * moved / steps_));
      }
      const Interval range = {Lowest(onto_), Highest(onto_)};
      const Interval band =
          open ? range
               : RoundingBand(zero, range.low, steps_ * relative + 2 * moved / scale).Clamp(range);
      return Error::Between(value, band.low, band.high);
    });
  }

 private:
  // The scale, and how many steps zero lies above the lowest.
  template <class T>
  std::pair<T, T> Derive(std::span<const T> x) const {
    const auto [least, most] = std::minmax_element(x.begin(), x.end());
    const T low = std::min(*least, T(0));
    const T high = std::max(*most, T(0));
    const T scale = low < high ? (high - low) / steps_ : T(1);
    return {scale, T(0) - low / scale};
  }

  ElementType onto_;
  bool gives_scale_;
  double steps_;
};

}  // namespace

Outputs RangeParameters(const Value& x, ElementType type) {
  return {Apply<RangeNode>(x, type, true), Apply<RangeNode>(x, type, false)};
}

std::vector<Loader> RangeLoaders() {
  return {{"range_scale", 1, 1,
           [](const Record& r, const Outputs& in) { return RangeParameters(in[0], r.Type())[0]; }},
          {"range_zero_point", 1, 1,
           [](const Record& r, const Outputs& in) { return RangeParameters(in[0], r.Type())[1]; }}};
}

}  // namespace opcert
