// The ops with weights: convolutions, fully_connected and matmul.
#include <cstring>
#include <vector>

#include "backends/ports/xnnpack/operator.h"

namespace opcert::port::xnnpack {
namespace {

// What follows the geometry in every create function.
struct Operands {
  explicit Operands(const Call& call)
      : type(call.X().type),
        w{call["w"].data},
        bias{call.Find("bias") ? call["bias"].data : nullptr},
        low(call.Word("act").starts_with("relu") ? 0 : -kInfinity),
        high(call.Word("act") == "relu6" ? 6 : kInfinity) {
    Support(type != OPCERT_BF16, "XNNPACK has no bf16");
    Support(call["w"].type == type, "XNNPACK's weights have the type of its input");
    if (type == OPCERT_F16) call.Declare("accumulator", "f16");
    if (!IsInteger(call.X())) return;
    x_zero = call.ZeroPoint("x_zero_point"), x_scale = call.Scale("x_scale");
    w_zero = call.ZeroPoint("w_zero_point"), w_scale = call.Scale("w_scale");
    y_zero = call.ZeroPoint("y_zero_point"), y_scale = call.Scale("y_scale");
    y_min = call.Int("clamp", 0), y_max = call.Int("clamp", 1);
    per_channel = !AllEqual(call["w_scale"], w_scale);
    Support(y_min < y_max, "the output range must hold two values");
    Support(AllEqual(call["w_zero_point"], type == OPCERT_S8 ? 0 : w_zero),
            "s8 weights have no zero point, and u8 weights one");
    Support(!per_channel || (type == OPCERT_S8 && call.Op() == "conv2d"),
            "only s8 convolution has a scale per channel");
  }

  opcert_type type;
  AnyPointer w, bias;
  float low, high;
  int32_t x_zero = 0, w_zero = 0, y_zero = 0;
  float x_scale = 1, w_scale = 1, y_scale = 1;
  int64_t y_min = 0, y_max = 0;
  bool per_channel = false;
};

// The arguments that differ by type, from Operands `o`.
#define FLOAT_OPERANDS(o) (o).w, (o).bias, (o).low, (o).high
#define INTEGER_OPERANDS(o, ...)                                                             \
  (o).x_zero, (o).x_scale, __VA_ARGS__, (o).w, (o).bias, (o).y_zero, (o).y_scale, (o).y_min, \
      (o).y_max

// Weights as [groups][output channels][taps][input channels], from either op's order.
std::vector<char> ChannelsLast(const Call& call, bool transposed) {
  const opcert_tensor& w = call["w"];
  const int64_t groups = call.Int("groups");
  const int64_t inputs = call.X().shape[1] / groups;
  const int64_t outputs = call.Y().shape[1] / groups;
  const int64_t taps = Extent(w, 2, 4);
  const size_t size = w.type == OPCERT_F32 ? 4 : w.type == OPCERT_F16 ? 2 : 1;
  std::vector<char> packed(opcert_count(&w) * size);
  for (int64_t to = 0; to < opcert_count(&w); ++to) {
    const int64_t input = to % inputs;
    const int64_t filter = to / inputs / taps;
    const int64_t plane = transposed
                              ? (filter / outputs * inputs + input) * outputs + filter % outputs
                              : filter * inputs + input;
    const int64_t from = opcert_offset(&w, plane * taps + to / inputs % taps);
    std::memcpy(&packed[to * size], static_cast<const char*>(w.data) + from * size, size);
  }
  return packed;
}

#define FILTER_GEOMETRY(window, groups, outputs)                                                 \
  (window).top, (window).right, (window).bottom, (window).left, (window).height, (window).width, \
      (window).stride_y, (window).stride_x, (window).dilation_y, (window).dilation_x, (groups),  \
      (window).channels / (groups), (outputs) / (groups), (window).channels, (outputs)

Operator MakeProduct(const Call& call, int64_t inputs, int64_t outputs, uint32_t flags) {
  const Operands o(call);
  const auto rows = [=](const Call& now) { return std::array{opcert_count(&now.Y()) / outputs}; };
#define MAKE(TYPE, ...)                                                                           \
  OPCERT_XNN_MAKE(fully_connected_nc_##TYPE, OPCERT_NCHW, rows, inputs, outputs, inputs, outputs, \
                  __VA_ARGS__, flags)
  if (o.type == OPCERT_F32) return MAKE(f32, FLOAT_OPERANDS(o));
  if (o.type == OPCERT_F16) return MAKE(f16, FLOAT_OPERANDS(o));
  if (o.type == OPCERT_S8) return MAKE(qs8, INTEGER_OPERANDS(o, o.w_scale));
  return MAKE(qu8, INTEGER_OPERANDS(o, o.w_zero, o.w_scale));
#undef MAKE
}

}  // namespace

Operator MakeConvolution(const Call& call) {
  Operands o(call);
  std::vector<char> weights = ChannelsLast(call, false);
  o.w = {weights.data()};
  const Window window(call);
  const int64_t groups = call.Int("groups");
  const int64_t outputs = call.Y().shape[1];
#define MAKE(NAME, layout, ...)                             \
  OPCERT_XNN_MAKE(convolution2d_##NAME, layout, ImageSizes, \
                  FILTER_GEOMETRY(window, groups, outputs), __VA_ARGS__, window.flags)
  // The NCHW operator has a few sparse and depthwise shapes, with explicit padding.
  if (o.type == OPCERT_F32 && call.X().layout == OPCERT_NCHW && window.flags == 0 &&
      (call.Int("sparse") || groups > 1)) {
    try {
      return MAKE(nchw_f32, OPCERT_NCHW, FLOAT_OPERANDS(o));
    } catch (const Refusal& refusal) {
      if (refusal.status != OPCERT_UNSUPPORTED) throw;
    }
  }
  if (o.type == OPCERT_F32) return MAKE(nhwc_f32, OPCERT_NHWC, FLOAT_OPERANDS(o));
  if (o.type == OPCERT_F16) return MAKE(nhwc_f16, OPCERT_NHWC, FLOAT_OPERANDS(o));
  if (o.per_channel) {
    return MAKE(nhwc_qc8, OPCERT_NHWC, INTEGER_OPERANDS(o, AnyPointer{call["w_scale"].data}));
  }
  if (o.type == OPCERT_S8) return MAKE(nhwc_qs8, OPCERT_NHWC, INTEGER_OPERANDS(o, o.w_scale));
  return MAKE(nhwc_qu8, OPCERT_NHWC, INTEGER_OPERANDS(o, o.w_zero, o.w_scale));
#undef MAKE
}

Operator MakeTransposedConvolution(const Call& call) {
  Operands o(call);
  std::vector<char> weights = ChannelsLast(call, true);
  o.w = {weights.data()};
  const Window window(call);
  const auto sizes = [](const Call& now) {
    Support(now.Int("output_padding", 0) < now.Int("stride", 0) &&
                now.Int("output_padding", 1) < now.Int("stride", 1),
            "output padding must be below the stride");
    const auto [batch, height, width] = ImageSizes(now);
    return std::array{batch, height, width, now.Int("output_padding", 0),
                      now.Int("output_padding", 1)};
  };
  const int64_t groups = call.Int("groups");
  const int64_t outputs = call.Y().shape[1];
#define MAKE(TYPE)                                                 \
  OPCERT_XNN_MAKE(deconvolution2d_nhwc_##TYPE, OPCERT_NHWC, sizes, \
                  FILTER_GEOMETRY(window, groups, outputs), FLOAT_OPERANDS(o), window.flags)
  return o.type == OPCERT_F32 ? MAKE(f32) : MAKE(f16);
#undef MAKE
}

Operator MakeFullyConnected(const Call& call) {
  return MakeProduct(call, call["w"].shape[1], call["w"].shape[0], 0);
}

Operator MakeMatmul(const Call& call) {
  const opcert_tensor& w = call["w"];
  Support(!call.Int("transpose_x") && Extent(w, 0, w.rank - 2) == 1,
          "XNNPACK multiplies rows of x by one matrix");
  const bool by_rows = call.Int("transpose_w");
  const int64_t inputs = w.shape[w.rank - (by_rows ? 1 : 2)];
  Require(inputs == call.X().shape[call.X().rank - 1], "the inner sizes differ");
  return MakeProduct(call, inputs, opcert_count(&w) / inputs,
                     by_rows ? 0 : XNN_FLAG_TRANSPOSE_WEIGHTS);
}

}  // namespace opcert::port::xnnpack
