#include <cmath>

#include "reference/primitives/products/resample.h"
#include "reference/program/node.h"
#include "reference/spec/op_spec.h"

namespace opcert {
namespace {

// Beyond this, f32 coordinates are too coarse to judge.
constexpr int64_t kLongestAxis = 1 << 19;
// A kernel rounds the scale, perhaps its reciprocal, a product and a sum, all in f32.
constexpr double kCoordinateError = 4 * 0x1p-24;

bool IsPowerOfTwo(double value) { return value == Pow2(Exponent(value)); }

// Where each output of one axis lies in x. It has the given size, or else follows from `scale`.
ResampleAxis Coordinates(std::string_view mode, int64_t input, int64_t given, double scale) {
  const bool corners = mode == "align_corners";
  Check(scale == 1 || (given == 0 && !corners),
        "a scale goes with neither a size nor align_corners");
  const auto length = static_cast<double>(input);
  const double unrounded = given > 0 ? static_cast<double>(given) : length * scale;
  const double count = std::floor(unrounded);
  Check(count >= 1 && count <= kLongestAxis, "an axis would have {} elements", count);
  // Engines multiply in f32 or in f64, and ONNX's text does not say which.
  Check(std::floor(static_cast<float>(unrounded)) == count,
        "rounding decides whether an axis has {} or {} elements, so give its size", count,
        count + 1);
  if (count == 1 && (corners || mode == "pytorch_half_pixel")) return {{0}, {0}};

  const double from = corners ? length - 1 : length;
  const double to = corners ? count - 1 : unrounded;
  const double half = corners || mode == "asymmetric" ? 0 : 0.5;
  const bool centred = mode == "half_pixel_symmetric" && count != unrounded;
  const double offset = centred ? length / 2 * (1 - count / unrounded) : 0;
  // Then no way of writing it rounds, so a tie must go the stated way.
  const bool exact = !centred && IsPowerOfTwo(from / to) && from * count <= 0x1p23;
  ResampleAxis axis;
  for (int64_t i = 0; i < static_cast<int64_t>(count); ++i) {
    const double scaled = (static_cast<double>(i) + half) * from / to;
    axis.positions.push_back(offset + scaled - half);
    axis.slack.push_back(exact ? 0
                               : kCoordinateError * (scaled + half + (centred ? length / 2 : 0)));
  }
  return axis;
}

Interpolation InterpolationOf(std::string_view mode, std::string_view rounding) {
  using enum Interpolation;
  if (mode != "nearest") return mode == "linear" ? kLinear : kCubic;
  if (rounding == "floor" || rounding == "ceil") return rounding == "floor" ? kFloor : kCeil;
  return rounding == "round_prefer_floor" ? kNearestDown : kNearestUp;
}

}  // namespace

OpSpec ResizeOp() {
  return {
      .name = "resize",
      .summary =
          "y has oh rows and the scale s = oh / h, or if oh is 0, floor(h * scale_h) rows and s = "
          "scale_h; columns likewise. Row i lies in x at (i + 0.5) / s - 0.5; for asymmetric at i "
          "/ "
          "s; for align_corners at i * (h - 1) / (rows - 1); half_pixel_symmetric adds (h - rows / "
          "s) / 2; and a lone row of pytorch_half_pixel or align_corners lies at 0. nearest rounds "
          "that as `rounding` says, linear weighs two rows, and cubic four by Keys's kernel with "
          "cubic_a. The edges repeat, unless exclude_outside drops the cubic's weights there and "
          "scales the rest to 1.",
      .follows = "ONNX Resize",
      .inputs = {{"x", "T[n, c, h, w]"}},
      .sizes = {{.name = "h", .high = kLongestAxis}, {.name = "w", .high = kLongestAxis}},
      .attributes =
          {IntAttribute("oh", 0, 0, kLongestAxis), IntAttribute("ow", 0, 0, kLongestAxis),
           RealAttribute("scale_h", 1, 0, 4096), RealAttribute("scale_w", 1, 0, 4096),
           WordAttribute("mode", {"nearest", "linear", "cubic"}),
           WordAttribute("coordinates", {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                         "align_corners", "asymmetric"}),
           WordAttribute("rounding", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
           RealAttribute("cubic_a", -0.75, -1, -0.25), FlagAttribute("exclude_outside", false)},
      .define = [](const OpArguments& in) -> Outputs {
        const std::string_view mode = in.Word("coordinates");
        const Interpolation by = InterpolationOf(in.Word("mode"), in.Word("rounding"));
        return {Resample(
            in["x"],
            {.axes = {Coordinates(mode, in.Int("h"), in.Int("oh"), in.Real("scale_h")),
                      Coordinates(mode, in.Int("w"), in.Int("ow"), in.Real("scale_w"))},
             .interpolation = by,
             .cubic_a = in.Real("cubic_a"),
             .exclude_outside = by == Interpolation::kCubic && in.Int("exclude_outside")})};
      }};
}

}  // namespace opcert
