// The epilogue of a transformer's first feed-forward product. GELU is in its erf form.
#include <numbers>

#include "reference/program/builder.h"
#include "reference/spec/op_spec.h"

namespace opcert {

OpSpec BiasGeluOp() {
  return {.name = "bias_gelu",
          .inputs = {{"x", "T[..., n]"}, {"bias", "T[n] bias constant"}},
          .define = [](const OpArguments& in) -> Outputs {
            const Value h = Widen(in["x"] + in["bias"]);
            return {Narrow(h * 0.5 * (1 + Erf(h / std::numbers::sqrt2)), in.Type("T"))};
          }};
}

}  // namespace opcert
