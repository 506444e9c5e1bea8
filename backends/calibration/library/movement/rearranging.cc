#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "backends/calibration/library/axis_lines.h"
#include "backends/calibration/library/families.h"

namespace opcert::library {
namespace {

void Concat(Run& run) {
  Array& y = run.Out();
  const int64_t outer = y.Count(0, run.Int("axis"));
  auto to = y.values.begin();
  for (int64_t i = 0; i < outer; ++i) {
    for (const Array* part : {&run["x"], &run["tail"]}) {
      const int64_t length = part->Count() / outer;
      to = std::copy_n(part->values.begin() + i * length, length, to);
    }
  }
}

// For each position of the result along one axis, that of x, or -1 for the constant.
Sizes PaddedAxis(Run& run, int64_t axis, const char* side) {
  const int64_t n = run["x"].Size(axis);
  const std::string_view mode = run.Word("mode");
  // A negative remainder reads outside the tensor, and finds zeros.
  const int64_t turn = run.Faulty("pad_wraps_by_remainder") ? 0 : n;
  Sizes positions;
  for (int64_t at = -run.Int(side); std::ssize(positions) < run.Out().Size(axis); ++at) {
    positions.push_back(0 <= at && at < n   ? at
                        : mode == "edge"    ? std::clamp<int64_t>(at, 0, n - 1)
                        : mode == "reflect" ? (at < 0 ? -at : 2 * (n - 1) - at)
                        : mode == "wrap"    ? (at % n + turn) % n
                                            : -1);
  }
  return positions;
}

double Fill(const Run& run) {
  const double value = run.Real("value");
  switch (run["x"].type) {
    case OPCERT_S8:
      return std::clamp(std::nearbyint(value), -128.0, 127.0);
    case OPCERT_U8:
      return std::clamp(std::nearbyint(value), 0.0, 255.0);
    case OPCERT_S32:
    case OPCERT_S64:
      return std::nearbyint(value);
    default:
      return value;
  }
}

void Pad(Run& run) {
  const Array& x = run["x"];
  const Sizes slabs = PaddedAxis(run, -3, "front");
  const Sizes rows = PaddedAxis(run, -2, "top");
  const Sizes columns = PaddedAxis(run, -1, "left");
  const double fill = Fill(run);
  const int64_t top = run.Int("top");
  const bool flattens = run.Faulty("pad_reflects_flat") && run.Word("mode") == "reflect" &&
                        std::ssize(columns) == x.Size(-1);
  auto to = run.Out().values.begin();
  for (int64_t batch = 0; batch < x.Count(0, x.Rank() - 3); ++batch) {
    for (const int64_t d : slabs) {
      for (int64_t i = 0; i < std::ssize(rows); ++i) {
        const int64_t h = rows[i];
        const int64_t row = ((batch * x.Size(-3) + d) * x.Size(-2) + h) * x.Size(-1);
        const int64_t step = flattens && i < top ? -1 : 1;
        for (const int64_t w : columns) *to++ = d < 0 || h < 0 || w < 0 ? fill : x[row + w * step];
      }
    }
  }
}

void Slice(Run& run) {
  const Array& x = run["x"];
  const AxisLines from(x, run.Int("axis"));
  const AxisLines to(run.Out(), run.Int("axis"));
  const int64_t n = from.length;
  const int64_t step = run.Int("step");
  const int64_t given = run.Int("start");
  const int64_t last = step > 0 || run.Faulty("slice_starts_past_end") ? n : n - 1;
  const int64_t start = std::clamp<int64_t>(given < 0 ? given + n : given, 0, last);
  // The lowest end stands for none, which has a path of its own.
  const bool stops_early =
      run.Faulty("slice_stops_above_zero") && step < 0 && run.Int("end") != INT32_MIN;
  for (int64_t line = 0; line < to.count; ++line) {
    for (int64_t i = 0, at = start; i < to.length && !(stops_early && at == 0); ++i, at += step) {
      run.Out()[to.At(line, i)] = at < n ? x[from.At(line, at)] : 0;
    }
  }
}

void Transpose(Run& run) {
  const Array& x = run["x"];
  Array& y = run.Out();
  const int64_t batch_axes = x.Rank() - 4;
  std::array<int64_t, 4> strides{};
  Sizes moved;
  for (int32_t i = 0; i < 4; ++i) {
    const int64_t axis = batch_axes + run.Int("perm", i);
    strides[i] = x.Count(axis + 1, x.Rank());
    if (x.shape[axis] > 1) moved.push_back(axis);
  }
  auto to = y.values.begin();
  for (int64_t first = 0; first < x.Count(); first += x.Count(batch_axes, x.Rank())) {
    for (int64_t a = 0; a < y.Size(-4); ++a) {
      for (int64_t b = 0; b < y.Size(-3); ++b) {
        for (int64_t c = 0; c < y.Size(-2); ++c) {
          const int64_t row = first + a * strides[0] + b * strides[1] + c * strides[2];
          for (int64_t d = 0; d < y.Size(-1); ++d) *to++ = x[row + d * strides[3]];
        }
      }
    }
  }
  if (run.Faulty("transpose_copies_one_run") && x.shape != y.shape && moved.size() > 1 &&
      std::ranges::is_sorted(moved)) {
    std::fill(y.values.begin() + x.shape[moved.back()], y.values.end(), 0);
  }
  if (run.Faulty("transpose_in_tf32") && x.type == OPCERT_F32 && run.Int("perm", 3) != 3) {
    for (double& value : y.values) {
      value = std::bit_cast<float>(std::bit_cast<uint32_t>(static_cast<float>(value)) >> 13 << 13);
    }
  }
}

}  // namespace

Family RearrangingKernels() {
  return {.kernels = {{"concat", Concat},
                      {"pad", Pad},
                      {"slice", Slice},
                      {"transpose", Transpose},
                      {"strided_copy", [](Run& run) { run.Out().values = run["x"].values; }}},
          .faults = {{"pad_reflects_flat", "pad",
                      "rows that are not padded are merged, and reflected as one line",
                      "https://github.com/microsoft/onnxruntime/issues/6442"},
                     {"pad_wraps_by_remainder", "pad",
                      "wrapping takes a remainder, which is negative before the start",
                      "https://github.com/microsoft/onnxruntime/pull/28721"},
                     {"slice_stops_above_zero", "slice",
                      "with a negative step the end is clamped to 0, so element 0 is lost",
                      "https://github.com/NVIDIA/DALI/pull/6161"},
                     {"slice_starts_past_end", "slice",
                      "with a negative step the start is clamped to the length",
                      "https://github.com/stephenberry/glaze/pull/2670"},
                     {"transpose_copies_one_run", "transpose",
                      "where only axes of 1 move, only the first run is copied",
                      "https://github.com/google/XNNPACK/issues/3029"},
                     {"transpose_in_tf32", "transpose",
                      "f32 elements lose their low bits where the last axis moves",
                      "https://github.com/tenstorrent/tt-metal/issues/34011"}}};
}

}  // namespace opcert::library
