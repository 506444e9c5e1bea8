#include "reference/primitives/reductions/prod.h"

#include "reference/primitives/loaders.h"
#include "reference/primitives/reductions/lines.h"

namespace opcert {
namespace {

class ProdNode : public Primitive<ProdNode, AlongLines> {
 public:
  ProdNode(const Value& x, int64_t axis) : Primitive(x, axis, true) { type = CommonType(x, x); }

  Record Save() const override { return {"prod", {{"axis", axis_}}}; }
  std::string_view Rule() const override { return "product"; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    for (int64_t line = 0; line < lines_.count; ++line) {
      out[line] = 1;
      for (const T& factor : Line(in[0], line)) out[line] = out[line] * factor;
    }
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor x(frame, operands[0]);
    const std::span<const double> y = frame.Values(this);
    return EachError(y.size(), [&](size_t i) {
      return BoundLine(frame.arithmetic, Line(x, static_cast<int64_t>(i)), y[i]);
    });
  }

 private:
  // However the factors are grouped, each rounding scales the whole product.
  Error BoundLine(const Arithmetic& arithmetic, const std::vector<Uncertain>& factors,
                  double y) const {
    double rise = 1;  // The largest partial product.
    double fall = 1;  // The smallest that is not 0.
    double odd = 1;   // The product of the significands, as whole numbers.
    double product = 1;
    bool in_doubt = false;  // Whether a factor may or may not be 0.
    Spread carried;
    for (const auto& [value, error] : factors) {
      if (error.HasNoBound()) return Error::Anything();
      if (!std::isfinite(value)) continue;
      const Spread own = error.About(value);
      const double most = std::abs(value) + own.radius;
      carried = carried * most + own * std::abs(product);
      product *= value;
      if (most == 0) continue;
      in_doubt = in_doubt || std::abs(value) <= own.radius;
      rise *= std::max(1.0, most);
      fall *= std::clamp(std::abs(value) - own.radius, 0.0, 1.0);
      if (value != 0) odd *= std::abs(value) / Granule(value);
    }
    if (!IsFloat(type))
      return HoldsWhole(type, -rise, rise) ? Error::Around(y, carried) : Error::Anything();
    const auto roundings = static_cast<double>(lines_.length - 1);
    const bool exact = carried.radius == 0 && odd * arithmetic.u <= 1;
    const double growth = exact ? 0 : std::expm1(roundings * arithmetic.u_sum);
    if (arithmetic.MayOverflow(rise * (1 + growth))) return Error::Anything();
    const bool underflows = fall < 2 * arithmetic.declared.accumulator.Tiny() * (1 + growth);
    // An infinity may meet a partial product that has become 0.
    if (!std::isfinite(y)) {
      const bool open = underflows && (std::isinf(y) || in_doubt);
      return open ? Error::Anything() : arithmetic.Nonfinite(y);
    }
    const double lost = underflows ? roundings * arithmetic.tiny * rise * (1 + growth) : 0;
    return Error::Around(y,
                         carried + Spread::Worst((std::abs(y) + carried.radius) * growth + lost));
  }
};

}  // namespace

Value Prod(const Value& x, int64_t axis) { return Apply<ProdNode>(x, axis); }

std::vector<Loader> ProdLoaders() {
  return {{"prod", 1, 1,
           [](const Record& r, const Outputs& in) { return Prod(in[0], r.Int("axis")); }}};
}

}  // namespace opcert
