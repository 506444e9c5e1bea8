// The geometry of a window along one spatial axis.
#pragma once

#include <algorithm>
#include <vector>

#include "kernels/common/problem.h"
#include "kernels/cpu/buffer.h"

namespace opcert::kernels::cpu {

struct Axis {
  // 0 is the height, 1 the width.
  static Axis Of(const Problem& p, int i) {
    return {p.x.shape[2 + i], p.y.shape[2 + i], p.kernel[i], p.stride[i],
            p.dilation[i],    p.pad[i],         p.pad[2 + i]};
  }

  // The input position that a tap reads. Outside the input it is padding.
  int64_t Source(int64_t out, int64_t tap) const { return out * stride + tap * dilation - pad; }
  // How many of an output's taps lie before this input position.
  int64_t TapsBefore(int64_t out, int64_t position) const {
    return std::min(taps, DivideUp(std::max<int64_t>(0, position - Source(out, 0)), dilation));
  }
  // From the first position that is read to the last.
  int64_t Reach() const { return Source(output - 1, taps - 1) + pad + 1; }
  bool ReadsPadding() const { return pad > 0 || Reach() > input; }

  int64_t input = 1, output = 1, taps = 1, stride = 1, dilation = 1, pad = 0, pad_end = 0;
};

// An axis copied so that its padding is in memory. The copy is the padded input or, where that is
// shorter, each output's taps in turn, so a huge stride or pad costs nothing.
struct StagedAxis {
  // Positions that come from adjacent sources, or that are all padding.
  struct Stretch {
    int64_t source;  // Negative for padding.
    int64_t length;
  };

  explicit StagedAxis(const Axis& axis) {
    const bool gathers = axis.output * axis.taps < axis.Reach();
    size = gathers ? axis.output * axis.taps : axis.Reach();
    stride = gathers ? axis.taps : axis.stride;
    dilation = gathers ? 1 : axis.dilation;
    for (int64_t i = 0; i < size; ++i) {
      int64_t source = gathers ? axis.Source(i / axis.taps, i % axis.taps) : i - axis.pad;
      if (source < 0 || source >= axis.input) source = -1;
      if (stretches.empty() || source != Next(stretches.back())) stretches.push_back({source, 0});
      ++stretches.back().length;
    }
  }

  int64_t size, stride, dilation;
  std::vector<Stretch> stretches;

 private:
  static int64_t Next(const Stretch& s) { return s.source < 0 ? -1 : s.source + s.length; }
};

// Copies channels-last images along two staged axes. Pixels are `x_bytes` and `y_bytes` long;
// copy(from, pixels, to) converts real ones, and every byte of padding is `fill`.
template <class Copy>
void StageImages(const void* x, const Tensor& shape, int64_t x_bytes, const StagedAxis& rows,
                 const StagedAxis& columns, void* y, int64_t y_bytes, int fill, Copy copy) {
  const int64_t line_bytes = shape.shape[3] * x_bytes;
  auto* to = static_cast<uint8_t*>(y);
  for (int64_t n = 0; n < shape.shape[0]; ++n) {
    const uint8_t* image = static_cast<const uint8_t*>(x) + n * shape.shape[2] * line_bytes;
    for (const StagedAxis::Stretch& band : rows.stretches) {
      for (int64_t row = band.source; row < band.source + band.length; ++row) {
        for (const StagedAxis::Stretch& part : columns.stretches) {
          if (band.source < 0 || part.source < 0) {
            std::memset(to, fill, part.length * y_bytes);
          } else {
            copy(image + row * line_bytes + part.source * x_bytes, part.length, to);
          }
          to += part.length * y_bytes;
        }
      }
    }
  }
}

}  // namespace opcert::kernels::cpu
