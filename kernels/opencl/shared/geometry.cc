#include "kernels/opencl/shared/geometry.h"

#include <algorithm>
#include <bit>
#include <string>

namespace opcert::kernels::opencl {

int Narrow(int64_t value) {
  if (value < INT32_MIN || value > INT32_MAX) {
    throw Unsupported(std::to_string(value) + " does not fit a 32-bit index");
  }
  return static_cast<int>(value);
}

// The multiplier is 2^(32 + shift) / value, rounded up. Kernels add its top bit separately.
Divisor DivideBy(int64_t value) {
  const auto divisor = static_cast<uint64_t>(Narrow(value));
  const int shift = std::countr_zero(std::bit_ceil(divisor));
  const uint64_t magic = (((uint64_t{1} << shift) - divisor) << 32) / divisor + 1;
  return {static_cast<int>(divisor), static_cast<unsigned>(magic), shift};
}

Team TeamOf(int64_t lanes, bool interleaved) {
  const uint64_t count = std::clamp<int64_t>(lanes, 1, kGroupSize);
  return {std::countr_zero(std::bit_ceil(count)), interleaved};
}

View ViewOf(const Tensor& tensor, Ref data, int64_t groups) {
  const size_t rank = tensor.shape.size();
  const bool blocked = tensor.layout == Layout::kNc4hw4;
  const bool channels_last = tensor.layout == Layout::kNhwc || tensor.Count(2) == 1;
  const bool aligned = tensor.shape[1] / groups % 4 == 0;
  return {.data = data,
          .image = Narrow(tensor.strides[0]),
          .channel = Narrow(tensor.strides[1]),
          .row = rank == 4 ? Narrow(tensor.strides[2]) : 0,
          .column = rank > 2 ? Narrow(tensor.strides.back()) : 0,
          .block_shift = blocked ? 2 : 0,
          .channels_fastest = channels_last,
          .quads = blocked ? aligned || groups == 1 : aligned && channels_last};
}

View MatrixView(Ref data, int64_t pixels, int64_t channels, bool transposed) {
  return {.data = data,
          .image = Narrow(pixels * channels),
          .channel = transposed ? Narrow(pixels) : 1,
          .column = transposed ? 1 : Narrow(channels),
          .channels_fastest = !transposed,
          .quads = !transposed && channels % 4 == 0};
}

Window WindowOf(const Problem& p) {
  // Kernels compute positions anywhere in the padded input.
  for (const size_t axis : {0, 1}) {
    Narrow(p.x.shape[2 + axis] + p.pad[axis] + p.pad[2 + axis] + p.stride[axis] + p.dilation[axis]);
  }
  return {.in_height = Narrow(p.x.shape[2]),
          .in_width = Narrow(p.x.shape[3]),
          .out_height = DivideBy(p.y.shape[2]),
          .out_width = DivideBy(p.y.shape[3]),
          .pixels = Narrow(p.y.shape[0] * p.y.Count(2)),
          .height = Narrow(p.kernel[0]),
          .width = Narrow(p.kernel[1]),
          .stride_y = Narrow(p.stride[0]),
          .stride_x = Narrow(p.stride[1]),
          .dilation_y = Narrow(p.dilation[0]),
          .dilation_x = Narrow(p.dilation[1]),
          .top = Narrow(p.pad[0]),
          .left = Narrow(p.pad[1])};
}

Window RowWindow(int64_t images, int64_t columns, int64_t taps) {
  return {.in_height = 1,
          .in_width = Narrow(columns + taps - 1),
          .out_height = DivideBy(1),
          .out_width = DivideBy(columns),
          .pixels = Narrow(images * columns),
          .height = 1,
          .width = Narrow(taps),
          .stride_y = 1,
          .stride_x = 1,
          .dilation_y = 1,
          .dilation_x = 1};
}

Sites SitesOf(const Window& window, int64_t channels) {
  const int64_t quads = CeilDiv(channels, 4);
  return {DivideBy(quads), DivideBy(int64_t{window.out_height.value} * window.out_width.value),
          Narrow(quads * window.pixels)};
}

}  // namespace opcert::kernels::opencl
