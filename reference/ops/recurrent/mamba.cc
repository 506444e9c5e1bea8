// The two kernels of a Mamba layer that run along the sequence.
#include "reference/primitives/recurrent/recurrence.h"
#include "reference/program/builder.h"
#include "reference/program/node.h"
#include "reference/spec/op_spec.h"

namespace opcert {
namespace {

Value TimesSigmoid(const Value& x) { return Widen(x) * Sigmoid(Widen(x)); }

Outputs DefineScan(const OpArguments& in) {
  const int64_t batch = in.Int("batch");
  const int64_t groups = in.Int("groups");
  const int64_t each = in.Int("dim") / groups;
  const int64_t length = in.Int("length");
  Check(each * groups == in.Int("dim"), "{} groups must divide dim", groups);
  // Everything becomes [batch, group, channel of the group, state, step].
  const auto by_channel = [&](const char* name, int64_t batches, int64_t steps) {
    return Widen(Reshape(in[name], {batches, groups, each, -1, steps}));
  };
  const auto by_group = [&](const char* name) {
    return Widen(Reshape(in[name], {batch, groups, 1, -1, length}));
  };
  const Value u = by_channel("u", batch, length);
  Value step = by_channel("delta", batch, length);
  if (in["delta_bias"]) step = step + by_channel("delta_bias", 1, 1);
  if (in.Int("softplus")) step = Softplus(step);
  const Value h = LinearRecurrence(step * u * by_group("b"), step * by_channel("a", 1, 1),
                                   in["state"] ? by_channel("state", batch, 1) : Value());
  Value terms = h * by_group("c");
  // A kernel may start its sum from this term.
  if (in["d"]) terms = Concat({terms, by_channel("d", 1, 1) * u}, 3);
  Value y = Reshape(Sum(terms, 3), in["u"].shape());
  if (in["z"]) y = y * TimesSigmoid(in["z"]);
  return {Narrow(y, in.Type("T")),
          Reshape(Slice(h, -1, length - 1, length), {batch, in.Int("dim"), -1})};
}

}  // namespace

OpSpec CausalConv1dOp() {
  return {.name = "causal_conv1d",
          .summary =
              "Each channel's history is its state, or zeros, and then x. y[t] = bias + the sum of "
              "weight[i] * history at step t - (width - 1) + i, and with silu that times its "
              "sigmoid. new_state is the last `kept` steps of the history, at least width - 1.",
          .follows = "Mamba causal_conv1d_fn and causal_conv1d_update",
          .inputs = {{"x", "T[batch, dim, length]"},
                     {"weight", "T[dim, width] weight constant"},
                     {"bias", "T[dim] bias constant optional"},
                     {"state", "T[batch, dim, kept] optional"}},
          .outputs = {"y", "new_state"},
          .attributes = {FlagAttribute("silu", false)},
          .define = [](const OpArguments& in) -> Outputs {
            const int64_t width = in.Int("width");
            const int64_t kept = in.Int("kept");
            Check(kept >= width - 1, "kept is {}, and must be at least width - 1", kept);
            const Value history =
                in["state"] ? Concat({in["state"], in["x"]}, -1) : Pad(in["x"], -1, kept, 0);
            const int64_t end = history.size(-1);
            const Value read = Slice(history, -1, kept - (width - 1), end);
            const Value y = Convolve(
                read, Reshape(in["weight"], {-1, 1, width}),
                {.window = {{.input = read.size(-1), .kernel = width, .output = in.Int("length")}},
                 .groups = in.Int("dim"),
                 .bias = in["bias"]});
            return {in.Int("silu") ? Narrow(TimesSigmoid(y), y.type()) : y,
                    Slice(history, -1, end - kept, end)};
          }};
}

OpSpec SelectiveScanOp() {
  return {.name = "selective_scan",
          .summary =
              "s = delta + delta_bias, or with softplus log(1 + exp of that). Each channel's h "
              "starts as state, or zeros, and at each step h = exp(s * a) * h + s * b * u. y = "
              "(the sum of c * h over the states + d * u) * z * sigmoid(z), and new_state is the "
              "last h, in f32. Neighbouring channels share a group of b and c.",
          .follows = "Mamba selective_scan_fn, with vLLM's initial state",
          .inputs = {{"u", "T[batch, dim, length]"},
                     {"delta", "T[batch, dim, length]"},
                     {"a", "f32[dim, states] range(-65536, 0) constant"},
                     {"b", "T[batch, groups, states, length]"},
                     {"c", "T[batch, groups, states, length]"},
                     {"d", "f32[dim] gain constant optional"},
                     {"z", "T[batch, dim, length] optional"},
                     {"delta_bias", "f32[dim] bias constant optional"},
                     {"state", "f32[batch, dim, states] optional"}},
          .outputs = {"y", "new_state"},
          .attributes = {FlagAttribute("softplus", false)},
          .define = DefineScan};
}

}  // namespace opcert
