#include "backends/adapter/read_problem.h"

#include <algorithm>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

namespace opcert::adapter {
namespace {

using kernels::OpKind;
using kernels::Problem;

// In the order of OpKind.
constexpr std::array<std::string_view, 16> kOps = {
    "conv2d",     "conv_transpose2d", "fully_connected", "matmul",   "maxpool2d", "avgpool2d",
    "group_norm", "layer_norm",       "rms_norm",        "softmax",  "attention", "quantize",
    "dequantize", "quant_params",     "add_rms_norm",    "bias_gelu"};

constexpr std::array<std::pair<std::string_view, kernels::Tensor Problem::*>, 18> kTensors = {{
    {"x", &Problem::x},
    {"y", &Problem::y},
    {"w", &Problem::w},
    {"bias", &Problem::bias},
    {"gamma", &Problem::gamma},
    {"beta", &Problem::beta},
    {"key", &Problem::key},
    {"value", &Problem::value},
    {"mask", &Problem::mask},
    {"x_scale", &Problem::x_scale},
    {"x_zero_point", &Problem::x_zero_point},
    {"w_scale", &Problem::w_scale},
    {"w_zero_point", &Problem::w_zero_point},
    {"w_offset", &Problem::w_offset},
    {"y_scale", &Problem::y_scale},
    {"y_zero_point", &Problem::y_zero_point},
    {"residual", &Problem::residual},
    {"sum", &Problem::sum},
}};

void Require(bool holds, const char* rule) {
  if (!holds) throw InvalidCall(rule);
}

template <class Visit>
void ForEachTensor(const opcert_call& call, Problem& problem, Visit visit) {
  for (int32_t i = 0; i < call.input_count + call.output_count; ++i) {
    const opcert_tensor& tensor =
        i < call.input_count ? *call.inputs[i] : *call.outputs[i - call.input_count];
    const auto* entry = std::find_if(kTensors.begin(), kTensors.end(),
                                     [&](const auto& known) { return known.first == tensor.name; });
    if (entry == kTensors.end()) throw kernels::Unsupported(std::string("tensor ") + tensor.name);
    visit(tensor, problem.*entry->second);
  }
}

void ReadWindow(const opcert_call& call, Problem& p) {
  // By ONNX's text, SAME may lengthen the output.
  const bool may_grow = p.op == OpKind::kConvTranspose2d &&
                        std::string_view(opcert_word(&call, "pad_mode")).starts_with("same");
  for (int32_t side = 0; side < 4; ++side) {
    p.pad[side] = opcert_int(&call, "pad", side);
    Require(p.pad[side] >= 0 || may_grow, "a pad is negative");
  }
  for (int32_t i = 0; i < 2; ++i) {
    p.kernel[i] = opcert_int(&call, "k", i);
    p.stride[i] = opcert_int(&call, "stride", i);
    p.dilation[i] = opcert_int(&call, "dilation", i);
    Require(p.kernel[i] > 0 && p.stride[i] > 0 && p.dilation[i] > 0,
            "kernel, stride and dilation must be positive");
    if (p.op == OpKind::kConvTranspose2d) {
      const int64_t extra = opcert_int(&call, "output_padding", i);
      Require(extra >= 0 && extra < std::max(p.stride[i], p.dilation[i]),
              "output_padding must be below the stride or the dilation");
    } else {
      Require((p.kernel[i] - 1) * p.dilation[i] < p.x.shape[2 + i] + p.pad[i] + p.pad[2 + i],
              "the kernel is larger than the padded input");
    }
  }
}

void ReadClamp(const opcert_call& call, Problem& p) {
  constexpr float kOpen = std::numeric_limits<float>::infinity();
  const std::string_view act = opcert_word(&call, "act");
  p.clamp_low = act.starts_with("relu") ? 0 : -kOpen;
  p.clamp_high = act == "relu6" ? 6 : kOpen;
  if (!opcert_find(&call, "clamp")) return;
  p.clamp_low = static_cast<float>(opcert_int(&call, "clamp", 0));
  p.clamp_high = static_cast<float>(opcert_int(&call, "clamp", 1));
}

void CheckMatmul(const Problem& p) {
  const auto from_end = [](const kernels::Tensor& t, size_t i) {
    return i < t.shape.size() ? t.shape[t.shape.size() - 1 - i] : 1;
  };
  Require(from_end(p.x, p.transpose_x ? 1 : 0) == from_end(p.w, p.transpose_w ? 0 : 1),
          "the inner sizes differ");
  for (size_t i = 2; i < p.y.shape.size(); ++i) {
    const int64_t a = from_end(p.x, i);
    const int64_t b = from_end(p.w, i);
    Require(a == b || a == 1 || b == 1, "the batch axes do not broadcast");
  }
}

}  // namespace

std::string_view NameOf(OpKind op) { return kOps.at(static_cast<size_t>(op)); }

kernels::Tensor ReadTensor(const opcert_tensor& tensor) {
  for (int32_t axis = 0; axis < tensor.rank; ++axis)
    Require(tensor.shape[axis] > 0, "a size is not positive");
  return {static_cast<kernels::Type>(tensor.type),
          static_cast<kernels::Layout>(tensor.layout),
          tensor.constant != 0,
          {tensor.shape, tensor.shape + tensor.rank},
          {tensor.strides, tensor.strides + tensor.rank},
          tensor.data,
          tensor.bytes};
}

Problem ReadProblem(const opcert_call& call) {
  const auto* op = std::find(kOps.begin(), kOps.end(), call.op);
  if (op == kOps.end()) throw kernels::Unsupported(std::string("the op ") + call.op);
  Problem p;
  p.op = static_cast<OpKind>(op - kOps.begin());
  ForEachTensor(call, p,
                [](const opcert_tensor& from, kernels::Tensor& to) { to = ReadTensor(from); });
  if (opcert_find(&call, "k")) ReadWindow(call, p);
  if (opcert_find(&call, "groups")) {
    p.groups = opcert_int(&call, "groups", 0);
    Require(p.groups > 0 && p.x.shape[1] % p.groups == 0 && p.y.shape[1] % p.groups == 0,
            "groups must be positive and divide the channels");
  }
  ReadClamp(call, p);
  p.sparse = opcert_int(&call, "sparse", 0);
  p.block = opcert_int(&call, "block", 0);
  p.axis = opcert_int(&call, "axis", 0);
  p.count_pad = opcert_int(&call, "count_pad", 0) != 0;
  p.transpose_x = opcert_int(&call, "transpose_x", 0) != 0;
  p.transpose_w = opcert_int(&call, "transpose_w", 0) != 0;
  const std::string_view causal = opcert_word(&call, "causal");
  if (causal == "top_left") p.causal = kernels::Causal::kTopLeft;
  if (causal == "bottom_right") p.causal = kernels::Causal::kBottomRight;
  p.eps = static_cast<float>(opcert_real(&call, "eps"));
  p.scale = static_cast<float>(opcert_real(&call, "scale"));
  Require(p.eps >= 0, "eps is negative");
  Require(p.axis >= 0 && p.axis < std::ssize(p.x.shape), "there is no such axis");
  if (p.op == OpKind::kMatmul) CheckMatmul(p);
  if (p.key) Require(p.x.shape[1] % p.key.shape[1] == 0, "kv_heads must divide the heads");
  return p;
}

void BindBuffers(const opcert_call& call, Problem& problem) {
  ForEachTensor(call, problem,
                [](const opcert_tensor& from, kernels::Tensor& to) { to.data = from.data; });
}

}  // namespace opcert::adapter
