#include "reference/ops/linear/linear_expectation.h"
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
      const int64_t total = std::max<int64_t>(0, axis.Span() + extra - axis.stride);
      axis.pad_begin = mode == "same_upper" ? total / 2 : total - total / 2;
      axis.pad_end = total - axis.pad_begin;
    }
    axis.output =
        (axis.input - 1) * axis.stride + axis.Span() + extra - axis.pad_begin - axis.pad_end;
    signature.Require(axis.output >= 1, "pad leaves an output of size {}", axis.output);
  }
  return window;
}

Signature Describe(const Params& params) {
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

// The input positions and taps that meet in each output position of one axis.
class Contributions {
 public:
  struct Source {
    int64_t position;
    int64_t tap;
  };

  explicit Contributions(const WindowAxis& axis) : sources_(axis.output) {
    for (int64_t position = 0; position < axis.input; ++position) {
      for (int64_t tap = 0; tap < axis.kernel; ++tap) {
        const int64_t out = axis.Position(position, tap);
        if (out >= 0 && out < axis.output) sources_[out].push_back({position, tap});
      }
    }
  }

  const std::vector<Source>& To(int64_t out) const { return sources_[out]; }

 private:
  std::vector<std::vector<Source>> sources_;
};

struct Geometry {
  Geometry(const Params& params, Signature signature)
      : window(TransposedWindow(params, signature)),
        rows(window.rows),
        columns(window.columns),
        channels(params.Ints("x")[1]),
        filters(params.Int("oc")),
        group_channels(channels / params.Int("groups")),
        group_filters(filters / params.Int("groups")),
        out_pixels(window.rows.output * window.columns.output) {}

  int64_t Channel(int64_t output) const { return output / out_pixels % filters; }

  template <class Visit>
  void ForEachTerm(int64_t output, Visit visit) const {
    const int64_t image = output / out_pixels / filters;
    const int64_t first_channel = Channel(output) / group_filters * group_channels;
    const int64_t filter = Channel(output) % group_filters;
    const int64_t in_pixels = window.rows.input * window.columns.input;
    const int64_t taps = window.rows.kernel * window.columns.kernel;
    for (const auto& row : rows.To(output % out_pixels / window.columns.output)) {
      for (const auto& column : columns.To(output % window.columns.output)) {
        const int64_t pixel = row.position * window.columns.input + column.position;
        const int64_t tap = row.tap * window.columns.kernel + column.tap;
        for (int64_t c = first_channel; c < first_channel + group_channels; ++c) {
          visit((image * channels + c) * in_pixels + pixel,
                (c * group_filters + filter) * taps + tap);
        }
      }
    }
  }

  Window window;
  Contributions rows, columns;
  int64_t channels, filters, group_channels, group_filters, out_pixels;
};

}  // namespace

Op ConvTranspose2dOp() {
  Key output_padding = PairKey("output_padding", 0);
  output_padding.resizable = true;
  return {"conv_transpose2d",
          Schema{FloatTypeKey(), ShapeKey("x"), RequiredKey("oc", Key::Kind::kInt)} + WindowKeys() +
              Schema{output_padding, GroupsKey()} + EpilogueKeys() +
              Schema{WeightsKey(), LayoutKey()},
          Describe, Expect<LinearOracle<Geometry>>};
}

}  // namespace opcert
