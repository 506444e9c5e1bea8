// Pooling, softmax and conversions.
#include "backends/ports/xnnpack/operator.h"

namespace opcert::port::xnnpack {
namespace {

Operator MakeGlobalAveragePooling(const Call& call) {
  const opcert_tensor& x = call.X();
  const int64_t channels = x.shape[1];
  const auto sizes = [](const Call& now) {
    return std::array{now.X().shape[0], Extent(now.X(), 2, 4)};
  };
  if (x.type == OPCERT_F32 && x.layout == OPCERT_NCHW) {
    return OPCERT_XNN_MAKE(global_average_pooling_ncw_f32, OPCERT_NCHW, sizes, channels, -kInfinity,
                           kInfinity, 0);
  }
#define MAKE(TYPE, ...)                                                                      \
  OPCERT_XNN_MAKE(global_average_pooling_nwc_##TYPE, OPCERT_NHWC, sizes, channels, channels, \
                  channels, __VA_ARGS__, 0)
  if (x.type == OPCERT_F32) return MAKE(f32, -kInfinity, kInfinity);
  if (x.type == OPCERT_F16) {
    call.Declare("accumulator", "f16");
    return MAKE(f16, -kInfinity, kInfinity);
  }
  const int32_t zero = call.ZeroPoint("x_zero_point");
  const float scale = call.Scale("x_scale");
  if (x.type == OPCERT_S8) return MAKE(qs8, zero, scale, zero, scale, -128, 127);
  return MAKE(qu8, zero, scale, zero, scale, 0, 255);
#undef MAKE
}

void SupportPooling(const Call& call, const Window& window) {
  Support(call.X().type != OPCERT_BF16, "XNNPACK has no bf16");
  Support(window.height != 1 || window.width != 1, "XNNPACK refuses to pool one element");
}

}  // namespace

Window::Window(const Call& call)
    : height(call.Int("k", 0)),
      width(call.Int("k", 1)),
      stride_y(call.Int("stride", 0)),
      stride_x(call.Int("stride", 1)),
      dilation_y(call.Int("dilation", 0)),
      dilation_x(call.Int("dilation", 1)),
      channels(call.X().shape[1]),
      global(height == call.X().shape[2] && width == call.X().shape[3] && !call.Padded()) {
  // The deconvolution operator has no SAME mode.
  if (call.Word("pad_mode") == "same_upper" && call.Op() != "conv_transpose2d") {
    flags = XNN_FLAG_TENSORFLOW_SAME_PADDING;
    return;
  }
  const std::array<int64_t, 4> pads = call.Pads();
  top = pads[0], left = pads[1], bottom = pads[2], right = pads[3];
}

Operator MakeMaxPooling(const Call& call) {
  const Window w(call);
  SupportPooling(call, w);
#define MAKE(TYPE, low, high)                                                                    \
  OPCERT_XNN_MAKE(max_pooling2d_nhwc_##TYPE, OPCERT_NHWC, ImageSizes, w.top, w.right, w.bottom,  \
                  w.left, w.height, w.width, w.stride_y, w.stride_x, w.dilation_y, w.dilation_x, \
                  w.channels, w.channels, w.channels, low, high, w.flags)
  if (call.X().type == OPCERT_F32) return MAKE(f32, -kInfinity, kInfinity);
  if (call.X().type == OPCERT_F16) return MAKE(f16, -kInfinity, kInfinity);
  return call.X().type == OPCERT_S8 ? MAKE(s8, -128, 127) : MAKE(u8, 0, 255);
#undef MAKE
}

Operator MakeAveragePooling(const Call& call) {
  const Window w(call);
  const opcert_type type = call.X().type;
  Support((w.dilation_y == 1 || w.height == 1) && (w.dilation_x == 1 || w.width == 1),
          "average pooling has no dilation");
  if (w.global && type != OPCERT_BF16) return MakeGlobalAveragePooling(call);
  SupportPooling(call, w);
#define MAKE(TYPE, ...)                                                                    \
  OPCERT_XNN_MAKE(average_pooling2d_nhwc_##TYPE, OPCERT_NHWC, ImageSizes, w.top, w.right,  \
                  w.bottom, w.left, w.height, w.width, w.stride_y, w.stride_x, w.channels, \
                  w.channels, w.channels, __VA_ARGS__, w.flags)
  if (type == OPCERT_F32) {
    Support(!call.Int("count_pad") || !call.Padded(), "f32 averages never count padding");
    return MAKE(f32, -kInfinity, kInfinity);
  }
  Support(type == OPCERT_U8, "f16 and s8 have only global average pooling");
  Support(!call.Padded() || (call.Int("count_pad") && !call.Overhangs()),
          "u8 averages always count padding");
  const int32_t zero = call.ZeroPoint("x_zero_point");
  const float scale = call.Scale("x_scale");
  return MAKE(qu8, zero, scale, zero, scale, 0, 255);
#undef MAKE
}

Operator MakeSoftmax(const Call& call) {
  const opcert_tensor& x = call.X();
  Support(x.type == OPCERT_F32, "of the float types, softmax has only f32");
  Support(Extent(x, Axis(call) + 1, x.rank) == 1, "softmax runs along the innermost axis");
  const int64_t length = x.shape[Axis(call)];
  const auto rows = [=](const Call& now) { return std::array{opcert_count(&now.X()) / length}; };
  return OPCERT_XNN_MAKE(softmax_nc_f32, OPCERT_NCHW, rows, length, length, length, 0);
}

Operator MakeConversion(const Call& call) {
  const bool quantizes = call.Op() == "quantize";
  const opcert_tensor& real = quantizes ? call.X() : call.Y();
  const bool is_signed = (quantizes ? call.Y() : call.X()).type == OPCERT_S8;
  const char* scale_name = quantizes ? "y_scale" : "x_scale";
  Support(real.type == OPCERT_F32, "quantized types convert only to and from f32");
  Support(opcert_count(&call[scale_name]) == 1, "a conversion has one scale");
  const float scale = call.Scale(scale_name);
  const int32_t zero = call.ZeroPoint(quantizes ? "y_zero_point" : "x_zero_point");
  const opcert_layout layout = real.layout == OPCERT_NHWC ? OPCERT_NHWC : OPCERT_NCHW;
  const auto count = [](const Call& now) { return std::array{opcert_count(&now.X())}; };
#define MAKE(TYPES, ...) OPCERT_XNN_MAKE(convert_nc_##TYPES, layout, count, 1, 1, 1, __VA_ARGS__, 0)
  if (!quantizes) return is_signed ? MAKE(qs8_f32, scale, zero) : MAKE(qu8_f32, scale, zero);
  return is_signed ? MAKE(f32_qs8, scale, zero, -128, 127) : MAKE(f32_qu8, scale, zero, 0, 255);
#undef MAKE
}

}  // namespace opcert::port::xnnpack
