#include "suites/runner/link/abi_1.h"

namespace opcert {
namespace {

using Part = std::vector<std::string_view>;

Terms Join(std::initializer_list<Part> parts) {
  Terms terms;
  for (const Part& part : parts) {
    for (const std::string_view term : part) terms.Add(term);
  }
  return terms;
}

std::map<std::string_view, Terms> Record() {
  const Part floats = {"x=f32,f16,bf16", "y=f32,f16,bf16"};
  const Part layouts = {"x=nhwc,nc4hw4", "y=nhwc,nc4hw4"};
  const Part quantized_x = {"x=u8,s8", "x_scale=f32", "x_zero_point=s32"};
  const Part quantized_y = {"y=u8,s8", "y_scale=f32", "y_zero_point=s32"};
  const Part window = {"k", "stride", "dilation", "pad",
                       "pad_mode=explicit,valid,same_upper,same_lower"};
  const Part weights = {"w=f32,f16,bf16"};
  const Part quantized_w = {"w=u8,s8,u4,s4", "w_scale=f32", "w_zero_point=s32", "w_offset=f32",
                            "block"};
  const Part epilogue = {"bias=f32,f16,bf16", "act=none,relu,relu6"};
  const Part integer_epilogue = {"bias=s32", "clamp"};
  const Part pooling = {"y=u8,s8", "ceil"};
  const Part norm = {"gamma=f32,f16,bf16", "eps"};
  const Part beta = {"beta=f32,f16,bf16"};
  return {
      {"conv2d", Join({floats,
                       layouts,
                       quantized_x,
                       quantized_y,
                       window,
                       weights,
                       quantized_w,
                       epilogue,
                       integer_epilogue,
                       {"w=nhwc", "groups", "sparse"}})},
      {"conv_transpose2d",
       Join({floats, layouts, window, weights, epilogue, {"groups", "output_padding"}})},
      {"fully_connected", Join({floats, layouts, quantized_x, quantized_y, weights, quantized_w,
                                epilogue, integer_epilogue})},
      {"matmul", Join({floats, weights, quantized_w, Part{"transpose_x", "transpose_w"}})},
      {"maxpool2d", Join({floats, layouts, quantized_x, window, pooling})},
      {"avgpool2d", Join({floats, layouts, quantized_x, window, pooling, {"count_pad"}})},
      {"group_norm", Join({floats, layouts, norm, beta, {"groups"}})},
      {"layer_norm", Join({floats, norm, beta, {"axis"}})},
      {"rms_norm", Join({floats, norm, {"axis"}})},
      {"softmax", Join({floats, {"axis"}})},
      {"attention", Join({floats,
                          {"key=f32,f16,bf16", "value=f32,f16,bf16", "mask=f32,f16,bf16,bool",
                           "scale", "causal=none,top_left,bottom_right"}})},
      {"quantize", Join({layouts, quantized_y, {"x=f32,f16,bf16"}})},
      {"dequantize", Join({layouts, quantized_x, {"y=f32,f16,bf16"}})},
      {"quant_params", Join({{"x=f32,f16,bf16", "y_scale=f32", "y_zero_point=u8,s8"}})},
  };
}

}  // namespace

const Terms* Abi1Terms(std::string_view op) {
  static const std::map<std::string_view, Terms> kRecord = Record();
  const auto found = kRecord.find(op);
  return found == kRecord.end() ? nullptr : &found->second;
}

}  // namespace opcert
