#include <fmt/core.h>

#include "reference/tensor/float_format.h"
#include "suites/onnx_vectors/translate.h"

namespace opcert::onnx_vectors {
namespace {

constexpr size_t kMask = 3;
constexpr size_t kPastKey = 4;
constexpr size_t kPastValue = 5;
constexpr size_t kKeyCounts = 6;

// From [batch, position, heads * size], if it has that form.
Array SplitHeads(const Array& x, int64_t heads) {
  if (x.shape.size() == 4) return x;
  const int64_t size = x.shape[2] / heads;
  return x.Gather({x.shape[0], heads, x.shape[1], size}, [&](const Shape& i) {
    return x.At({i[0], i[2], i[1] * size + i[3]});
  });
}

Array WithPast(const Node& node, size_t input, size_t past_input) {
  Array now = SplitHeads(node.inputs[input], node.Int("kv_num_heads", 1));
  if (!node.HasInput(past_input)) return now;
  const Array& past = node.inputs[past_input];
  Shape shape = now.shape;
  shape[2] += past.shape[2];
  return now.Gather(shape, [&](const Shape& i) {
    return i[2] < past.shape[2] ? past.At(i) : now.At({i[0], i[1], i[2] - past.shape[2], i[3]});
  });
}

// The batches and keys that one layer takes.
struct Part {
  Array Of(const Array& x, int64_t positions) const {
    return x.Gather({batches, x.shape[1], positions, x.shape[3]}, [&](const Shape& i) {
      return x.At({first + i[0], i[1], i[2], i[3]});
    });
  }

  int64_t first = 0;
  int64_t batches = 0;
  int64_t keys = 0;
};

void AddMask(Array mask, const Shape& x, const Part& part, Layer& layer) {
  mask.shape.insert(mask.shape.begin(), 4 - mask.shape.size(), 1);
  const bool heads = mask.shape[1] > 1;
  const bool batches = heads || mask.shape[0] > 1;
  const bool boolean = mask.type == "bool";
  layer.line += fmt::format(" mask={} mask_shape={}", boolean ? "bool" : "add",
                            heads     ? "heads"
                            : batches ? "batch"
                                      : "queries");
  // ONNX hides the keys that a short mask does not reach.
  const double hidden = boolean ? 0 : -kInfinity;
  const auto value = [&](const Shape& i) {
    return i[3] < mask.shape[3] ? mask.At({part.first + i[0], i[1], i[2], i[3]}) : hidden;
  };
  layer.inputs["mask"] =
      mask.Gather({batches ? part.batches : 1, heads ? x[1] : 1, x[2], part.keys}, value).values;
}

}  // namespace

std::vector<Layer> TranslateAttention(const Node& node) {
  if (node.Real("softcap", 0) != 0) throw LeftOut("soft-capped scores");
  if (node.Int("left_window_size", -1) >= 0 || node.Int("right_window_size", -1) >= 0) {
    throw LeftOut("a sliding window");
  }
  const Array x = SplitHeads(node.inputs[0], node.Int("q_num_heads", 1));
  const Array y = SplitHeads(node.outputs[0], x.shape[1]);
  const Array key = WithPast(node, 1, kPastKey);
  const Array value = WithPast(node, 2, kPastValue);
  const int64_t queries = x.shape[2];
  const bool causal = node.Int("is_causal", 0);
  const bool cached = node.HasInput(kPastKey) || node.HasInput(kKeyCounts);

  // With a cache, the last query sees up to the last key that counts. Later keys are cut off.
  std::vector<Part> parts = {{0, x.shape[0], key.shape[2]}};
  if (causal && node.HasInput(kPastKey)) parts[0].keys = node.inputs[kPastKey].shape[2] + queries;
  if (node.HasInput(kKeyCounts)) {
    parts.clear();
    for (const double count : node.inputs[kKeyCounts].values) {
      parts.push_back({std::ssize(parts), 1, static_cast<int64_t>(count)});
    }
  }
  std::vector<Layer> layers;
  for (const Part& part : parts) {
    Layer& layer =
        layers.emplace_back(StartLayer("attention", part.Of(x, queries), part.Of(y, queries)));
    layer.line += fmt::format(" keys={} kv_heads={} vdim={}", part.keys, key.shape[1], y.shape[3]);
    if (causal) layer.line += cached ? " causal=bottom_right" : " causal=top_left";
    if (node.reals.contains("scale")) layer.line += fmt::format(" scale={}", node.Real("scale", 1));
    layer.inputs["key"] = part.Of(key, part.keys).values;
    layer.inputs["value"] = part.Of(value, part.keys).values;
    if (node.HasInput(kMask)) AddMask(node.inputs[kMask], x.shape, part, layer);
  }
  return layers;
}

}  // namespace opcert::onnx_vectors
