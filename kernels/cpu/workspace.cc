#include "kernels/cpu/workspace.h"

#include <algorithm>

namespace opcert::kernels::cpu {
namespace {

using enum Layout;

bool Is16Bit(Type type) { return type == Type::kF16 || type == Type::kBf16; }

bool SameOrder(const Extent& extent, Layout a, Layout b) {
  if (a == b) return true;
  if (a != kNc4hw4 && b != kNc4hw4) return extent.channels == 1 || extent.pixels == 1;
  return extent.pixels == 1 ? extent.channels % 4 == 0
                            : extent.channels == 4 && a != kNchw && b != kNchw;
}

// Where a channel starts within an image, and the step from one of its pixels to the next.
struct Place {
  int64_t start, step;
};

Place PlaceOf(const Extent& extent, Layout layout, int64_t channel) {
  if (layout == kNchw) return {channel * extent.pixels, 1};
  if (layout == kNhwc) return {channel, extent.channels};
  return {channel * extent.pixels, 4};  // Only asked about the first channel of a block.
}

template <class T>
void Transpose(const Isa& isa, const T* x, int64_t rows, int64_t columns, int64_t x_stride, T* y,
               int64_t y_stride) {
  if constexpr (sizeof(T) == 4) {
    isa.transpose(x, rows, columns, x_stride, y, y_stride);
  } else {
    for (int64_t band = 0; band < rows; band += 64) {
      const int64_t end = std::min(band + 64, rows);
      for (int64_t c = 0; c < columns; ++c) {
        for (int64_t r = band; r < end; ++r) y[c * y_stride + r] = x[r * x_stride + c];
      }
    }
  }
}

template <class T>
void RearrangeImage(const Isa& isa, const T* x, const Extent& e, Layout from, T* y, Layout to) {
  const int64_t block = from == kNc4hw4 || to == kNc4hw4 ? 4 : e.channels;
  for (int64_t c = 0; c < e.channels; c += block) {
    const int64_t count = std::min(block, e.channels - c);
    const Place in = PlaceOf(e, from, c);
    const Place out = PlaceOf(e, to, c);
    if (to == kNc4hw4 && count < 4) std::fill_n(y + out.start, 4 * e.pixels, T{0});
    if (from == kNchw) {
      Transpose(isa, x + in.start, count, e.pixels, e.pixels, y + out.start, out.step);
    } else if (to == kNchw) {
      Transpose(isa, x + in.start, e.pixels, count, in.step, y + out.start, e.pixels);
    } else {
      for (int64_t i = 0; i < e.pixels; ++i) {
        const T* source = x + in.start + i * in.step;
        T* target = y + out.start + i * out.step;
        // A constant size is one vector move.
        count == 4 ? std::memcpy(target, source, 4 * sizeof(T))
                   : std::memcpy(target, source, count * sizeof(T));
      }
    }
  }
}

void Rearrange(const Isa& isa, const void* x, int64_t size, const Extent& extent, Layout from,
               void* y, Layout to) {
  const auto images = [&]<class T>(T* target) {
    const Extent image = {1, extent.channels, extent.pixels};
    for (int64_t n = 0; n < extent.batch; ++n) {
      RearrangeImage(isa, static_cast<const T*>(x) + n * StoredCount(image, from), image, from,
                     target + n * StoredCount(image, to), to);
    }
  };
  size == 4 ? images(static_cast<float*>(y)) : images(static_cast<uint8_t*>(y));
}

}  // namespace

Extent ExtentOf(const Tensor& tensor) {
  return {tensor.shape[0], tensor.Count(1, 2), tensor.Count(2)};
}

int64_t StoredCount(const Extent& extent, Layout layout) {
  return extent.batch * RoundUp(extent.channels, layout == kNc4hw4 ? 4 : 1) * extent.pixels;
}

const float* Workspace::Floats(const Tensor& tensor) {
  if (!tensor || !Is16Bit(tensor.type)) return tensor.As<float>();
  const int64_t count = StoredCount(ExtentOf(tensor), tensor.layout);
  auto* floats = Take<float>(count);
  isa_.widen[tensor.type == Type::kBf16](tensor.As<uint16_t>(), count, floats);
  return floats;
}

const void* Workspace::Read(const Tensor& tensor, Layout layout) {
  return Rearranged(IsFloat(tensor.type) ? Floats(tensor) : tensor.data, WorkingSize(tensor.type),
                    ExtentOf(tensor), tensor.layout, layout);
}

const void* Workspace::Rearranged(const void* data, int64_t size, const Extent& extent, Layout from,
                                  Layout to) {
  if (SameOrder(extent, from, to)) return data;
  void* moved = Take<uint8_t>(StoredCount(extent, to) * size);
  Rearrange(isa_, data, size, extent, from, moved, to);
  return moved;
}

const void* Workspace::WithSlack(const void* data, int64_t bytes) {
  return std::memcpy(Take<uint8_t>(bytes), data, bytes);
}

void* Workspace::Destination(const Tensor& tensor, Layout layout) {
  const Extent extent = ExtentOf(tensor);
  if (!Is16Bit(tensor.type) && SameOrder(extent, layout, tensor.layout)) return tensor.data;
  return Take<uint8_t>(StoredCount(extent, layout) * WorkingSize(tensor.type));
}

void Workspace::Deliver(const void* result, Layout layout, const Tensor& tensor) {
  const Extent extent = ExtentOf(tensor);
  if (Is16Bit(tensor.type)) {
    isa_.narrow[tensor.type == Type::kBf16](
        static_cast<const float*>(Rearranged(result, 4, extent, layout, tensor.layout)),
        StoredCount(extent, tensor.layout), tensor.As<uint16_t>());
  } else if (result != tensor.data) {
    Rearrange(isa_, result, WorkingSize(tensor.type), extent, layout, tensor.data, tensor.layout);
  }
}

}  // namespace opcert::kernels::cpu
