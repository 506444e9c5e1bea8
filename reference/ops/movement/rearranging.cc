// Ops that move elements by their shapes and attributes alone.
#include <algorithm>
#include <array>
#include <numeric>

#include "reference/ops/built_in.h"
#include "reference/ops/movement/moved_types.h"
#include "reference/program/builder.h"
#include "reference/program/node.h"

namespace opcert {
namespace {

OpSpec ConcatOp() {
  return {.name = "concat",
          .summary =
              "x and then the input `tail`, along `axis`. `tail` has the shape of x with "
              "`count` along that axis.",
          .follows = "ONNX Concat",
          .inputs = {{"x", "T[...]"}},
          .types = {MovedTypes()},
          .attributes = {AxisAttribute(), IntAttribute("count", 1, 1, INT32_MAX)},
          .derived_inputs = {"tail"},
          .define = [](const OpArguments& in) -> Outputs {
            Shape shape = in["x"].shape();
            shape[in["x"].Axis(in.Int("axis"))] = in.Int("count");
            return {Concat({in["x"], Input("tail", in.Type("T"), shape)}, in.Int("axis"))};
          }};
}

constexpr std::array kSides = {"front", "back", "top", "bottom", "left", "right"};
constexpr int64_t kMostPadding = 1 << 20;

Value Padded(const OpArguments& in, const Value& x, int64_t axis, int64_t before, int64_t after) {
  const std::string_view mode = in.Word("mode");
  const int64_t length = x.size(axis);
  Check(std::min<int64_t>(before, 0) + std::min<int64_t>(after, 0) > -length,
        "padding of {} and {} leaves nothing of {} elements", before, after, length);
  if (before == 0 && after == 0) return x;
  if (mode == "constant") return Pad(x, axis, before, after, RoundTo(x.type(), in.Real("value")));
  Check(before >= 0 && after >= 0, "only constant padding may be negative");
  Check(mode != "reflect" || std::max(before, after) < length,
        "{} elements cannot be reflected by {}", length, std::max(before, after));
  using enum Padding;
  return Pad(x, axis, before, after, mode == "edge" ? kEdge : mode == "wrap" ? kWrap : kReflect);
}

OpSpec PadOp() {
  std::vector<AttributeSpec> attributes = {
      WordAttribute("mode", {"constant", "edge", "reflect", "wrap"}),
      RealAttribute("value", 0, -60000, 60000)};
  for (const char* side : kSides) {
    attributes.push_back(IntAttribute(side, 0, -kMostPadding, kMostPadding));
  }
  return {.name = "pad",
          .summary =
              "Adds `front` and `back` elements along d, `top` and `bottom` along h, and "
              "`left` and `right` along w. `constant` adds the nearest value of the type to "
              "`value`, and there a negative amount cuts elements off. `edge` repeats the "
              "last element, `reflect` mirrors about it by less than the axis's length, and "
              "`wrap` goes on from the other end.",
          .follows = "ONNX Pad",
          .inputs = {{"x", "T[..., d, h, w]"}},
          .types = {MovedTypes()},
          .attributes = std::move(attributes),
          .define = [](const OpArguments& in) -> Outputs {
            Value y = in["x"];
            for (int64_t i = 0; i < 3; ++i) {
              y = Padded(in, y, i - 3, in.Int(kSides[2 * i]), in.Int(kSides[2 * i + 1]));
            }
            return {y};
          }};
}

OpSpec SliceOp() {
  return {.name = "slice",
          .summary =
              "Along `axis`, the elements from `start` by `step` up to, not including, "
              "`end`. The axis's length n is added to a negative start or end. Both are then "
              "clamped to [0, n]; with a negative step, start to [0, n − 1] and end to "
              "[−1, n − 1].",
          .follows = "ONNX Slice",
          .inputs = {{"x", "T[...]"}},
          .types = {MovedTypes()},
          .attributes = {AxisAttribute(), IntAttribute("start", 0, INT32_MIN, INT32_MAX),
                         IntAttribute("end", INT32_MAX, INT32_MIN, INT32_MAX),
                         IntAttribute("step", 1, INT32_MIN, INT32_MAX)},
          .define = [](const OpArguments& in) -> Outputs {
            const int64_t axis = in.Int("axis");
            const int64_t step = in.Int("step");
            const int64_t n = in["x"].size(axis);
            const auto place = [&](const char* name, int64_t low) {
              return std::clamp(in.Int(name) + (in.Int(name) < 0 ? n : 0), low, n - (step < 0));
            };
            const int64_t start = place("start", 0);
            const int64_t end = place("end", step < 0 ? -1 : 0);
            Check((end - start) * step > 0, "the slice is empty");
            if (step > 0) return {Slice(in["x"], axis, start, end, step)};
            const int64_t last = start - (start - end - 1) / -step * -step;
            return {Flip(Slice(in["x"], axis, last, start + 1, -step), axis)};
          }};
}

OpSpec TransposeOp() {
  return {.name = "transpose",
          .summary = "Of the last four axes, axis i of y is axis perm[i] of x.",
          .follows = "ONNX Transpose",
          .inputs = {{"x", "T[..., a, b, c, d]"}},
          .types = {MovedTypes()},
          .attributes = {OrderAttribute("perm", 4)},
          .define = [](const OpArguments& in) -> Outputs {
            Shape order(in["x"].rank() - 4);
            std::iota(order.begin(), order.end(), 0);
            for (const int64_t axis : in.Ints("perm")) order.push_back(axis - 4);
            return {Permute(in["x"], order)};
          }};
}

OpSpec StridedCopyOp() {
  return {.name = "strided_copy",
          .summary = "y = x. A backend that accepts views gets either with any strides.",
          .follows = "ggml cpy",
          .inputs = {{"x", "T[...]"}},
          .types = {MovedTypes()},
          .define = [](const OpArguments& in) -> Outputs { return {in["x"]}; }};
}

}  // namespace

std::vector<OpSpec> RearrangingOps() {
  return {ConcatOp(), PadOp(), SliceOp(), TransposeOp(), StridedCopyOp()};
}

}  // namespace opcert
