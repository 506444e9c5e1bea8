// Plans rope.comp, from tables or from a base.
#include <cmath>

#include "kernels/vulkan/ops/ops.h"
#include "kernels/vulkan/shaders/maps/interface.h"

namespace opcert::kernels::vulkan {
namespace {

// That a thread turns in a large tensor.
constexpr int kHeadsPerThread = 2;

// `params` has the sizes and strides. `angles` are the two inputs that give the cosines and sines.
template <class Op>
void AddRope(Plan& plan, const Op& op, RopeParams params, std::array<RegionId, 2> angles) {
  const int64_t features = op.x.shape.back();
  const bool vector = params.pairs % 4 == 0 && features % 4 == 0;
  const bool large = IsLarge(Index(op.x.Count()));
  const int heads = large ? std::min(params.heads, kHeadsPerThread) : 2;
  const int threads = large ? kThreads : kFewThreads;
  params.items = DivisorOf((features - params.pairs) / (vector ? 4 : 1));
  params.head_groups = DivisorOf(CeilDiv(params.heads, heads));
  params.type = Code(op.x.type);
  params.position_type = Code(op.positions.type);
  params.interleaved = op.interleaved;
  const int64_t items =
      int64_t{params.items.size} * params.tokens.size * params.head_groups.size * params.batches;
  plan.implementation = vector ? "rope_vec4" : "rope";
  plan.Add({"rope",
            Flavour::kPlain,
            {threads, kDecodedLoads, vector, std::is_same_v<Op, RopeFromBase>, heads,
             large ? params.type : kUnfixed}},
           CeilDiv(items, threads), params, plan.Output(op.y),
           {plan.Input(op.x), plan.Input(op.positions), angles[0], angles[1]});
}

}  // namespace

Plan PlanRequest(const Rope& op) {
  Plan plan;
  RequireIndexable(op.cos);
  AddRope(plan, op,
          {.tokens = DivisorOf(op.x.shape[2]),
           .batches = Index(op.x.shape[0]),
           .heads = Index(op.x.shape[1]),
           .pairs = Index(op.cos.shape[1]),
           .context = Index(op.cos.shape[0]),
           .batch_stride = Index(op.x.Count(1)),
           .head_stride = Index(op.x.Count(2)),
           .token_stride = Index(op.x.Count(3))},
          {plan.Input(op.cos), plan.Input(op.sin)});
  return plan;
}

Plan PlanRequest(const RopeFromBase& op) {
  std::vector<float> frequencies(op.pairs);
  for (int64_t i = 0; i < op.pairs; ++i) {
    const double exponent = -static_cast<double>(i) / static_cast<double>(op.pairs);
    frequencies[i] = static_cast<float>(op.freq_scale * std::pow(double{op.base}, exponent));
  }
  Plan plan;
  // Each token is a batch of its own.
  AddRope(plan, op,
          {.tokens = DivisorOf(1),
           .batches = Index(op.x.shape[0]),
           .heads = Index(op.x.shape[1]),
           .pairs = Index(op.pairs),
           .batch_stride = Index(op.x.Count(1)),
           .head_stride = Index(op.x.Count(2)),
           .has_factors = static_cast<bool>(op.freq_factors),
           .gain = op.attn_factor},
          {plan.Table(frequencies), plan.Input(op.freq_factors)});
  return plan;
}

}  // namespace opcert::kernels::vulkan
