// Elementwise ops and activations.
#include "backends/ports/ggml/ops.h"

namespace opcert::port::ggml {

Tensor Activate(Graph& g, const Call& call, Tensor y) {
  const std::string_view act = call.Word("act");
  if (act == "relu") return ggml_relu(g, y);
  return act == "relu6" ? ggml_clamp(g, y, 0, 6) : y;
}

namespace {

Tensor Broadcast(Graph& g, Tensor tensor, const opcert_tensor& output) {
  if (ggml_nelements(tensor) == opcert_count(&output)) return tensor;
  const auto size = [&](int32_t i) {
    return i < output.rank ? output.shape[output.rank - 1 - i] : 1;
  };
  return ggml_repeat_4d(g, tensor, size(0), size(1), size(2), size(3));
}

template <Tensor (*kFunction)(ggml_context*, Tensor)>
Tensor Unary(Graph& g, const Call& call) {
  return kFunction(g, g.Rows(call.X()));
}

// These kernels step through all rows by one stride.
template <Tensor (*kFunction)(ggml_context*, Tensor)>
Tensor DenseUnary(Graph& g, const Call& call) {
  return kFunction(g, g.Dense(call.X()));
}

// ggml broadcasts the second operand alone.
template <Tensor (*kFunction)(ggml_context*, Tensor, Tensor)>
Tensor Binary(Graph& g, const Call& call) {
  return kFunction(g, Broadcast(g, g.Rows(call["a"]), call.Y()), g.Strided(call["b"]));
}

Tensor Clamp(Graph& g, const Call& call) {
  const auto limit = [&](const char* name) {
    return static_cast<float>(opcert_load(&g.Values(call[name]), 0));
  };
  Support(limit("low") <= limit("high"), "ggml does not define a clamp whose limits cross");
  // It works in place.
  return ggml_clamp(g, ggml_cont(g, g.Strided(call.X())), limit("low"), limit("high"));
}

Tensor LeakyRelu(Graph& g, const Call& call) {
  return ggml_leaky_relu(g, g.Dense(call.X()), call.Real("alpha"), false);
}

// The CPU looks the tanh form up in a table of f16, by its argument rounded to f16.
bool ChooseTanh(const Graph& g, const Call& call) {
  const bool tanh = call.Word("approximate") == "tanh";
  if (tanh && g.Target().IsCpu()) call.Declare("intermediates", "f16");
  return tanh;
}

Tensor Gelu(Graph& g, const Call& call) {
  return (ChooseTanh(g, call) ? ggml_gelu : ggml_gelu_erf)(g, g.Rows(call.X()));
}

Tensor Geglu(Graph& g, const Call& call) {
  return (ChooseTanh(g, call) ? ggml_geglu : ggml_geglu_erf)(g, g.Dense(call.X()));
}

Tensor BiasGelu(Graph& g, const Call& call) {
  return ggml_gelu_erf(g, ggml_add(g, g.Floats(call.X()), g.Floats(call["bias"])));
}

// Copying to the output converts.
Tensor Cast(Graph& g, const Call& call) { return g.Strided(call.X()); }

}  // namespace

std::vector<Op> ElementwiseOps() {
  const char* floats = "type in [f32, f16, bf16]";
  const char* no_bf16 = "type in [f32, f16]";
  const char* binary = "type in [f32, f16, bf16] and y.rank <= 4";
  return {{"add", binary, Binary<ggml_add>},
          {"sub", binary, Binary<ggml_sub>},
          {"mul", binary, Binary<ggml_mul>},
          {"div", binary, Binary<ggml_div>},
          {"neg", floats, Unary<ggml_neg>},
          {"abs", floats, Unary<ggml_abs>},
          {"exp", "", Unary<ggml_exp>},
          {"log", "", Unary<ggml_log>},
          {"sqrt", "", Unary<ggml_sqrt>},
          {"sin", "", Unary<ggml_sin>},
          {"cos", "", Unary<ggml_cos>},
          {"floor", "", Unary<ggml_floor>},
          {"ceil", "", Unary<ggml_ceil>},
          {"round", "", Unary<ggml_round>},
          {"trunc", "", Unary<ggml_trunc>},
          {"clamp", "type in [f32, f16] and low.size == 1 and high.size == 1 and y.size == x.size",
           Clamp},
          {"cast",
           "type in [f32, f16, bf16] and outtype in [f32, f16, bf16] or "
           "type in [f32, s32] and outtype in [f32, s32]",
           Cast},
          {"relu", "", Unary<ggml_relu>},
          {"leaky_relu", no_bf16, LeakyRelu},
          {"gelu", no_bf16, Gelu},
          {"bias_gelu", "type == f32", BiasGelu},
          {"silu", no_bf16, Unary<ggml_silu>},
          {"sigmoid", "", Unary<ggml_sigmoid>},
          {"tanh", "", Unary<ggml_tanh>},
          {"softplus", "", Unary<ggml_softplus>},
          {"hard_swish", "", Unary<ggml_hardswish>},
          {"swiglu", no_bf16, DenseUnary<ggml_swiglu>},
          {"geglu", no_bf16, Geglu}};
}

}  // namespace opcert::port::ggml
