#include "reference/ops/linear/linear.h"

#include "reference/input_error.h"
#include "reference/tensor/layout.h"

namespace opcert {
namespace {

// Combinations that mean nothing are the user's mistake, not something to hand to a backend.
void RejectMeaninglessKeys(const Params& params, LinearKind kind) {
  const auto reject_if_set = [&](std::string_view name, std::string_view needs) {
    const Key* key = params.FindKey(name);
    if (key && !params.IsDefault(*key)) throw InputError(fmt::format("{} needs {}", name, needs));
  };
  if (kind == LinearKind::kFloat) reject_if_set("per_channel", "a quantized type or wtype");
  if (kind != LinearKind::kInteger) reject_if_set("clamp", "type=u8 or type=s8");
  if (kind != LinearKind::kWeightOnly) {
    reject_if_set("block", "a float type with wtype=s8, u8, s4 or u4");
    reject_if_set("asym", "a float type with wtype=s8, u8, s4 or u4");
  }
  if (kind != LinearKind::kInteger) return;
  const ElementType type = params.Type();
  if (WeightType(params) != type && WeightType(params) != ElementType::kS8) {
    throw InputError(fmt::format("type={} takes wtype={}, not {}", Name(type),
                                 type == ElementType::kU8 ? "u8 or s8" : "s8",
                                 params.Word("wtype")));
  }
  if (!params.Has("clamp")) return;
  const auto low = static_cast<double>(params.Ints("clamp")[0]);
  const auto high = static_cast<double>(params.Ints("clamp")[1]);
  if (low < Lowest(type) || low > high || high > Highest(type)) {
    throw InputError(fmt::format("clamp={},{} must ascend within {} to {}", low, high, Lowest(type),
                                 Highest(type)));
  }
}

void AddWeightQuantization(const Params& params, const LinearShapes& shapes, Signature& signature) {
  const int64_t block = params.Int("block");
  const Shape shape = {block || params.Int("per_channel") ? shapes.channels : 1,
                       block ? (shapes.reduction + block - 1) / block : 1};
  AddQuantization("w", shape, signature);
  if (params.Word("asym") == "offset") {
    signature.inputs.push_back({"w_offset", ElementType::kF32, shape, Layout::kNchw, true});
  }
  signature.attributes.emplace_back("block", Shape{block});
}

}  // namespace

Schema QuantizedWeightKeys() {
  return {WithRole(Key::Role::kWeightType,
                   OptionalWordKey("wtype", {"f32", "f16", "bf16", "s8", "u8", "s4", "u4"})),
          FlagKey("per_channel", false), IntKey("block", 0, 0),
          WordKey("asym", {"none", "zero_point", "offset"})};
}

Schema EpilogueKeys() { return {FlagKey("bias", true), WordKey("act", {"none", "relu", "relu6"})}; }
Schema IntegerOutputKeys() { return {{.name = "clamp", .kind = Key::Kind::kList, .length = 2}}; }
Key WeightsKey() { return WordKey("weights", {"constant", "runtime"}); }

ElementType WeightType(const Params& params) {
  return params.Type(params.Has("wtype") ? "wtype" : "type");
}

LinearKind KindOf(const Params& params) {
  if (!IsFloat(params.Type())) return LinearKind::kInteger;
  return IsFloat(WeightType(params)) ? LinearKind::kFloat : LinearKind::kWeightOnly;
}

void AddQuantization(std::string_view tensor, const Shape& shape, Signature& signature) {
  const auto add = [&](std::string_view scale, std::string_view zero_point) {
    signature.inputs.push_back({scale, ElementType::kF32, shape, Layout::kNchw, true});
    signature.inputs.push_back({zero_point, ElementType::kS32, shape, Layout::kNchw, true});
  };
  if (tensor == "x") add("x_scale", "x_zero_point");
  if (tensor == "w") add("w_scale", "w_zero_point");
  if (tensor == "y") add("y_scale", "y_zero_point");
}

int64_t DescribeGroups(const Params& params, Signature& signature) {
  const int64_t channels = params.Ints("x")[1];
  const int64_t oc = signature.RequirePositive(params, "oc");
  const int64_t groups = signature.RequirePositive(params, "groups");
  signature.Require(channels % groups == 0, "groups={} does not divide {} channels", groups,
                    channels);
  signature.Require(oc % groups == 0, "groups={} does not divide oc={}", groups, oc);
  signature.attributes.emplace_back("groups", params["groups"]);
  return groups;
}

void DescribeLinear(const Params& params, const LinearShapes& shapes, Signature& signature) {
  const LinearKind kind = KindOf(params);
  RejectMeaninglessKeys(params, kind);
  const ElementType type = params.Type();
  const Layout layout = ParseLayout(params.Word("layout"));
  const bool constant = params.Word("weights") != "runtime";
  signature.inputs.push_back({"x", type, shapes.x, layout, false, shapes.x_reduced_axes});
  signature.inputs.push_back(
      {"w", WeightType(params), shapes.w, shapes.w_layout, constant, shapes.w_reduced_axes});
  if (params.Has("bias") && params.Int("bias")) {
    const ElementType bias_type = kind == LinearKind::kInteger ? ElementType::kS32 : type;
    signature.inputs.push_back({"bias", bias_type, {shapes.channels}, Layout::kNchw, constant});
  }
  if (kind != LinearKind::kFloat) AddWeightQuantization(params, shapes, signature);
  if (kind == LinearKind::kInteger) {
    AddQuantization("x", {1}, signature);
    AddQuantization("y", {1}, signature);
  }
  if (params.Has("act")) signature.attributes.emplace_back("act", params["act"]);
  signature.outputs.push_back({"y", type, shapes.y, layout});
  signature.reduction = shapes.reduction;
  signature.work = Product({ElementCount(shapes.y), shapes.reduction});
}

}  // namespace opcert
