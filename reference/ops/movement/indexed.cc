// Ops that move elements to or from positions that are data.
#include "reference/ops/built_in.h"
#include "reference/ops/movement/moved_types.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

TypeSpec IndexTypes() { return {"I", {"s64", "s32"}}; }

// For tensors with the shape of x but for `axis`, which a pattern cannot say.
std::vector<AttributeSpec> ElementAttributes() {
  return {AxisAttribute(), IntAttribute("count", 1, 1, INT32_MAX),
          WordAttribute("itype", IndexTypes().types), FlagAttribute("negative", false)};
}

Value ElementInput(const OpArguments& in, const char* name, ElementType type) {
  Shape shape = in["x"].shape();
  shape[in["x"].Axis(in.Int("axis"))] = in.Int("count");
  return Input(name, type, shape);
}

Value ElementIndices(const OpArguments& in) {
  return ElementInput(in, "indices", ParseElementType(in.Word("itype")));
}

OpSpec GatherOp() {
  return {.name = "gather",
          .summary =
              "y[..., i, ...] = x[..., indices[i], ...], along `axis`. With `negative`, "
              "an index may be negative, and then counts from the back.",
          .follows = "ONNX Gather",
          .inputs = {{"x", "T[...]"}, {"indices", "I[count]"}},
          .types = {MovedTypes(), IndexTypes()},
          .attributes = {AxisAttribute(), FlagAttribute("negative", false)},
          .define = [](const OpArguments& in) -> Outputs {
            return {Take(in["x"], in.Int("axis"), in["indices"])};
          }};
}

OpSpec GatherElementsOp() {
  return {.name = "gather_elements",
          .summary =
              "y[..., i, ...] = x[..., indices[..., i, ...], ...], along `axis`. The input "
              "`indices`, of `itype`, has the shape of x with `count` along that axis. With "
              "`negative`, an index may be negative, and then counts from the back.",
          .follows = "ONNX GatherElements",
          .inputs = {{"x", "T[...]"}},
          .types = {MovedTypes()},
          .attributes = ElementAttributes(),
          .derived_inputs = {"indices"},
          .define = [](const OpArguments& in) -> Outputs {
            return {Gather(in["x"], in.Int("axis"), ElementIndices(in))};
          }};
}

OpSpec EmbeddingOp() {
  return {
      .name = "embedding",
      .summary = "y[..., j] = table[ids[...], j].",
      .follows = "PyTorch embedding",
      .inputs = {{"table", "T[vocabulary, n] constant"}, {"ids", "I[...] index(vocabulary)"}},
      .types = {IndexTypes()},
      .define = [](const OpArguments& in) -> Outputs { return {Take(in["table"], 0, in["ids"])}; }};
}

OpSpec ScatterAddOp() {
  return {.name = "scatter_add",
          .summary =
              "y starts as x, and y[..., indices[..., i, ...], ...] += updates[..., i, ...] "
              "along `axis`, in any order. The inputs `indices`, of `itype`, and `updates` "
              "have the shape of x with `count` along that axis. With `negative`, an index "
              "may be negative, and then counts from the back. A kernel that adds in 16 "
              "bits declares `intermediates.partial_sums`.",
          .follows = "ONNX ScatterElements with reduction=add",
          .inputs = {{"x", "T[...]"}},
          .types = {{"T", {"f32", "f16", "bf16", "s32", "s64"}}},
          .attributes = ElementAttributes(),
          .derived_inputs = {"indices", "updates"},
          .define = [](const OpArguments& in) -> Outputs {
            return {ScatterAdd(in["x"], in.Int("axis"), ElementIndices(in),
                               ElementInput(in, "updates", in.Type("T")))};
          }};
}

}  // namespace

std::vector<OpSpec> IndexedOps() {
  return {GatherOp(), GatherElementsOp(), EmbeddingOp(), ScatterAddOp()};
}

}  // namespace opcert
