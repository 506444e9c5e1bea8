// Float products with what follows them in a layer.
#include "reference/ops/activations/formulas.h"
#include "reference/ops/products/products.h"
#include "reference/program/node.h"

namespace opcert {
namespace {

Value Activate(const Value& x, std::string_view act) {
  if (act == "none") return x;
  if (act == "relu") return Relu(x);
  return Narrow(act == "silu" ? Silu(x) : act == "gelu" ? Gelu(x) : GeluByTanh(x), x.type());
}

OpSpec FusedMatMul() {
  return {.name = "fused_matmul",
          .summary =
              "y = act(alpha * x w^T + bias) + residual, in the type Out. alpha is not 0. "
              "gelu is the erf form, and gelu_tanh the approximation.",
          .follows = "oneDNN matmul with post-ops",
          .inputs = {{"x", "T[m, k]"},
                     {"w", "T[n, k] weight constant"},
                     {"bias", "T[n] bias constant optional"},
                     {"residual", "Out[m, n] optional"}},
          .types = {OutputTypes()},
          .attributes = {RealAttribute("alpha", 1, -16, 16),
                         WordAttribute("act", {"none", "relu", "gelu", "gelu_tanh", "silu"})},
          .define = [](const OpArguments& in) -> Outputs {
            const double alpha = in.Real("alpha");
            Check(alpha != 0, "alpha is 0");
            // Scaling each term admits scaling the sum too.
            const Value x = alpha == 1 ? in["x"] : Widen(in["x"]) * alpha;
            const Value y =
                Activate(Project(x, in["w"], in["bias"], in.Type("Out")), in.Word("act"));
            return {in["residual"] ? y + in["residual"] : y};
          }};
}

OpSpec GatedMatMul() {
  return {.name = "gated_matmul",
          .summary =
              "y = act(x gate^T) * (x up^T): SwiGLU with silu, and GeGLU with gelu, which "
              "is the erf form, or gelu_tanh.",
          .follows = "the first half of Llama's MLP in Transformers",
          .inputs = {{"x", "T[m, k]"},
                     {"gate", "T[n, k] weight constant"},
                     {"up", "T[n, k] weight constant"}},
          .attributes = {WordAttribute("act", {"silu", "gelu", "gelu_tanh"})},
          .define = [](const OpArguments& in) -> Outputs {
            const auto by = [&](const char* w) {
              return Project(in["x"], in[w], {}, in.Type("T"));
            };
            return {Activate(by("gate"), in.Word("act")) * by("up")};
          }};
}

}  // namespace

std::vector<OpSpec> FusedProductOps() { return {FusedMatMul(), GatedMatMul()}; }

}  // namespace opcert
