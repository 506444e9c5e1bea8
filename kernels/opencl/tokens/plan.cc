// The ops that treat each token by its index: rotations, embeddings and appending to a cache.
#include <cmath>

#include "kernels/opencl/planners.h"
#include "kernels/opencl/shared/geometry.h"
#include "kernels/opencl/tokens/arguments.h"

namespace opcert::kernels::opencl {
namespace {

// x is [outer, heads, ..., depth].
void PlanRotation(RopeArguments a, const Tensor& x, Plan& plan) {
  const int64_t depth = x.shape.back();
  const int64_t inner = x.Count(2) / depth;
  const int64_t spans = CeilDiv(a.pairs, 4) + CeilDiv(depth - 2 * int64_t{a.pairs}, 8);
  const int64_t head_groups = CeilDiv(x.shape[1], kRotatedHeads);
  a.spans = DivideBy(spans);
  a.inner = DivideBy(inner);
  a.head_groups = DivideBy(head_groups);
  a.heads = Narrow(x.shape[1]);
  a.depth = Narrow(depth);
  a.count = Narrow(x.shape[0] * head_groups * inner * spans);
  a.whole = a.pairs % 4 == 0 && depth % 4 == 0;
  const std::string fixed = plan.Fixing(
      x.Count(), {OPCERT_FIX(a.x.type), OPCERT_FIX(a.y.type), OPCERT_FIX(a.cos.type),
                  OPCERT_FIX(a.sin.type), OPCERT_FIX(a.positions.type), OPCERT_FIX(a.interleaved),
                  OPCERT_FIX(a.tables), OPCERT_FIX(a.whole)});
  plan.Run({"tokens/rope.cl", "rope", "", fixed}, a, GroupsFor(a.count));
  plan.implementation = "rotation";
}

void PlanRows(RowArguments a, int64_t rows, int64_t length, Plan& plan) {
  a.quads = DivideBy(CeilDiv(length, 4));
  a.length = Narrow(length);
  a.count = Narrow(rows * a.quads.value);
  a.whole = length % 4 == 0;
  const std::string fixed = plan.Fixing(
      rows * length,
      {OPCERT_FIX(a.from.type), OPCERT_FIX(a.to.type), OPCERT_FIX(a.gathers), OPCERT_FIX(a.whole)});
  plan.Run({"tokens/rows.cl", "move_rows", "", fixed}, a, GroupsFor(a.count));
  plan.implementation = "rows";
}

}  // namespace

void PlanRequest(const Rope& op, Plan& plan) {
  PlanRotation({.x = plan.Input(op.x, "x"),
                .y = plan.Output(op.y, "y"),
                .positions = plan.Input(op.positions, "positions"),
                .cos = plan.Input(op.cos, "cos"),
                .sin = plan.Input(op.sin, "sin"),
                .pairs = Narrow(op.cos.shape[1]),
                .interleaved = op.interleaved,
                .tables = true},
               op.x, plan);
}

void PlanRequest(const RopeFromBase& op, Plan& plan) {
  std::vector<float> frequencies(op.pairs);
  for (int64_t i = 0; i < op.pairs; ++i) {
    const double exponent = -static_cast<double>(i) / static_cast<double>(op.pairs);
    frequencies[i] = static_cast<float>(std::pow(double{op.base}, exponent));
  }
  PlanRotation({.x = plan.Input(op.x, "x"),
                .y = plan.Output(op.y, "y"),
                .positions = plan.Input(op.positions, "positions"),
                .frequencies = plan.Table(frequencies, Type::kF32, "the frequencies"),
                .factors = plan.Input(op.freq_factors, "freq_factors"),
                .pairs = Narrow(op.pairs),
                .interleaved = op.interleaved,
                .frequency_scale = op.freq_scale,
                .gain = op.attn_factor},
               op.x, plan);
}

void PlanRequest(const Embedding& op, Plan& plan) {
  PlanRows({.from = plan.Input(op.table, "table"),
            .to = plan.Output(op.y, "y"),
            .places = plan.Input(op.ids, "ids"),
            .gathers = true},
           op.ids.Count(), op.table.shape[1], plan);
}

// On the device each cache is updated in place, as an engine's is.
void PlanRequest(const CacheAppend& op, Plan& plan) {
  const Ref slots = plan.Input(op.slots, "slots");
  PlanRows({.from = plan.Input(op.k, "k"),
            .to = plan.Output(op.k_out, "k_out", &op.k_cache),
            .places = slots,
            .scales = plan.Input(op.k_scale, "k_scale"),
            .head_length = DivideBy(op.k.shape[2])},
           op.k.shape[0], op.k.Count(1), plan);
  PlanRows({.from = plan.Input(op.v, "v"),
            .to = plan.Output(op.v_out, "v_out", &op.v_cache),
            .places = slots,
            .scales = plan.Input(op.v_scale, "v_scale"),
            .head_length = DivideBy(op.v.shape[2])},
           op.v.shape[0], op.v.Count(1), plan);
}

}  // namespace opcert::kernels::opencl
