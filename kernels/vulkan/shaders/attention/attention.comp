#version 450
// Flash attention. A group takes kTile queries and kValueTiles x kTile value columns through its
// share of the keys, a tile at a time, and rescales its sums whenever a row's maximum grows.
// With several shares it writes [split, row, sums, maximum, total] for merge_attention.comp.
#include "common.glsl"
#include "reduce.glsl"

layout(constant_id = 2) const int kTile = 32;
layout(constant_id = 3) const int kValueTiles = 1;
const int kSide = kTile / 4;
const int kTileDepth = kDeepestTile;
const int kSteps = kTileDepth;

#include "tile.glsl"

PARAMS(AttentionParams)
TENSOR(2, Query)
TENSOR(3, Key)
TENSOR(4, Value)
TENSOR(5, Mask)

shared vec4 probabilities[kTile * kSide];  // [key, query]

int head, kv_head, mask_origin, first_query, key_end, row_quad, column_quad;

// Native pipelines are only chosen when rows are whole, aligned quads.
#define FETCH(Name) \
  vec4 Fetch##Name(int line, int at, int size, bool live) { \
    vec4 quad = vec4(0); \
    if (kLoads == kNativeLoads) return live && at < size ? Name##Quad(line * size + at) : quad; \
    [[unroll]] for (int j = 0; j < 4; ++j) { \
      if (live && at + j < size) quad[j] = Name(line * size + at + j, p.type); \
    } \
    return quad; \
  }
FETCH(Query)
FETCH(Key)
FETCH(Value)

// scores[j] holds four queries against key j.
void Score(int first_key, out vec4 scores[4]) {
  scores = vec4[](vec4(0), vec4(0), vec4(0), vec4(0));
  for (int d = 0; d < p.depth; d += kTileDepth) {
    for (int f = 0; f < kFetches; ++f) {
      const ivec2 place = FetchPlace(f, kTapQuads, true);
      const int query = first_query + place.x;
      const int key = first_key + place.x;
      const int at = d + place.y;
      const vec4 queries = FetchQuery(head * p.queries + query, at, p.depth, query < p.queries);
      const vec4 keys = FetchKey(kv_head * p.keys + key, at, p.depth, key < key_end);
      STAGE(row_tile, kTapQuads, place, queries)
      STAGE(column_tile, kTapQuads, place, keys)
    }
    barrier();
    [[unroll]] for (int step = 0; step < kTileDepth; ++step) {
      AddOuterProduct(column_tile[step * kPitch + column_quad], row_tile[step * kPitch + row_quad],
                      scores);
    }
    barrier();
  }
}

vec4 Masked(vec4 scores, int key) {
  const ivec4 queries = first_query + 4 * row_quad + ivec4(0, 1, 2, 3);
  scores *= p.scale;
  if (key >= key_end) return vec4(-kInfinity);
  if (p.has_mask != 0) {
    [[unroll]] for (int i = 0; i < 4; ++i) {
      const int at = mask_origin + min(queries[i], p.queries - 1) * p.mask_query + key;
      const uint word = READ(Mask_words, at >> PackingOf(p.mask_type));
      const float kept = DecodeInteger(word, at, kBool) != 0 ? scores[i] : -kInfinity;
      scores[i] = p.mask_type == kBool ? kept : scores[i] + DecodeFloat(word, at, p.mask_type);
    }
  }
  return mix(scores, vec4(-kInfinity), lessThan(queries + p.diagonal, ivec4(key)));
}

// sums[j] holds four queries' value column j.
void AddValues(int first_key, int first_column, inout vec4 sums[4]) {
  for (int key = 0; key < min(kTile, key_end - first_key); key += kTileDepth) {
    for (int f = 0; f < kFetches; ++f) {
      int step = f * kThreads + Thread();
      const int quad = Peel(step, kSide);
      const int line = first_key + key + step;
      column_tile[step * kPitch + quad] = FetchValue(
          kv_head * p.keys + line, first_column + 4 * quad, p.value_size, line < key_end);
    }
    barrier();
    [[unroll]] for (int step = 0; step < kTileDepth; ++step) {
      AddOuterProduct(column_tile[step * kPitch + column_quad],
                      probabilities[(key + step) * kSide + (row_quad ^ ((key + step) >> 2))], sums);
    }
    barrier();
  }
}

void Emit(int split, int column, vec4 sums[4], vec4 maxima, vec4 totals) {
  const int first = first_query + 4 * row_quad;
  for (int i = 0; i < min(4, p.queries - first); ++i) {
    const int row = (split * p.batches * p.heads + head) * p.queries + first + i;
    const vec4 quad = vec4(sums[0][i], sums[1][i], sums[2][i], sums[3][i]);
    const int partial = row * (p.value_size + 2);
    for (int j = 0; j < min(4, p.value_size - column); ++j) {
      if (p.splits > 1) {
        y_values[partial + column + j] = quad[j];
      } else {
        Store(row * p.value_size + column + j, totals[i] == 0.0 ? 0.0 : quad[j] / totals[i]);
      }
    }
    if (p.splits > 1 && column == 0) {
      y_values[partial + p.value_size] = maxima[i];
      y_values[partial + p.value_size + 1] = totals[i];
    }
  }
}

void main() {
  int index = Group();
  const int first_column = Peel(index, p.value_tiles) * kValueTiles * kTile;
  // Under a causal mask the last queries have the most work, so they start first.
  first_query = (p.query_tiles - 1 - Peel(index, p.query_tiles)) * kTile;
  const int head_in_batch = Peel(index, p.heads);
  const int batch = Peel(index, p.batches);
  const int split = index;
  if (split >= p.splits) return;
  head = batch * p.heads + head_in_batch;
  kv_head = batch * p.kv_heads + head_in_batch / (p.heads / p.kv_heads);
  mask_origin = batch * p.mask_batch + head_in_batch * p.mask_head;
  key_end = min(min(p.keys, (split + 1) * p.split_keys), first_query + kTile + p.diagonal);
  column_quad = Thread() % kSide;
  row_quad = Thread() / kSide;

  vec4 maxima = vec4(-kInfinity);
  vec4 totals = vec4(0);
  vec4 sums[kValueTiles][4];
  [[unroll]] for (int v = 0; v < kValueTiles; ++v) {
    sums[v] = vec4[](vec4(0), vec4(0), vec4(0), vec4(0));
  }
  for (int first_key = split * p.split_keys; first_key < key_end; first_key += kTile) {
    vec4 scores[4];
    Score(first_key, scores);
    vec4 grown = maxima;
    [[unroll]] for (int j = 0; j < 4; ++j) {
      scores[j] = Masked(scores[j], first_key + 4 * column_quad + j);
      grown = Max(grown, scores[j]);
    }
    grown = Reduce(kMax, grown, kSide);
    const vec4 base = mix(grown, vec4(0), equal(grown, vec4(-kInfinity)));
    const vec4 rescale = Exp(maxima - base);
    maxima = grown;
    totals *= rescale;
    [[unroll]] for (int j = 0; j < 4; ++j) {
      const vec4 weights = Exp(scores[j] - base);
      totals += weights;
      // The exclusive or spreads a row's stores over the banks.
      probabilities[(4 * column_quad + j) * kSide + (row_quad ^ column_quad)] = weights;
    }
    [[unroll]] for (int v = 0; v < kValueTiles; ++v) {
      [[unroll]] for (int j = 0; j < 4; ++j) sums[v][j] *= rescale;
      AddValues(first_key, first_column + v * kTile, sums[v]);
    }
  }
  totals = Reduce(kAdd, totals, kSide);
  [[unroll]] for (int v = 0; v < kValueTiles; ++v) {
    Emit(split, first_column + v * kTile + 4 * column_quad, sums[v], maxima, totals);
  }
}
