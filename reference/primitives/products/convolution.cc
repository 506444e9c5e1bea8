#include "reference/primitives/products/convolution.h"

#include "reference/bounds/transforms.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/movement/concat.h"
#include "reference/primitives/movement/view.h"
#include "reference/primitives/products/product.h"
#include "reference/primitives/products/window_record.h"
#include "reference/program/region.h"

namespace opcert {
namespace {

// Offsets that belong together, one from each of two tensors.
struct Linked {
  Shape first{0};
  Shape second{0};

  // Adds an inner axis.
  void Cross(const Linked& inner, int64_t first_size, int64_t second_size) {
    for (int64_t& offset : first) offset *= first_size;
    for (int64_t& offset : second) offset *= second_size;
    first = Sums(first, inner.first);
    second = Sums(second, inner.second);
  }
};

class ConvolutionNode : public ProductNode {
 public:
  // `planes` are those of x before a region cropped them, if one did.
  ConvolutionNode(Outputs of, ConvolutionOptions options, Value planes = {})
      : ProductNode(std::move(of)), options_(std::move(options)), planes_(std::move(planes)) {
    options_.bias = {};
    const Shape& x = operands[0].shape();
    const Shape& w = operands[1].shape();
    const WindowAxes& window = options_.window;
    const int64_t groups = options_.groups;
    Check(x.size() == window.size() + 2 && w.size() == x.size() && !window.empty(),
          "a convolution over {} axes needs x and w of 2 more", window.size());
    CheckWindow(window, x);
    Check(groups >= 1 && x[1] % groups == 0 && w[0] % groups == 0,
          "{} groups do not divide a convolution's channels and filters", groups);
    channels_ = x[1] / groups;
    filters_ = options_.transposed ? w[1] : w[0] / groups;
    const Shape kernel = Each(window, &WindowAxis::kernel);
    Check((options_.transposed ? w[0] == x[1] : w[1] == channels_) &&
              std::equal(kernel.begin(), kernel.end(), w.begin() + 2),
          "a convolution's weights do not fit its channels and window");
    taps_ = ElementCount(kernel);
    in_pixels_ = ElementCount(Each(window, &WindowAxis::input));
    shape = Each(window, &WindowAxis::output);
    out_pixels_ = ElementCount(shape);
    shape.insert(shape.begin(), {x[0], groups * filters_});
    SetBiasAxis(1);
  }

  Record Save() const override {
    Record record = {"convolution",
                     {{"groups", options_.groups},
                      {"transposed", int64_t{options_.transposed}},
                      {"sparse", int64_t{options_.sparse}}}};
    SaveWindow(options_.window, record);
    return record;
  }
  int64_t Reduction() const override { return channels_ * taps_; }
  std::optional<size_t> WeightChannelAxis() const override {
    if (options_.groups > 1) return std::nullopt;
    return options_.transposed ? 1 : 0;
  }
  Value Of(Outputs others) const override {
    return Apply<ConvolutionNode>(std::move(others), options_);
  }

  // A small image stays whole, so that a transform's bound is the same in every region.
  Value Region(const Box& box, Slicer& slicer) const override {
    const int64_t first_group = box.start[1] / filters_;
    const int64_t groups = (box.start[1] + box.shape[1] - 1) / filters_ - first_group + 1;
    const int64_t first = groups == 1 ? box.start[1] : first_group * filters_;
    const int64_t count = groups == 1 ? box.shape[1] : groups * filters_;
    // A few filters on each side of a border must not cost two whole groups.
    if (count > 2 * box.shape[1]) {
      const int64_t border = (first_group + 1) * filters_;
      const int64_t before = border - box.start[1];
      return Concat({Region(box.Along(1, box.start[1], before), slicer),
                     Region(box.Along(1, border, box.shape[1] - before), slicer)},
                    1);
    }
    Box x = Box::Whole(operands[0].shape())
                .Along(0, box.start[0], box.shape[0])
                .Along(1, first_group * channels_, groups * channels_);
    Box w = Box::Whole(operands[1].shape());
    w = !options_.transposed
            ? w.Along(0, first, count)
            : w.Along(0, x.start[1], x.shape[1]).Along(1, first % filters_, count / groups);
    const bool crops = planes_ || ElementCount(x.shape) > kFewElements;
    Value planes;
    if (crops) {
      const Value& all = planes_ ? planes_ : operands[0];
      planes = slicer(all, Box::Whole(all.shape())
                               .Along(0, x.start[0], x.shape[0])
                               .Along(1, x.start[1], x.shape[1]));
    }
    ConvolutionOptions options = options_;
    options.groups = groups;
    for (size_t i = 0; i < options.window.size(); ++i) {
      WindowAxis& axis = options.window[i];
      axis.pad_begin += box.start[i + 2] * (options.transposed ? 1 : -axis.stride);
      axis.output = box.shape[i + 2];
      if (!crops) continue;
      const int64_t first_pixel = CropToReach(axis);
      x = x.Along(i + 2, first_pixel, axis.input);
    }
    Outputs parts = {slicer(operands[0], x), slicer(operands[1], w)};
    if (HasBias()) parts.push_back(slicer(operands[2], {{first}, {count}}));
    const Value covering = Apply<ConvolutionNode>(parts, options, planes);
    return Crop(covering,
                Box::Whole(covering.shape()).Along(1, box.start[1] - first, box.shape[1]));
  }

 private:
  static constexpr int64_t kFewElements = 1 << 16;
  // No Winograd tile that holds an output reaches further from it.
  static constexpr int64_t kTileReach = 8;

  bool FitsWinograd() const {
    return !options_.transposed && Each(options_.window, &WindowAxis::kernel) == Shape{3, 3};
  }

  // Leaves the axis with the pixels that its outputs depend on, and returns the first of them.
  int64_t CropToReach(WindowAxis& axis) const {
    const int64_t halo = FitsWinograd() ? kTileReach * axis.stride * axis.dilation : 0;
    int64_t first = axis.Position(0, 0) - halo;
    int64_t last = axis.Position(axis.output - 1, axis.kernel - 1) + halo;
    if (options_.transposed) {
      first = (axis.pad_begin + 1 - axis.Span()) / axis.stride;
      last = (axis.pad_begin + axis.output - 1) / axis.stride;
    }
    first = std::clamp<int64_t>(first, 0, axis.input - 1);
    axis.input = std::clamp(last, first, axis.input - 1) - first + 1;
    axis.pad_begin += first * (options_.transposed ? -axis.stride : 1);
    return first;
  }

  int64_t ChannelStride() const { return options_.transposed ? filters_ * taps_ : taps_; }
  int64_t FilterStride() const { return options_.transposed ? taps_ : channels_ * taps_; }
  // Of a plane of the output, counted through images and filters.
  int64_t FirstInputPlane(int64_t plane) const { return plane / filters_ * channels_; }
  int64_t FirstWeight(int64_t plane) const {
    return plane % shape[1] / filters_ * filters_ * Reduction() + plane % filters_ * FilterStride();
  }

  Pairs PairsOf(int64_t output) const override {
    const Shape at = Coordinates(shape, output);
    Linked taps;
    for (size_t i = 0; i < options_.window.size(); ++i) {
      const WindowAxis& axis = options_.window[i];
      Linked along = {{}, {}};
      for (int64_t tap = 0; tap < axis.kernel; ++tap) {
        int64_t position = axis.Position(at[i + 2], tap);
        if (options_.transposed) {
          const int64_t distance = at[i + 2] - axis.Position(0, tap);
          position = distance % axis.stride == 0 ? distance / axis.stride : -1;
        }
        if (position < 0 || position >= axis.input) continue;
        along.first.push_back(position);
        along.second.push_back(tap);
      }
      taps.Cross(along, axis.input, axis.kernel);
    }
    const int64_t plane = output / out_pixels_;
    const auto over_channels = [&](int64_t first, int64_t stride, const Shape& within) {
      return Sums(Sums({first}, Multiples(channels_, stride)), within);
    };
    return {over_channels(FirstInputPlane(plane) * in_pixels_, in_pixels_, taps.first),
            over_channels(FirstWeight(plane), ChannelStride(), taps.second)};
  }

  void SumAll(Terms terms, std::span<const double> x, std::span<const double> w,
              std::span<double> out) const override {
    const std::optional<Contraction> padded = options_.transposed ? std::nullopt : OverPadding();
    // A zero of the padding must not meet an infinite weight.
    if (padded && (padded->padding.lines.empty() || std::isfinite(LargestMagnitude(w)))) {
      Contract(*padded, terms, x, w, out);
    } else {
      SumByTaps(terms, x, w, out);
    }
  }

  // With the pixels at these offsets within planes of this size, and outputs at these.
  Contraction AsContraction(int64_t plane, const Shape& pixels, const Shape& tap_steps,
                            const Shape& taps, const Shape& outputs, int64_t out_plane) const {
    const int64_t groups = options_.groups;
    Contraction contraction = {
        {Sums(Multiples(shape[0], groups * channels_ * plane), pixels),
         Sums(Multiples(channels_, plane), tap_steps),
         Sums(Multiples(shape[0], shape[1] * out_plane), outputs)},
        {Multiples(filters_, FilterStride()), Sums(Multiples(channels_, ChannelStride()), taps),
         Multiples(filters_, out_plane)}};
    for (int64_t group = 0; group < groups; ++group) {
      contraction.starts.push_back({group * channels_ * plane, group * filters_ * Reduction(),
                                    group * filters_ * out_plane});
    }
    return contraction;
  }

  // Empty where the padding is so vast that it is better skipped than stored.
  std::optional<Contraction> OverPadding() const {
    Shape sizes;
    for (const WindowAxis& axis : options_.window) {
      const int64_t end = std::max(axis.input, axis.Position(axis.output - 1, axis.kernel - 1) + 1);
      sizes.push_back(std::max<int64_t>(0, axis.pad_begin) + end);
    }
    const int64_t plane = ElementCount(sizes);
    if (plane > 4 * (in_pixels_ + out_pixels_) + 1024) return std::nullopt;
    const Shape strides = DenseStrides(sizes);
    Shape corners = {0};
    Shape steps = {0};
    Shape lines = {0};
    for (size_t i = 0; i < sizes.size(); ++i) {
      const WindowAxis& axis = options_.window[i];
      const int64_t lead = std::max<int64_t>(0, axis.pad_begin);
      for (int64_t& corner : corners) corner += (lead - axis.pad_begin) * strides[i];
      corners = Sums(corners, Multiples(axis.output, axis.stride * strides[i]));
      steps = Sums(steps, Multiples(axis.kernel, axis.dilation * strides[i]));
      for (int64_t& line : lines) line += lead * strides[i];
      if (i + 1 < sizes.size()) lines = Sums(lines, Multiples(axis.input, strides[i]));
    }
    Contraction contraction = AsContraction(plane, corners, steps, Multiples(taps_, 1),
                                            Multiples(out_pixels_, 1), out_pixels_);
    const int64_t planes = shape[0] * options_.groups * channels_;
    if (plane > in_pixels_) {
      contraction.padding = {Sums(Multiples(planes, plane), lines), planes * plane};
    }
    return contraction;
  }

  // The input pixels that one tap reads, and the output pixels that they go to.
  Linked PixelsOf(const Shape& tap) const {
    Linked pixels;
    for (size_t i = 0; i < tap.size(); ++i) {
      const WindowAxis& axis = options_.window[i];
      const bool spreads = options_.transposed;
      Linked along = {{}, {}};
      for (int64_t from = 0; from < (spreads ? axis.input : axis.output); ++from) {
        const int64_t to = axis.Position(from, tap[i]);
        if (to < 0 || to >= (spreads ? axis.output : axis.input)) continue;
        along.first.push_back(spreads ? from : to);
        along.second.push_back(spreads ? to : from);
      }
      pixels.Cross(along, axis.input, axis.output);
    }
    return pixels;
  }

  void SumByTaps(Terms terms, std::span<const double> x, std::span<const double> w,
                 std::span<double> out) const {
    const std::vector<double> x_terms = AsFactors(terms, x);
    const std::vector<double> w_terms = AsFactors(terms, w);
    const Shape kernel = Each(options_.window, &WindowAxis::kernel);
    std::ranges::fill(out, 0);
    std::vector<double> sums;
    for (int64_t tap = 0; tap < taps_; ++tap) {
      const Linked pixels = PixelsOf(Coordinates(kernel, tap));
      const int64_t count = std::ssize(pixels.first);
      if (count == 0) continue;
      sums.resize(shape[0] * shape[1] * count);
      Contract(AsContraction(in_pixels_, pixels.first, {0}, {tap}, Multiples(count, 1), count),
               Terms::kProducts, x_terms, w_terms, sums);
      for (int64_t plane = 0; plane < shape[0] * shape[1]; ++plane) {
        for (int64_t i = 0; i < count; ++i) {
          out[plane * out_pixels_ + pixels.second[i]] += sums[plane * count + i];
        }
      }
    }
  }

  // Of each plane of x. `uncropped` asks for those of the whole image.
  template <class Size>
  std::vector<double> ImageSizes(Frame& frame, bool uncropped, Size size) const {
    const std::span<const double> x = frame.Values(operands[0]);
    const Shape& of = operands[0].shape();
    std::vector<double> sizes(of[0] * of[1]);
    for (int64_t plane = 0; plane < std::ssize(sizes); ++plane) {
      if (!uncropped || !planes_) {
        sizes[plane] = size(x.subspan(plane * in_pixels_, in_pixels_));
        continue;
      }
      const Box box =
          Box::Whole(planes_.shape()).Along(0, plane / of[1], 1).Along(1, plane % of[1], 1);
      const Program whole({RegionOf(planes_, box)});
      sizes[plane] = size(Evaluation<double>(whole, frame.inputs).Output(0));
    }
    return sizes;
  }

  // For each plane of the output. A channel's size is that of its image times that of its filter.
  template <class FilterSize>
  std::vector<Reach> Reaches(Frame& frame, std::span<const double> images,
                             FilterSize filter_size) const {
    const std::span<const double> w = WeightSizes(frame);
    std::vector<Reach> reaches(shape[0] * shape[1], {.channels = channels_});
    for (int64_t plane = 0; plane < std::ssize(reaches); ++plane) {
      for (int64_t c = 0; c < channels_; ++c) {
        const double size = images[FirstInputPlane(plane) + c] *
                            filter_size(w.subspan(FirstWeight(plane) + c * ChannelStride(), taps_));
        reaches[plane].sum += size;
        reaches[plane].squares += size * size;
      }
    }
    return reaches;
  }

  TransformRule Transformed(Frame& frame, const ProductFacts& facts) const override {
    const bool winograd = frame.declared.winograd_tile && FitsWinograd();
    if (!winograd && !frame.declared.fourier) return {};
    const auto norm = [](int power) {
      return [power](std::span<const double> values) {
        double sum = 0;
        for (const double value : values) sum += power == 1 ? std::abs(value) : value * value;
        return power == 1 ? sum : std::sqrt(sum);
      };
    };
    std::vector<Reach> tiles;
    std::vector<Reach> spectra;
    if (winograd) tiles = Reaches(frame, ImageSizes(frame, false, LargestMagnitude), norm(1));
    if (frame.declared.fourier) spectra = Reaches(frame, ImageSizes(frame, true, norm(2)), norm(2));
    double points = 1;
    for (size_t i = 0; i < options_.window.size(); ++i) {
      const WindowAxis& axis = options_.window[i];
      const int64_t pixels = planes_ ? planes_.shape()[i + 2] : axis.input;
      const int64_t spread = pixels * (options_.transposed ? axis.stride : 1);
      points *= static_cast<double>(2 * (spread + 2 * axis.Span()));
    }
    const WinogradData data = {
        .granule = facts.granule,
        .largest_product = frame.LargestOf(operands[0]) * frame.LargestOf(operands[1]),
        .random_signs = facts.random_signs};
    return [=, this, &arithmetic = frame.arithmetic](int64_t output, double bias) {
      const int64_t plane = output / out_pixels_;
      return (tiles.empty() ? Spread{} : WinogradError(arithmetic, data, tiles[plane], bias)) +
             (spectra.empty() ? Spread{} : FourierError(arithmetic, spectra[plane], points));
    };
  }

  int64_t Parts() const override { return std::max(kFewParts, taps_); }
  bool SkipsZeros() const override { return options_.sparse; }

  ConvolutionOptions options_;
  Value planes_;
  // Of one group.
  int64_t channels_ = 0;
  int64_t filters_ = 0;
  int64_t taps_ = 0;
  int64_t in_pixels_ = 0;
  int64_t out_pixels_ = 0;
};

}  // namespace

Value Convolve(const Value& x, const Value& w, const ConvolutionOptions& options) {
  return Apply<ConvolutionNode>(ProductOperands(x, w, options.bias, std::nullopt), options);
}

std::vector<Loader> ConvolutionLoaders() {
  return {{"convolution", 2, 3, [](const Record& r, const Outputs& in) {
             return Apply<ConvolutionNode>(
                 in, ConvolutionOptions{.window = LoadWindow(r),
                                        .groups = r.Int("groups"),
                                        .transposed = r.Int("transposed") != 0,
                                        .sparse = r.Int("sparse") != 0});
           }}};
}

}  // namespace opcert
