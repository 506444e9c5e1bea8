// Says an ONNX node in opcert's ops. Only notation and memory order change: sizes and padding are
// left for the op under test to work out.
#pragma once

#include "suites/onnx_vectors/node.h"

namespace opcert::onnx_vectors {

struct Layer {
  std::string line;
  std::map<std::string, std::vector<double>, std::less<>> inputs;
  std::vector<Array> expected;
};

bool Translatable(const std::string& op);
// Most nodes are one layer. Both throw LeftOut.
std::vector<Layer> Translate(const Node& node);
std::vector<Layer> TranslateAttention(const Node& node);
std::vector<Layer> TranslateResize(const Node& node);
std::vector<Layer> TranslateLrn(const Node& node);
// A convolution or a pool over three axes.
std::vector<Layer> TranslateVolume(const Node& node);

// The op with the type and shape of `x`, which is its input.
Layer StartLayer(std::string_view op, const Array& x, const Array& y);

}  // namespace opcert::onnx_vectors
