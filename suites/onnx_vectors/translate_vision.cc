#include <fmt/format.h>
#include <fmt/ranges.h>

#include "suites/onnx_vectors/translate.h"

namespace opcert::onnx_vectors {
namespace {

std::string WordOf(const Node& node, const std::string& name, const std::string& fallback) {
  return node.words.contains(name) ? node.words.at(name) : fallback;
}

std::string ListText(const Node& node, const char* key, const char* attribute) {
  if (!node.ints.contains(attribute)) return "";
  return fmt::format(" {}={}", key, fmt::join(node.ints.at(attribute), ","));
}

Layer VolumeConvolution(const Node& node) {
  const Array& w = node.inputs[1];
  const bool transposed = node.op == "ConvTranspose";
  Layer layer =
      StartLayer(transposed ? "conv_transpose3d" : "conv3d", node.inputs[0], node.outputs[0]);
  const int64_t groups = node.Int("group", 1);
  layer.line += fmt::format(" oc={} groups={} kd={} kh={} kw={} bias={:d}",
                            transposed ? w.shape[1] * groups : w.shape[0], groups, w.shape[2],
                            w.shape[3], w.shape[4], node.HasInput(2)) +
                ListText(node, "output_padding", "output_padding");
  layer.inputs["weight"] = w.values;
  if (node.HasInput(2)) layer.inputs["bias"] = node.inputs[2].values;
  return layer;
}

Layer VolumePool(const Node& node) {
  const bool max = node.op == "MaxPool";
  Layer layer = StartLayer(max ? "maxpool3d" : "avgpool3d", node.inputs[0], node.outputs[0]);
  layer.line += ListText(node, "k", "kernel_shape") + ListText(node, "ceil", "ceil_mode") +
                ListText(node, "count_pad", "count_include_pad");
  return layer;
}

}  // namespace

std::vector<Layer> TranslateVolume(const Node& node) {
  Layer layer = node.op.ends_with("Pool") ? VolumePool(node) : VolumeConvolution(node);
  layer.line += ListText(node, "stride", "strides") + ListText(node, "dilation", "dilations") +
                ListText(node, "pad", "pads");
  return {layer};
}

std::vector<Layer> TranslateResize(const Node& node) {
  const std::string coordinates = WordOf(node, "coordinate_transformation_mode", "half_pixel");
  if (coordinates.starts_with("tf_") || node.Int("antialias", 0) ||
      WordOf(node, "keep_aspect_ratio_policy", "stretch") != "stretch") {
    throw LeftOut("a resize that crops, filters or keeps its aspect");
  }
  const bool sized = node.HasInput(3);
  if (!sized && coordinates == "align_corners") throw LeftOut("aligned corners with a scale");
  Layer layer = StartLayer("resize", node.inputs[0], node.outputs[0]);
  const Shape axes = node.Ints("axes", {0, 1, 2, 3});
  for (size_t i = 0; i < axes.size(); ++i) {
    if (axes[i] < 2) continue;
    layer.line += fmt::format(" {}{}={}", sized ? "o" : "scale_", axes[i] == 2 ? "h" : "w",
                              node.inputs[sized ? 3 : 2].values[i]);
  }
  layer.line += fmt::format(" mode={} coordinates={} rounding={} cubic_a={} exclude_outside={}",
                            WordOf(node, "mode", "nearest"), coordinates,
                            WordOf(node, "nearest_mode", "round_prefer_floor"),
                            node.Real("cubic_coeff_a", -0.75), node.Int("exclude_outside", 0));
  return {layer};
}

std::vector<Layer> TranslateLrn(const Node& node) {
  Layer layer = StartLayer("lrn", node.inputs[0], node.outputs[0]);
  layer.line +=
      fmt::format(" size={} alpha={} beta={} bias={}", node.Int("size", 1),
                  node.Real("alpha", 1e-4), node.Real("beta", 0.75), node.Real("bias", 1));
  return {layer};
}

}  // namespace opcert::onnx_vectors
