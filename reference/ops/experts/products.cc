// Products in which each row has the weights of its expert.
#include <numbers>

#include "reference/ops/built_in.h"
#include "reference/primitives/products/matmul_by_id.h"
#include "reference/program/builder.h"
#include "reference/program/node.h"

namespace opcert {
namespace {

// A router gives a token each expert at most once, and many kernels count on that.
AttributeSpec Repeats() { return FlagAttribute("repeats", false); }

Value ExpertIds(const OpArguments& in) {
  const int64_t slots = in["ids"].size(-1);
  Check(in.Int("repeats") || slots <= in.Int("experts"),
        "without repeats, {} slots need as many experts, not {}", slots, in.Int("experts"));
  return in["ids"];
}

OpSpec GroupedMatmulOp() {
  return {.name = "grouped_matmul",
          .summary =
              "y[i, j] = Σ x[i, k] · w[g, j, k], where offsets[g] ≤ i < offsets[g + 1]. A "
              "group may be empty.",
          .follows = "PyTorch grouped_mm",
          .inputs = {{"x", "T[m, k]"},
                     {"w", "T[groups, n, k] weight constant"},
                     {"offsets", "s32[groups+1] offsets(m)"}},
          .define = [](const OpArguments& in) -> Outputs {
            // A row's group is the number of groups that end at or before it.
            const Value ends = Slice(in["offsets"], 0, 1, in.Int("groups") + 1);
            const Value next = Slice(Iota(in.Int("m") + 1), 0, 1, in.Int("m") + 1);
            const Value groups = Sum(Less(ends, Reshape(next, {-1, 1})), -1);
            return {MatMulById(in["x"], in["w"], Reshape(groups, {-1}))};
          }};
}

OpSpec MatmulByIdOp() {
  return {.name = "matmul_by_id",
          .summary =
              "y[t, s, j] = Σ x[t, s mod rows, k] · w[ids[t, s], j, k]. So with rows=1 all "
              "of a token's slots share one row, and with uses=1 each has its own. A token's "
              "ids differ unless `repeats` is set.",
          .follows = "ggml mul_mat_id",
          .inputs = {{"x", "T[tokens, rows, k]"},
                     {"w", "T[experts, n, k] weight constant"},
                     {"ids", "s32[tokens, uses*rows] index(experts)"}},
          .sizes = {{.name = "rows", .high = 16}, {.name = "uses", .high = 16}},
          .attributes = {Repeats()},
          .define = [](const OpArguments& in) -> Outputs {
            const int64_t tokens = in.Int("tokens");
            const Value y = MatMulById(Reshape(in["x"], {tokens, 1, in.Int("rows"), -1}), in["w"],
                                       Reshape(ExpertIds(in), {tokens, -1, in.Int("rows")}));
            return {Reshape(y, {tokens, -1, in.Int("n")})};
          }};
}

Value Activated(std::string_view activation, const Value& x) {
  return activation == "silu" ? x * Sigmoid(x) : x * 0.5 * (Erf(x * (1 / std::numbers::sqrt2)) + 1);
}

OpSpec FusedMoeOp() {
  return {.name = "fused_moe",
          .summary =
              "For token t and each of its slots s, with the expert e = ids[t, s]: gate and up "
              "are the first and second half of w_gate_up[e] · x[t], and out = w_down[e] · "
              "(activation(gate) · up). y[t] = Σ shares[t, s] · out. Each step may be rounded "
              "to the type. A token's ids differ unless `repeats` is set.",
          .follows = "vLLM fused_experts",
          .inputs = {{"x", "T[tokens, hidden]"},
                     {"w_gate_up", "T[experts, 2*inner, hidden] weight constant"},
                     {"w_down", "T[experts, hidden, inner] weight constant"},
                     {"ids", "s32[tokens, slots] index(experts)"},
                     {"shares", "f32[tokens, slots] probability"}},
          .sizes = {{.name = "slots", .high = 16}},
          .attributes = {WordAttribute("activation", {"silu", "gelu"}), Repeats()},
          .define = [](const OpArguments& in) -> Outputs {
            const int64_t tokens = in.Int("tokens");
            const int64_t inner = in.Int("inner");
            const Value ids = ExpertIds(in);
            const Value both = MatMulById(Reshape(in["x"], {tokens, 1, -1}), in["w_gate_up"], ids);
            const Value gate = Activated(in.Word("activation"), Widen(Slice(both, -1, 0, inner)));
            const Value gated = Narrow(gate, in.Type("T")) * Slice(both, -1, inner, 2 * inner);
            const Value weights = Narrow(Reshape(in["shares"], {tokens, -1, 1}), in.Type("T"));
            return {Reshape(Sum(MatMulById(gated, in["w_down"], ids) * weights, 1), {tokens, -1})};
          }};
}

}  // namespace

std::vector<OpSpec> ExpertProductOps() { return {GroupedMatmulOp(), MatmulByIdOp(), FusedMoeOp()}; }

}  // namespace opcert
