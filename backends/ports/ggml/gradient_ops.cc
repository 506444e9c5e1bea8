// Gradients, by ggml's own differentiation of the forward graph.
#include "backends/ports/ggml/ops.h"

namespace opcert::port::ggml {
namespace {

// ggml_set_param takes only leaves, and a view has been copied.
Tensor Parameter(Tensor tensor) {
  tensor->flags |= GGML_TENSOR_FLAG_PARAM;
  return tensor;
}

// Differentiates sum(y * dy). Gives the first parameter's gradient, and outputs the others'.
Tensor Differentiate(Graph& g, const Call& call, Tensor y, Tensor dy,
                     const std::vector<Tensor>& parameters) {
  Tensor loss = ggml_sum(g, ggml_mul(g, y, ggml_reshape(g, dy, y)));
  ggml_set_loss(loss);
  ggml_cgraph* graph = ggml_new_graph_custom(g, Graph::kMostTensors, true);
  ggml_build_forward_expand(graph, loss);
  std::vector<Tensor> seeds(ggml_graph_n_nodes(graph));
  seeds.back() = g.Constant(GGML_TYPE_F32, {1, 1, 1, 1}, std::vector<float>{1});
  ggml_build_backward_expand(g, graph, seeds.data());
  for (int32_t i = 1; i < std::ssize(parameters); ++i) {
    g.Output(call, i, ggml_graph_get_grad(graph, parameters[i]));
  }
  return ggml_graph_get_grad(graph, parameters[0]);
}

Tensor Softmax(Graph& g, const Call& call) {
  const auto rows = [&](const opcert_tensor& input) {
    return ggml_cont(g, AxisToRows(g, call, input));
  };
  Tensor x = Parameter(rows(call.X()));
  return RowsToAxis(g, call, Differentiate(g, call, ggml_soft_max(g, x), rows(call["dy"]), {x}));
}

Tensor RmsNorm(Graph& g, const Call& call) {
  Tensor x = Parameter(g.Dense(call.X()));
  Tensor gamma = Parameter(g.Dense(call["gamma"]));
  Tensor y = ggml_mul(g, ggml_rms_norm(g, x, call.Real("eps")), gamma);
  return Differentiate(g, call, y, g.Dense(call["dy"]), {x, gamma});
}

Tensor Swiglu(Graph& g, const Call& call) {
  Tensor x = Parameter(g.Dense(call.X()));
  const int64_t n = x->ne[0] / 2;
  const auto half = [&](int64_t first) {
    return ggml_cont(g, ggml_view_2d(g, x, n, ggml_nrows(x), x->nb[1], first * sizeof(float)));
  };
  return Differentiate(g, call, ggml_swiglu_split(g, half(0), half(n)), g.Dense(call["dy"]), {x});
}

Tensor Loss(Graph& g, const Call& call) {
  Tensor logits = Parameter(g.Dense(call.X()));
  return Differentiate(g, call, CrossEntropy(g, call, logits), g.Dense(call["dy"]), {logits});
}

Tensor Matmul(Graph& g, const Call& call) {
  Tensor x = Parameter(g.Dense(call.X()));
  Tensor w = Parameter(g.Dense(call["w"]));
  DeclareProduct(g, call, w->type);
  Tensor each = x->ne[2] < w->ne[2] ? ggml_repeat_4d(g, x, x->ne[0], x->ne[1], w->ne[2], 1) : x;
  Tensor y = ggml_mul_mat(g, ggml_cont(g, ggml_transpose(g, w)), each);
  return Differentiate(g, call, y, g.Dense(call["dy"]), {x, w});
}

Tensor Conv2d(Graph& g, const Call& call) {
  Tensor x = Parameter(g.Dense(call.X()));
  Tensor w = Parameter(g.Dense(call["w"]));
  const int64_t filters = w->ne[3];
  Tensor bias =
      Parameter(g.Constant(GGML_TYPE_F32, {1, 1, filters, 1}, std::vector<float>(filters)));
  DeclareProduct(g, call, w->type);
  Tensor y = ggml_conv_2d(g, w, x, Small(call, "stride", 1), Small(call, "stride", 0),
                          Small(call, "pad", 1), Small(call, "pad", 0), Small(call, "dilation", 1),
                          Small(call, "dilation", 0));
  // Later releases of ggml gather the windows in f16.
  for (Tensor t = ggml_get_first_tensor(g); t; t = ggml_get_next_tensor(g, t)) {
    if (t->op == GGML_OP_IM2COL && t->type == GGML_TYPE_F16) call.Declare("operands", "f16");
  }
  return Differentiate(g, call, ggml_add(g, y, bias), g.Dense(call["dy"]), {x, w, bias});
}

Tensor Pool(Graph& g, const Call& call) {
  Tensor x = Parameter(g.Dense(call.X()));
  return Differentiate(g, call, Pool2d(g, call, x), g.Dense(call["dy"]), {x});
}

}  // namespace

std::vector<Op> GradientOps() {
  const std::string f32 = "type == f32";
  const std::string window = f32 + " and pad[0] == pad[2] and pad[1] == pad[3]";
  const std::string pool = window + " and dilation == 1 and not ceil";
  return {{"softmax_backward", f32, Softmax},
          {"rms_norm_backward", f32, RmsNorm},
          {"swiglu_backward", f32, Swiglu},
          {"cross_entropy_backward", f32 + " and reduction == mean", Loss},
          {"matmul_backward", f32 + " and x.rank <= 3 and w.rank <= 3", Matmul},
          {"conv2d_backward", window + " and groups == 1", Conv2d},
          {"maxpool2d_backward", pool, Pool},
          {"avgpool2d_backward", pool + " and (count_pad or pad == 0)", Pool}};
}

}  // namespace opcert::port::ggml
