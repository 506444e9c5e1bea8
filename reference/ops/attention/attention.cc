#include "reference/input_error.h"
#include "reference/op/op.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

double Scale(const Params& params) {
  const auto depth = static_cast<double>(std::max<int64_t>(1, params.Ints("x")[3]));
  return RoundNearest(params.Has("scale") ? params.Real("scale") : 1 / std::sqrt(depth), kF32);
}

Signature DescribeAttention(const Params& params) {
  Signature signature;
  const Shape& x = signature.RequireShape(params, "x", 4, 4);
  const auto size = [&](std::string_view key, int64_t fallback) {
    if (!params.Has(key)) return fallback;
    signature.RequirePositive(params, key);
    return params.Int(key);
  };
  const int64_t keys = size("keys", x[2]);
  const int64_t kv_heads = size("kv_heads", x[1]);
  const int64_t vdim = size("vdim", x[3]);
  signature.Require(kv_heads < 1 || x[1] % kv_heads == 0, "kv_heads={} does not divide {} heads",
                    kv_heads, x[1]);
  if (!std::isfinite(Scale(params))) throw InputError("scale is too large for f32");
  const ElementType type = params.Type();
  signature.inputs = {{"x", type, x},
                      {"key", type, {x[0], kv_heads, keys, x[3]}},
                      {"value", type, {x[0], kv_heads, keys, vdim}}};
  const std::string_view axes = params.Word("mask_shape");
  if (params.Word("mask") != "none") {
    signature.inputs.push_back({"mask",
                                params.Word("mask") == "bool" ? ElementType::kBool : type,
                                {axes == "queries" ? 1 : x[0], axes == "heads" ? x[1] : 1,
                                 axes == "keys" ? 1 : x[2], keys}});
  } else if (axes != "queries") {
    throw InputError("mask_shape needs mask=bool or mask=add");
  }
  signature.outputs.push_back({"y", type, {x[0], x[1], x[2], vdim}});
  signature.attributes = {{"scale", Scale(params)}, {"causal", params["causal"]}};
  signature.axes = {"batch", "head", "query", "feature"};
  signature.reduction = keys;
  signature.work = Product({x[0], x[1], x[2], keys, x[3] + vdim + 8});
  return signature;
}

Outputs DefineAttention(const Params& params, const Operands& in) {
  AttentionOptions options = {.scale = Scale(params), .mask = in.Find("mask")};
  const std::string_view causal = params.Word("causal");
  if (causal != "none") {
    options.lookahead = causal == "top_left" ? 0 : in["key"].size(2) - in["x"].size(2);
  }
  return {Attention(in["x"], in["key"], in["value"], options)};
}

}  // namespace

Op AttentionOp() {
  Key keys = OptionalKey("keys", Key::Kind::kInt);
  keys.resizable = true;
  return {"attention",
          {FloatTypeKey(), ShapeKey("x"), keys, OptionalKey("kv_heads", Key::Kind::kInt),
           OptionalKey("vdim", Key::Kind::kInt), OptionalKey("scale", Key::Kind::kReal),
           WordKey("causal", {"none", "top_left", "bottom_right"}),
           WordKey("mask", {"none", "bool", "add"}),
           WordKey("mask_shape", {"queries", "keys", "batch", "heads"})},
          DescribeAttention,
          DefineAttention};
}

}  // namespace opcert
