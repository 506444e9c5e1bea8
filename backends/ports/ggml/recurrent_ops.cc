// The steps of Mamba and of gated delta networks. ggml keeps time outside the channels.
#include <numeric>

#include "backends/ports/ggml/ops.h"

namespace opcert::port::ggml {
namespace {

Tensor Transposed(Graph& g, Tensor tensor) { return ggml_cont(g, ggml_transpose(g, tensor)); }

Tensor StateOrZeros(Graph& g, const Call& call) {
  if (call.Find("state")) return g.Dense(call["state"]);
  const opcert_tensor& state = call.Output(1);
  Sizes sizes = {1, 1, 1, 1};
  std::reverse_copy(state.shape, state.shape + state.rank, sizes.begin());
  return g.Constant(GGML_TYPE_F32, sizes, std::vector<float>(opcert_count(&state)));
}

// The kernels give their outputs and then their last state, in one tensor.
Tensor Part(Graph& g, Tensor both, int64_t first, Tensor like) {
  return ggml_reshape(g, ggml_view_1d(g, both, ggml_nelements(like), first * sizeof(float)), like);
}

// Later releases of ggml also take the number of states to return.
template <class... Parameters, class... Arguments>
Tensor WithLastState(Tensor (*function)(Parameters...), Arguments... arguments) {
  if constexpr (sizeof...(Parameters) > sizeof...(Arguments)) {
    return function(arguments..., 1);
  } else {
    return function(arguments...);
  }
}

Tensor CausalConv1d(Graph& g, const Call& call) {
  Tensor x = g.Strided(call.X());
  Tensor history = ggml_concat(g, StateOrZeros(g, call), x, 0);
  const auto last = [&](int64_t steps) {
    return ggml_view_3d(g, history, steps, x->ne[1], x->ne[2], history->nb[1], history->nb[2],
                        (history->ne[0] - steps) * sizeof(float));
  };
  g.Output(call, 1, last(call.Int("kept")));
  Tensor y = ggml_ssm_conv(g, ggml_cont(g, last(call.Int("width") - 1 + x->ne[0])),
                           g.Dense(call["weight"]));
  if (call.Find("bias")) y = ggml_add(g, y, g.Dense(call["bias"]));
  return ggml_transpose(g, call.Int("silu") ? ggml_silu(g, y) : y);
}

// Each channel is a head of one element, as llama.cpp has it for Mamba 1.
Tensor SelectiveScan(Graph& g, const Call& call) {
  const auto by_step = [&](const char* name) { return Transposed(g, g.Strided(call[name])); };
  const auto by_group = [&](const char* name) {
    return ggml_cont(g, ggml_permute(g, g.Strided(call[name]), 2, 0, 1, 3));
  };
  Tensor u = by_step("u");
  Tensor delta = by_step("delta");
  if (call.Find("delta_bias")) delta = ggml_add(g, delta, g.Dense(call["delta_bias"]));
  Tensor state = StateOrZeros(g, call);
  const int64_t dim = u->ne[0];
  const int64_t length = u->ne[1];
  const int64_t batch = u->ne[2];
  std::vector<int32_t> sequences(batch);
  std::iota(sequences.begin(), sequences.end(), 0);
  Tensor both = WithLastState(ggml_ssm_scan, static_cast<ggml_context*>(g),
                              ggml_reshape_4d(g, state, state->ne[0], 1, dim, batch),
                              ggml_reshape_4d(g, u, 1, dim, length, batch), delta,
                              g.Dense(call["a"]), by_group("b"), by_group("c"),
                              g.Constant(GGML_TYPE_I32, {batch, 1, 1, 1}, sequences));
  g.Output(call, 1, Part(g, both, ggml_nelements(u), state));
  Tensor y = Part(g, both, 0, u);
  if (call.Find("d")) y = ggml_add(g, y, ggml_mul(g, u, g.Dense(call["d"])));
  return ggml_transpose(g, call.Find("z") ? ggml_swiglu_split(g, by_step("z"), y) : y);
}

template <class... Parameters>
constexpr size_t ParameterCount(Tensor (* /*function*/)(Parameters...)) {
  return sizeof...(Parameters);
}

Tensor GatedDeltaRule(Graph& g, const Call& call) {
  Tensor v = g.Rows(call["v"]);
  const int64_t size = v->ne[0];
  const int64_t heads = v->ne[1];
  const int64_t length = v->ne[2];
  const int64_t batch = v->ne[3];
  // ggml deals shared heads out in turn, and the op gives them to neighbours.
  const auto for_each_head = [&](const opcert_tensor& input) {
    const int64_t own = input.shape[2];
    if (own == 1 || own == heads) return g.Rows(input);
    Tensor once = ggml_reshape_4d(g, g.Dense(input), size, 1, own, length * batch);
    return ggml_reshape_4d(g, ggml_repeat_4d(g, once, size, heads / own, own, length * batch), size,
                           heads, length, batch);
  };
  const auto scalars = [&](const char* name) {
    return ggml_reshape_4d(g, g.Dense(call[name]), 1, heads, length, batch);
  };
  Tensor state = Transposed(g, StateOrZeros(g, call));
  // Before that number became a parameter, it was the state's second axis.
  const bool counted_by_axis = ParameterCount(ggml_gated_delta_net) == 7;
  Tensor both = WithLastState(
      ggml_gated_delta_net, static_cast<ggml_context*>(g), for_each_head(call["q"]),
      for_each_head(call["k"]), v, scalars("g"), scalars("beta"),
      counted_by_axis ? ggml_reshape_3d(g, state, size * size * heads, 1, batch) : state);
  g.Output(call, 1, ggml_transpose(g, Part(g, both, ggml_nelements(v), state)));
  return Part(g, both, 0, v);
}

}  // namespace

std::vector<Op> RecurrentOps() {
  return {{"causal_conv1d", "type == f32", CausalConv1d},
          {"selective_scan", "type == f32 and softplus", SelectiveScan},
          {"gated_delta_rule", "type == f32 and depth == width and scale == 0 and not l2norm",
           GatedDeltaRule}};
}

}  // namespace opcert::port::ggml
