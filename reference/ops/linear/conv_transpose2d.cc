#include "reference/ops/linear/linear_program.h"
#include "reference/ops/reading.h"
#include "reference/ops/window.h"

namespace opcert {
namespace {

Window TransposedWindow(const Params& params, Signature& signature) {
  Window window = ReadWindow(params, signature);
  const std::string_view mode = params.Word("pad");
  for (size_t i = 0; i < 2; ++i) {
    WindowAxis& axis = i == 0 ? window.rows : window.columns;
    const int64_t extra = params.Ints("output_padding")[i];
    signature.Require(extra >= 0 && extra < std::max(axis.stride, axis.dilation),
                      "output_padding of {} must be from 0 to below the stride or the dilation",
                      extra);
    if (mode.starts_with("same")) {
      // Negative pads lengthen the output, which by the text is always input * stride long.
      const int64_t needed = axis.Span() + extra - axis.stride;
      const int64_t total = FollowsText(params) ? needed : std::max<int64_t>(0, needed);
      const int64_t lesser = total >> 1;  // Rounded down.
      axis.pad_begin = mode == "same_upper" ? lesser : total - lesser;
      axis.pad_end = total - axis.pad_begin;
    }
    axis.output = SpreadOutputs(axis, extra);
    signature.Require(axis.output >= 1, "pad leaves an output of size {}", axis.output);
  }
  return window;
}

Signature DescribeConvTranspose(const Params& params) {
  Signature signature;
  const Window window = TransposedWindow(params, signature);
  AddWindowAttributes(params, window, signature);
  signature.attributes.emplace_back("output_padding", params["output_padding"]);
  const Shape& x = params.Ints("x");
  const Shape& k = params.Ints("k");
  const int64_t oc = params.Int("oc");
  const int64_t groups = DescribeGroups(params, signature);
  DescribeLinear(params,
                 {.x = x,
                  .x_reduced_axes = 0b0010,
                  .w = {x[1], oc / groups, k[0], k[1]},
                  .w_reduced_axes = 0b1101,
                  .w_layout = Layout::kNchw,
                  .y = {x[0], oc, window.rows.output, window.columns.output},
                  .channels = oc,
                  .reduction = Product({x[1] / groups, window.Taps()})},
                 signature);
  return signature;
}

Outputs DefineConvTranspose(const Params& params, const Operands& in) {
  Signature unused;
  const Window window = TransposedWindow(params, unused);
  return DefineLinear(params, in, [&](const Value& x, const Value& w, const Value& bias) {
    return Convolve(x, w,
                    {.window = window.Axes(),
                     .groups = params.Int("groups"),
                     .transposed = true,
                     .bias = bias});
  });
}

}  // namespace

Op ConvTranspose2dOp() {
  Key output_padding = PairKey("output_padding", 0);
  output_padding.resizable = true;
  return {"conv_transpose2d",
          Schema{FloatTypeKey(), ShapeKey("x"), RequiredKey("oc", Key::Kind::kInt)} + WindowKeys() +
              Schema{output_padding, ReadingKey(), GroupsKey()} + EpilogueKeys() +
              Schema{WeightsKey(), LayoutKey()},
          DescribeConvTranspose, DefineConvTranspose};
}

}  // namespace opcert
