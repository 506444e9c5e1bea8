// Plans move_rows.comp for embedding and cache_append.
#include "kernels/vulkan/ops/ops.h"
#include "kernels/vulkan/shaders/maps/interface.h"

namespace opcert::kernels::vulkan {
namespace {

// A row has `heads` parts of `features` elements, each with a scale of its own.
void AddMove(Plan& plan, MoveParams params, int64_t heads, int64_t features, RegionId output,
             std::vector<RegionId> inputs) {
  const bool vector = features % 4 == 0;
  params.head = DivisorOf(features / (vector ? 4 : 1));
  params.row = DivisorOf(heads * params.head.size);
  plan.implementation = vector ? "move_rows_vec4" : "move_rows";
  plan.Add({"move_rows", Flavour::kPlain, {kThreads, kDecodedLoads, vector}},
           GroupsFor(int64_t{params.rows} * params.row.size), params, output, std::move(inputs));
}

}  // namespace

Plan PlanRequest(const Embedding& op) {
  RequireIndexable(op.table);
  RequireIndexable(op.y);
  // Nothing is converted, so a row of whole words moves as words.
  const int64_t bits = op.table.shape[1] * ElementBits(op.table.type);
  const Type type = bits % 32 == 0 ? Type::kF32 : op.table.type;
  Plan plan;
  AddMove(plan,
          {.x_type = Code(type),
           .y_type = Code(type),
           .index_type = Code(op.ids.type),
           .rows = Index(op.ids.Count()),
           .indexed_rows = Index(op.table.shape[0])},
          1, bits / ElementBits(type), plan.Output(op.y),
          {plan.Input(op.table), plan.Input(op.ids)});
  return plan;
}

Plan PlanRequest(const CacheAppend& op) {
  Plan plan;
  const RegionId slots = plan.Input(op.slots);
  // On the device a cache is updated in place, as in an engine.
  const auto append = [&](const Tensor& rows, const Tensor& scales, const Tensor& before,
                          const Tensor& after) {
    RequireIndexable(rows);
    RequireIndexable(after);
    AddMove(plan,
            {.x_type = Code(rows.type),
             .y_type = Code(after.type),
             .index_type = Code(op.slots.type),
             .rows = Index(rows.shape[0]),
             .indexed_rows = Index(after.Count(0, 2)),
             .scatters = 1,
             .has_scales = static_cast<bool>(scales)},
            rows.shape[1], rows.shape[2], plan.Updated(before, after),
            {plan.Input(rows), slots, plan.Input(scales)});
  };
  append(op.k, op.k_scale, op.k_cache, op.k_out);
  append(op.v, op.v_scale, op.v_cache, op.v_out);
  return plan;
}

}  // namespace opcert::kernels::vulkan
