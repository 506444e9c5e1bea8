// Convolutions and pools, over any number of axes.
#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/calibration/library/families.h"

namespace opcert::library {
namespace {

// Slides over the axes of an image from 2 on.
class Window {
 public:
  struct Tap {
    int64_t number;  // In the kernel.
    int64_t pixel;   // In a plane of the image.
  };

  Window(const Run& run, const Array& image, Sizes of_kernel)
      : sizes(image.shape.begin() + 2, image.shape.end()), kernel(std::move(of_kernel)) {
    const auto axes = static_cast<int32_t>(sizes.size());
    for (int32_t axis = 0; axis < axes; ++axis) {
      stride.push_back(run.Int("stride", axis));
      dilation.push_back(run.Int("dilation", axis));
      before.push_back(run.Int("pad", axis));
      after.push_back(run.Int("pad", axes + axis));
    }
  }

  // Where the window starts along each axis, for this pixel of `places`.
  Sizes Start(const Array& places, int64_t pixel) const {
    Sizes start(sizes.size());
    for (size_t axis = sizes.size(); axis-- > 0; pixel /= places.shape[axis + 2]) {
      start[axis] = pixel % places.shape[axis + 2] * stride[axis] - before[axis];
    }
    return start;
  }

  // Those that lie on the image.
  std::vector<Tap> Taps(const Sizes& start) const {
    std::vector<Tap> taps = {{0, 0}};
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      std::vector<Tap> longer;
      for (const Tap& outer : taps) {
        for (int64_t tap = 0; tap < kernel[axis]; ++tap) {
          const int64_t at = start[axis] + tap * dilation[axis];
          if (at < 0 || at >= sizes[axis]) continue;
          longer.push_back({outer.number * kernel[axis] + tap, outer.pixel * sizes[axis] + at});
        }
      }
      taps = std::move(longer);
    }
    return taps;
  }

  Sizes sizes, kernel, stride, dilation, before, after;
};

int64_t Pixels(const Array& image) { return image.Count(2, image.Rank()); }
Sizes KernelOf(const Array& weight) { return {weight.shape.begin() + 2, weight.shape.end()}; }

void Convolution(Run& run) {
  const Array& x = run["x"];
  const Array& w = run["weight"];
  const Array* bias = run.Has("bias") ? &run["bias"] : nullptr;
  Array& y = run.Out();
  const Window window(run, x, KernelOf(w));
  const int64_t channels = w.Size(1);
  const int64_t filters = y.Size(1) / run.Int("groups");
  const int64_t in_pixels = Pixels(x);
  const int64_t out_pixels = Pixels(y);
  const int64_t kernel_size = Pixels(w);
  const int64_t wrap = run.Faulty("conv_filter_index_16_bits") ? 1 << 16 : y.Size(1);
  for (int64_t pixel = 0; pixel < out_pixels; ++pixel) {
    const std::vector<Window::Tap> taps = window.Taps(window.Start(y, pixel));
    for (int64_t plane = 0; plane < y.Size(0) * y.Size(1); ++plane) {
      const int64_t filter = plane % y.Size(1);
      float sum = bias ? (*bias)(filter) : 0;
      for (int64_t c = 0; c < channels; ++c) {
        const int64_t from = (plane / filters * channels + c) * in_pixels;
        const int64_t weights = (filter * channels + c) * kernel_size;
        for (const auto& [number, at] : taps) sum += x(from + at) * w(weights + number);
      }
      y[(plane - filter + filter % wrap) * out_pixels + pixel] = sum;
    }
  }
}

void TransposedConvolution(Run& run) {
  const Array& x = run["x"];
  const Array& w = run["weight"];
  Array& y = run.Out();
  Window window(run, y, KernelOf(w));
  if (run.Faulty("conv_transpose_ignores_dilation")) std::ranges::fill(window.dilation, 1);
  if (run.Faulty("conv_transpose1d_ignores_stride")) window.stride[0] = 1;
  const int64_t channels = x.Size(1) / run.Int("groups");
  const int64_t filters = w.Size(1);
  const int64_t in_pixels = Pixels(x);
  const int64_t out_pixels = Pixels(y);
  const int64_t kernel_size = Pixels(w);
  for (int64_t pixel = 0; pixel < in_pixels; ++pixel) {
    const std::vector<Window::Tap> taps = window.Taps(window.Start(x, pixel));
    for (int64_t plane = 0; plane < x.Size(0) * x.Size(1); ++plane) {
      const float value = x(plane * in_pixels + pixel);
      for (int64_t filter = 0; filter < filters; ++filter) {
        const int64_t to = (plane / channels * filters + filter) * out_pixels;
        const int64_t weights = (plane % x.Size(1) * filters + filter) * kernel_size;
        for (const auto& [number, at] : taps) y[to + at] = y(to + at) + value * w(weights + number);
      }
    }
  }
  if (!run.Has("bias")) return;
  const Array& bias = run["bias"];
  for (int64_t i = 0; i < y.Count(); ++i) y[i] = y(i) + bias(i / out_pixels % y.Size(1));
}

Window PoolWindow(const Run& run) {
  Sizes kernel;
  for (int32_t axis = 0; axis + 2 < run["x"].Rank(); ++axis) kernel.push_back(run.Int("k", axis));
  return {run, run["x"], kernel};
}

void MaxPool(Run& run) {
  const Array& x = run["x"];
  Array& y = run.Out();
  const Window window = PoolWindow(run);
  const int64_t in_pixels = Pixels(x);
  const int64_t out_pixels = Pixels(y);
  for (int64_t pixel = 0; pixel < out_pixels; ++pixel) {
    Sizes start = window.Start(y, pixel);
    std::vector<Window::Tap> taps = window.Taps(start);
    if (run.Faulty("maxpool_clamps_dilated_start")) {
      Window clipped = window;
      for (size_t axis = 0; axis < start.size(); ++axis) {
        const int64_t last = start[axis] + (window.kernel[axis] - 1) * window.dilation[axis];
        start[axis] = std::max<int64_t>(start[axis], 0);
        clipped.kernel[axis] = (last - start[axis]) / window.dilation[axis] + 1;
      }
      taps = clipped.Taps(start);
    }
    for (int64_t plane = 0; plane < y.Size(0) * y.Size(1); ++plane) {
      float largest = -std::numeric_limits<float>::infinity();
      for (const Window::Tap& tap : taps) {
        const float value = x(plane * in_pixels + tap.pixel);
        if (value > largest || std::isnan(value)) largest = value;
      }
      y[plane * out_pixels + pixel] = largest;
    }
  }
}

// The taps on the image or its padding.
int64_t PaddedCount(const Run& run, const Window& window, const Sizes& start) {
  Sizes after = window.after;
  // Read as if the amounts came in pairs, an axis at a time.
  if (run.Faulty("avgpool3d_wrong_end_pads")) after = {window.before[1], window.after[0], after[2]};
  const bool overhang_counts = run.Faulty("avgpool_counts_overhang");
  int64_t count = 1;
  for (size_t axis = 0; axis < start.size(); ++axis) {
    const int64_t room = window.sizes[axis] + after[axis] - start[axis];
    const int64_t fitting = (room + window.dilation[axis] - 1) / window.dilation[axis];
    count *= overhang_counts ? window.kernel[axis] : std::min(fitting, window.kernel[axis]);
  }
  return count;
}

void AvgPool(Run& run) {
  const Array& x = run["x"];
  Array& y = run.Out();
  const Window window = PoolWindow(run);
  const bool counts_pad = run.Int("count_pad") != 0;
  const int64_t in_pixels = Pixels(x);
  const int64_t out_pixels = Pixels(y);
  for (int64_t pixel = 0; pixel < out_pixels; ++pixel) {
    const Sizes start = window.Start(y, pixel);
    const std::vector<Window::Tap> taps = window.Taps(start);
    const int64_t count = counts_pad ? PaddedCount(run, window, start) : std::ssize(taps);
    for (int64_t plane = 0; plane < y.Size(0) * y.Size(1); ++plane) {
      float sum = 0;
      for (const Window::Tap& tap : taps) sum += x(plane * in_pixels + tap.pixel);
      y[plane * out_pixels + pixel] = sum / static_cast<float>(count);
    }
  }
}

}  // namespace

Family WindowKernels() {
  return {.kernels = {{"conv1d", Convolution},
                      {"conv3d", Convolution},
                      {"conv_transpose1d", TransposedConvolution},
                      {"conv_transpose3d", TransposedConvolution},
                      {"maxpool1d", MaxPool},
                      {"maxpool3d", MaxPool},
                      {"avgpool1d", AvgPool},
                      {"avgpool3d", AvgPool}},
          .faults = {{"conv_filter_index_16_bits", "conv1d",
                      "filters from 65,536 on are written over the first ones",
                      "https://github.com/pytorch/pytorch/issues/129207"},
                     {"conv_transpose_ignores_dilation", "conv_transpose1d conv_transpose3d",
                      "a dilated kernel is spread as if it were dense",
                      "https://github.com/pytorch/pytorch/issues/1565"},
                     {"conv_transpose1d_ignores_stride", "conv_transpose1d",
                      "the stride sizes the output, but does not move the window",
                      "https://github.com/pytorch/pytorch/issues/82711"},
                     {"maxpool_clamps_dilated_start", "maxpool1d maxpool3d",
                      "a dilated window that starts in the padding is moved to 0, off its grid",
                      "https://github.com/microsoft/onnxruntime/issues/29637"},
                     {"avgpool_counts_overhang", "avgpool1d avgpool3d",
                      "with ceil and count_pad, what hangs over the padding is counted too",
                      "https://github.com/sonos/tract/pull/2851"},
                     {"avgpool3d_wrong_end_pads", "avgpool3d",
                      "with count_pad, two axes take their end padding from the wrong entries",
                      "https://github.com/microsoft/onnxruntime/pull/27375"}}};
}

}  // namespace opcert::library
