// Depthwise convolution and pooling, straight from the channels-last input. Padding is never read:
// the output is cut into rectangles whose windows hold the same real taps.
#include "kernels/cpu/axis.h"
#include "kernels/cpu/filters.h"
#include "kernels/cpu/ops/ops.h"

namespace opcert::kernels::cpu {
namespace {

struct Taps {
  int64_t first, real;
  int64_t counted;  // Towards an average's divisor.
  bool operator==(const Taps&) const = default;
};

struct Segment {
  int64_t begin, end;
  Taps taps;
};

std::vector<Segment> SegmentsOf(const Axis& axis, bool count_pad) {
  std::vector<Segment> segments;
  for (int64_t out = 0; out < axis.output; ++out) {
    const int64_t first = axis.TapsBefore(out, 0);
    const int64_t real = axis.TapsBefore(out, axis.input) - first;
    const Taps taps = {first, real,
                       count_pad ? axis.TapsBefore(out, axis.input + axis.pad_end) : real};
    if (segments.empty() || segments.back().taps != taps) segments.push_back({out, out, taps});
    ++segments.back().end;
  }
  return segments;
}

// Into the Isa's window kernels.
int InputIndex(Type type) { return IsFloat(type) ? 0 : type == Type::kU8 ? 1 : 2; }

class WindowKernel : public Kernel {
 protected:
  WindowKernel(Engine& engine, const Problem& p)
      : Kernel(engine),
        rows_(Axis::Of(p, 0)),
        columns_(Axis::Of(p, 1)),
        bands_(SegmentsOf(rows_, p.count_pad)),
        parts_(SegmentsOf(columns_, p.count_pad)),
        size_(WorkingSize(p.x.type)) {
    const int64_t channels = p.y.shape[1];
    block_ = {.channels = channels,
              .pixel_step = columns_.stride * channels,
              .row_step = rows_.dilation * columns_.input * channels,
              .column_step = columns_.dilation * channels,
              .weight_row_step = columns_.taps * channels,
              .x_zero_point = p.x_zero_point ? *p.x_zero_point.As<int32_t>() : 0};
    std::fill_n(blank_.Reserve<int32_t>(channels), channels, 0);
  }

  // x has as many channels as y.
  void Slide(const Problem& p, const void* x, Isa::Window kernel) {
    const int64_t pixel = block_.channels * size_;
    const int64_t image = rows_.input * columns_.input * pixel;
    if (pixel < 4 * isa_.lanes) x = scratch_.WithSlack(x, p.x.shape[0] * image);
    scratch_.Write(p.y, Layout::kNhwc, [&](void* y) {
      pool_.Split(p.y.shape[0] * rows_.output, p.y.Count() * rows_.taps * columns_.taps,
                  [&](int64_t begin, int64_t end, int) {
                    for (int64_t line = begin; line < end; ++line) {
                      Line(static_cast<const uint8_t*>(x) + line / rows_.output * image,
                           line % rows_.output,
                           static_cast<uint8_t*>(y) + line * columns_.output * pixel, kernel);
                    }
                  });
    });
  }

  const Axis rows_, columns_;
  WindowBlock block_;
  // Zero inputs and zero weights, which stand in for a window that is all padding.
  Buffer blank_;

 private:
  void Line(const uint8_t* image, int64_t row, uint8_t* y, Isa::Window kernel) const {
    const int64_t pixel = block_.channels * size_;
    const Taps& down = std::partition_point(bands_.begin(), bands_.end(), [&](const Segment& band) {
                         return band.end <= row;
                       })->taps;
    for (const auto& [begin, end, across] : parts_) {
      WindowBlock block = block_;
      block.y = y + begin * pixel;
      block.pixels = end - begin;
      if (down.real == 0 || across.real == 0) {
        block.x = block.weights = blank_.As<void>();
        block.rows = block.columns = 1;
        block.pixel_step = 0;
      } else {
        block.x = image + pixel * (rows_.Source(row, down.first) * columns_.input +
                                   columns_.Source(begin, across.first));
        block.rows = down.real;
        block.columns = across.real;
        block.scale = 1 / static_cast<float>(down.counted * across.counted);
        if (block.weights) {
          block.weights =
              static_cast<const uint8_t*>(block.weights) +
              (down.first * columns_.taps + across.first) * block.channels * (size_ == 4 ? 4 : 2);
        }
      }
      kernel(block);
    }
  }

  const std::vector<Segment> bands_, parts_;
  const int64_t size_;
};

class Depthwise : public WindowKernel {
 public:
  Depthwise(Engine& engine, const Problem& p) : WindowKernel(engine, p) {
    traits_.implementation = IsFloat(p.x.type) ? "depthwise_f32" : "depthwise_int8";
  }

 private:
  void Pack(const Problem& p, Workspace& memory) override {
    const int64_t taps = rows_.taps * columns_.taps;
    if (IsFloat(p.x.type)) {
      isa_.transpose(FloatFilters(isa_, p, memory), block_.channels, taps, taps,
                     weights_.Reserve<float>(p.w.Count()), block_.channels);
    } else {
      const int16_t* filters = CentredFilters(isa_, p, memory);
      auto* weights = weights_.Reserve<int16_t>(p.w.Count());
      for (int64_t c = 0; c < block_.channels; ++c) {
        for (int64_t tap = 0; tap < taps; ++tap) weights[tap * block_.channels + c] = *filters++;
      }
    }
    output_.Read(p, block_.channels, memory);
    block_.weights = weights_.As<void>();
    block_.epilogue = output_.Get();
  }

  // With a channel multiplier, each input channel is repeated once for each of its filters.
  template <class T>
  const void* Repeated(const void* x, int64_t count, int64_t times) {
    T* repeated = scratch_.Take<T>(count * times);
    for (int64_t i = 0; i < count; ++i) {
      std::fill_n(repeated + i * times, times, static_cast<const T*>(x)[i]);
    }
    return repeated;
  }

  void Compute(const Problem& p) override {
    const void* x = scratch_.Read(p.x, Layout::kNhwc);
    if (const int64_t times = p.y.shape[1] / p.x.shape[1]; times > 1) {
      x = IsFloat(p.x.type) ? Repeated<float>(x, p.x.Count(), times)
                            : Repeated<uint8_t>(x, p.x.Count(), times);
    }
    Slide(p, x, isa_.depthwise[InputIndex(p.x.type)]);
  }

  Buffer weights_;
  OutputStage output_;
};

class Pooling : public WindowKernel {
 public:
  Pooling(Engine& engine, const Problem& p) : WindowKernel(engine, p) {
    const bool maximum = p.op == OpKind::kMaxPool2d;
    kernel_ = (maximum ? isa_.maximum : isa_.average)[InputIndex(p.x.type)];
    constexpr const char* kNames[2][2] = {{"average_int8", "average_f32"},
                                          {"maximum_int8", "maximum_f32"}};
    traits_.implementation = kNames[maximum][IsFloat(p.x.type)];
    block_.epilogue.zero_point = block_.x_zero_point;
    const int64_t most_taps =
        std::min(rows_.taps, rows_.input) * std::min(columns_.taps, columns_.input);
    if (!maximum && !IsFloat(p.x.type) && most_taps > INT32_MAX / 255) {
      throw Unsupported("the sum of so large a window may not fit in s32");
    }
  }

 private:
  void Compute(const Problem& p) override { Slide(p, scratch_.Read(p.x, Layout::kNhwc), kernel_); }

  Isa::Window kernel_;
};

}  // namespace

std::unique_ptr<Kernel> MakeDepthwise(Engine& engine, const Problem& problem) {
  return std::make_unique<Depthwise>(engine, problem);
}

std::unique_ptr<Kernel> MakePooling(Engine& engine, const Problem& problem) {
  return std::make_unique<Pooling>(engine, problem);
}

}  // namespace opcert::kernels::cpu
