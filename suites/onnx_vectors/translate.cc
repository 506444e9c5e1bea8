#include "suites/onnx_vectors/translate.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace opcert::onnx_vectors {
namespace {

using Layers = std::vector<Layer>;

// A 1-D signal is an image of height 1.
Array AsImage(const Array& x) {
  if (x.shape.size() > 4) throw LeftOut("three spatial axes");
  return x.shape.size() == 4 ? x : x.Reshaped({x.shape[0], x.shape[1], 1, x.shape[2]});
}

Shape Pair(const Node& node, const std::string& name, int64_t neutral) {
  const Shape given = node.Ints(name, {neutral, neutral});
  return given.size() == 1 ? Shape{neutral, given[0]} : given;
}

std::string WindowText(const Node& node, const Shape& kernel) {
  Shape pads = node.Ints("pads", Shape(4));
  if (pads.size() == 2) pads = {0, pads[0], 0, pads[1]};
  const bool automatic = node.words.contains("auto_pad") && node.words.at("auto_pad") != "NOTSET";
  return fmt::format(" k={} stride={} dilation={} pad={}", ShapeText(kernel),
                     ShapeText(Pair(node, "strides", 1)), ShapeText(Pair(node, "dilations", 1)),
                     automatic ? node.words.at("auto_pad") : fmt::to_string(fmt::join(pads, ",")));
}

void AddBias(const Node& node, size_t input, Layer& layer) {
  layer.line += node.HasInput(input) ? "" : " bias=0";
  if (node.HasInput(input)) layer.inputs["bias"] = node.inputs[input].values;
}

Layer Convolution(const Node& node, const Array& weights, size_t bias) {
  const Array w = AsImage(weights);
  const bool transposed = node.op == "ConvTranspose";
  const int64_t groups = node.Int("group", 1);
  Layer layer = StartLayer(transposed ? "conv_transpose2d" : "conv2d", AsImage(node.inputs[0]),
                           AsImage(node.outputs[0]));
  layer.line +=
      fmt::format(" oc={} groups={}", transposed ? w.shape[1] * groups : w.shape[0], groups) +
      WindowText(node, {w.shape[2], w.shape[3]});
  layer.inputs["w"] = w.values;
  AddBias(node, bias, layer);
  return layer;
}

Layers Conv(const Node& node) { return {Convolution(node, node.inputs[1], 2)}; }

Layers ConvTranspose(const Node& node) {
  if (node.ints.contains("output_shape") && !node.ints.contains("output_padding")) {
    throw LeftOut("an output size in place of padding");
  }
  Layer layer = Convolution(node, node.inputs[1], 2);
  layer.line += " output_padding=" + ShapeText(Pair(node, "output_padding", 0));
  return {layer};
}

bool IsQLinear(const Node& node) { return node.op.starts_with("QLinear"); }
const Array& WeightsOf(const Node& node) { return node.inputs[IsQLinear(node) ? 3 : 1]; }

// ConvInteger and MatMulInteger return the accumulator, which unit scales leave as it is.
void AddQuantization(const Node& node, Layer& layer) {
  const auto input = [&](size_t i) {
    return node.HasInput(i) ? node.inputs[i].values : std::vector<double>{0};
  };
  auto& in = layer.inputs;
  if (IsQLinear(node)) {
    for (const auto& [name, i] : {std::pair{"x", 1}, {"w", 4}, {"y", 6}}) {
      in[name + std::string("_scale")] = input(i);
      in[name + std::string("_zero_point")] = input(i + 1);
    }
  } else {
    std::vector<double>& y = layer.expected[0].values;
    const double shift = std::max(0.0, -*std::min_element(y.begin(), y.end()));
    for (double& value : y) value += shift;
    in["x_scale"] = in["w_scale"] = in["y_scale"] = {1};
    in["x_zero_point"] = input(2);
    in["w_zero_point"] = input(3);
    in["y_zero_point"] = {shift};
  }
  layer.line += fmt::format(" wtype={} per_channel={:d}", WeightsOf(node).type,
                            in["w_zero_point"].size() > 1);
}

Layers IntegerConv(const Node& node) {
  Layer layer = Convolution(node, WeightsOf(node), 8);
  AddQuantization(node, layer);
  return {layer};
}

// One fully connected layer for each matrix of a batch.
Layers IntegerMatMul(const Node& node) {
  const Array& a = node.inputs[0];
  const Array w = WeightsOf(node).Transposed();
  const Array& y = node.outputs[0];
  const int64_t rows = a.shape.rbegin()[1];
  const int64_t columns = y.shape.back();
  Layers layers;
  for (int64_t n = 0; n < std::ssize(y.values) / rows / columns; ++n) {
    Layer& layer = layers.emplace_back(
        StartLayer("fully_connected", a.Rows(n * rows, rows), y.Rows(n * rows, rows)));
    layer.line += fmt::format(" oc={} bias=0", columns);
    layer.inputs["w"] = w.Rows(n * columns, columns).values;
    AddQuantization(node, layer);
  }
  return layers;
}

// alpha and beta go into the weights and the bias. A bias for each row takes a layer for each.
Layers Gemm(const Node& node) {
  const Array a = node.Int("transA", 0) ? node.inputs[0].Transposed() : node.inputs[0];
  Array w = node.Int("transB", 0) ? node.inputs[1] : node.inputs[1].Transposed();
  for (double& weight : w.values) weight *= node.Real("alpha", 1);
  const Array& y = node.outputs[0];
  const Array c = node.HasInput(2) ? node.inputs[2] : Array{.values = {0}};
  const Array bias =
      y.Gather(y.shape, [&](const Shape& i) { return node.Real("beta", 1) * c.At(i); });
  const int64_t columns = y.shape.back();
  const int64_t all_rows = std::ssize(y.values) / columns;
  const int64_t rows = c.shape.empty() || std::ssize(c.values) == c.shape.back() ? all_rows : 1;
  Layers layers;
  for (int64_t first = 0; first < all_rows; first += rows) {
    Layer& layer = layers.emplace_back(
        StartLayer("fully_connected", a.Rows(first, rows), y.Rows(first, rows)));
    layer.line += fmt::format(" oc={} bias={:d}", columns, node.HasInput(2));
    layer.inputs["w"] = w.values;
    if (node.HasInput(2)) layer.inputs["bias"] = bias.Rows(first, 1).values;
  }
  return layers;
}

// A vector is one row on the left, and one column on the right.
Layers MatMul(const Node& node) {
  Array a = node.inputs[0];
  Array b = node.inputs[1];
  Array y = node.outputs[0];
  if (b.shape.size() == 1) {
    b.shape.push_back(1);
    y.shape.push_back(1);
  }
  if (a.shape.size() == 1) {
    a.shape.insert(a.shape.begin(), 1);
    y.shape.insert(y.shape.end() - 1, 1);
  }
  Layer layer = StartLayer("matmul", a, y);
  layer.line += " w=" + ShapeText(b.shape);
  layer.inputs["w"] = b.values;
  return {layer};
}

Layers Pool(const Node& node) {
  const Array x = AsImage(node.inputs[0]);
  const bool max = node.op.ends_with("MaxPool");
  Layer layer = StartLayer(max ? "maxpool2d" : "avgpool2d", x, AsImage(node.outputs[0]));
  layer.line += WindowText(node, node.op.starts_with("Global") ? Shape{x.shape[2], x.shape[3]}
                                                               : Pair(node, "kernel_shape", 1));
  layer.line += fmt::format(" ceil={}", node.Int("ceil_mode", 0));
  if (!max) layer.line += fmt::format(" count_pad={}", node.Int("count_include_pad", 0));
  if (x.type.ends_with('8')) layer.inputs.insert({{"x_scale", {1}}, {"x_zero_point", {0}}});
  return {layer};
}

Layer Normalization(std::string_view op, const Node& node) {
  Layer layer = StartLayer(op, node.inputs[0], node.outputs[0]);
  layer.line += fmt::format(" eps={}", node.Real("epsilon", 1e-5));
  layer.inputs["gamma"] = node.inputs[1].values;
  if (node.HasInput(2)) layer.inputs["beta"] = node.inputs[2].values;
  return layer;
}

// Instance norm has one group for each channel.
Layers GroupNorm(const Node& node) {
  Layer layer = Normalization("group_norm", node);
  layer.line += fmt::format(" groups={}", node.Int("num_groups", node.inputs[0].shape[1]));
  return {layer};
}

Layers AxisNorm(const Node& node) {
  Layer layer = Normalization(node.op == "RMSNormalization" ? "rms_norm" : "layer_norm", node);
  layer.line += fmt::format(" axis={}", node.Int("axis", -1));
  return {layer};
}

Layers Softmax(const Node& node) {
  const int64_t rank = std::ssize(node.inputs[0].shape);
  const int64_t axis = node.Int("axis", node.opset < 13 ? 1 : -1);
  if (node.opset < 13 && (axis + rank) % rank != rank - 1) throw LeftOut("a flattening softmax");
  Layer layer = StartLayer("softmax", node.inputs[0], node.outputs[0]);
  layer.line += fmt::format(" axis={}", axis);
  return {layer};
}

Layers Conversion(const Node& node) {
  const bool quantizes = node.op == "QuantizeLinear";
  const bool per_channel = node.inputs[1].values.size() > 1;
  if (node.Int("block_size", 0) > 0 || (per_channel && node.Int("axis", 1) != 1)) {
    throw LeftOut("scales along another axis, or in blocks");
  }
  Layer layer = StartLayer(quantizes ? "quantize" : "dequantize", node.inputs[0], node.outputs[0]);
  layer.line += fmt::format(" ytype={} per_channel={:d}", node.outputs[0].type, per_channel);
  layer.inputs[quantizes ? "y_scale" : "x_scale"] = node.inputs[1].values;
  layer.inputs[quantizes ? "y_zero_point" : "x_zero_point"] =
      node.HasInput(2) ? node.inputs[2].values : std::vector<double>{0};
  return {layer};
}

Layers DynamicQuantize(const Node& node) {
  const Array& scale = node.outputs[1];
  const Array& zero_point = node.outputs[2];
  Layer range = StartLayer("quant_params", node.inputs[0], scale.Reshaped({1}));
  range.expected.push_back(zero_point.Reshaped({1}));
  return {range, Conversion({.op = "QuantizeLinear",
                             .inputs = {node.inputs[0], scale, zero_point},
                             .outputs = node.outputs})[0]};
}

const auto& Translators() {
  static const std::map<std::string, Layers (*)(const Node&)> kTranslators = {
      {"Attention", TranslateAttention},
      {"AveragePool", Pool},
      {"Conv", Conv},
      {"ConvInteger", IntegerConv},
      {"ConvTranspose", ConvTranspose},
      {"DequantizeLinear", Conversion},
      {"DynamicQuantizeLinear", DynamicQuantize},
      {"Gemm", Gemm},
      {"GlobalAveragePool", Pool},
      {"GlobalMaxPool", Pool},
      {"GroupNormalization", GroupNorm},
      {"InstanceNormalization", GroupNorm},
      {"LayerNormalization", AxisNorm},
      {"LRN", TranslateLrn},
      {"MatMul", MatMul},
      {"MatMulInteger", IntegerMatMul},
      {"MaxPool", Pool},
      {"QLinearConv", IntegerConv},
      {"QLinearMatMul", IntegerMatMul},
      {"QuantizeLinear", Conversion},
      {"Resize", TranslateResize},
      {"RMSNormalization", AxisNorm},
      {"Softmax", Softmax}};
  return kTranslators;
}

}  // namespace

Layer StartLayer(std::string_view op, const Array& x, const Array& y) {
  return {fmt::format("{} type={} x={}", op, x.type, ShapeText(x.shape)), {{"x", x.values}}, {y}};
}

bool Translatable(const std::string& op) { return Translators().contains(op); }

std::vector<Layer> Translate(const Node& node) {
  const bool windowed = node.op == "Conv" || node.op == "ConvTranspose" || node.op == "MaxPool" ||
                        node.op == "AveragePool";
  if (windowed && node.inputs[0].shape.size() == 5) return TranslateVolume(node);
  return Translators().at(node.op)(node);
}

}  // namespace opcert::onnx_vectors
