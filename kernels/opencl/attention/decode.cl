// Attention of one query over a paged cache. A work-group takes one split of a sequence's keys, a
// tile at a time, for four heads that share them; each float4 holds those heads. join_splits then
// merges the splits.
#include "kernels/opencl/attention/arguments.h"
#include "kernels/opencl/shared/numbers.cl"

#define DECODE_KERNEL kernel __attribute__((reqd_work_group_size(kAttentionGroupSize, 1, 1))) void
#define FENCE barrier(CLK_LOCAL_MEM_FENCE)
#define TILE kAttentionGroupSize  // Keys, and features.
#define SHARERS 8                 // The work-items that share a score, or an output.
#define OCTETS (TILE / 8)
#define PITCH (TILE + 1)

// Eight features of a row, with zeros after the first `count`.
INLINE float8 load_octet(global uchar* arena, struct Ref ref, int at, int count, bool whole) {
  if (whole && ref.type == kTypeBf16) {
    const uint4 pairs = AT(uint4, ref, at >> 3);
    return (float8)(from_bf16(pairs.lo), from_bf16(pairs.hi));
  }
  if (whole && ref.type >= kTypeE4m3fn) {
    const uint2 words = AT(uint2, ref, at >> 3);
    return (float8)(from_fp8_word(ref.type, words.x), from_fp8_word(ref.type, words.y));
  }
  float4 quads[2];
  UNROLLED for (int i = 0; i < 2; ++i) {
    const int4 offsets = at + (whole ? (int4)(4 * i) : at_most(4 * i + LANES, count - 1));
    quads[i] = keep(load_floats(arena, ref, offsets, whole), whole ? 4 : count - 4 * i, 0);
  }
  return (float8)(quads[0], quads[1]);
}

// In either cache.
INLINE int row_of(global uchar* arena, struct DecodeArguments a, int sequence, int key, int head) {
  const int slot = peel(&key, a.page_size);
  const int page = AT(int, a.page_table, sequence * a.pages + key);
  return (page * a.page_size.value + slot) * a.key_heads.value + head;
}

INLINE void add_value(global uchar* arena, struct DecodeArguments a, int row, int feature,
                      float4 weight, float4* sums) {
  const float8 v =
      load_octet(arena, a.value, row * a.value_depth + feature, a.value_depth - feature, a.whole);
  sums[0] += weight * v.s0;
  sums[1] += weight * v.s1;
  sums[2] += weight * v.s2;
  sums[3] += weight * v.s3;
  sums[4] += weight * v.s4;
  sums[5] += weight * v.s5;
  sums[6] += weight * v.s6;
  sums[7] += weight * v.s7;
}

// The sum or the maximum over the work-group.
INLINE float4 across_group(local float4* values, local float4* parts, float4 value, bool sums) {
  const int item = get_local_id(0);
  values[item] = value;
  FENCE;
  if (item < 8) {
    UNROLLED for (int i = 8; i < TILE; i += 8) {
      value = sums ? value + values[item + i] : fmax(value, values[item + i]);
    }
    parts[item] = value;
  }
  FENCE;
  value = parts[0];
  UNROLLED for (int i = 1; i < 8; ++i) value = sums ? value + parts[i] : fmax(value, parts[i]);
  return value;
}

// What is taken from the scores before their exponentials.
#define SHIFT(greatest) ((greatest) == -INFINITY ? 0 : (greatest))

DECODE_KERNEL decode_splits(global uchar* arena, struct DecodeArguments given) {
  // Feature f of a tile lies at f % 8 * OCTETS + f / 8, which spreads octets over the banks.
  local float4 queries[TILE];
  local float4 shares[SHARERS][PITCH];
  local float4 weights[TILE];
  local float4 parts[8];
  local int rows[TILE];
  struct DecodeArguments a = given;
  FIXED;
  const int item = get_local_id(0);
  const int own_feature = item % OCTETS * 8 + item / OCTETS;
  int sequence = get_group_id(0);
  const int first_head = 4 * peel(&sequence, a.head_quads);
  const int first_value = TILE * peel(&sequence, a.value_tiles);
  const int key_head = peel(&sequence, a.key_heads);
  const int split = peel(&sequence, a.splits);
  const int4 heads = key_head * a.sharing + at_most(first_head + LANES, a.sharing - 1);
  const int4 query_rows = sequence * a.heads.value + heads;
  const int length = AT(int, a.lengths, sequence);
  const int first_key = max(length - a.window, 0) + split * a.keys_per_split;
  const int keys = min(length - first_key, a.keys_per_split);
  const float scale = a.key_scale.at ? a.scale * AT(float, a.key_scale, key_head) : a.scale;
  const int value_feature = first_value + item % OCTETS * 8;

  float4 greatest = -INFINITY, total = 0, sums[8];
#pragma unroll
  for (int i = 0; i < 8; ++i) sums[i] = 0;

  // Past the end, a work-item repeats the last key.
  int row = keys > 0 ? row_of(arena, a, sequence, first_key + min(item, keys - 1), key_head) : 0;
  for (int done = 0; done < keys; done += TILE) {
    const int count = min(keys - done, TILE);
    float4 scores[SHARERS];
    UNROLLED for (int i = 0; i < SHARERS; ++i) scores[i] = 0;
    for (int first = 0; first < a.depth; first += TILE) {
      const int feature = first + own_feature;
      FENCE;
      rows[item] = row;
      if (done == 0 || a.depth > TILE) {
        queries[item] =
            feature < a.depth ? load4(arena, a.q, query_rows * a.depth + feature, false) : 0;
      }
      FENCE;
      UNROLLED for (int round = 0; round < OCTETS / SHARERS; ++round) {
        const int octet = round * SHARERS + item % SHARERS;
        const int rest = a.depth - first - 8 * octet;
        if (rest <= 0) continue;
        const local float4* q = queries + octet;
        UNROLLED for (int i = 0; i < SHARERS; ++i) {
          const int key = item / SHARERS + i * (TILE / SHARERS);
          if (!IS_FIXED && key >= count) break;
          const float8 k =
              load_octet(arena, a.key, rows[key] * a.depth + first + 8 * octet, rest, a.whole);
          scores[i] = scores[i] + q[0] * k.s0 + q[OCTETS] * k.s1 + q[2 * OCTETS] * k.s2 +
                      q[3 * OCTETS] * k.s3 + q[4 * OCTETS] * k.s4 + q[5 * OCTETS] * k.s5 +
                      q[6 * OCTETS] * k.s6 + q[7 * OCTETS] * k.s7;
        }
      }
    }
    UNROLLED for (int i = 0; i < SHARERS; ++i) {
      shares[item % SHARERS][item / SHARERS + i * (TILE / SHARERS)] = scores[i];
    }
    FENCE;

    float4 score = shares[0][item];
    UNROLLED for (int i = 1; i < SHARERS; ++i) score += shares[i][item];
    score *= scale;
    if (a.softcap > 0) score = a.softcap * tanh(score / a.softcap);
    if (a.slopes.at) score -= GATHER(float, a.slopes, heads) * (float)(length - 1 - first_key - done - item);
    if (item >= count) score = -INFINITY;
    const float4 next = fmax(greatest, across_group(weights, parts, score, false));
    const float4 rescale = exp(greatest - SHIFT(next));
    const float4 weight = exp(score - SHIFT(next));
    greatest = next;
    total = total * rescale + weight;
    weights[item] = weight;
    FENCE;

    // The next tile's pages arrive with this one's values.
    row = row_of(arena, a, sequence, first_key + min(done + TILE + item, keys - 1), key_head);
#pragma unroll
    for (int i = 0; i < 8; ++i) sums[i] *= rescale;
    const int rest = a.value_depth - value_feature;
    if (IS_FIXED && count == TILE && rest > 0) {
      UNROLLED for (int i = 0; i < TILE; i += SHARERS) {
        const int key = item / OCTETS + i;
        add_value(arena, a, rows[key], value_feature, weights[key], sums);
      }
    } else if (rest > 0) {
      for (int key = item / OCTETS; key < count; key += SHARERS) {
        add_value(arena, a, rows[key], value_feature, weights[key], sums);
      }
    }
  }
  FENCE;

#pragma unroll
  for (int i = 0; i < 8; ++i) shares[item / OCTETS][i * OCTETS + item % OCTETS] = sums[i];
  total = across_group(weights, parts, total, true);
  float4 part = shares[0][item];
  UNROLLED for (int i = 1; i < SHARERS; ++i) part += shares[i][item];
  const int4 at = query_rows * a.splits.value + split;
  const int live_heads = a.sharing - first_head;
  const int feature = first_value + own_feature;
  if (keys > 0 && feature < a.value_depth) {
    SCATTER(float, a.parts, at* a.value_depth + feature, live_heads, part);
  }
  if (keys > 0 && feature == 0) {
    SCATTER(float, a.statistics, 2 * at, live_heads, greatest);
    SCATTER(float, a.statistics, 2 * at + 1, live_heads, total);
  }
}

// One work-group for each tile of a head's features. Only the splits with keys were written.
DECODE_KERNEL join_splits(global uchar* arena, struct DecodeArguments a) {
  local float4 values[TILE];
  local float4 parts[8];
  local float weights[TILE];
  const int item = get_local_id(0);
  int row = get_group_id(0);
  const int feature = TILE * peel(&row, a.value_tiles) + item;
  int sequence = row;
  const int head = peel(&sequence, a.heads);
  const int keys = min(AT(int, a.lengths, sequence), a.window);
  const int splits = keys > 0 ? (keys - 1) / a.keys_per_split + 1 : 0;
  const int first = row * a.splits.value;
  const float sink = a.sinks.at ? AT(float, a.sinks, head) : -INFINITY;
  float greatest = sink;
  for (int i = item; i < splits; i += TILE) {
    greatest = fmax(greatest, AT(float2, a.statistics, first + i).x);
  }
  greatest = across_group(values, parts, greatest, false).x;

  float total = 0, sum = 0;
  for (int done = 0; done < splits; done += TILE) {
    const int count = min(splits - done, TILE);
    const float2 own = AT(float2, a.statistics, first + done + min(item, count - 1));
    const float weight = exp(own.x - SHIFT(greatest));
    FENCE;
    weights[item] = weight;
    if (item < count) total += weight * own.y;
    FENCE;
    const int at = (first + done) * a.value_depth + min(feature, a.value_depth - 1);
    // In batches, so that the loads are in flight together.
    for (int batch = 0; batch < count; batch += 16) {
      float terms[16];
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        terms[i] = AT(float, a.parts, at + min(batch + i, count - 1) * a.value_depth);
      }
#pragma unroll
      for (int i = 0; i < 16; ++i) sum += batch + i < count ? weights[batch + i] * terms[i] : 0;
    }
  }
  total = across_group(values, parts, total, true).x + exp(sink - SHIFT(greatest));
  float y = total == 0 ? 0 : sum / total;
  if (a.value_scale.at) y *= AT(float, a.value_scale, head / a.sharing);
  if (feature < a.value_depth) store4(arena, a.y, row * a.value_depth + feature, 1, false, y);
  if (feature == 0) AT(float, a.lse, row) = greatest + log(total);
}
