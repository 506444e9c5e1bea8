// Convolutions, pooling and resizing. ggml pads both ends of an axis alike.
#include "backends/ports/ggml/ops.h"

namespace opcert::port::ggml {
namespace {

ggml_op_pool PoolKind(const Call& call) {
  return call.Op().starts_with("max") ? GGML_OP_POOL_MAX : GGML_OP_POOL_AVG;
}

}  // namespace

Tensor Pool2d(Graph& g, const Call& call, Tensor x) {
  return ggml_pool_2d(g, x, PoolKind(call), Small(call, "k", 1), Small(call, "k", 0),
                      Small(call, "stride", 1), Small(call, "stride", 0),
                      static_cast<float>(call.Int("pad", 1)),
                      static_cast<float>(call.Int("pad", 0)));
}

namespace {

// `channel_axis` counts as ggml does.
Tensor BiasAndActivation(Graph& g, const Call& call, Tensor y, int channel_axis) {
  if (call.Find("bias")) {
    Sizes sizes = {1, 1, 1, 1};
    sizes[channel_axis] = opcert_count(&call["bias"]);
    y = ggml_add(
        g, y, ggml_reshape_4d(g, g.Floats(call["bias"]), sizes[0], sizes[1], sizes[2], sizes[3]));
  }
  return Activate(g, call, y);
}

Tensor Conv2d(Graph& g, const Call& call) {
  const bool depthwise = call.Int("groups") > 1;
  Tensor w = depthwise ? g.Floats(call["w"]) : g.Dense(call["w"]);
  Tensor x = g.Floats(call.X());
  if (depthwise && call.X().layout == OPCERT_NHWC) {
    // There is a kernel for channels last, which ggml chooses by the strides.
    Tensor last = ggml_permute(g, ggml_cont(g, ggml_permute(g, x, 1, 2, 0, 3)), 2, 0, 1, 3);
    if (ggml_is_contiguous_channels(last)) {
      x = last;
      w = ggml_permute(g, ggml_cont(g, ggml_permute(g, w, 2, 3, 1, 0)), 3, 2, 0, 1);
    }
  }
  DeclareProduct(g, call, w->type);
  Tensor y = (depthwise ? ggml_conv_2d_dw_direct : ggml_conv_2d_direct)(
      g, w, x, Small(call, "stride", 1), Small(call, "stride", 0), Small(call, "pad", 1),
      Small(call, "pad", 0), Small(call, "dilation", 1), Small(call, "dilation", 0));
  return BiasAndActivation(g, call, ggml_is_permuted(y) ? ggml_cont(g, y) : y, 2);
}

Tensor ConvTranspose2d(Graph& g, const Call& call) {
  Tensor w = g.Dense(call["w"]);
  DeclareProduct(g, call, w->type);
  return BiasAndActivation(
      g, call, ggml_conv_transpose_2d_p0(g, w, g.Floats(call.X()), Small(call, "stride")), 2);
}

Tensor Conv1d(Graph& g, const Call& call) {
  Tensor w = g.Dense(call["weight"]);
  DeclareProduct(g, call, w->type);
  Tensor y = (call.Int("groups") > 1 ? ggml_conv_1d_dw : ggml_conv_1d)(
      g, w, g.Floats(call.X()), Small(call, "stride"), Small(call, "pad"), Small(call, "dilation"));
  return BiasAndActivation(g, call, y, 1);
}

Tensor ConvTranspose1d(Graph& g, const Call& call) {
  Tensor w = g.Dense(call["weight"]);
  DeclareProduct(g, call, w->type);
  return BiasAndActivation(
      g, call, ggml_conv_transpose_1d(g, w, g.Floats(call.X()), Small(call, "stride"), 0, 1), 1);
}

// The first two of five axes are one for ggml.
Tensor Conv3d(Graph& g, const Call& call) {
  Tensor w = g.Dense(call["weight"]);
  DeclareProduct(g, call, w->type);
  const auto size = [](const opcert_tensor& t, int axis) {
    return static_cast<int>(t.shape[axis]);
  };
  const int batch = size(call.X(), 0);
  const int filters = size(call.Y(), 1);
  Tensor y = ggml_conv_3d_direct(
      g, w, g.Floats(call.X()), Small(call, "stride", 2), Small(call, "stride", 1),
      Small(call, "stride", 0), Small(call, "pad", 2), Small(call, "pad", 1), Small(call, "pad", 0),
      Small(call, "dilation", 2), Small(call, "dilation", 1), Small(call, "dilation", 0),
      size(call.X(), 1), batch, filters);
  return BiasAndActivation(
      g, call, ggml_reshape_3d(g, y, y->ne[0] * y->ne[1] * y->ne[2], filters, batch), 1);
}

Tensor PoolImages(Graph& g, const Call& call) { return Pool2d(g, call, g.Dense(call.X())); }

Tensor Pool1d(Graph& g, const Call& call) {
  return ggml_pool_1d(g, g.Dense(call.X()), PoolKind(call), Small(call, "k"), Small(call, "stride"),
                      Small(call, "pad"));
}

Tensor Resize(Graph& g, const Call& call) {
  uint32_t mode = call.Word("mode") == "nearest"  ? GGML_SCALE_MODE_NEAREST
                  : call.Word("mode") == "linear" ? GGML_SCALE_MODE_BILINEAR
                                                  : GGML_SCALE_MODE_BICUBIC;
  if (call.Word("coordinates") == "align_corners") mode |= GGML_SCALE_FLAG_ALIGN_CORNERS;
  const int64_t* shape = call.Y().shape;
  return ggml_interpolate(g, g.Strided(call.X()), shape[3], shape[2], shape[1], shape[0], mode);
}

}  // namespace

std::vector<Op> VisionOps() {
  const std::string floats = "type in [f32, f16] and ";
  const std::string images =
      floats + "layout != nc4hw4 and pad.top == pad.bottom and pad.left == pad.right and ";
  const std::string groups = "(groups == 1 or groups == x.c and oc == groups)";
  const std::string pool2d = images + "dilation == 1 and not ceil";
  const std::string pool1d = floats + "pad[0] == pad[1] and dilation == 1 and not ceil";
  const std::string transposed =
      "groups == 1 and pad == 0 and dilation == 1 and output_padding == 0";
  return {{"conv2d", images + "wtype in [f32, f16] and " + groups, Conv2d},
          {"conv_transpose2d", images + transposed + " and stride.h == stride.w", ConvTranspose2d},
          {"conv1d", "type == f16 and pad[0] == pad[1] and (groups == 1 or x.n == 1) and " + groups,
           Conv1d},
          {"conv_transpose1d", floats + transposed + " and x.n == 1", ConvTranspose1d},
          {"conv3d",
           floats + "groups == 1 and pad[0] == pad[3] and pad[1] == pad[4] and pad[2] == pad[5]",
           Conv3d},
          {"maxpool2d", pool2d, PoolImages},
          // Padding counts in two dimensions, but not in one.
          {"avgpool2d", pool2d + " and (count_pad or pad == 0)", PoolImages},
          {"maxpool1d", pool1d, Pool1d},
          {"avgpool1d", pool1d + " and (not count_pad or pad == 0)", Pool1d},
          {"resize",
           "type == f32 and oh > 0 and ow > 0 and "
           "(mode == nearest and coordinates == asymmetric and rounding == floor or "
           "coordinates in [half_pixel, align_corners] and "
           "(mode == linear or mode == cubic and cubic_a == -0.75 and not exclude_outside))",
           Resize}};
}

}  // namespace opcert::port::ggml
