#include "reference/ops/linear/linear_expectation.h"

namespace opcert {
namespace {

Signature Describe(const Params& params) {
  Signature signature;
  const Shape& x = signature.RequireShape(params, "x", 2, 4);
  const int64_t oc = params.Int("oc");
  signature.RequirePositive(params, "oc");
  const int64_t features = ElementCount(std::span(x).subspan(1));
  DescribeLinear(params,
                 {.x = x,
                  .x_reduced_axes = 0b1110,
                  .w = {oc, features},
                  .w_reduced_axes = 0b10,
                  .w_layout = Layout::kNchw,
                  .y = {x[0], oc},
                  .channels = oc,
                  .reduction = features},
                 signature);
  signature.axes = ImageAxes(x.size());
  return signature;
}

struct Geometry {
  Geometry(const Params& params, const Signature& signature)
      : samples(params.Ints("x")[0]), filters(params.Int("oc")), features(signature.reduction) {}

  int64_t Channel(int64_t output) const { return output % filters; }

  template <class Visit>
  void ForEachTerm(int64_t output, Visit visit) const {
    const int64_t sample = output / filters;
    const int64_t filter = Channel(output);
    for (int64_t k = 0; k < features; ++k) visit(sample * features + k, filter * features + k);
  }

  std::optional<Contraction> AsContraction() const {
    return Contraction{
        {Multiples(samples, features), Multiples(features, 1), Multiples(samples, filters)},
        {Multiples(filters, features), Multiples(features, 1), Multiples(filters, 1)},
        {{0, 0, 0}}};
  }

  int64_t samples, filters, features;
};

}  // namespace

Op FullyConnectedOp() {
  return {"fully_connected",
          Schema{AnyTypeKey(), ShapeKey("x"), RequiredKey("oc", Key::Kind::kInt)} + EpilogueKeys() +
              IntegerOutputKeys() + QuantizedWeightKeys() + Schema{WeightsKey(), LayoutKey()},
          Describe, Expect<LinearOracle<Geometry>>, ResolveClamp};
}

}  // namespace opcert
