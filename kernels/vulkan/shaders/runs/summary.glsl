// The statistics of a chunk, computed from values or from the summaries of smaller chunks. The
// includer defines kQuads, `values`, Weights and Spreads, and gives unused entries no weight.
//
//   statistic       value    weight                  spread
//   kMoments        mean     count                   sum of squared deviations
//   kSquares                                         sum of squares
//   kExponentials   maximum  sum of exp(x - maximum)
//   kRange          maximum                          -minimum
//   kTotal          sum
//   kProduct        product
//   kExtreme        maximum
//   kPosition       maximum  its rank among ties
//
// All sums are pairwise, so the depth is log2 of the length, rounded up.

layout(constant_id = 2) const int kStatistic = kMoments;

vec4 values[kQuads];
vec4 Weights(int q);
vec4 Spreads(int q);

float UnusedValue() {
  const bool seeks = kStatistic == kExponentials || kStatistic >= kExtreme;
  return seeks ? -kInfinity : kStatistic == kProduct ? 1.0 : 0.0;
}

// Normal floats are ordered as their bits are, so a maximum can choose between positions.
int Reranked(int position) { return p.last_of_ties != 0 ? position : 0x40000000 - position; }
vec4 RanksOf(ivec4 at) {
  return intBitsToFloat(
      ivec4(Reranked(at.x), Reranked(at.y), Reranked(at.z), Reranked(at.w)) + 0x800000);
}
int PositionOf(float rank) { return Reranked(floatBitsToInt(rank) - 0x800000); }

// Pairs go through a queue. A driver may fail to unroll a loop whose length depends on an outer one,
// and registers that are indexed at run time are very slow.
float Fold(int op, vec4 terms[kQuads]) {
  vec4 queue[2 * kQuads];
  [[unroll]] for (int q = 0; q < kQuads; ++q) queue[q] = terms[q];
  [[unroll]] for (int q = 0; q < kQuads - 1; ++q) {
    queue[kQuads + q] = Combine(op, queue[2 * q], queue[2 * q + 1]);
  }
  const vec4 last = queue[2 * kQuads - 2];
  const vec4 pairs = Combine(op, last, last.zwxy);
  return Combine(op, pairs, pairs.yxwz).x;
}

vec2 Totals(int op, float first, float second) {
  return Reduce(op, vec4(first, second, 0, 0), p.place.lanes, p.place.columns).xy;
}

float Total(int op, vec4 terms[kQuads]) { return Totals(op, Fold(op, terms), 0.0).x; }

// Two passes over registers. The second also corrects the mean, so a constant run has none of
// the first pass's rounding left in it.
vec4 Moments() {
  vec4 terms[kQuads], others[kQuads];
  [[unroll]] for (int q = 0; q < kQuads; ++q) {
    others[q] = Weights(q);
    terms[q] = others[q] * values[q];
  }
  const vec2 first = Totals(kAdd, Fold(kAdd, terms), Fold(kAdd, others));
  const float guess = first.x / first.y;
  [[unroll]] for (int q = 0; q < kQuads; ++q) {
    precise const vec4 deviations = values[q] - guess;
    terms[q] = Weights(q) * deviations;
    others[q] = MultiplyAdd(terms[q], deviations, Spreads(q));
  }
  const vec2 second = Totals(kAdd, Fold(kAdd, terms), Fold(kAdd, others));
  const float shift = second.x / first.y;
  precise const float mean = guess + shift;
  return vec4(mean, first.y, Larger(vec4(second.y - shift * second.x), vec4(0)).x, 0);
}

// A chunk of nothing but -infinity has no weight, and must not turn the run into NaN.
float Finite(float maximum) { return maximum == -kInfinity ? 0.0 : maximum; }

vec4 Summarize() {
  if (kStatistic == kMoments) return Moments();
  if (kStatistic == kTotal) return vec4(Total(kAdd, values), 0, 0, 0);
  if (kStatistic == kProduct) return vec4(Total(kMultiply, values), 0, 0, 0);
  vec4 terms[kQuads];
  [[unroll]] for (int q = 0; q < kQuads; ++q) terms[q] = Spreads(q);
  if (kStatistic == kSquares) return vec4(0, 0, Total(kAdd, terms), 0);
  if (kStatistic == kRange) {
    const vec2 ends = Totals(kMax, Fold(kMax, values), Fold(kMax, terms));
    return vec4(ends.x, 0, ends.y, 0);
  }
  const float largest = Total(kMaxOrNan, values);
  if (kStatistic == kExtreme) return vec4(largest, 0, 0, 0);
  [[unroll]] for (int q = 0; q < kQuads; ++q) {
    if (kStatistic == kExponentials) {
      terms[q] = Weights(q) * Exp(values[q] - Finite(largest));
    } else {
      const bvec4 wins = mix(equal(values[q], vec4(largest)), bvec4(true), isnan(values[q]));
      terms[q] = mix(vec4(0), Weights(q), wins);
    }
  }
  return vec4(largest, Total(kStatistic == kExponentials ? kAdd : kMax, terms), 0, 0);
}
