#include "reference/ops/vision/windows.h"

#include "reference/ops/window.h"
#include "reference/program/node.h"

namespace opcert {
namespace {

constexpr double kLargestStep = 1 << 24;

WindowAxes Placed(const OpArguments& in, const Shape& kernel) {
  const Shape& pad = in.Ints("pad");
  WindowAxes window;
  for (size_t i = 0; i < kernel.size(); ++i) {
    window.push_back({in["x"].shape()[i + 2], kernel[i], in.Ints("stride")[i],
                      in.Ints("dilation")[i], pad[i], pad[i + kernel.size()]});
  }
  return window;
}

}  // namespace

std::string ImagePattern(int64_t axes) { return axes == 1 ? "T[n, c, w]" : "T[n, c, d, h, w]"; }

AttributeSpec ListAttribute(std::string name, int64_t count, int64_t least, Key::Role role) {
  return {{.name = std::move(name),
           .kind = Key::Kind::kList,
           .fallback = Shape(count, least),
           .length = static_cast<size_t>(count),
           .role = role},
          static_cast<double>(least),
          kLargestStep};
}

std::vector<AttributeSpec> WindowAttributes(int64_t axes,
                                            const std::vector<AttributeSpec>& others) {
  std::vector<AttributeSpec> all = {ListAttribute("stride", axes, 1, Key::Role::kPlacement),
                                    ListAttribute("dilation", axes, 1),
                                    ListAttribute("pad", 2 * axes, 0, Key::Role::kPlacement)};
  all.insert(all.end(), others.begin(), others.end());
  return all;
}

WindowAxes SlidingWindow(const OpArguments& in, const Shape& kernel, bool ceil) {
  WindowAxes window = Placed(in, kernel);
  for (WindowAxis& axis : window) {
    const int64_t padded = axis.input + axis.pad_begin + axis.pad_end;
    Check(axis.Span() <= padded,
          "the window spans {} elements with its dilation, but the padded input has only {}",
          axis.Span(), padded);
    axis.output = SlidingOutputs(axis, ceil);
  }
  return window;
}

WindowAxes SpreadingWindow(const OpArguments& in, const Shape& kernel, const Shape& extra) {
  WindowAxes window = Placed(in, kernel);
  for (size_t i = 0; i < window.size(); ++i) {
    WindowAxis& axis = window[i];
    Check(extra[i] < std::max(axis.stride, axis.dilation),
          "output_padding of {} must be below the stride or the dilation", extra[i]);
    axis.output = SpreadOutputs(axis, extra[i]);
    Check(axis.output >= 1, "pad leaves an output of size {}", axis.output);
  }
  return window;
}

}  // namespace opcert
