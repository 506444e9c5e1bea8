#version 450
// Flash attention on cooperative matrices. Each subgroup takes kM queries through the group's share
// of the keys, a tile at a time. A thread cannot know which elements of a matrix it holds, so the
// scores pass through shared memory, where each thread has a part of one row.
// With several shares it writes what merge_attention.comp reads.
#include "matrix.glsl"

// How much of the depth, and how many value columns, a group holds at once.
layout(constant_id = 2) const int kWidth = 64;
layout(constant_id = 3) const int kKeys = 64;

const int kQueries = kThreads / kLanes * kM;
const int kRowLanes = kLanes / kM;
const int kOctetsPerLane = kKeys / 8 / kRowLanes;
// The loads that a thread has under way together.
const int kBatch = kLoads == kNativeLoads ? 4 : 1;
// Each row has a spare 16 bytes, which spread the rows over the banks.
const int kOperandPitch = kWidth / 8 + 1;
const int kScorePitch = kKeys / 4 + 1;
const int kWeightPitch = kKeys / 8 + 1;

shared uvec4 operands[(kKeys > kQueries ? kKeys : kQueries) * kOperandPitch];
shared vec4 scores[kQueries * kScorePitch];
shared uvec4 weights[kQueries * kWeightPitch];

PARAMS(AttentionParams)
TABLE(2, uint, query_words)
TABLE(2, uvec4, query_octets)
TABLE(3, uint, key_words)
TABLE(3, uvec4, key_octets)
TABLE(4, uint, value_words)
TABLE(4, uvec4, value_octets)
TABLE(5, uint, mask_words)

// Defines Name(first_line, end_line, lines, first, size), which fills `operands` from `lines` lines
// of `size` values, starting at the value `first`. Native pipelines have whole, aligned octets.
#define STAGING(Name, words, octets) \
  uvec4 Name##Octet(uint i, int first_line, int end_line, int first, int size) { \
    const int line = first_line + int(i / (kWidth / 8)), start = first + int(i % (kWidth / 8)) * 8; \
    const int left = line < end_line ? size - start : 0; \
    const int at = left > 0 ? line * size + start : 0; \
    if (kLoads == kNativeLoads) return READ(octets, at >> 3) * uint(left > 0); \
    uvec4 octet = uvec4(0); \
    for (int j = 0; j < min(left, 8); ++j) { \
      const uint bits = READ(words, (at + j) >> 1) >> ((at + j & 1) * 16) & 0xFFFFu; \
      octet |= uvec4(equal(ivec4(0, 1, 2, 3), ivec4(j >> 1))) * (bits << ((j & 1) * 16)); \
    } \
    return octet; \
  } \
  void Name(int first_line, int end_line, int lines, int first, int size) { \
    barrier(); \
    for (uint i = Thread(); i < lines * kWidth / 8; i += kBatch * kThreads) { \
      uvec4 batch[kBatch]; \
      [[unroll]] for (int b = 0; b < kBatch; ++b) { \
        batch[b] = Name##Octet(i + b * kThreads, first_line, end_line, first, size); \
      } \
      [[unroll]] for (int b = 0; b < kBatch; ++b) { \
        const uint octet = i + b * kThreads; \
        if (octet < lines * kWidth / 8) operands[octet + octet / (kWidth / 8)] = batch[b]; \
      } \
    } \
    barrier(); \
  }
STAGING(StageQueries, query_words, query_octets)
STAGING(StageKeys, key_words, key_octets)
STAGING(StageValues, value_words, value_octets)

int head, kv_head, mask_row, first_query, key_end;
int first_row, row, part;  // The subgroup's rows in the tile, this thread's, and its part of that.
Left queries[kWidth / kK];

// Leaves the raw scores in shared memory. Queries that fit stay in registers.
void Score(int first_key, bool first_tile) {
  Sums sums[kKeys / kN];
  [[unroll]] for (int j = 0; j < kKeys / kN; ++j) sums[j] = Sums(0.0);
  for (int d = 0; d < p.depth; d += kWidth) {
    if (first_tile || p.depth > kWidth) {
      StageQueries(head * p.queries + first_query, (head + 1) * p.queries, kQueries, d, p.depth);
      [[unroll]] for (int i = 0; i < kWidth / kK; ++i) {
        coopMatLoad(queries[i], operands, first_row * kOperandPitch + i * kK / 8, kOperandPitch,
                    kByRows);
      }
    }
    StageKeys(kv_head * p.keys + first_key, kv_head * p.keys + key_end, kKeys, d, p.depth);
    [[unroll]] for (int i = 0; i < kWidth / kK; ++i) {
      [[unroll]] for (int j = 0; j < kKeys / kN; ++j) {
        Right keys;
        coopMatLoad(keys, operands, j * kN * kOperandPitch + i * kK / 8, kOperandPitch, kByColumns);
        sums[j] = coopMatMulAdd(queries[i], keys, sums[j]);
      }
    }
  }
  [[unroll]] for (int j = 0; j < kKeys / kN; ++j) {
    coopMatStore(sums[j], scores, first_row * kScorePitch + j * kN / 4, kScorePitch, kByRows);
  }
  subgroupBarrier();
}

vec4 Masked(vec4 quad, int first_key) {
  const ivec4 keys = first_key + ivec4(0, 1, 2, 3);
  quad *= p.scale;
  if (p.has_mask != 0) {
    [[unroll]] for (int j = 0; j < 4; ++j) {
      const int at = mask_row + min(keys[j], p.keys - 1);
      const uint word = READ(mask_words, at >> PackingOf(p.mask_type));
      const float kept = DecodeInteger(word, at, kBool) != 0 ? quad[j] : -kInfinity;
      quad[j] = p.mask_type == kBool ? kept : quad[j] + DecodeFloat(word, at, p.mask_type);
    }
  }
  const int last = min(key_end - 1, first_query + row + p.diagonal);
  return mix(quad, vec4(-kInfinity), greaterThan(keys, ivec4(last)));
}

// The device's own exp(), which no float control covers. x <= 0.
vec4 FastExp(vec4 x) {
  return mix(mix(exp(x), vec4(0), lessThan(x, vec4(-88.0))), x, isnan(x));
}

// Turns this thread's scores into weights. Returns the factor for the sums so far.
float Weigh(int first_key, inout float maximum, inout float total) {
  const int first_octet = part * kOctetsPerLane;
  const int start = row * kScorePitch + 2 * first_octet;
  vec4 maxima = vec4(maximum);
  for (int q = 0; q < 2 * kOctetsPerLane; ++q) {
    const vec4 quad = Masked(scores[start + q], first_key + 8 * first_octet + 4 * q);
    scores[start + q] = quad;
    maxima = Max(maxima, quad);
  }
  float grown = Max(Max(maxima.x, maxima.y), Max(maxima.z, maxima.w));
  [[unroll]] for (int step = kM; step < kLanes; step *= 2) {
    grown = Max(grown, subgroupShuffleXor(grown, step));
  }
  const float base = grown == -kInfinity ? 0.0 : grown;
  vec4 totals = vec4(0);
  for (int i = 0; i < kOctetsPerLane; ++i) {
    const vec4 low = FastExp(scores[start + 2 * i] - base);
    const vec4 high = FastExp(scores[start + 2 * i + 1] - base);
    totals += low + high;
    weights[row * kWeightPitch + first_octet + i] = uvec4(NarrowQuad(low), NarrowQuad(high));
  }
  const float rescale = FastExp(vec4(maximum - base)).x;
  maximum = grown;
  total = total * rescale + ((totals.x + totals.y) + (totals.z + totals.w));
  return rescale;
}

// A matrix whose every row repeats the value of that row's threads.
Sums ByRow(float value) {
  subgroupBarrier();
  for (int q = part; q < kN / 4; q += kRowLanes) scores[row * kScorePitch + q] = vec4(value);
  subgroupBarrier();
  Sums matrix;
  coopMatLoad(matrix, scores, first_row * kScorePitch, kScorePitch, kByRows);
  return matrix;
}

// Writes this thread's part of the kN sums that start its row of `scores`.
void Emit(int split, int first_column, float maximum, float total) {
  if (first_query + row >= p.queries) return;
  const int line = (split * p.batches * p.heads + head) * p.queries + first_query + row;
  for (int j = part; j < min(kN, p.value_size - first_column); j += kRowLanes) {
    const float sum = scores[row * kScorePitch + (j >> 2)][j & 3];
    if (p.splits > 1) {
      y_values[line * (p.value_size + 2) + first_column + j] = sum;
    } else {
      StoreNarrow(line * p.value_size + first_column + j, total == 0.0 ? 0.0 : sum / total);
    }
  }
  if (p.splits > 1 && first_column + part == 0) {
    y_values[line * (p.value_size + 2) + p.value_size] = maximum;
    y_values[line * (p.value_size + 2) + p.value_size + 1] = total;
  }
}

void main() {
  int index = Group();
  const int first_column = Peel(index, p.value_tiles) * kWidth;
  // Under a causal mask the last queries have the most work, so they start first.
  first_query = (p.query_tiles - 1 - Peel(index, p.query_tiles)) * kQueries;
  const int head_in_batch = Peel(index, p.heads);
  const int batch = Peel(index, p.batches);
  const int split = index;
  if (split >= p.splits) return;
  head = batch * p.heads + head_in_batch;
  kv_head = batch * p.kv_heads + head_in_batch / (p.heads / p.kv_heads);
  key_end = min(min(p.keys, (split + 1) * p.split_keys), first_query + kQueries + p.diagonal);
  first_row = int(gl_SubgroupID) * kM;
  row = first_row + int(gl_SubgroupInvocationID % uint(kM));
  part = int(gl_SubgroupInvocationID / uint(kM));
  mask_row = batch * p.mask_batch + head_in_batch * p.mask_head +
             min(first_query + row, p.queries - 1) * p.mask_query;

  float maximum = -kInfinity, total = 0.0;
  Sums sums[kWidth / kN];
  [[unroll]] for (int j = 0; j < kWidth / kN; ++j) sums[j] = Sums(0.0);
  for (int first_key = split * p.split_keys; first_key < key_end; first_key += kKeys) {
    Score(first_key, first_key == split * p.split_keys);
    const Sums rescale = ByRow(Weigh(first_key, maximum, total));
    [[unroll]] for (int j = 0; j < kWidth / kN; ++j) sums[j] = sums[j] * rescale;
    StageValues(kv_head * p.keys + first_key, kv_head * p.keys + key_end, kKeys, first_column,
                p.value_size);
    [[unroll]] for (int key = 0; key < kKeys; key += kK) {
      Left left;
      coopMatLoad(left, weights, first_row * kWeightPitch + key / 8, kWeightPitch, kByRows);
      [[unroll]] for (int j = 0; j < kWidth / kN; ++j) {
        Right values;
        coopMatLoad(values, operands, key * kOperandPitch + j * kN / 8, kOperandPitch, kByRows);
        sums[j] = coopMatMulAdd(left, values, sums[j]);
      }
    }
  }

  [[unroll]] for (int step = kM; step < kLanes; step *= 2) total += subgroupShuffleXor(total, step);
  [[dont_unroll]] for (int strip = 0; strip < kWidth / kN; ++strip) {
    subgroupBarrier();
    [[unroll]] for (int j = 0; j < kWidth / kN; ++j) {
      if (j == strip) coopMatStore(sums[j], scores, first_row * kScorePitch, kScorePitch, kByRows);
    }
    subgroupBarrier();
    Emit(split, first_column + strip * kN, maximum, total);
  }
}
