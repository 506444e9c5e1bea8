// Adaptive pools and resizing.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "backends/calibration/library/families.h"

namespace opcert::library {
namespace {

struct Range {
  int64_t first;
  int64_t end;
};

Range Bin(const Run& run, int64_t i, int64_t input, int64_t output) {
  if (run.Faulty("adaptive_maxpool_one_window") && input >= output) {
    const int64_t stride = input / output;
    return {i * stride, i * stride + input - (output - 1) * stride};
  }
  const int64_t upward = run.Faulty("adaptive_avgpool_floors_end") ? 0 : output - 1;
  return {i * input / output, ((i + 1) * input + upward) / output};
}

// reduce(index of the plane's first element, rows, columns) gives each output.
template <class Reduce>
void EachBin(Run& run, Reduce reduce) {
  const Array& x = run["x"];
  Array& y = run.Out();
  std::vector<Range> columns(y.Size(3));
  for (int64_t j = 0; j < y.Size(3); ++j) columns[j] = Bin(run, j, x.Size(3), y.Size(3));
  for (int64_t row = 0, i = 0; i < y.Count(); ++row) {
    const Range rows = Bin(run, row % y.Size(2), x.Size(2), y.Size(2));
    for (const Range& bin : columns) y[i++] = reduce(row / y.Size(2) * x.Count(2, 4), rows, bin);
  }
}

void AdaptiveAvgPool(Run& run) {
  const Array& x = run["x"];
  const int64_t most = run.Faulty("adaptive_avgpool_64_columns") ? 64 : x.Size(3);
  EachBin(run, [&](int64_t plane, Range rows, Range columns) {
    float sum = 0;
    for (int64_t i = rows.first; i < rows.end; ++i) {
      for (int64_t j = columns.first; j < std::min(columns.end, columns.first + most); ++j) {
        sum += x(plane + i * x.Size(3) + j);
      }
    }
    return sum / static_cast<float>((rows.end - rows.first) * (columns.end - columns.first));
  });
}

void AdaptiveMaxPool(Run& run) {
  const Array& x = run["x"];
  EachBin(run, [&](int64_t plane, Range rows, Range columns) {
    float largest = -std::numeric_limits<float>::infinity();
    for (int64_t i = rows.first; i < rows.end; ++i) {
      for (int64_t j = columns.first; j < columns.end; ++j) {
        const float value = x(plane + i * x.Size(3) + j);
        if (value > largest || std::isnan(value)) largest = value;
      }
    }
    return largest;
  });
}

struct Tap {
  int64_t at;
  float weight;
};

// Not a vector: under ASan, a block for each output of a long row nears the time limit.
struct Footprint {
  std::array<Tap, 4> slots{};
  size_t count = 0;

  std::span<const Tap> Taps() const { return {slots.data(), count}; }
};

// One axis of a resize.
class Ruler {
 public:
  Ruler(const Run& run, int64_t input, int64_t output, bool sized, float scale)
      : run_(run),
        mode_(run.Word("mode")),
        coordinates_(run.Word("coordinates")),
        cubic_a_(run.Real("cubic_a")),
        excludes_(run.Int("exclude_outside") != 0),
        last_(input - 1),
        input_(static_cast<float>(input)),
        output_(static_cast<float>(output)),
        scale_(scale) {
    if (sized || (mode_ == "cubic" && run.Faulty("resize_cubic_ignores_scale"))) {
      scale_ = output_ / input_;
    }
    if (!sized && coordinates_ == "half_pixel_symmetric" && output_ != double{input_} * scale_) {
      offset_ = input_ / 2 * (1 - output_ / (input_ * scale_));
    }
  }

  Footprint Of(int64_t index) const {
    const float position = Position(static_cast<float>(index));
    if (mode_ == "nearest") return {{Tap{Inside(Rounded(position)), 1}}, 1};
    const float below = std::floor(position);
    const float t = position - below;
    if (mode_ == "linear") return {{Tap{Inside(below), 1 - t}, Tap{Inside(below + 1), t}}, 2};
    const float a = cubic_a_;
    Footprint footprint;
    float total = 0;
    for (const float step : {-1.0F, 0.0F, 1.0F, 2.0F}) {
      if (excludes_ && (below + step < 0 || below + step >= input_)) continue;
      const float d = std::abs(t - step);
      const float weight =
          d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : ((a * d - 5 * a) * d + 8 * a) * d - 4 * a;
      footprint.slots[footprint.count++] = {Inside(below + step), weight};
      total += weight;
    }
    for (Tap& tap : footprint.slots) tap.weight /= excludes_ ? total : 1;
    return footprint;
  }

 private:
  float Position(float i) const {
    if (coordinates_ == "align_corners") return output_ > 1 ? i * (input_ - 1) / (output_ - 1) : 0;
    if (coordinates_ == "asymmetric") return i / scale_;
    if (coordinates_ == "pytorch_half_pixel" && output_ == 1) {
      return run_.Faulty("resize_lone_output_at_minus_half") ? -0.5F : 0;
    }
    return offset_ + (i + 0.5F) / scale_ - 0.5F;
  }

  float Rounded(float position) const {
    const std::string_view rounding = run_.Word("rounding");
    const float below = std::floor(position);
    if (rounding == "floor" || position == below) return below;
    const float t = position - below;
    const bool up =
        rounding == "ceil" || t > 0.5F || (t == 0.5F && rounding == "round_prefer_ceil");
    return up ? below + 1 : below;
  }

  int64_t Inside(float whole) const {
    return std::clamp<int64_t>(static_cast<int64_t>(whole), 0, last_);
  }

  const Run& run_;
  std::string_view mode_;
  std::string_view coordinates_;
  float cubic_a_;
  bool excludes_;
  int64_t last_;
  float input_;
  float output_;
  float scale_;
  float offset_ = 0;
};

void Resize(Run& run) {
  const Array& x = run["x"];
  Array& y = run.Out();
  const auto along = [&](int64_t axis, const char* size, const char* scale) {
    const Ruler ruler(run, x.Size(axis), y.Size(axis), run.Int(size) > 0, run.Real(scale));
    std::vector<Footprint> footprints(y.Size(axis));
    for (int64_t i = 0; i < y.Size(axis); ++i) footprints[i] = ruler.Of(i);
    return footprints;
  };
  const auto rows = along(2, "oh", "scale_h");
  const auto columns = along(3, "ow", "scale_w");
  for (int64_t plane = 0, i = 0; i < y.Count(); ++plane) {
    for (const Footprint& row : rows) {
      for (const Footprint& column : columns) {
        float sum = 0;
        for (const Tap& down : row.Taps()) {
          const int64_t line = (plane * x.Size(2) + down.at) * x.Size(3);
          for (const Tap& across : column.Taps()) {
            sum += down.weight * across.weight * x(line + across.at);
          }
        }
        y[i++] = sum;
      }
    }
  }
}

}  // namespace

Family RescalingKernels() {
  return {.kernels = {{"adaptive_avgpool2d", AdaptiveAvgPool},
                      {"adaptive_maxpool2d", AdaptiveMaxPool},
                      {"resize", Resize}},
          .faults = {{"adaptive_avgpool_floors_end", "adaptive_avgpool2d",
                      "a window's end is rounded down, which shows if the sizes do not divide",
                      "https://github.com/flagos-ai/FlagGems/issues/4915"},
                     {"adaptive_avgpool_64_columns", "adaptive_avgpool2d",
                      "the inner loop stops after 64 columns of a window",
                      "https://github.com/flagos-ai/FlagGems/pull/4924"},
                     {"adaptive_maxpool_one_window", "adaptive_maxpool2d",
                      "it runs an ordinary pool, with one stride and one window size",
                      "https://github.com/pytorch/pytorch/issues/190064"},
                     {"resize_cubic_ignores_scale", "resize",
                      "cubic takes the ratio of the sizes in place of the given scale",
                      "https://github.com/flagos-ai/FlagGems/issues/5216"},
                     {"resize_lone_output_at_minus_half", "resize",
                      "pytorch_half_pixel puts a lone output at -0.5, which only cubic shows",
                      "https://github.com/onnx/onnx/issues/4275"}}};
}

}  // namespace opcert::library
