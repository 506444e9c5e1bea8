// Convolution that stores and multiplies only the non-zero blocks of the filters.
//
// The input is laid out in planes so that, for any one weight, adjacent outputs read adjacent
// inputs: a plane for each channel and horizontal tap, with rows exactly as wide as the output.
#include "kernels/cpu/axis.h"
#include "kernels/cpu/filters.h"
#include "kernels/cpu/ops/ops.h"

namespace opcert::kernels::cpu {
namespace {

constexpr int64_t kCachedInputs = 128;
constexpr int64_t kTaskPixels = 192;  // Whole strips on every target.

class SparseConvolution : public Kernel {
 public:
  SparseConvolution(Engine& engine, const Problem& p)
      : Kernel(engine),
        rows_(Axis::Of(p, 0)),
        columns_(Axis::Of(p, 1)),
        // With a stride of 1, vertical taps share a plane's rows. Otherwise each has its own.
        shares_rows_(rows_.stride == 1 && rows_.Reach() <= rows_.output * rows_.taps),
        plane_rows_(shares_rows_ ? rows_.Reach() : rows_.output * rows_.taps),
        pixels_(rows_.output * columns_.output),
        in_place_(IsPointwise(rows_) && IsPointwise(columns_) && pixels_ >= isa_.lanes),
        plane_(in_place_ ? pixels_ : RoundUp(plane_rows_ * columns_.output, isa_.lanes)),
        height_(p.sparse % 4 == 0 ? 4 : 1) {
    traits_.implementation = height_ == 4 ? "conv_sparse_4" : "conv_sparse_1";
  }

 private:
  static bool IsPointwise(const Axis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.pad == 0 && axis.output == axis.input;
  }

  void Pack(const Problem& p, Workspace& memory) override {
    const int64_t filters = p.w.shape[0];
    const int64_t length = p.w.Count(1);
    output_.Read(p, filters, memory);
    const auto* w = static_cast<const float*>(memory.Read(p.w, Layout::kNchw));
    const int64_t tap_rows = shares_rows_ ? rows_.dilation : rows_.output;
    std::vector<int64_t> places;
    for (int64_t k = 0; k < length; ++k) {
      const int64_t line = k / columns_.taps;
      places.push_back((line / rows_.taps * columns_.taps + k % columns_.taps) * plane_ +
                       line % rows_.taps * tap_rows * columns_.output);
    }
    blocks_.clear();
    offsets_.clear();
    weights_.clear();
    // Single filters reuse nothing in registers, so their inputs must stay in the level 1 cache.
    const int64_t stretch = height_ == 1 ? kCachedInputs : length;
    for (int64_t begin = 0; begin < length; begin += stretch) {
      const int64_t end = std::min(begin + stretch, length);
      for (int64_t first = 0; first < filters; first += blocks_.back().height) {
        blocks_.push_back(
            {first, 0, first + height_ <= filters ? height_ : 1, begin == 0, end == length});
        for (int64_t k = begin; k < end; ++k)
          AddUnlessZero(w + first * length + k, length, places[k]);
      }
    }
  }

  void AddUnlessZero(const float* block, int64_t stride, int64_t place) {
    SparseFilters& filters = blocks_.back();
    bool zero = true;
    for (int64_t f = 0; f < filters.height; ++f) zero = zero && block[f * stride] == 0;
    if (zero) return;
    for (int64_t f = 0; f < filters.height; ++f) weights_.push_back(block[f * stride]);
    offsets_.push_back(place);
    ++filters.count;
  }

  void StagePlane(const float* channel, int64_t tap, float* plane) const {
    const Axis& a = columns_;
    const auto outputs_before = [&](int64_t position) {
      return std::min(a.output,
                      DivideUp(std::max<int64_t>(0, position - a.Source(0, tap)), a.stride));
    };
    const int64_t first = outputs_before(0);
    const int64_t count = outputs_before(a.input) - first;
    std::fill_n(plane, plane_, 0.0F);
    for (int64_t i = 0; i < plane_rows_ && count > 0; ++i) {
      const int64_t row =
          shares_rows_ ? i - rows_.pad : rows_.Source(i % rows_.output, i / rows_.output);
      if (row < 0 || row >= rows_.input) continue;
      const float* from = channel + row * a.input + a.Source(first, tap);
      float* to = plane + i * a.output + first;
      if (a.stride == 1) {
        std::copy_n(from, count, to);
      } else {
        for (int64_t j = 0; j < count; ++j) to[j] = from[j * a.stride];
      }
    }
  }

  void Image(const float* planes, float* y) {
    // The last task takes the remainder too, so that its tail can overlap its own pixels.
    const int64_t tasks = std::max<int64_t>(1, pixels_ / kTaskPixels);
    pool_.Split(tasks, pixels_ * std::ssize(weights_), [&](int64_t begin, int64_t end, int) {
      const int64_t first = begin * kTaskPixels;
      isa_.sparse({planes + first, (end == tasks ? pixels_ : end * kTaskPixels) - first,
                   blocks_.data(), std::ssize(blocks_), offsets_.data(), weights_.data(), y + first,
                   pixels_, output_.Get()});
    });
  }

  void Compute(const Problem& p) override {
    const auto* x = static_cast<const float*>(scratch_.Read(p.x, Layout::kNchw));
    const int64_t planes = in_place_ ? 0 : p.x.shape[1] * columns_.taps;
    auto* staged = scratch_.Take<float>(planes * plane_);
    scratch_.Write(p.y, Layout::kNchw, [&](void* y) {
      for (int64_t n = 0; n < p.x.shape[0]; ++n) {
        const float* image = x + n * p.x.Count(1);
        for (int64_t i = 0; i < planes; ++i) {
          StagePlane(image + i / columns_.taps * p.x.Count(2), i % columns_.taps,
                     staged + i * plane_);
        }
        Image(in_place_ ? image : staged, static_cast<float*>(y) + n * p.y.Count(1));
      }
    });
  }

  const Axis rows_, columns_;
  const bool shares_rows_;
  const int64_t plane_rows_, pixels_;
  const bool in_place_;
  const int64_t plane_;
  const int32_t height_;
  std::vector<SparseFilters> blocks_;
  std::vector<int64_t> offsets_;
  std::vector<float> weights_;
  OutputStage output_;
};

}  // namespace

std::unique_ptr<Kernel> MakeSparseConvolution(Engine& engine, const Problem& problem) {
  return std::make_unique<SparseConvolution>(engine, problem);
}

}  // namespace opcert::kernels::cpu
