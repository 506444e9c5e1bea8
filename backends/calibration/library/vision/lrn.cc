#include <algorithm>
#include <cmath>

#include "backends/calibration/library/families.h"

namespace opcert::library {
namespace {

void Lrn(Run& run) {
  const Array& x = run["x"];
  Array& y = run.Out();
  const int64_t size = run.Int("size");
  const int64_t pixels = x.Count(2, 4);
  const float share = run.Real("alpha") / static_cast<float>(size);
  const float bias = run.Real("bias");
  const float beta = run.Real("beta");
  // The first window is filled without a look at the number of channels.
  const int64_t channels =
      run.Faulty("lrn_window_past_channels") ? std::max(x.Size(1), size / 2) : x.Size(1);
  for (int64_t i = 0; i < y.Count(); ++i) {
    const int64_t channel = i / pixels % x.Size(1);
    const int64_t last = std::min(channel + size / 2, channels - 1);
    float sum = 0;
    for (int64_t c = std::max<int64_t>(channel - (size - 1) / 2, 0); c <= last; ++c) {
      const int64_t at = i + (c - channel) * pixels;
      if (at < x.Count()) sum += x(at) * x(at);
    }
    y[i] = x(i) * std::pow(bias + share * sum, -beta);
  }
}

}  // namespace

Family LrnKernels() {
  return {
      .kernels = {{"lrn", Lrn}},
      .faults = {{"lrn_window_past_channels", "lrn",
                  "a window whose half is longer than the channels reads on into the next image",
                  "https://github.com/BVLC/caffe/issues/1864"}}};
}

}  // namespace opcert::library
