// Products with repacked weights. x is never quantized, and every sum is f32.
#include "kernels/opencl/quantized/repack.cl"
#include "kernels/opencl/shared/teams.cl"

TEAM_REDUCTION(team_sum, float4, a + b)

#define EACH_ROW UNROLLED for (int r = 0; r < kRowsEach; ++r)
#define SLICES (kGroupSize / kRowLanes)

// A work-group takes a tile of rows for a few tokens. Its teams divide the rows, and a team's
// lanes their units.
KERNEL multiply_vectors(global uchar* arena, struct QuantizedArguments given) {
  local float4 shared[kGroupSize];
  struct QuantizedArguments a = given;
  FIXED;
  const struct Team team = {31 - clz(SLICES), true};
  int tile = get_group_id(0);
  const int first_token = peel(&tile, a.passes) * a.tokens_each;
  const int lane = team_in_group(team);
  float sums[kMostTokens * kRowsEach];
  UNROLLED for (int i = 0; i < kMostTokens * kRowsEach; ++i) sums[i] = 0;

#pragma unroll 1
  for (int index = team_lane(team); index < a.units.value; index += SLICES) {
    struct Unit units[kRowsEach];
    EACH_ROW load_unit(arena, a, tile, index, lane + r * kRowLanes, &units[r]);
    UNROLLED for (int quad = 0; quad < kUnitLength / 4; ++quad) {
      const int column = index * kUnitLength + 4 * quad;
      const int4 columns = a.whole ? (int4)(column) : at_most(column + LANES, a.depth - 1);
      float4 w[kRowsEach];
      EACH_ROW w[r] = weights_of(a, &units[r], quad);
      UNROLLED for (int t = 0; t < a.tokens_each; ++t) {
        const int token = min(first_token + t, a.tokens - 1);
        float4 x = load4(arena, a.x, token * a.depth + columns, a.whole);
        if (!a.whole) x = keep(x, a.depth - column, 0);
        float* own = sums + t * kRowsEach;
        EACH_ROW own[r] = own[r] + w[r].x * x.x + w[r].y * x.y + w[r].z * x.z + w[r].w * x.w;
      }
    }
  }

  UNROLLED for (int first = 0; first < a.tokens_each * kRowsEach; first += 4) {
    const float4 totals = team_sum(
        shared, team, (float4)(sums[first], sums[first + 1], sums[first + 2], sums[first + 3]), 0);
    // The first four lanes each store one.
    const int own = team_lane(team);
    const int token = (first + own) / kRowsEach;
    const int row = tile * kTileRows + lane + (first + own) % kRowsEach * kRowLanes;
    if (own < 4 && token < a.tokens_each && first_token + token < a.tokens && row < a.rows) {
      float total = own == 0 ? totals.x : own == 1 ? totals.y : own == 2 ? totals.z : totals.w;
      if (a.bias.at) total += load(arena, a.bias, row);
      store4(arena, a.y, (first_token + token) * a.rows + row, 1, false, total);
    }
  }
}

// One work-item for each unit.
KERNEL expand(global uchar* arena, struct QuantizedArguments given) {
  struct QuantizedArguments a = given;
  FIXED;
  const int slot = get_global_id(0);
  int tile = slot / kTileRows;
  const int index = peel(&tile, a.units);
  const int row = tile * kTileRows + slot % kTileRows;
  if (row >= a.pitch) return;
  struct Unit unit;
  load_unit(arena, a, tile, index, slot % kTileRows, &unit);
  UNROLLED for (int quad = 0; quad < kUnitLength / 4; ++quad) {
    const int column = index * kUnitLength + 4 * quad;
    if (column < a.expanded_depth) {
      const float4 w = keep(weights_of(a, &unit, quad), a.depth - column, 0);
      SCATTER(float, a.expanded, (column + LANES) * a.pitch + row, 4, w);
    }
  }
}
