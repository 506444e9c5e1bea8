// Ops on weights in GGUF blocks.
#include "reference/primitives/quantization/gguf.h"

#include "reference/ops/products/products.h"

namespace opcert {
namespace {

TypeSpec BlockTypes() {
  TypeSpec variable{"W"};
  for (const TypeRow& row : kTypeTable) {
    if (IsBlock(row.type)) variable.types.emplace_back(row.name);
  }
  return variable;
}

// The types with longer blocks ask for more.
SizeSpec RowLength() { return {.name = "k", .multiple = 32}; }

OpSpec GgufMatMul() {
  return {.name = "gguf_matmul",
          .summary = "y = x w^T. Each row of w is k values in whole blocks, as ggml's own bytes.",
          .follows = "ggml_mul_mat",
          .inputs = {{"x", "T[m, k]"}, {"w", "W[n, k] weight constant"}},
          .types = {BlockTypes()},
          .sizes = {RowLength()},
          .dense = {"w"},
          .define = [](const OpArguments& in) -> Outputs {
            return {Project(in["x"], DecodeGguf(in["w"]), {}, in.Type("T"))};
          }};
}

OpSpec GgufDequantize() {
  return {.name = "gguf_dequantize",
          .summary =
              "y[n, k] is the values of w, each of whose rows is whole blocks, as ggml's own "
              "bytes. A scale that is a subnormal f16 counts in full.",
          .follows = "ggml's dequantize_row functions",
          .inputs = {{"w", "W[n, k] weight"}},
          .types = {BlockTypes(), OutputTypes()},
          .sizes = {RowLength()},
          .dense = {"w"},
          .define = [](const OpArguments& in) -> Outputs {
            return {Narrow(DecodeGguf(in["w"]), in.Type("Out"))};
          }};
}

OpSpec GgufGetRows() {
  return {
      .name = "gguf_get_rows",
      .summary = "y[i] is the k values of w[rows[i]], which is whole blocks, as ggml's own bytes.",
      .follows = "ggml_get_rows",
      .inputs = {{"w", "W[n, k] weight constant"}, {"rows", "s32[m] index(n)"}},
      .types = {BlockTypes(), OutputTypes()},
      .sizes = {RowLength()},
      .dense = {"w"},
      .define = [](const OpArguments& in) -> Outputs {
        return {Narrow(DecodeGguf(Take(in["w"], 0, in["rows"])), in.Type("Out"))};
      }};
}

}  // namespace

std::vector<OpSpec> GgufOps() { return {GgufMatMul(), GgufDequantize(), GgufGetRows()}; }

}  // namespace opcert
