// Backward convolution and pooling, which scatter each element of dy as atomics would.
#include <algorithm>
#include <cmath>

#include "backends/calibration/library/gradients/parts.h"

namespace opcert::library {
namespace {

struct Slide {
  Slide(const Run& run, int32_t axis)
      : size(run["x"].Size(2 + axis)),
        outputs(run["dy"].Size(2 + axis)),
        taps(run.Int("k", axis)),
        stride(run.Int("stride", axis)),
        dilation(run.Int("dilation", axis)),
        before(run.Int("pad", axis)),
        after(run.Int("pad", axis + 2)) {}

  int64_t At(int64_t output, int64_t tap) const {
    return output * stride + tap * dilation - before;
  }
  bool Inside(int64_t position) const { return position >= 0 && position < size; }
  int64_t Counted(int64_t output, bool padding) const {
    int64_t count = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      count += padding ? At(output, tap) < size + after : Inside(At(output, tap));
    }
    return count;
  }

  int64_t size, outputs, taps, stride, dilation, before, after;
};

struct Windows {
  explicit Windows(const Run& run) : rows(run, 0), columns(run, 1) {}

  int64_t Pixels() const { return rows.size * columns.size; }
  int64_t Count() const { return rows.outputs * columns.outputs; }
  int64_t Taps() const { return rows.taps * columns.taps; }
  // Calls visit(tap, pixel) for each real element of a window.
  template <class Visit>
  void ForEachTap(int64_t window, Visit visit) const {
    for (int64_t i = 0; i < rows.taps; ++i) {
      const int64_t row = rows.At(window / columns.outputs, i);
      for (int64_t j = 0; j < columns.taps && rows.Inside(row); ++j) {
        const int64_t column = columns.At(window % columns.outputs, j);
        if (columns.Inside(column)) visit(i * columns.taps + j, row * columns.size + column);
      }
    }
  }

  Slide rows;
  Slide columns;
};

void Conv2dBackward(Run& run) {
  const Array& x = run["x"];
  const Array& w = run["w"];
  const Array& dy = run["dy"];
  Array& dx = run.Out(0);
  Array& dw = run.Out(1);
  const Windows windows(run);
  const int64_t channels = w.Size(1);
  const int64_t filters = w.Size(0) / run.Int("groups");
  // Where the windows leave input over, this takes the padding to be that much smaller.
  Windows of_dx = windows;
  for (Slide* axis : {&of_dx.rows, &of_dx.columns}) {
    const int64_t left_over =
        axis->size + axis->after - axis->At(axis->outputs - 1, axis->taps - 1);
    if (run.Faulty("conv_dx_no_output_padding")) axis->size -= left_over - 1;
  }
  const bool regroups = run.Faulty("conv_dw_groups_interleaved");
  for (int64_t plane = 0; plane < dy.Count(0, 2); ++plane) {
    const int64_t filter = plane % w.Size(0);
    const int64_t image = plane / w.Size(0) * x.Size(1);
    const int64_t first = image + filter / filters * channels;
    const int64_t read = regroups ? image + filter % run.Int("groups") * channels : first;
    for (int64_t window = 0; window < windows.Count(); ++window) {
      const float gradient = dy(plane * windows.Count() + window);
      Accumulate(run.Out(2)[filter], gradient);
      windows.ForEachTap(window, [&](int64_t tap, int64_t pixel) {
        const bool reached = pixel / windows.columns.size < of_dx.rows.size &&
                             pixel % windows.columns.size < of_dx.columns.size;
        for (int64_t c = 0; c < channels; ++c) {
          const int64_t weight = (filter * channels + c) * windows.Taps() + tap;
          if (reached) Accumulate(dx[(first + c) * windows.Pixels() + pixel], gradient * w(weight));
          Accumulate(dw[weight], gradient * x((read + c) * windows.Pixels() + pixel));
        }
      });
    }
  }
}

void MaxPool2dBackward(Run& run) {
  const Array& x = run["x"];
  const Array& dy = run["dy"];
  Array& dx = run.Out();
  const Windows windows(run);
  // A gathering kernel looks only at the windows whose span could hold the pixel.
  const int64_t step =
      run.Faulty("maxpool_dx_row_dilation") ? windows.rows.dilation : windows.columns.dilation;
  for (int64_t i = 0; i < dy.Count(); ++i) {
    const int64_t plane = i / windows.Count() * windows.Pixels();
    const int64_t window = i % windows.Count();
    int64_t winner = -1;
    windows.ForEachTap(window, [&](int64_t /*tap*/, int64_t pixel) {
      const float value = x(plane + pixel);
      if (winner < 0 || value > x(plane + winner) || std::isnan(value)) winner = pixel;
    });
    const int64_t reach =
        winner % windows.columns.size - windows.columns.At(window % windows.columns.outputs, 0);
    if (reach > (windows.columns.taps - 1) * step) continue;
    if (run.Faulty("maxpool_dx_assigns")) dx[plane + winner] = 0;
    Accumulate(dx[plane + winner], dy(i));
    if (!run.Faulty("maxpool_dx_every_tie")) continue;
    windows.ForEachTap(window, [&](int64_t /*tap*/, int64_t pixel) {
      if (pixel != winner && x(plane + pixel) == x(plane + winner)) {
        Accumulate(dx[plane + pixel], dy(i));
      }
    });
  }
}

void AvgPool2dBackward(Run& run) {
  const Array& dy = run["dy"];
  Array& dx = run.Out();
  const Windows windows(run);
  const bool padding = run.Int("count_pad") != 0;
  for (int64_t i = 0; i < dy.Count(); ++i) {
    const int64_t window = i % windows.Count();
    int64_t divisor = windows.rows.Counted(window / windows.columns.outputs, padding) *
                      windows.columns.Counted(window % windows.columns.outputs, padding);
    if (padding && run.Faulty("avgpool_dx_counts_overhang")) divisor = windows.Taps();
    const float share = dy(i) / static_cast<float>(divisor);
    windows.ForEachTap(window, [&](int64_t /*tap*/, int64_t pixel) {
      Accumulate(dx[i / windows.Count() * windows.Pixels() + pixel], share);
    });
  }
}

}  // namespace

Family WindowGradients() {
  return {.kernels = {{"conv2d_backward", Conv2dBackward},
                      {"maxpool2d_backward", MaxPool2dBackward},
                      {"avgpool2d_backward", AvgPool2dBackward}},
          .faults = {
              {"conv_dx_no_output_padding", "conv2d_backward",
               "where the stride leaves input over, dx is sized from dy and loses its last rows",
               "https://github.com/flagos-ai/FlagGems/pull/1576"},
              {"conv_dw_groups_interleaved", "conv2d_backward",
               "with groups, dw pairs filters with the channels of other groups",
               "https://github.com/pytorch/pytorch/issues/51430"},
              {"maxpool_dx_row_dilation", "maxpool2d_backward",
               "the search for a pixel's windows takes the rows' dilation for the columns too",
               "https://github.com/tracel-ai/burn/pull/4466"},
              {"maxpool_dx_assigns", "maxpool2d_backward",
               "a pixel that wins several windows keeps only the last one's gradient",
               "https://github.com/jmschrei/tangermeme/pull/95"},
              {"maxpool_dx_every_tie", "maxpool2d_backward",
               "each of several equal maxima gets the whole gradient",
               "https://github.com/Theano/Theano/issues/5248"},
              {"avgpool_dx_counts_overhang", "avgpool2d_backward",
               "with ceil and count_pad, a window that overhangs is divided by all its taps",
               "https://github.com/pytorch/pytorch/issues/198119"},
          }};
}

}  // namespace opcert::library
