#include "reference/ops/window.h"

#include <algorithm>

#include "reference/ops/reading.h"

namespace opcert {
namespace {

void Slide(WindowAxis& axis, std::string_view mode, bool ceil, Signature& signature) {
  if (mode.starts_with("same")) {
    axis.output = (axis.input + axis.stride - 1) / axis.stride;
    const int64_t total =
        std::max<int64_t>(0, (axis.output - 1) * axis.stride + axis.Span() - axis.input);
    axis.pad_begin = mode == "same_upper" ? total / 2 : total - total / 2;
    axis.pad_end = total - axis.pad_begin;
    return;
  }
  const int64_t padded = axis.input + axis.pad_begin + axis.pad_end;
  if (!signature.Require(axis.Span() <= padded,
                         "k spans {} elements with its dilation, but the padded input has only {}",
                         axis.Span(), padded)) {
    return;
  }
  axis.output = SlidingOutputs(axis, ceil);
}

}  // namespace

int64_t SlidingOutputs(const WindowAxis& axis, bool ceil) {
  const int64_t room = axis.input + axis.pad_begin + axis.pad_end - axis.Span();
  const int64_t last = (room + (ceil ? axis.stride - 1 : 0)) / axis.stride;
  return ceil && axis.Position(last, 0) >= axis.input ? last : last + 1;
}

int64_t SpreadOutputs(const WindowAxis& axis, int64_t extra) {
  return (axis.input - 1) * axis.stride + axis.Span() + extra - axis.pad_begin - axis.pad_end;
}

Schema WindowKeys() {
  return {WithRole(Key::Role::kWindow, RequiredKey("k", Key::Kind::kPair)),
          WithRole(Key::Role::kPlacement, PairKey("stride", 1)),
          PairKey("dilation", 1),
          {.name = "pad",
           .kind = Key::Kind::kList,
           .fallback = Shape{0, 0, 0, 0},
           .words = {"valid", "same_upper", "same_lower"},
           .length = 4,
           .role = Key::Role::kPlacement,
           .aliases = {{"same", "same_upper"}}}};
}

Window ReadWindow(const Params& params, Signature& signature) {
  const Shape& x = signature.RequireShape(params, "x", 4, 4);
  const Shape pad = params.Word("pad").empty() ? params.Ints("pad") : Shape(4);
  for (const int64_t size : pad) signature.Require(size >= 0, "pad has the negative size {}", size);
  const auto read = [&](size_t i) {
    const auto positive = [&](std::string_view key) -> int64_t {
      const int64_t value = params.Ints(key)[i];
      return signature.Require(value >= 1, "{} must be at least 1, not {}", key, value) ? value : 1;
    };
    return WindowAxis{x[2 + i], positive("k"), positive("stride"), positive("dilation"),
                      pad[i],   pad[2 + i]};
  };
  return {read(0), read(1)};
}

void AddWindowAttributes(const Params& params, const Window& window, Signature& signature) {
  for (const char* key : {"k", "stride", "dilation"}) {
    signature.attributes.emplace_back(key, params[key]);
  }
  const std::string_view mode = params.Word("pad");
  signature.attributes.emplace_back("pad_mode", std::string(mode.empty() ? "explicit" : mode));
  signature.attributes.emplace_back("pad", Shape{window.rows.pad_begin, window.columns.pad_begin,
                                                 window.rows.pad_end, window.columns.pad_end});
  AddReadingAttribute(params, signature);
  signature.axes = ImageAxes(4);
}

Window DescribeWindow(const Params& params, Signature& signature) {
  Window window = ReadWindow(params, signature);
  // ONNX's two formulas for VALID come to the same size, that of floor mode.
  const bool ignores_ceil = FollowsText(params) && params.Word("pad") == "valid";
  const bool ceil = params.Has("ceil") && params.Int("ceil") && !ignores_ceil;
  Slide(window.rows, params.Word("pad"), ceil, signature);
  Slide(window.columns, params.Word("pad"), ceil, signature);
  AddWindowAttributes(params, window, signature);
  return window;
}

Window WindowOf(const Params& params) {
  Signature unused;
  return DescribeWindow(params, unused);
}

}  // namespace opcert
