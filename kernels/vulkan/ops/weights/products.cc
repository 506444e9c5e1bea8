// Plans the products whose weights are GGUF blocks or fp8.
#include "kernels/vulkan/ops/ops.h"
#include "kernels/vulkan/ops/weights/packing.h"
#include "kernels/vulkan/shaders/weights/interface.h"

namespace opcert::kernels::vulkan {
namespace {

// With more rows, tiles pay for their padding.
constexpr int64_t kMostStreamedRows = 16;
// What a unit costs a thread of either shader in iterations of the loops that are not unrolled.
constexpr int64_t kTileIterations = 32;
constexpr int64_t kRowIterations = 64;

// For fp8, `fp8` has the scales and the bias.
Plan PlanProduct(const Tensor& x, const Tensor& w, const Tensor& y, const Fp8Product* fp8) {
  const PackedWeights packed = PackWeights(w, x.shape[1]);
  RequireIndexable(x);
  RequireIndexable(y);
  PackedParams params{.type = Code(x.type),
                      .w_type = Code(w.type),
                      .rows = Index(x.shape[0]),
                      .columns = Index(w.shape[0]),
                      .depth = Index(x.shape[1]),
                      .panels = Index(CeilDiv(w.shape[0], kPanelColumns)),
                      .planes = packed.planes,
                      .units = Index(CeilDiv(x.shape[1], kUnitSteps)),
                      .scaling = fp8 ? static_cast<int>(fp8->scaling) : 0,
                      .has_bias = fp8 && fp8->bias};
  const bool tuned = params.depth % kUnitSteps == 0 && IsLarge(w.shape[0] * params.depth);
  Kernel kernel{"packed_tiles",
                Flavour::kPlain,
                {kThreads, kDecodedLoads, packed.packing, tuned ? params.type : kUnfixed}};
  Plan plan;
  int64_t groups = 0;
  if (params.rows > kMostStreamedRows && params.units * kTileIterations <= kLoopBudget) {
    params.row_tiles = Index(CeilDiv(params.rows, kPackedTileRows));
    groups = params.row_tiles * CeilDiv(params.columns, kPackedTileColumns);
  } else {
    const int rows = tuned && params.rows > 1 ? 4 : 1;
    params.row_tiles = Index(CeilDiv(params.rows, rows));
    // Many short threads leave no long tail, but each should take a few units.
    const int64_t quads = int64_t{4} * params.panels * params.row_tiles;
    const int64_t wanted = std::max<int64_t>(CeilDiv(2 * kBusyThreads, quads), params.units / 4);
    params.lanes = Lanes(std::min<int64_t>(wanted, params.units), kThreads / 4);
    RequireShortLoops(CeilDiv(params.units, params.lanes) * kRowIterations);
    groups = params.row_tiles * GroupsFor(int64_t{4} * params.panels * params.lanes);
    kernel.shader = "packed_rows";
    kernel.constants.push_back(rows);
  }
  plan.implementation = std::string(kernel.shader) + (tuned ? "_vec4" : "");
  const RegionId output = plan.Output(y);
  plan.Add(kernel, groups, params, output,
           {plan.Input(x), plan.Table(packed.codes),
            fp8 ? plan.Input(fp8->w_scale) : plan.Table(packed.scales),
            packed.factors.empty() ? kNoRegion : plan.Table(packed.factors),
            fp8 ? plan.Input(fp8->bias) : kNoRegion});
  return plan;
}

}  // namespace

Plan PlanRequest(const BlockProduct& op) { return PlanProduct(op.x, op.w, op.y, nullptr); }

Plan PlanRequest(const Fp8Product& op) {
  static_assert(static_cast<int>(Fp8Product::Scaling::kTensor) == kScaledByTensor &&
                static_cast<int>(Fp8Product::Scaling::kRow) == kScaledByRow &&
                static_cast<int>(Fp8Product::Scaling::kBlock) == kScaledByBlock);
  return PlanProduct(op.x, op.w, op.y, &op);
}

}  // namespace opcert::kernels::vulkan
