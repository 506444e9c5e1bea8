// Winograd's F(2x2, 3x3): 16 GEMMs on transformed 4x4 tiles, for 2.25 times fewer multiplications.
#include "kernels/cpu/axis.h"
#include "kernels/cpu/filters.h"
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/ops/ops.h"

namespace opcert::kernels::cpu {
namespace {

constexpr int64_t kPlanes = 16;
constexpr int64_t kBlockTiles = 48;

// Tiles are themselves windows: four wide, two apart.
Axis TilesAlong(const Axis& axis) {
  return {axis.input, DivideUp(axis.output, 2), 4, 2, 1, axis.pad};
}

std::array<double, 4> TransformFilter(double a, double b, double c) {
  return {a, (a + b + c) / 2, (a - b + c) / 2, c};
}

class Winograd : public Kernel {
 public:
  Winograd(Engine& engine, const Problem& p)
      : Kernel(engine),
        rows_(TilesAlong(Axis::Of(p, 0))),
        columns_(TilesAlong(Axis::Of(p, 1))),
        channels_(p.x.shape[1]),
        filters_(p.y.shape[1]),
        matrices_(isa_) {
    traits_ = {.implementation = "conv_winograd_2x2", .winograd = true};
  }

 private:
  void Pack(const Problem& p, Workspace& memory) override {
    output_.Read(p, filters_, memory);
    const float* w = FloatFilters(isa_, p, memory);
    const int64_t plane = filters_ * channels_;
    auto* planes = memory.Take<float>(kPlanes * plane);
    for (int64_t at = 0; at < plane; ++at) {
      const float* g = w + at / channels_ * 9 * channels_ + at % channels_;
      std::array<double, 4> half[3];
      for (int64_t i = 0; i < 3; ++i) {
        const float* row = g + 3 * i * channels_;
        half[i] = TransformFilter(row[0], row[channels_], row[2 * channels_]);
      }
      for (int64_t j = 0; j < 4; ++j) {
        const std::array<double, 4> column = TransformFilter(half[0][j], half[1][j], half[2][j]);
        for (int64_t i = 0; i < 4; ++i) {
          planes[(4 * i + j) * plane + at] = static_cast<float>(column[i]);
        }
      }
    }
    matrices_.ResetCompact(kPlanes, channels_, filters_);
    for (int64_t i = 0; i < kPlanes; ++i) matrices_.Pack(i, planes + i * plane, channels_, true);
  }

  void Compute(const Problem& p) override {
    const int64_t pixel = 4 * channels_;
    auto* x = scratch_.Take<float>(p.x.shape[0] * rows_.size * columns_.size * channels_);
    StageImages(scratch_.Read(p.x, Layout::kNhwc), p.x, pixel, rows_, columns_, x, pixel, 0,
                [&](const void* from, int64_t n, void* to) { std::memcpy(to, from, n * pixel); });
    const int64_t tiles = p.x.shape[0] * DivideUp(p.y.shape[2], 2) * DivideUp(p.y.shape[3], 2);
    const int64_t block = std::min(tiles, kBlockTiles);
    const int64_t share = block * (InputStride() + OutputStride());
    auto* planes = scratch_.Take<float>(pool_.Threads() * share);
    scratch_.Write(p.y, Layout::kNhwc, [&](void* y) {
      pool_.Split(DivideUp(tiles, block), tiles * kPlanes * channels_ * filters_,
                  [&](int64_t begin, int64_t end, int part) {
                    for (int64_t first = begin * block; first < end * block; first += block) {
                      Block(p.y, x, first, std::min(block, tiles - first), planes + part * share,
                            static_cast<float*>(y));
                    }
                  });
    });
  }

  void Block(const Tensor& shape, const float* x, int64_t first, int64_t count, float* inputs,
             float* y) const {
    const int64_t height = shape.shape[2];
    const int64_t width = shape.shape[3];
    const auto corner = [&](int64_t tile) {
      const int64_t line = tile / DivideUp(width, 2);
      return std::array{line / DivideUp(height, 2), line % DivideUp(height, 2) * 2,
                        tile % DivideUp(width, 2) * 2};
    };
    const int64_t plane = RoundUp(channels_, isa_.lanes);
    for (int64_t i = 0; i < count; ++i) {
      const auto [n, row, column] = corner(first + i);
      isa_.winograd_input(x + ((n * rows_.size + row) * columns_.size + column) * channels_,
                          columns_.size * channels_, channels_, inputs + i * InputStride(), plane);
    }
    float* products = inputs + count * InputStride();
    Multiply({.kernel = isa_.gemm_f32,
              .a = {inputs, count, 4 * InputStride()},
              .b = matrices_,
              .groups = kPlanes,
              .group_step = 4 * plane,
              .y = products,
              .y_stride = OutputStride()});
    for (int64_t i = 0; i < count; ++i) {
      const auto [n, row, column] = corner(first + i);
      float* corners[4] = {};
      for (int64_t k = 0; k < 4; ++k) {
        if (row + k / 2 >= height || column + k % 2 >= width) continue;
        corners[k] = y + ((n * height + row + k / 2) * width + column + k % 2) * filters_;
      }
      isa_.winograd_output(products + i * OutputStride(), filters_, filters_, output_.Get(),
                           corners);
    }
  }

  // A tile's 16 planes. The extra vector is slack, and keeps tiles out of each other's cache sets.
  int64_t InputStride() const { return kPlanes * RoundUp(channels_, isa_.lanes) + isa_.lanes; }
  int64_t OutputStride() const { return kPlanes * filters_ + isa_.lanes; }

  const StagedAxis rows_, columns_;
  const int64_t channels_, filters_;
  PackedMatrices matrices_;
  OutputStage output_;
};

}  // namespace

std::unique_ptr<Kernel> MakeWinograd(Engine& engine, const Problem& problem) {
  return std::make_unique<Winograd>(engine, problem);
}

}  // namespace opcert::kernels::cpu
