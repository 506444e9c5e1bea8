#include "generators/draw/reach.h"
#include "generators/ops/attention/attention_data.h"
#include "generators/ops/attention/attention_sizes.h"
#include "generators/ops/attention/mask_data.h"
#include "generators/ops/common_draws.h"

namespace opcert {
namespace {

void DrawAttention(Dice& dice, Budget budget, Params& params) {
  params.SetWord("type", DrawFloatType(dice));
  const AttentionSizes sizes = DrawAttentionSizes(dice, budget);
  params.Set("x", Shape{sizes.batch, sizes.kv_heads * sizes.sharing, sizes.queries, sizes.depth});
  if (sizes.keys != sizes.queries) params.SetInt("keys", sizes.keys);
  if (sizes.sharing > 1) params.SetInt("kv_heads", sizes.kv_heads);
  if (sizes.width > 0) params.SetInt("vdim", sizes.width);
  DrawAttentionScale(dice, params);
  // Anchored at the top left, a few queries would see almost none of a long cache.
  const bool cache = budget.volume > 0 && budget.long_size > 0;
  params.SetWord("causal",
                 cache ? dice.PickWord("causal", {"none", "none", "bottom_right"})
                       : dice.PickWord("causal", {"none", "none", "top_left", "bottom_right"}));
  // Fused kernels take few masks, and the large cases are for them.
  if (budget.volume > 0 && dice.Chance(cache ? 80 : 50)) return;
  params.SetWord("mask", dice.PickWord("mask", {"none", "none", "bool", "add"}));
  if (params.Word("mask") != "none") {
    params.SetWord("mask_shape",
                   dice.PickWord("mask_shape", {"queries", "keys", "batch", "heads"}));
  }
}

void DrawAttentionData(Dice& dice, const Signature& signature, Params& params) {
  params.SetWord("data", DrawAttentionPattern(dice, signature.reduction, params.Ints("x")[3],
                                              signature.inputs[2].shape[3]));
  DrawMaskData(dice, params);
}

void Fill(const Params& params, const Signature& signature, Inputs& inputs) {
  if (Tensor* mask = inputs.Find("mask")) FillMask(params, *mask);
  FillAttentionPattern(params, {.scale = std::get<double>(signature.attributes[0].second)},
                       inputs.tensors[0], inputs.tensors[1], inputs.tensors[2]);
}

void AddAttentionFeatures(const Params& params, const Signature& signature, Features& features) {
  const Shape& x = params.Ints("x");
  const Shape& value = signature.inputs[2].shape;
  features.insert(features.end(), {{"batch", x[0] > 1 ? "2+" : "1"},
                                   {"heads", x[1] == 1          ? "one"
                                             : value[1] == x[1] ? "multi-head"
                                             : value[1] == 1    ? "multi-query"
                                                                : "grouped"},
                                   {"queries", SizeLevel(x[2])},
                                   {"query tail", TailLevel(x[2])},
                                   {"keys", SizeLevel(value[2])},
                                   {"key tail", TailLevel(value[2])},
                                   {"keys against queries", value[2] == x[2]  ? "equal"
                                                            : value[2] > x[2] ? "more"
                                                                              : "fewer"},
                                   {"head size", SizeLevel(x[3])},
                                   {"head size tail", TailLevel(x[3])},
                                   {"a model's head size", YesNo(IsModelDepth(x[3]))},
                                   {"least size", TileLevel(std::min({x[2], x[3], value[2]}))},
                                   {"other value size", YesNo(value[3] != x[3])},
                                   {"own scale", YesNo(params.Has("scale"))}});
}

void Simpler(const Params& params, std::vector<Params>& steps) {
  Params& unmasked = steps.emplace_back(params);
  for (const char* key : {"mask", "mask_shape", "mask_data"}) unmasked.Reset(key);
  Shape x = params.Ints("x");
  // Pinning a size that follows x lets the two shrink apart.
  for (const auto& [key, axis] : {std::pair("keys", 2), std::pair("vdim", 3)}) {
    if (params.Has(key) || x[axis] <= 1) continue;
    Shape thin = x;
    thin[axis] = 1;
    steps.emplace_back(params).Set("x", thin);
    steps.back().SetInt(key, x[axis]);
  }
  if (!params.Has("kv_heads") || params.Int("kv_heads") < 1) return;
  const int64_t kv_heads = params.Int("kv_heads");
  const int64_t sharing = x[1] / kv_heads;
  for (const auto& [heads, each] :
       {std::pair<int64_t, int64_t>(1, 1), {1, sharing}, {2, sharing}, {kv_heads, 2}}) {
    if (heads * each >= params.Ints("x")[1]) continue;
    x[1] = heads * each;
    steps.emplace_back(params).Set("x", x);
    steps.back().SetInt("kv_heads", heads);
  }
}

void Spoil(Dice& dice, Params& params) {
  params.SetInt("kv_heads", params.Ints("x")[1] + dice.Pick<int64_t>({-1, 1}));
}

// A size, or a key that shows in the shape of an input when it is left out.
Field SizeField(const char* key, std::string_view input, size_t axis) {
  return {OptionalKey(key, Key::Kind::kInt), [=](const Params&, const Signature& signature) {
            return Shape{signature.FindInput(input)->shape[axis]};
          }};
}

Setting MayHaveEmptyRows(const Params& params, const Signature& signature) {
  const bool early =
      params.Word("causal") == "bottom_right" && params.Ints("x")[2] > signature.reduction;
  return Shape{early || MaskMayEmptyARow(params)};
}

}  // namespace

OpGenerator AttentionGenerator() {
  return {.op = "attention",
          .data_keys = {AttentionDataKey(), MaskDataKey()},
          .draw = DrawAttention,
          .draw_data = DrawAttentionData,
          .fill = Fill,
          .features = AddAttentionFeatures,
          .simpler = Simpler,
          .spoil = Spoil,
          .check = CheckMaskData,
          .fields = {SizeField("kv_heads", "key", 1),
                     SizeField("keys", "key", 2),
                     SizeField("vdim", "value", 3),
                     SizeField("heads", "x", 1),
                     SizeField("queries", "x", 2),
                     SizeField("head_size", "x", 3),
                     {FlagKey("empty_rows", false), MayHaveEmptyRows}},
          .views = {{"x"},
                    {"key"},
                    {"value"},
                    {"mask", Viewable::Kind::kInput},
                    {"y", Viewable::Kind::kOutput}}};
}

}  // namespace opcert
