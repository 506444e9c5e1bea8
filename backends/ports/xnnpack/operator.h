// An XNNPACK operator, with what it takes to point it at a call's buffers.
#pragma once

#include <xnnpack.h>

#include <functional>
#include <limits>
#include <memory>

#include "backends/ports/native_port.h"

namespace opcert::port::xnnpack {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Throws the refusal that a status means.
void Check(xnn_status status, const std::string& what);

using Setup = std::function<xnn_status(xnn_operator_t, const Call&, void* x, void* y)>;

struct Operator {
  std::string name;  // XNNPACK's, after xnn_create_.
  opcert_layout layout = OPCERT_NHWC;
  Setup setup;
  std::unique_ptr<xnn_operator, decltype(&xnn_delete_operator)> handle{nullptr,
                                                                       xnn_delete_operator};
};

template <class Create, class... Arguments>
Operator Make(const char* name, opcert_layout layout, Setup setup, Create create,
              Arguments... arguments) {
  xnn_operator_t handle = nullptr;
  Check(create(arguments..., &handle), std::string("xnn_create_") + name);
  Operator made{name, layout, std::move(setup)};
  made.handle.reset(handle);
  return made;
}

// XNNPACK's functions for different types differ mostly in their pointers.
struct AnyPointer {
  template <class T>
  operator T*() const {
    return static_cast<T*>(data);
  }
  void* data;
};

// `sizes` gives the arguments between the operator and the buffers.
template <class Function, class Sizes>
Setup SetupWith(Function setup, Sizes sizes) {
  return [=](xnn_operator_t op, const Call& call, void* x, void* y) {
    return std::apply(
        [&](auto... size) { return setup(op, size..., AnyPointer{x}, AnyPointer{y}, nullptr); },
        sizes(call));
  };
}

// Creates xnn_create_NAME(...), to be set up by xnn_setup_NAME with `sizes`.
#define OPCERT_XNN_MAKE(NAME, layout, sizes, ...) \
  Make(#NAME, layout, SetupWith(xnn_setup_##NAME, sizes), xnn_create_##NAME, __VA_ARGS__)

inline std::array<int64_t, 3> ImageSizes(const Call& call) {
  return {call.X().shape[0], call.X().shape[2], call.X().shape[3]};
}

// What an operator keeps of a window. SAME padding is left to XNNPACK, which takes no pads with it.
struct Window {
  explicit Window(const Call& call);
  bool operator==(const Window&) const = default;

  uint32_t top = 0, right = 0, bottom = 0, left = 0;
  uint32_t height, width, stride_y, stride_x, dilation_y, dilation_x;
  uint32_t flags = 0;
  size_t channels;
  bool global;  // It covers the image once.
};

Operator MakeConvolution(const Call& call);
Operator MakeTransposedConvolution(const Call& call);
Operator MakeFullyConnected(const Call& call);
Operator MakeMatmul(const Call& call);
Operator MakeMaxPooling(const Call& call);
Operator MakeAveragePooling(const Call& call);
Operator MakeSoftmax(const Call& call);
Operator MakeConversion(const Call& call);

}  // namespace opcert::port::xnnpack
