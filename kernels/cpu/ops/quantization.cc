// quantize, dequantize and quant_params.
#include <cmath>

#include "kernels/cpu/ops/ops.h"

namespace opcert::kernels::cpu {
namespace {

// Works in the tensor's own layout, on runs that share one scale or one pattern of scales.
class Conversion : public Kernel {
 public:
  Conversion(Engine& engine, const Problem& p)
      : Kernel(engine), quantizes_(p.op == OpKind::kQuantize) {
    const Tensor& scales = quantizes_ ? p.y_scale : p.x_scale;
    const Tensor& zero_points = quantizes_ ? p.y_zero_point : p.x_zero_point;
    const Extent extent = ExtentOf(p.x);
    const int64_t channels = scales.Count();
    count_ = StoredCount(extent, p.x.layout);
    // How many channels lie side by side.
    int64_t period = 1;
    if (channels > 1 && p.x.layout == Layout::kNc4hw4) {
      period = 4;
    } else if (channels > 1 && (p.x.layout == Layout::kNhwc || extent.pixels == 1)) {
      period = channels;
    }
    sets_ = DivideUp(channels, period);
    span_ = sets_ == 1 ? count_ : period * extent.pixels;
    per_element_ = period > 1;
    run_ = std::min(span_, per_element_ ? RoundUp(kPatternRun, period) : kPlainRun);
    pattern_ = per_element_ ? run_ : 1;
    for (int64_t i = 0; i < sets_ * pattern_; ++i) {
      // Padding lanes borrow the last channel's.
      const int64_t channel = std::min(i / pattern_ * period + i % period, channels - 1);
      scales_.push_back(scales.As<float>()[channel]);
      zero_points_.push_back(zero_points.As<int32_t>()[channel]);
    }
    traits_.implementation = per_element_ ? "scale_per_lane" : "scale_per_run";
  }

 private:
  static constexpr int64_t kPatternRun = 128;
  static constexpr int64_t kPlainRun = 4096;

  void Compute(const Problem& p) override {
    const void* x = scratch_.Read(p.x, p.x.layout);
    const bool is_signed = (quantizes_ ? p.y : p.x).type == Type::kS8;
    const int64_t runs = DivideUp(span_, run_);
    scratch_.Write(p.y, p.x.layout, [&](void* y) {
      pool_.Split(count_ / span_ * runs, count_, [&](int64_t begin, int64_t end, int) {
        for (int64_t task = begin; task < end; ++task) {
          const int64_t within = task % runs * run_;
          const int64_t at = task / runs * span_ + within;
          const int64_t length = std::min(run_, span_ - within);
          const int64_t set = task / runs % sets_ * pattern_;
          const Affine affine = {&scales_[set], &zero_points_[set], per_element_, is_signed};
          if (quantizes_) {
            isa_.quantize(static_cast<const float*>(x) + at, length, affine,
                          static_cast<uint8_t*>(y) + at);
          } else {
            isa_.dequantize(static_cast<const uint8_t*>(x) + at, length, affine,
                            static_cast<float*>(y) + at);
          }
        }
      });
    });
  }

  const bool quantizes_;
  bool per_element_;
  int64_t count_;
  int64_t sets_;     // Of scales, used in turn.
  int64_t span_;     // Elements that one set serves before the next takes over.
  int64_t run_;      // Elements in one call.
  int64_t pattern_;  // Scales in one set.
  std::vector<float> scales_;
  std::vector<int32_t> zero_points_;
};

class QuantParams : public Kernel {
 public:
  explicit QuantParams(Engine& engine) : Kernel(engine) { traits_.implementation = "range"; }

 private:
  void Compute(const Problem& p) override {
    float low = 0;
    float high = 0;
    isa_.range(scratch_.Floats(p.x), p.x.Count(), low, high);
    // In double, the width of any range is finite.
    const double scale = low < high ? (static_cast<double>(high) - low) / 255 : 1;
    const auto steps = static_cast<int>(std::fmin(std::nearbyint(-low / scale), 255));
    *p.y_scale.As<float>() = static_cast<float>(scale);
    *p.y_zero_point.As<uint8_t>() =
        static_cast<uint8_t>(steps - (p.y_zero_point.type == Type::kS8 ? 128 : 0));
  }
};

}  // namespace

std::unique_ptr<Kernel> MakeConversion(Engine& engine, const Problem& problem) {
  return std::make_unique<Conversion>(engine, problem);
}

std::unique_ptr<Kernel> MakeQuantParams(Engine& engine, const Problem& /*problem*/) {
  return std::make_unique<QuantParams>(engine);
}

}  // namespace opcert::kernels::cpu
