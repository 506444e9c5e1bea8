#include "reference/input_error.h"
#include "reference/ops/linear/linear_expectation.h"
#include "reference/ops/window.h"

namespace opcert {
namespace {

Signature Describe(const Params& params) {
  Signature signature;
  const Window window = DescribeWindow(params, signature);
  const Shape& x = params.Ints("x");
  const Shape& k = params.Ints("k");
  const int64_t oc = params.Int("oc");
  const int64_t groups = DescribeGroups(params, signature);
  if (params.Int("sparse") && (params.Int("groups") > 1 || KindOf(params) != LinearKind::kFloat)) {
    throw InputError("sparse needs groups=1 and float weights");
  }
  signature.attributes.emplace_back("sparse", params["sparse"]);
  DescribeLinear(params,
                 {.x = x,
                  .x_reduced_axes = 0b0010,
                  .w = {oc, x[1] / groups, k[0], k[1]},
                  .w_reduced_axes = 0b1110,
                  .w_layout = params.Word("layout") == "nhwc" ? Layout::kNhwc : Layout::kNchw,
                  .y = {x[0], oc, window.rows.output, window.columns.output},
                  .channels = oc,
                  .reduction = Product({x[1] / groups, window.Taps()})},
                 signature);
  return signature;
}

struct Geometry {
  Geometry(const Params& params, const Signature& signature)
      : window(WindowOf(params)),
        images(params.Ints("x")[0]),
        channels(params.Ints("x")[1]),
        filters(params.Int("oc")),
        group_channels(signature.inputs[1].shape[1]),
        group_filters(filters / params.Int("groups")),
        in_pixels(window.rows.input * window.columns.input),
        out_pixels(window.rows.output * window.columns.output),
        taps(window.Taps()) {}

  int64_t Channel(int64_t output) const { return output / out_pixels % filters; }

  // The first input plane that an output's filter reads.
  int64_t FirstPlane(int64_t output) const {
    const int64_t image = output / out_pixels / filters;
    return image * channels + Channel(output) / group_filters * group_channels;
  }

  template <class Visit>
  void ForEachTerm(int64_t output, Visit visit) const {
    const int64_t plane = FirstPlane(output);
    const int64_t filter = Channel(output);
    const int64_t row = output % out_pixels / window.columns.output;
    const int64_t column = output % window.columns.output;
    window.ForEachTap(row, column, [&](int64_t pixel, int64_t tap) {
      for (int64_t c = 0; c < group_channels; ++c) {
        visit((plane + c) * in_pixels + pixel, (filter * group_channels + c) * taps + tap);
      }
    });
  }

  std::optional<Contraction> AsContraction() const {
    const WindowAxis& r = window.rows;
    const WindowAxis& c = window.columns;
    const int64_t width = c.pad_begin + c.input + c.pad_end;
    const int64_t plane = Product({r.pad_begin + r.input + r.pad_end, width});
    // Vast padding is better skipped than stored.
    if (plane > 4 * (in_pixels + out_pixels) + 1024) return std::nullopt;
    const Shape tap_steps =
        Sums(Multiples(r.kernel, r.dilation * width), Multiples(c.kernel, c.dilation));
    const Shape corners =
        Sums(Multiples(r.output, r.stride * width), Multiples(c.output, c.stride));
    const int64_t length = group_channels * taps;
    Contraction contraction = {
        {Sums(Multiples(images, channels * plane), corners),
         Sums(Multiples(group_channels, plane), tap_steps),
         Sums(Multiples(images, filters * out_pixels), Multiples(out_pixels, 1))},
        {Multiples(group_filters, length), Multiples(length, 1),
         Multiples(group_filters, out_pixels)}};
    for (int64_t group = 0; group < filters / group_filters; ++group) {
      contraction.starts.push_back({group * group_channels * plane, group * group_filters * length,
                                    group * group_filters * out_pixels});
    }
    if (plane == in_pixels) return contraction;
    const Shape lines = Sums({r.pad_begin * width + c.pad_begin}, Multiples(r.input, width));
    contraction.padding = {Sums(Multiples(images * channels, plane), lines),
                           images * channels * plane};
    return contraction;
  }

  Window window;
  int64_t images, channels, filters, group_channels, group_filters, in_pixels, out_pixels, taps;
};

class Oracle : public LinearOracle<Geometry> {
 public:
  using LinearOracle::LinearOracle;

 private:
  std::pair<std::vector<double>, int64_t> WinogradReach() const override {
    const Geometry& g = geometry_;
    if (g.window.rows.kernel != 3 || g.window.columns.kernel != 3) return {};
    const std::span<const double> weights = w_magnitude_.empty() ? w_ : w_magnitude_;
    std::vector<double> largest;
    for (size_t start = 0; start < x_.size(); start += g.in_pixels) {
      largest.push_back(LargestMagnitude(x_.subspan(start, g.in_pixels)));
    }
    std::vector<double> reach;
    for (int64_t output = 0; output < std::ssize(dots_); output += g.out_pixels) {
      const int64_t plane = g.FirstPlane(output);
      const int64_t length = g.group_channels * g.taps;
      const auto filter = weights.subspan(g.Channel(output) * length, length);
      double sum = 0;
      for (int64_t i = 0; i < length; ++i) sum += largest[plane + i / 9] * std::abs(filter[i]);
      reach.insert(reach.end(), g.out_pixels, sum);
    }
    return {std::move(reach), g.group_channels};
  }
};

}  // namespace

Op Conv2dOp() {
  return {"conv2d",
          Schema{AnyTypeKey(), ShapeKey("x"), RequiredKey("oc", Key::Kind::kInt)} + WindowKeys() +
              Schema{GroupsKey()} + EpilogueKeys() + IntegerOutputKeys() + QuantizedWeightKeys() +
              Schema{IntKey("sparse", 0, 0, 64), WeightsKey(), LayoutKey()},
          Describe, Expect<Oracle>, ResolveClamp};
}

}  // namespace opcert
