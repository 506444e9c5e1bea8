// Convolution as a GEMM whose rows are windows of the channels-last input. Windows are read where
// they lie; the input is copied only to pad it or to convert it.
#include "kernels/cpu/axis.h"
#include "kernels/cpu/gemm_filters.h"
#include "kernels/cpu/ops/ops.h"

namespace opcert::kernels::cpu {
namespace {

// By Arithmetic, then by whether the input is staged.
constexpr const char* kNames[][2] = {{"conv_gemm_f32", "conv_gemm_f32_staged"},
                                     {"conv_gemm_dequantized", "conv_gemm_dequantized"},
                                     {"conv_gemm_s16", "conv_gemm_s16"},
                                     {"conv_gemm_u8s8", "conv_gemm_u8s8_staged"},
                                     {"conv_gemm_amx", "conv_gemm_amx_staged"}};

class GemmConvolution : public Kernel {
 public:
  GemmConvolution(Engine& engine, const Problem& p)
      : Kernel(engine),
        rows_(Axis::Of(p, 0)),
        columns_(Axis::Of(p, 1)),
        staged_rows_(rows_),
        staged_columns_(columns_),
        runs_per_row_(p.groups == 1 && columns_.dilation == 1 ? 1 : columns_.taps),
        filters_(isa_) {}

 private:
  void Pack(const Problem& p, Workspace& memory) override {
    filters_.Pack(p, rows_.taps * runs_per_row_, memory);
    stages_ = !filters_.ReadsInPlace() || rows_.ReadsPadding() || columns_.ReadsPadding();
    traits_.implementation = kNames[static_cast<int>(filters_.Kind())][stages_];
  }

  void Compute(const Problem& p) override {
    const int64_t channels = p.x.shape[1];
    const int64_t pixel = channels * filters_.InputSize();
    const void* x = scratch_.Read(p.x, Layout::kNhwc);
    const Axis rows = AsRead(rows_, staged_rows_);
    const Axis columns = AsRead(columns_, staged_columns_);
    const int64_t line = columns.input * pixel;
    if (stages_) {
      void* staged = scratch_.Take<uint8_t>(p.x.shape[0] * rows.input * line);
      StageImages(x, p.x, channels * WorkingSize(p.x.type), staged_rows_, staged_columns_, staged,
                  pixel, filters_.PaddingByte(), [&](const void* from, int64_t pixels, void* to) {
                    filters_.ConvertInput(from, pixels * channels, to);
                  });
      x = staged;
    }
    taps_.clear();
    for (int64_t i = 0; i < rows.taps; ++i) {
      for (int64_t j = 0; j < runs_per_row_; ++j) {
        taps_.push_back(i * rows.dilation * line + j * columns.dilation * pixel);
      }
    }
    RowGrid windows = {.origin = x,
                       .count = p.x.shape[0] * rows.output * columns.output,
                       .step = columns.stride * pixel,
                       .width = columns.output,
                       .row_step = rows.stride * line,
                       .height = rows.output,
                       .image_step = rows.input * line};
    windows.JoinLines();
    scratch_.Write(p.y, Layout::kNhwc, [&](void* y) { filters_.Apply(windows, taps_, y, pool_); });
  }

  Axis AsRead(const Axis& axis, const StagedAxis& staged) const {
    if (!stages_) return axis;
    return {staged.size, axis.output, axis.taps, staged.stride, staged.dilation};
  }

  const Axis rows_, columns_;
  const StagedAxis staged_rows_, staged_columns_;
  const int64_t runs_per_row_;  // Adjacent taps merge into one run.
  GemmFilters filters_;
  bool stages_ = false;
  std::vector<int64_t> taps_;
};

}  // namespace

std::unique_ptr<Kernel> MakeGemmConvolution(Engine& engine, const Problem& problem) {
  return std::make_unique<GemmConvolution>(engine, problem);
}

}  // namespace opcert::kernels::cpu
