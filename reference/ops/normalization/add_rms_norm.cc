// The residual connection of a transformer block, fused with the norm that follows it.
#include "reference/program/builder.h"
#include "reference/spec/op_spec.h"

namespace opcert {

OpSpec AddRmsNormOp() {
  return {
      .name = "add_rms_norm",
      .summary =
          "sum = x + residual, and y = sum / sqrt(mean(sum^2) + eps) * gamma along the last axis. "
          "The sum and the normalized value may be rounded to T.",
      .follows = "vLLM fused_add_rms_norm",
      .inputs = {{"x", "T[..., n]"}, {"residual", "T[..., n]"}, {"gamma", "T[n] gain constant"}},
      .outputs = {"y", "sum"},
      .attributes = {RealAttribute("eps", 1e-5, 0, 1)},
      .define = [](const OpArguments& in) -> Outputs {
        const Value sum = in["x"] + in["residual"];
        const Value normalized = Named("normalized", RmsNormalize(sum, in.Real("eps")));
        return {Narrow(normalized, sum.type()) * in["gamma"], sum};
      }};
}

}  // namespace opcert
