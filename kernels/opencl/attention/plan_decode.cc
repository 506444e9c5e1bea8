// paged_decode, with each sequence's keys split so that a small batch still fills the device.
#include <algorithm>

#include "kernels/opencl/attention/arguments.h"
#include "kernels/opencl/planners.h"
#include "kernels/opencl/shared/geometry.h"

namespace opcert::kernels::opencl {

void PlanRequest(const PagedDecode& op, Plan& plan) {
  constexpr int64_t kTile = kAttentionGroupSize;
  constexpr int64_t kGroupsPerUnit = 10;  // Two rounds of the five that an H100 holds.
  const int64_t sequences = op.q.shape[0];
  const int64_t heads = op.q.shape[1];
  const int64_t key_heads = op.k_cache.shape[2];
  const int64_t value_depth = op.v_cache.shape[3];
  const int64_t room = op.page_table.shape[1] * op.k_cache.shape[1];
  const int64_t window = op.window_left < 0 ? room : std::min(room, op.window_left + 1);
  const int64_t head_quads = CeilDiv(heads / key_heads, 4);
  const int64_t value_tiles = CeilDiv(value_depth, kTile);
  const int64_t groups = sequences * key_heads * head_quads * value_tiles;
  // Lengths are known only to the device, so there are some splits even in a large batch.
  const int64_t wanted =
      std::max<int64_t>(kGroupsPerUnit * plan.Device().compute_units / groups, 2);
  const int64_t keys_per_split = RoundUp(CeilDiv(window, wanted), kTile);
  const int64_t splits = CeilDiv(window, keys_per_split);
  const int64_t parts = sequences * heads * splits;
  Narrow(room + keys_per_split + 2 * kTile);  // The furthest key that a kernel counts to.

  const DecodeArguments a{
      .q = plan.Input(op.q, "q"),
      .key = plan.Input(op.k_cache, "k_cache"),
      .value = plan.Input(op.v_cache, "v_cache"),
      .page_table = plan.Input(op.page_table, "page_table"),
      .lengths = plan.Input(op.lengths, "lengths"),
      .key_scale = plan.Input(op.k_scale, "k_scale"),
      .value_scale = plan.Input(op.v_scale, "v_scale"),
      .slopes = plan.Input(op.slopes, "slopes"),
      .sinks = plan.Input(op.sinks, "sinks"),
      .y = plan.Output(op.y, "y"),
      .lse = plan.Output(op.lse, "lse"),
      .parts = plan.Temporary(Region::Role::kScratch, parts * value_depth, "the splits' sums"),
      .statistics = plan.Temporary(Region::Role::kScratch, 2 * parts, "the splits' statistics"),
      .head_quads = DivideBy(head_quads),
      .value_tiles = DivideBy(value_tiles),
      .key_heads = DivideBy(key_heads),
      .splits = DivideBy(splits),
      .heads = DivideBy(heads),
      .page_size = DivideBy(op.k_cache.shape[1]),
      .sharing = Narrow(heads / key_heads),
      .depth = Narrow(op.q.shape[2]),
      .value_depth = Narrow(value_depth),
      .pages = Narrow(op.page_table.shape[1]),
      .keys_per_split = Narrow(keys_per_split),
      .window = Narrow(window),
      .whole = op.q.shape[2] % 8 == 0 && value_depth % 8 == 0,
      .scale = op.scale,
      .softcap = op.softcap};
  // A program for each size of head pays only for the aligned ones, which are few.
  const std::string fixed =
      plan.Fixing(a.whole ? sequences * window * op.k_cache.Count(2) : 0,
                  {OPCERT_FIX(a.q.type), OPCERT_FIX(a.key.type), OPCERT_FIX(a.value.type),
                   OPCERT_FIX(a.whole), OPCERT_FIX(a.depth), OPCERT_FIX(a.value_depth)});
  plan.Run({"attention/decode.cl", "decode_splits", "", fixed}, a, groups * splits).group_size =
      kTile;
  plan.Run({"attention/decode.cl", "join_splits", "", fixed}, a, sequences * heads * value_tiles)
      .group_size = kTile;
  plan.implementation = "split keys";
  plan.online_softmax = true;
}

}  // namespace opcert::kernels::opencl
