// Flash attention: scores exist one tile at a time, and the running sums are rescaled whenever a
// query's maximum grows. Each float4 holds four queries; 16 work-items share them.
#include "kernels/opencl/attention/arguments.h"
#include "kernels/opencl/shared/tensors.cl"

#define KEY_TILE 64
#define SLICE 16  // Depth, or keys, staged at once.
#define FENCE barrier(CLK_LOCAL_MEM_FENCE)

// Four columns of a row-major matrix, with zeros past its edges.
INLINE float4 load_quad(global uchar* arena, struct Ref ref, int matrix, int rows, int columns,
                        int row, int column) {
  if (row >= rows || column >= columns) return 0;
  const int4 at = (matrix * rows + row) * columns + at_most(column + LANES, columns - 1);
  return keep(load4(arena, ref, at, columns % 4 == 0), columns - column, 0);
}

INLINE void stage_transposed(local float4* tile, int pitch, int column, float4 quad) {
  local float* cell = (local float*)tile + column;
  cell[0] = quad.x;
  cell[4 * pitch] = quad.y;
  cell[8 * pitch] = quad.z;
  cell[12 * pitch] = quad.w;
}

INLINE float4 apply_masks(global uchar* arena, struct AttentionArguments a, int mask_at,
                          int4 queries, int key, float4 scores) {
  if (key >= a.keys) return -INFINITY;
  int4 hidden = key > queries + a.reach;
  scores *= a.scale;
  if (a.mask.at) {
    const int4 at = mask_at + at_most(queries, a.queries - 1) * a.mask_query + key;
    if (a.mask.type == kTypeBool) {
      hidden |= convert_int4(GATHER(uchar, a.mask, at)) == 0;
    } else {
      scores += load4(arena, a.mask, at, false);
    }
  }
  return hidden ? (float4)(-INFINITY) : scores;
}

INLINE void add_products(float4* totals, float4 queries, float4 factors) {
  totals[0] += queries * factors.x;
  totals[1] += queries * factors.y;
  totals[2] += queries * factors.z;
  totals[3] += queries * factors.w;
}

kernel __attribute__((reqd_work_group_size(kAttentionGroupSize, 1, 1))) void attention(
    global uchar* arena, struct AttentionArguments a) {
  local float4 query_tile[SLICE][kQueryTile / 4 + 1];
  local float4 key_tile[SLICE][KEY_TILE / 4 + 1];
  local float4 value_tile[SLICE][kValueTile / 4];
  local float4 weights[KEY_TILE][kQueryTile / 4 + 1];
  local float4 exchange[kQueryTile / 4][16];
  const int item = get_local_id(0);
  const int lane = item % 16;
  const int quad = item / 16;
  int head = get_group_id(0);
  const int first_query = peel(&head, a.query_tiles) * kQueryTile;
  const int first_column = peel(&head, a.value_tiles) * kValueTile;
  const int key_head = divide(head, a.heads_per_key);
  const int batch = divide(head, a.heads);
  const int mask_at = batch * a.mask_batch + (head - batch * a.heads.value) * a.mask_head;
  const int4 queries = first_query + 4 * quad + LANES;
  const bool busy = queries.x < a.queries;
  const bool wide = first_column + 64 < a.value_depth;
  const int end_key = clamp(first_query + kQueryTile + a.reach, 1, a.keys);

  float4 most = -INFINITY;
  float4 denominator = 0;
  float4 totals[8];
#pragma unroll
  for (int j = 0; j < 8; ++j) totals[j] = 0;

  for (int first_key = 0; first_key < end_key; first_key += KEY_TILE) {
    float4 scores[4] = {(float4)(0), (float4)(0), (float4)(0), (float4)(0)};
    for (int first = 0; first < a.depth; first += SLICE) {
      const int depth = 4 * (item % 4);
      stage_transposed(
          query_tile[depth], kQueryTile / 4 + 1, item / 4,
          load_quad(arena, a.x, head, a.queries, a.depth, first_query + item / 4, first + depth));
      for (int key = item / 4; key < KEY_TILE; key += kAttentionGroupSize / 4) {
        stage_transposed(
            key_tile[depth], KEY_TILE / 4 + 1, key,
            load_quad(arena, a.key, key_head, a.keys, a.depth, first_key + key, first + depth));
      }
      FENCE;
      if (busy) {
#pragma unroll
        for (int k = 0; k < SLICE; ++k)
          add_products(scores, query_tile[k][quad], key_tile[k][lane]);
      }
      FENCE;
    }

#pragma unroll
    for (int j = 0; j < 4; ++j) {
      scores[j] = apply_masks(arena, a, mask_at, queries, first_key + 4 * lane + j, scores[j]);
    }
    exchange[quad][lane] = fmax(fmax(scores[0], scores[1]), fmax(scores[2], scores[3]));
    FENCE;
    if (busy) {
      const float4 before = most;
#pragma unroll
      for (int i = 0; i < 16; ++i) most = exchange[quad][i] > most ? exchange[quad][i] : most;
      const float4 shift = most == -INFINITY ? (float4)(0) : most;
      const float4 rescale = exp(before - shift);
      denominator *= rescale;
#pragma unroll
      for (int j = 0; j < 8; ++j) totals[j] *= rescale;
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const float4 weight = exp(scores[j] - shift);
        weights[4 * lane + j][quad] = weight;
        denominator += weight;
      }
    }
    FENCE;

    for (int first = 0; first < min(KEY_TILE, end_key - first_key); first += SLICE) {
      for (int key = item / 32; key < SLICE; key += kAttentionGroupSize / 32) {
        value_tile[key][item % 32] =
            load_quad(arena, a.value, key_head, a.keys, a.value_depth, first_key + first + key,
                      first_column + 4 * (item % 32));
      }
      FENCE;
      if (busy) {
#pragma unroll
        for (int k = 0; k < SLICE; ++k) {
          add_products(totals, weights[first + k][quad], value_tile[k][lane]);
          if (wide) add_products(totals + 4, weights[first + k][quad], value_tile[k][lane + 16]);
        }
      }
      FENCE;
    }
  }

  exchange[quad][lane] = denominator;
  FENCE;
  denominator = 0;
#pragma unroll
  for (int i = 0; i < 16; ++i) denominator += exchange[quad][i];
#pragma unroll
  for (int j = 0; j < 8; ++j) totals[j] = denominator == 0 ? (float4)(0) : totals[j] / denominator;
#pragma unroll
  for (int side = 0; side < 2; ++side) {
    const int column = first_column + 64 * side + 4 * lane;
    const float4* y = totals + 4 * side;
    float16 rows = ((float16)(y[0], y[1], y[2], y[3])).s048c159d26ae37bf;
    const int end = column < a.value_depth ? min(queries.w + 1, a.queries) : 0;
    for (int query = queries.x; query < end; ++query) {
      store4(arena, a.y, (head * a.queries + query) * a.value_depth + column + LANES,
             a.value_depth - column, a.value_depth % 4 == 0, rows.s0123);
      rows = rows.s456789abcdef0123;
    }
  }
}
