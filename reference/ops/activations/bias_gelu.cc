// The epilogue of a transformer's first feed-forward product.
#include <numbers>

#include "reference/program/builder.h"
#include "reference/spec/op_spec.h"

namespace opcert {

OpSpec BiasGeluOp() {
  return {.name = "bias_gelu",
          .summary = "h = x + bias, and y = h / 2 * (1 + erf(h / sqrt(2))).",
          .follows = "ONNX Runtime BiasGelu",
          .inputs = {{"x", "T[..., n]"}, {"bias", "T[n] bias constant"}},
          .define = [](const OpArguments& in) -> Outputs {
            const Value h = Widen(in["x"] + in["bias"]);
            return {Narrow(h * 0.5 * (1 + Erf(h / std::numbers::sqrt2)), in.Type("T"))};
          }};
}

}  // namespace opcert
