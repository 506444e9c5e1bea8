#include "reference/primitives/elementwise/finite_only.h"

#include "reference/primitives/elementwise/elementwise.h"
#include "reference/primitives/loaders.h"

namespace opcert {
namespace {

class FiniteOnlyNode : public Identity {
 public:
  using Identity::Identity;

  Record Save() const override { return {"finite_only"}; }
  bool OnlySelects() const override { return true; }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor x(frame, operands[0]);
    const auto finite = [](double value) { return std::isfinite(value); };
    if (std::ranges::all_of(x.values, finite)) return x.errors;
    return EachError(x.values.size(), [&](size_t i) {
      return finite(x.values[i]) ? x[i].error : Error::Anything();
    });
  }

  Value Region(const Box& box, Slicer& slicer) const override {
    return FiniteOnly(slicer(operands[0], box));
  }
};

}  // namespace

Value FiniteOnly(const Value& x) { return Apply<FiniteOnlyNode>(x); }

std::vector<Loader> FiniteOnlyLoaders() {
  return {
      {"finite_only", 1, 1, [](const Record&, const Outputs& in) { return FiniteOnly(in[0]); }}};
}

}  // namespace opcert
