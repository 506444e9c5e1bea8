// Running sums of chunks. Nothing is ever subtracted, so an infinity spoils only what follows it.
#include "kernels/opencl/reduction/statistics.cl"

#define FENCE barrier(CLK_LOCAL_MEM_FENCE)

INLINE number plus(number a, number b) { return fold(kAdding, a, b); }

// The padding spreads both orders of access over the banks.
INLINE int slot(struct RunArguments a, int quad) {
  const int index = team_in_group(a.team) * team_lanes(a.team) * a.held + quad;
  return index + (index >> 5);
}

// The sum of the values of the team's earlier lanes.
INLINE number sum_before(local number* shared, struct Team team, number value) {
  const int item = get_local_id(0);
  const int lane = team_lane(team);
  const int step = team_step(team);
  shared[item] = value;
  FENCE;
  for (int gap = 1; gap < team_lanes(team); gap *= 4) {
#pragma unroll
    for (int i = 1; i < 4; ++i) {
      if (lane >= i * gap) value = plus(value, shared[item - i * gap * step]);
    }
    FENCE;
    shared[item] = value;
    FENCE;
  }
  return lane > 0 ? shared[item - step] : 0;
}

// A work-item loads quads that lie apart, so their totals change hands: it sums neighbouring ones.
KERNEL scan_chunks(global uchar* arena, struct RunArguments given) {
  local number quads[kHeldQuads * kGroupSize * 33 / 32];
  local number shared[kGroupSize];
  struct RunArguments a = given;
  FIXED;
  const struct Chunk chunk = locate_chunk(a, team_index(a.team));
  const int lane = team_lane(a.team);
  const number carried =
      a.split ? AT(number, a.totals, chunk.run * a.chunks.value + chunk.index) : 0;
  number4 x[kHeldQuads];
  load_chunk(arena, a, chunk, x);
  EACH_QUAD {
    number4 sums = x[i];
    sums.y = plus(sums.x, sums.y);
    sums.z = plus(sums.y, sums.z);
    sums.w = plus(sums.z, sums.w);
    quads[slot(a, i * team_lanes(a.team) + lane)] = sums.w;
    x[i] = a.exclusive ? (number4)(0, sums.x, sums.y, sums.z) : sums;
  }
  FENCE;
  number total = 0;
  EACH_QUAD total = plus(total, quads[slot(a, lane * a.held + i)]);
  total = plus(carried, sum_before(shared, a.team, total));
  EACH_QUAD {
    const number own = quads[slot(a, lane * a.held + i)];
    quads[slot(a, lane * a.held + i)] = total;
    total = plus(total, own);
  }
  FENCE;
  EACH_QUAD {
    const number before = quads[slot(a, i * team_lanes(a.team) + lane)];
    x[i] = (number4)(plus(before, x[i].x), plus(before, x[i].y), plus(before, x[i].z),
                     plus(before, x[i].w));
  }
  store_chunk(arena, a, chunk, a.y, x);
}
