// Transposed convolution without inserted zeros: each tap is a GEMM from a row of the input that
// adds to every stride-th pixel of a row of the output.
#include "kernels/cpu/filters.h"
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/ops/ops.h"

namespace opcert::kernels::cpu {
namespace {

class TransposedConvolution : public Kernel {
 public:
  explicit TransposedConvolution(Engine& engine) : Kernel(engine), matrices_(isa_) {
    traits_.implementation = "conv_transpose_gemm";
  }

 private:
  void Pack(const Problem& p, Workspace& memory) override {
    output_.Read(p, p.y.shape[1], memory);
    // [channel][tap][filter of the channel's group].
    const auto* w = static_cast<const float*>(memory.Read(p.w, Layout::kNhwc));
    const auto [channels, filters, taps] = ExtentOf(p.w);
    const int64_t depth = channels / p.groups;
    matrices_.ResetCompact(taps * p.groups, depth, filters);
    for (int64_t tap = 0; tap < taps; ++tap) {
      for (int64_t g = 0; g < p.groups; ++g) {
        matrices_.Pack(tap * p.groups + g, w + (g * depth * taps + tap) * filters, taps * filters,
                       false);
      }
    }
  }

  void AddInputRow(const Problem& p, const float* x, int64_t tap_row, float* y) const {
    const int64_t channels = p.x.shape[1];
    const int64_t filters = p.y.shape[1];
    const int64_t stride = p.stride[1];
    for (int64_t j = 0; j < p.kernel[1]; ++j) {
      const int64_t shift = j * p.dilation[1] - p.pad[1];
      const auto inputs_before = [&](int64_t column) {
        return std::min(p.x.shape[3], DivideUp(std::max<int64_t>(0, column - shift), stride));
      };
      const int64_t first = inputs_before(0);
      const int64_t count = inputs_before(p.y.shape[3]) - first;
      if (count == 0) continue;
      Multiply({.kernel = isa_.gemm_f32,
                .a = {x + first * channels, count, 4 * channels},
                .b = matrices_,
                .first_matrix = (tap_row * p.kernel[1] + j) * p.groups,
                .groups = p.groups,
                .group_step = 4 * matrices_.Depth(),
                .y = y + (first * stride + shift) * filters,
                .y_stride = stride * filters,
                .accumulate = true});
    }
  }

  void OutputRow(const Problem& p, const float* image, int64_t row, float* y) const {
    const int64_t filters = p.y.shape[1];
    for (int64_t column = 0; column < p.y.shape[3]; ++column) {
      std::memcpy(y + column * filters, output_.Get().bias, filters * sizeof *y);
    }
    for (int64_t i = 0; i < p.kernel[0]; ++i) {
      const int64_t spread = row + p.pad[0] - i * p.dilation[0];
      const int64_t source = spread / p.stride[0];
      if (spread < 0 || spread % p.stride[0] != 0 || source >= p.x.shape[2]) continue;
      AddInputRow(p, image + source * p.x.shape[3] * p.x.shape[1], i, y);
    }
    isa_.clamp(y, p.y.shape[3] * filters, p.clamp_low, p.clamp_high);
  }

  void Compute(const Problem& p) override {
    const auto* x = static_cast<const float*>(scratch_.Read(p.x, Layout::kNhwc));
    const int64_t height = p.y.shape[2];
    scratch_.Write(p.y, Layout::kNhwc, [&](void* y) {
      pool_.Split(p.y.shape[0] * height, p.x.Count() * p.w.Count(1),
                  [&](int64_t begin, int64_t end, int) {
                    for (int64_t line = begin; line < end; ++line) {
                      OutputRow(p, x + line / height * p.x.Count(1), line % height,
                                static_cast<float*>(y) + line * p.y.shape[3] * p.y.shape[1]);
                    }
                  });
    });
  }

  PackedMatrices matrices_;
  OutputStage output_;
};

}  // namespace

std::unique_ptr<Kernel> MakeTransposedConvolution(Engine& engine, const Problem& /*problem*/) {
  return std::make_unique<TransposedConvolution>(engine);
}

}  // namespace opcert::kernels::cpu
