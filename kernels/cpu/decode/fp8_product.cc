// fp8_weight_matmul. No copy of the weights is kept: a few rows meet them in place, and many meet
// one widened tile at a time.
#include "kernels/cpu/decode/streamed_product.h"
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/ops/requests.h"

namespace opcert::kernels::cpu {
namespace {

constexpr int64_t kScaleBlock = 128;
constexpr int64_t kTileFilters = 128;
constexpr int64_t kTileDepth = 4 * kScaleBlock;

BlockScales ScalesOf(const Fp8Product& op) {
  const float* values = op.w_scale.As<float>();
  if (op.scaling == Fp8Product::Scaling::kTensor) return {.values = values};
  if (op.scaling == Fp8Product::Scaling::kRow) return {.values = values, .filters = 1, .stride = 1};
  return {values, kScaleBlock, kScaleBlock, op.w_scale.shape[1]};
}

void AddWidenedTiles(Engine& engine, const StreamedProduct& p, const BlockScales& scales,
                     Workspace& scratch) {
  const auto widen = engine.loops.floats.loads[p.w.type];
  const int64_t most_filters = std::min(kTileFilters, p.filters);
  const int64_t most_depth = std::min(kTileDepth, p.depth);
  const int64_t stride = RoundUp(most_depth, engine.loops.lanes);
  auto* tiles = scratch.Take<float>(engine.pool.Threads() * most_filters * stride);
  std::vector<PackedMatrices> packed;
  packed.reserve(engine.pool.Threads());
  // They take their memory here, since a task must not throw.
  while (std::ssize(packed) < engine.pool.Threads()) {
    packed.emplace_back(engine.isa).Reset(1, most_depth, most_filters);
  }
  const auto multiply = [&](int64_t begin, int64_t end, int part) {
    float* tile = tiles + part * most_filters * stride;
    for (int64_t first = begin * kTileFilters; first < end * kTileFilters; first += kTileFilters) {
      const int64_t filters = std::min(kTileFilters, p.filters - first);
      for (int64_t start = 0; start < p.depth; start += kTileDepth) {
        const int64_t depth = std::min(kTileDepth, p.depth - start);
        for (int64_t j = 0; j < filters; ++j) {
          float* row = tile + j * stride;
          widen(p.w.As<std::byte>() + (first + j) * p.depth + start, depth, row);
          for (int64_t k = 0; k < depth; k += kScaleBlock) {
            engine.isa.normalize_run(row + k, std::min(kScaleBlock, depth - k), 0,
                                     scales.At(first + j, start + k), 0, nullptr, nullptr, row + k);
          }
        }
        packed[part].Reset(1, depth, filters);
        packed[part].Pack(0, tile, stride, true);
        Multiply({.kernel = engine.isa.gemm_f32,
                  .a = {p.x + start, p.rows, 4 * p.depth},
                  .b = packed[part],
                  .y = p.y + first,
                  .y_stride = p.filters,
                  .accumulate = true});
      }
    }
  };
  engine.pool.Split(DivideUp(p.filters, kTileFilters), p.rows * p.w.Count(), multiply);
}

}  // namespace

RequestKernel MakeKernel(Engine& engine, const Fp8Product& prepared) {
  const bool fnuz = prepared.w.type == Type::kE4m3fnuz || prepared.w.type == Type::kE5m2fnuz;
  const bool streams = prepared.x.shape[0] <= kMostStreamedRows && !fnuz;
  const auto scratch = std::make_shared<Workspace>(engine.isa);
  return RequestKernel::Of<Fp8Product>(
      {{"implementation", streams ? "streamed_fp8" : "gemm_widened_fp8"}},
      [&engine, streams, scratch](const Fp8Product& op) {
        scratch->Rewind();
        const float* x = scratch->Floats(op.x);
        const float* bias = scratch->Floats(op.bias);
        scratch->Write(op.y, Layout::kNchw, [&](void* y) {
          const StreamedProduct product = {
              x, op.w, op.x.shape[0], op.x.shape[1], op.w.shape[0], static_cast<float*>(y)};
          FillWithBias(bias, product.rows, product.filters, product.y);
          streams ? AddDotProducts(engine, product, ScalesOf(op))
                  : AddWidenedTiles(engine, product, ScalesOf(op), *scratch);
        });
      });
}

}  // namespace opcert::kernels::cpu
