// The gradients of matrix products, softmax and attention.
#include "reference/ops/gradients/backward.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

OpSpec MatmulBackward() {
  return {.name = "matmul_backward",
          .summary =
              "The gradients of y = x * w: dx = dy * w^T and dw = x^T * dy. Each is also summed "
              "over the "
              "leading axes along which its input is broadcast.",
          .follows = "PyTorch matmul, by autograd",
          .inputs = {{"x", "T[..., m, k]"}, {"w", "T[..., k, n] weight broadcast"}},
          .outputs = {"dx", "dw"},
          .derived_inputs = {"dy"},
          .define = [](const OpArguments& in) {
            return Backward(MatMul(in["x"], in["w"]), {in["x"], in["w"]});
          }};
}

OpSpec SoftmaxBackward() {
  return {
      .name = "softmax_backward",
      .summary =
          "dx = y * (dy - sum(y * dy)) along the axis, where y = softmax(x). y may be rounded to "
          "its type, as the forward kernel stores it.",
      .follows = "PyTorch softmax, by autograd",
      .inputs = {{"x", "T[...]"}},
      .outputs = {"dx"},
      .attributes = {AxisAttribute()},
      .derived_inputs = {"dy"},
      .define = [](const OpArguments& in) {
        return Backward(Softmax(in["x"], in.Int("axis")), {in["x"]});
      }};
}

OpSpec AttentionBackward() {
  return {
      .name = "attention_backward",
      .summary =
          "The gradients of attention, whose queries are x. With its probabilities p and its "
          "result y: ds = scale * p * (dy * value^T - sum(dy * y)), dx = ds * key, dkey = ds^T * x "
          "and dvalue "
          "= p^T * dy. The last two are summed over the neighbouring heads that share a head of "
          "keys. A false in the mask hides a key, and a query that sees none has p = 0.",
      .follows = "PyTorch scaled_dot_product_attention, by autograd",
      .inputs = {{"x", "T[batch, heads, queries, depth]"},
                 {"key", "T[batch, kv_heads, keys, depth]"},
                 {"value", "T[batch, kv_heads, keys, vdim]"},
                 {"mask", "bool[batch, 1, queries, keys] optional"}},
      .outputs = {"dx", "dkey", "dvalue"},
      .attributes = {RealAttribute("scale", 1, 0x1p-10, 4),
                     WordAttribute("causal", {"none", "top_left", "bottom_right"})},
      .derived_inputs = {"dy"},
      .define = [](const OpArguments& in) {
        AttentionOptions options = {.scale = in.Real("scale"), .mask = in["mask"]};
        if (const std::string_view causal = in.Word("causal"); causal != "none") {
          options.lookahead = causal == "top_left" ? 0 : in.Int("keys") - in.Int("queries");
        }
        return Backward(Attention(in["x"], in["key"], in["value"], options),
                        {in["x"], in["key"], in["value"]});
      }};
}

}  // namespace

std::vector<OpSpec> TransformerGradientOps() {
  return {MatmulBackward(), SoftmaxBackward(), AttentionBackward()};
}

}  // namespace opcert
