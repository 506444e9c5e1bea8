#include "reference/primitives/elementwise/wrap.h"

#include "reference/primitives/elementwise/elementwise.h"
#include "reference/primitives/loaders.h"

namespace opcert {
namespace {

class WrapNode : public Primitive<WrapNode, Elementwise> {
 public:
  WrapNode(const Value& x, ElementType to) : Primitive({x}) {
    Check(!IsFloat(x.type()) && !IsFloat(to) && to != ElementType::kBool,
          "wrapping takes an integer to an integer, not {} to {}", Name(x.type()), Name(to));
    type = to;
  }

  Record Save() const override { return {"wrap", {{"type", std::string(Name(type))}}}; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    for (size_t i = 0; i < out.size(); ++i) out[i] = Wrapped(static_cast<double>(in[0][i]));
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor x(frame, operands[0]);
    if (x.errors.AllExact()) return {};
    const std::span<const double> y = frame.Values(this);
    return EachError(y.size(), [&](size_t i) {
      const auto [value, error] = x[i];
      const Error moved =
          Error::Between(y[i], y[i] - (value - error.low), y[i] + (error.high - value));
      return Lowest(type) <= moved.low && moved.high <= Highest(type) ? moved : Error::Anything();
    });
  }

 private:
  double Wrapped(double value) const {
    const double period = Pow2(Bits(type));
    const double rest = std::fmod(value, period) + 0.0;
    return rest > Highest(type) ? rest - period : rest < Lowest(type) ? rest + period : rest;
  }
};

}  // namespace

Value Wrap(const Value& x, ElementType type) {
  return x.type() == type ? x : Apply<WrapNode>(x, type);
}

std::vector<Loader> WrapLoaders() {
  return {{"wrap", 1, 1, [](const Record& r, const Outputs& in) { return Wrap(in[0], r.Type()); }}};
}

}  // namespace opcert
