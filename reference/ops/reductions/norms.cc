#include "reference/ops/activations/formulas.h"
#include "reference/program/builder.h"
#include "reference/spec/op_spec.h"

namespace opcert {
namespace {

OpSpec L2NormOp() {
  return {.name = "l2_norm",
          .summary =
              "With s = sum(x^2) along the axis, y = x / max(sqrt(s), eps). "
              "With eps_by=sum, y = x / sqrt(s + eps), as in linear attention.",
          .follows = "PyTorch normalize",
          .inputs = {{"x", "T[...]"}},
          .attributes = {AxisAttribute(), RealAttribute("eps", 1e-6, 1e-12, 1),
                         WordAttribute("eps_by", {"max", "sum"})},
          .define = [](const OpArguments& in) -> Outputs {
            const Value x = Widen(in["x"]);
            const Value squares = Sum(Square(x), in.Int("axis"));
            const double eps = in.Real("eps");
            const Value guarded =
                in.Word("eps_by") == "sum" ? squares + eps : Maximum(squares, eps * eps);
            return {Narrow(x / Named("statistics", Sqrt(guarded)), in.Type("T"))};
          }};
}

OpSpec GatedRmsNormOp() {
  return {.name = "gated_rms_norm",
          .summary =
              "With norm(v) = v / sqrt(mean(v^2) + eps) along the last axis, y = norm(x) * gamma * "
              "silu(gate). "
              "With gate_first, y = norm(x * silu(gate)) * gamma. "
              "The norm, and its product with gamma, may be rounded to T.",
          .follows = "Mamba's RMSNormGated",
          .inputs = {{"x", "T[..., n]"}, {"gate", "T[..., n]"}, {"gamma", "T[n] gain constant"}},
          .attributes = {RealAttribute("eps", 1e-5, 0, 1), FlagAttribute("gate_first", false)},
          .define = [](const OpArguments& in) -> Outputs {
            const bool first = in.Int("gate_first");
            const Value gate = Silu(in["gate"]);
            const Value norm = RmsNormalize(first ? in["x"] * gate : in["x"], in.Real("eps"));
            const Value y = Narrow(Named("normalized", norm), in.Type("T")) * in["gamma"];
            return {first ? y : Narrow(y * gate, in.Type("T"))};
          }};
}

// Beside x, whose axes are the batch, the channels and all the others as one.
std::vector<InputSpec> BatchNormInputs(const std::string& statistics) {
  return {{"x", "T[n, c, s]"},
          {"gamma", "P[c] gain constant"},
          {"beta", "P[c] bias constant"},
          {"mean", "P[c]" + statistics},
          {"variance", "P[c] positive" + statistics}};
}

Value PerChannel(const OpArguments& in, std::string_view input) {
  return Reshape(Widen(in[input]), {-1, 1});
}

OpSpec BatchNormOp() {
  return {.name = "batch_norm",
          .summary =
              "y = (x - mean) / sqrt(variance + eps) * gamma + beta for each channel c, perhaps "
              "folded into one scale and one shift. "
              "s is all the spatial axes as one; for channels last, it is 1 and they join n.",
          .follows = "ONNX BatchNormalization",
          .inputs = BatchNormInputs(" constant"),
          .attributes = {RealAttribute("eps", 1e-5, 0, 1)},
          .define = [](const OpArguments& in) -> Outputs {
            const Value deviation = Sqrt(PerChannel(in, "variance") + in.Real("eps"));
            const Value scale = PerChannel(in, "gamma") / Named("statistics", deviation);
            // The folded form rounds most, and so admits the other.
            const Value shift = PerChannel(in, "beta") - PerChannel(in, "mean") * scale;
            return {Narrow(Named("normalized", in["x"] * scale) + shift, in.Type("T"))};
          }};
}

Outputs TrainBatchNorm(const OpArguments& in) {
  const Value by_channel = Transpose(Widen(in["x"]), 0, 1);
  const Value rows = Reshape(by_channel, {in.Int("c"), -1});
  const Value z = Named("normalized", Standardize(rows, in.Real("eps")));
  const Value y = Named("normalized", z * PerChannel(in, "gamma")) + PerChannel(in, "beta");
  const Value momentum = in.Real("momentum");
  const auto updated = [&](std::string_view input, const Value& batch) {
    const Value old = PerChannel(in, input);
    const Value mixed =
        Either(old + (batch - old) * (1 - momentum), old * momentum + batch * (1 - momentum));
    return Narrow(Reshape(mixed, {-1}), in.Type("P"));
  };
  return {Narrow(Transpose(Reshape(y, by_channel.shape()), 0, 1), in.Type("T")),
          updated("mean", RunningMean(rows, -1)),
          updated("variance", Variance(rows, -1, in.Int("unbiased")))};
}

OpSpec BatchNormTrainingOp() {
  return {.name = "batch_norm_training",
          .summary =
              "y is that of batch_norm, with each channel's own mean and population variance over "
              "n and s. "
              "new_mean = mean * momentum + its own * (1 - momentum), and new_variance likewise. "
              "With unbiased, as in PyTorch, that takes the sample variance.",
          .follows = "ONNX BatchNormalization with training_mode=1",
          .inputs = BatchNormInputs(""),
          .outputs = {"y", "new_mean", "new_variance"},
          .attributes = {RealAttribute("eps", 1e-5, 0, 1), RealAttribute("momentum", 0.9, 0, 1),
                         FlagAttribute("unbiased", false)},
          .define = TrainBatchNorm};
}

}  // namespace

std::vector<OpSpec> NormOps() {
  return {L2NormOp(), BatchNormOp(), BatchNormTrainingOp(), GatedRmsNormOp()};
}

}  // namespace opcert
