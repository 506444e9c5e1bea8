// A window as a primitive checks and stores it.
#pragma once

#include "reference/dense/window_axis.h"
#include "reference/program/node.h"

namespace opcert {

inline constexpr std::array<std::pair<const char*, int64_t WindowAxis::*>, 7> kWindowFields = {{
    {"input", &WindowAxis::input},
    {"kernel", &WindowAxis::kernel},
    {"stride", &WindowAxis::stride},
    {"dilation", &WindowAxis::dilation},
    {"pad_begin", &WindowAxis::pad_begin},
    {"pad_end", &WindowAxis::pad_end},
    {"output", &WindowAxis::output},
}};

inline Shape Each(const WindowAxes& window, int64_t WindowAxis::*field) {
  Shape values;
  values.reserve(window.size());
  for (const WindowAxis& axis : window) values.push_back(axis.*field);
  return values;
}

// The window must cover the last axes of `shape`.
inline void CheckWindow(const WindowAxes& window, const Shape& shape) {
  Check(window.size() <= shape.size(), "a window of {} axes is over a tensor of {}", window.size(),
        shape.size());
  for (size_t i = 0; i < window.size(); ++i) {
    const WindowAxis& axis = window[i];
    const int64_t size = shape[shape.size() - window.size() + i];
    Check(axis.input == size, "a window over {} elements meets an axis of {}", axis.input, size);
    const auto [least, most] = std::minmax({axis.kernel, axis.stride, axis.dilation, axis.output});
    Check(least >= 1 && most <= INT32_MAX,
          "a window's kernel, stride, dilation and output are from 1 to 2^31 - 1");
  }
}

inline void SaveWindow(const WindowAxes& window, Record& record) {
  for (const auto& [name, field] : kWindowFields) record.fields[name] = Each(window, field);
}

inline WindowAxes LoadWindow(const Record& record) {
  WindowAxes window(record.Ints("input").size());
  for (const auto& [name, field] : kWindowFields) {
    const Shape values = record.Ints(name);
    Check(values.size() == window.size(), "'{}' has {} axes, and 'input' has {}", name,
          values.size(), window.size());
    for (size_t i = 0; i < window.size(); ++i) window[i].*field = values[i];
  }
  return window;
}

}  // namespace opcert
