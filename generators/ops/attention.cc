#include "generators/data/every_key.h"
#include "generators/data/patterns.h"
#include "generators/ops/common_draws.h"

namespace opcert {
namespace {

void Draw(Dice& dice, Budget budget, Params& params) {
  params.SetWord("type", DrawFloatType(dice));
  const bool decoding = dice.Chance(18);
  // Batch, key heads, query heads for each, queries, keys, and the size of a head.
  Shape sizes =
      dice.Sizes(budget.Per(8), {dice.Chance(60) ? 1 : 3, 4, dice.Chance(55) ? 1 : 4,
                                 decoding ? 1 : 66, 260, budget.long_size > 5000 ? 1 : 130});
  if (sizes[4] == 1 && !dice.Chance(10)) sizes[4] = dice.Between(2, 5);
  if (!decoding && !budget.long_size && dice.Chance(25))
    sizes[3] = sizes[4] = (sizes[3] + sizes[4] + 2) / 3;
  params.Set("x", Shape{sizes[0], sizes[1] * sizes[2], sizes[3], sizes[5]});
  if (sizes[4] != sizes[3]) params.SetInt("keys", sizes[4]);
  if (sizes[2] > 1) params.SetInt("kv_heads", sizes[1]);
  if (dice.Chance(25))
    params.SetInt("vdim", dice.EdgeSize(std::min<int64_t>(2 * sizes[5] + 2, 130)));
  if (dice.Chance(25)) params.Set("scale", dice.Pick({1.0, 0.5, 0.125, 0.3, 2.0}));
  params.SetWord("causal", dice.PickWord("causal", {"none", "none", "top_left", "bottom_right"}));
  params.SetWord("mask", dice.PickWord("mask", {"none", "none", "bool", "add"}));
  if (params.Word("mask") != "none") {
    params.SetWord("mask_shape",
                   dice.PickWord("mask_shape", {"queries", "keys", "batch", "heads"}));
  }
}

void DrawData(Dice& dice, const Signature& signature, Params& params) {
  // Over many keys signed values average out, and over a long head the scores' bound is loose.
  const int bounded = signature.reduction <= 600 && params.Ints("x")[3] <= 300 ? 1 : 0;
  params.SetWord("data", dice.WeightedWord("data", {{36 * bounded, "uniform"},
                                                    {18, "dominant"},
                                                    {12 * bounded, "flat"},
                                                    {16 * bounded, "rising"},
                                                    {10 * bounded, "very_negative"},
                                                    {4 * bounded, "positive"},
                                                    {4 * bounded, "zero_rows"},
                                                    {24, "every_key"}}));
}

// Some rows hide every key, and some their first half, where an online softmax starts.
void FillMask(Random random, Tensor& mask) {
  const int64_t keys = mask.shape[3];
  const bool additive = mask.type != ElementType::kBool;
  for (int64_t start = 0; start < std::ssize(mask.values); start += keys) {
    const int64_t kind = random.Between(0, 7);
    const int64_t hidden = kind == 0 && start > 0 ? keys : kind <= 2 ? keys / 2 : 0;
    const int64_t kept = random.Between(hidden, std::max(hidden, keys - 1));
    for (int64_t j = 0; j < keys; ++j) {
      const bool visible = j >= hidden && (!random.OneIn(4) || j == kept);
      mask.values[start + j] = !additive ? visible : visible ? random.Real(-2, 2) : -kInfinity;
    }
  }
}

// Each query points at one key, whose score then lies at least 128 above any different key's.
void FillDominant(double scale, Random& random, Tensor& x, Tensor& key) {
  const int64_t depth = x.shape[3];
  const int64_t keys = key.shape[2];
  const int64_t queries_per_head = x.shape[2] * x.shape[1] / key.shape[1];
  const double gain = Pow2(std::clamp(6 - Exponent(scale), 0, 12));
  for (int64_t query = 0; query < std::ssize(x.values) / depth; ++query) {
    const int64_t target = query / queries_per_head * keys + random.Between(0, keys - 1);
    for (int64_t d = 0; d < depth; ++d)
      x.values[query * depth + d] = gain * key.values[target * depth + d];
  }
}

// Makes the first feature add score(j) to every query's score of key j.
template <class Score>
void AddToScores(double query_value, double scale, Tensor& x, Tensor& key, Score score) {
  const int64_t depth = x.shape[3];
  for (int64_t i = 0; i < std::ssize(x.values); i += depth) x.values[i] = query_value;
  for (int64_t i = 0; i < std::ssize(key.values); i += depth) {
    key.values[i] = score(i / depth % key.shape[2]) / (query_value * scale);
  }
}

void Fill(const Params& params, const Signature& signature, Inputs& inputs) {
  const std::string_view pattern = params.Word("data");
  Tensor& x = inputs.tensors[0];
  Tensor& key = inputs.tensors[1];
  const double scale = std::max(std::abs(std::get<double>(signature.attributes[0].second)), 0x1p-8);
  Random random = StreamOf(params, "x");
  Random key_random = StreamOf(params, "key");
  Random value_random = StreamOf(params, "value");
  if (Tensor* mask = inputs.Find("mask")) FillMask(StreamOf(params, "mask"), *mask);
  if (pattern == "every_key") return FillEveryKey(scale, random, x, key, inputs.tensors[2]);
  FillFloats(pattern == "flat" ? "ints" : pattern, 1, value_random, inputs.tensors[2]);
  FillFloats(pattern == "dominant" ? "extremes" : pattern, 1, key_random, key);
  if (pattern == "dominant") return FillDominant(scale, random, x, key);
  if (pattern == "flat") return;
  // Scores spread by about 2.
  FillFloats(pattern, 6 / (scale * std::sqrt(static_cast<double>(x.shape[3]))), random, x);
  if (pattern == "rising") {
    const double step = 8 / static_cast<double>(std::min<int64_t>(key.shape[2], 64));
    AddToScores(4, scale, x, key, [&](int64_t j) { return step * static_cast<double>(j); });
  } else if (pattern == "very_negative") {
    // 37 is coprime to most lengths, so the scores are far apart and in no order.
    AddToScores(1024, scale, x, key, [&](int64_t j) {
      return -65536 - 1024 * static_cast<double>((j * 37 + 1) % key.shape[2]);
    });
  }
}

void AddFeatures(const Params& params, const Signature& signature, Features& features) {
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
                                   {"other value size", YesNo(value[3] != x[3])},
                                   {"own scale", YesNo(params.Has("scale"))}});
}

void Simpler(const Params& params, std::vector<Params>& steps) {
  Params& unmasked = steps.emplace_back(params);
  for (const char* key : {"mask", "mask_shape"}) unmasked.Reset(key);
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

// A key that, when it is left out, shows in the shape of an input.
Field SizeField(const char* key, std::string_view input, size_t axis) {
  return {OptionalKey(key, Key::Kind::kInt), [=](const Signature& signature) {
            return Shape{signature.FindInput(input)->shape[axis]};
          }};
}

}  // namespace

OpGenerator AttentionGenerator() {
  return {.op = "attention",
          .data_keys = {DataKey({"dominant", "flat", "rising", "very_negative", "every_key"})},
          .draw = Draw,
          .draw_data = DrawData,
          .fill = Fill,
          .features = AddFeatures,
          .simpler = Simpler,
          .spoil = Spoil,
          .fields = {SizeField("kv_heads", "key", 1), SizeField("keys", "key", 2),
                     SizeField("vdim", "value", 3)}};
}

}  // namespace opcert
