#version 450
// Decode attention on a paged cache. A group takes one split of a sequence's keys, for the queries
// that share a head of keys, so the cache is read once. A tile has one key for each thread. A team of
// kKeys threads scores its keys together, each over some features, so that a query read from shared
// memory serves them all. Then a thread adds up four columns of some keys' values.
#include "common.glsl"
#include "decode/interface.h"
#include "elements.glsl"
#include "numbers/functions.glsl"
#include "reduce.glsl"

layout(constant_id = 2) const bool kVector = false;
layout(constant_id = 3) const int kHeadQuads = 1;
layout(constant_id = 4) const int kKeys = 1;
layout(constant_id = 5) const int kKeyLoads = 1;    // In flight for each key, of 16 bytes.
layout(constant_id = 6) const int kValueLoads = 1;  // In flight, of one quad.
layout(constant_id = 7) const int kCacheType = -1;

PARAMS(DecodeParams)
ELEMENTS(2, Q)
ELEMENTS(3, K)
ELEMENTS(4, V)
TABLE(5, int, page_table)
TABLE(6, int, lengths)
TABLE(7, float, key_scales)
TABLE(8, float, slopes)

#include "decode/visible.glsl"

// Each vector of these has four heads.
shared vec4 queries[kStagedFeatures * kHeadQuads];
shared vec4 weights[kThreads * kHeadQuads];
shared vec4 exchange[kKeys * (kThreads + 1)];  // Padded, to spread its columns over the banks.
shared int rows[kThreads];
vec4 scores[kKeys][kHeadQuads];
// Each of these has four columns.
vec4 sums[kHeadQuads][4];
uvec4 loaded[kValueLoads];

int seq, kv_head, first_head, end_head;

int CacheType() { return FIXED(kCacheType, p.cache_type); }

// Both fp8 types are read as f16, which leaves e4m3fn this many times too small.
float CacheGain() { return kVector && CacheType() == kE4m3fn ? 256.0 : 1.0; }

// The quad that starts at the first of these words.
vec4 Decode(uvec4 words) {
  if (CacheType() <= kBf16) {
    return DecodeFloats(CacheType() == kF32 ? words : SplitHalves(words.xy), CacheType());
  }
  if (CacheType() == kS8) return DecodeAny(SplitBytes(words.x), kS8);
  uvec2 halves = uvec2(words.x << 8, words.x) & 0xFF00FF00u;
  if (CacheType() == kE4m3fn) {
    const uvec2 sizes = halves >> 1 & 0x3F803F80u;
    // Only NaN carries into the top bit of the exponent.
    halves = halves & 0x80008000u | sizes | (sizes + 0x00800080u) & 0x40004000u;
  }
  return vec4(unpackHalf2x16(halves.x), unpackHalf2x16(halves.y)).xzyw;
}

int FeaturesPerLoad() { return 4 << PackingOf(CacheType()); }
int Member() { return Thread() & (kKeys - 1); }

int HeadOf(int h) { return min(first_head + h, end_head - 1); }

int RowOf(int key) {
  const int slot = Peel(key, p.page);
  const int page = clamp(READ(page_table, seq * p.max_pages + key), 0, p.pages - 1);
  return (page * p.page.size + slot) * p.kv_heads + kv_head;
}

void StageQueries(int first, int count) {
  barrier();
  for (int i = Thread(); i < count * kHeadQuads; i += kThreads) {
    vec4 quad;
    [[unroll]] for (int j = 0; j < 4; ++j) {
      const int row = seq * p.heads + HeadOf(i % kHeadQuads * 4 + j);
      quad[j] = Q(row * p.depth + first + i / kHeadQuads, p.type);
    }
    // The threads of a team take turns at 16 bytes of a key, and find their queries side by side.
    int line = i / kHeadQuads;
    const int element = Peel(line, FeaturesPerLoad());
    const int member = Peel(line, kKeys);
    queries[((line * FeaturesPerLoad() + element) * kHeadQuads + i % kHeadQuads) * kKeys + member] = quad;
  }
  barrier();
}

// `feature` counts among those of this thread.
void AddProducts(int feature, float elements[kKeys]) {
  [[unroll]] for (int h = 0; h < kHeadQuads; ++h) {
    const vec4 query = queries[(feature * kHeadQuads + h) * kKeys + Member()];
    [[unroll]] for (int k = 0; k < kKeys; ++k) {
      scores[k][h] = MultiplyAdd(query, elements[k], scores[k][h]);
    }
  }
}

// Adds this thread's share of the products of `count` features, from `from` on.
void Score(int from, int count) {
  int starts[kKeys];
  [[unroll]] for (int k = 0; k < kKeys; ++k) {
    starts[k] = rows[Thread() - Member() + k] * p.depth + from + Member() * FeaturesPerLoad();
  }
  float elements[kKeys];
  if (!kVector) {
    for (int feature = 0; feature < count; ++feature) {
      [[unroll]] for (int k = 0; k < kKeys; ++k) {
        elements[k] = DecodeAny(uvec4(KBits(starts[k] + feature, CacheType())), CacheType()).x;
      }
      AddProducts(feature, elements);
    }
    return;
  }
  const int packing = PackingOf(CacheType());
  for (int feature = 0; feature * kKeys < count; feature += kKeyLoads * FeaturesPerLoad()) {
    uvec4 lines[kKeys][kKeyLoads];
    [[unroll]] for (int k = 0; k < kKeys; ++k) {
      const int first = (starts[k] + feature * kKeys) >> (2 + packing);
      [[unroll]] for (int i = 0; i < kKeyLoads; ++i) lines[k][i] = READ(K_lines, first + i * kKeys);
    }
    [[unroll]] for (int i = 0; i < kKeyLoads; ++i) {
      [[unroll]] for (int q = 0; q < 4; ++q) {
        if (q >= 1 << packing) continue;
        vec4 quads[kKeys];
        [[unroll]] for (int k = 0; k < kKeys; ++k) {
          quads[k] = Decode(lines[k][i]);
          lines[k][i] = packing == 1 ? lines[k][i].zwxy : lines[k][i].yzwx;
        }
        [[unroll]] for (int j = 0; j < 4; ++j) {
          [[unroll]] for (int k = 0; k < kKeys; ++k) elements[k] = quads[k][j];
          AddProducts(feature + 4 * ((i << packing) + q) + j, elements);
        }
      }
    }
  }
}

// Adds up what the team has found for this thread's own key.
vec4 OwnProducts(int h) {
  if (kKeys == 1) return scores[0][h];
  [[unroll]] for (int k = 0; k < kKeys; ++k) exchange[k * (kThreads + 1) + Thread()] = scores[k][h];
  barrier();
  vec4 sum = vec4(0);
  [[unroll]] for (int k = 0; k < kKeys; ++k) {
    sum += exchange[Member() * (kThreads + 1) + Thread() - Member() + k];
  }
  barrier();
  return sum;
}

vec4 Finished(vec4 products, int h, float scale, int distance) {
  vec4 score = products * scale;
  if (p.softcap > 0.0) score = p.softcap * Tanh(score / p.softcap);
  if (p.has_slopes == 0) return score;
  [[unroll]] for (int j = 0; j < 4; ++j) {
    score[j] -= READ(slopes, HeadOf(4 * h + j)) * float(distance);
  }
  return score;
}

uvec4 LoadValues(int row, int column) {
  const int packing = PackingOf(CacheType());
  if (!kVector) {
    const ivec4 at = row + min(column + ivec4(0, 1, 2, 3), p.value_size - 1);
    return uvec4(VBits(at.x, CacheType()), VBits(at.y, CacheType()), VBits(at.z, CacheType()),
                 VBits(at.w, CacheType()));
  }
  const int at = (row + min(column, p.value_size - 4)) >> 2;
  if (packing == 0) return READ(V_lines, at);
  return packing == 1 ? uvec4(READ(V_pairs, at), 0, 0) : uvec4(READ(V_words, at), 0, 0, 0);
}

// The keys whose values a thread adds come in batches.
int FirstBatch() { return Thread() >> findLSB(p.columns) << findLSB(kValueLoads); }

void LoadBatch(int first, int column) {
  [[unroll]] for (int i = 0; i < kValueLoads; ++i) {
    loaded[i] = LoadValues(rows[first + i] * p.value_size, column);
  }
}

// The first batch is already loaded.
void AddValues(int count, int column) {
  const int step = (kThreads >> findLSB(p.columns)) * kValueLoads;
  for (int first = FirstBatch(); first < count; first += step) {
    // A spare key has no weight, but the row that it borrows may be infinite.
    if (first + kValueLoads > count) {
      [[unroll]] for (int i = 0; i < kValueLoads; ++i) {
        if (first + i >= count) loaded[i] = uvec4(0);
      }
    }
    [[unroll]] for (int i = 0; i < kValueLoads; ++i) {
      const vec4 value = kVector ? Decode(loaded[i]) : DecodeAny(loaded[i], CacheType());
      [[unroll]] for (int h = 0; h < kHeadQuads; ++h) {
        const vec4 weight = weights[(first + i) * kHeadQuads + h];
        [[unroll]] for (int j = 0; j < 4; ++j) sums[h][j] = MultiplyAdd(value, weight[j], sums[h][j]);
      }
    }
    if (first + step < count) LoadBatch(first + step, column);
  }
}

void main() {
  seq = Group();
  const int value_tile = Peel(seq, p.value_tiles);
  const int head_tile = Peel(seq, p.head_tiles);
  kv_head = Peel(seq, p.kv_heads);
  const int split = Peel(seq, p.splits);
  if (seq >= p.seqs) return;
  const ivec2 visible = VisibleKeys(seq);
  const int begin = visible.x + split * p.split_keys;
  const int end = min(begin + p.split_keys, visible.y);
  if (begin >= end) return;
  first_head = kv_head * (p.heads / p.kv_heads) + head_tile * 4 * kHeadQuads;
  end_head = (kv_head + 1) * (p.heads / p.kv_heads);
  const int column = 4 * (value_tile * p.columns + (Thread() & (p.columns - 1)));
  const float scale =
      p.scale * CacheGain() * (p.has_key_scales != 0 ? READ(key_scales, kv_head) : 1.0);

  vec4 maxima[kHeadQuads], totals[kHeadQuads];
  [[unroll]] for (int h = 0; h < kHeadQuads; ++h) {
    maxima[h] = vec4(-kInfinity);
    totals[h] = sums[h][0] = sums[h][1] = sums[h][2] = sums[h][3] = vec4(0);
  }
  // Each load starts a step before its use: the next row here, and the values below.
  int row = RowOf(min(begin + Thread(), end - 1));
  for (int tile = begin; tile < end; tile += kThreads) {
    const int key = tile + Thread();
    rows[Thread()] = row;
    row = RowOf(min(key + kThreads, end - 1));
    barrier();
    [[unroll]] for (int k = 0; k < kKeys; ++k) {
      [[unroll]] for (int h = 0; h < kHeadQuads; ++h) scores[k][h] = vec4(0);
    }
    for (int first = 0; first < p.depth; first += kStagedFeatures) {
      const int count = min(p.depth - first, kStagedFeatures);
      if (tile == begin || p.depth > kStagedFeatures) StageQueries(first, count);
      Score(first, count);
    }
    LoadBatch(FirstBatch(), column);
    [[unroll]] for (int h = 0; h < kHeadQuads; ++h) {
      vec4 score = Finished(OwnProducts(h), h, scale, visible.y - 1 - key);
      if (key >= end) score = vec4(-kInfinity);
      const vec4 grown = Reduce(kMax, Max(maxima[h], score), kThreads);
      const vec4 base = mix(grown, vec4(0), equal(grown, vec4(-kInfinity)));
      const vec4 rescale = Exp(maxima[h] - base);
      maxima[h] = grown;
      totals[h] *= rescale;
      [[unroll]] for (int j = 0; j < 4; ++j) sums[h][j] *= rescale[j];
      const vec4 weight = Exp(score - base);
      weights[Thread() * kHeadQuads + h] = weight;
      totals[h] += weight;
    }
    barrier();
    AddValues(min(end - tile, kThreads), column);
    barrier();
  }

  [[unroll]] for (int h = 0; h < kHeadQuads; ++h) {
    totals[h] = Reduce(kAdd, totals[h], kThreads);
    [[unroll]] for (int j = 0; j < 4; ++j) {
      const vec4 sum = Reduce(kAdd, sums[h][j], kThreads / p.columns, p.columns) * CacheGain();
      const int head = first_head + 4 * h + j;
      const int start = ((seq * p.heads + head) * p.splits + split) * (p.value_size + 2);
      if (head >= end_head || Thread() >= p.columns) continue;
      [[unroll]] for (int i = 0; i < 4; ++i) {
        if (column + i < p.value_size) Store(start + column + i, sum[i]);
      }
      if (column > 0) continue;
      Store(start + p.value_size, maxima[h][j]);
      Store(start + p.value_size + 1, totals[h][j]);
    }
  }
}
