// The statistics of a chunk, computed from values or from the summaries of smaller chunks.
// The includer defines kQuads, fills the three arrays, and gives unused entries no weight.
//
//   statistic       value    weight                  spread
//   kMoments        mean     count                   sum of squared deviations
//   kExponentials   maximum  sum of exp(x - maximum)
//   kRange          maximum                          -minimum
//
// All sums are pairwise, so the depth is log2 of the length, rounded up.

layout(constant_id = 2) const int kStatistic = kMoments;

vec4 values[kQuads], weights[kQuads], spreads[kQuads];

float UnusedValue() { return kStatistic == kExponentials ? -kInfinity : 0.0; }

float Fold(int op, vec4 terms[kQuads]) {
  [[unroll]] for (int step = kQuads / 2; step > 0; step /= 2) {
    [[unroll]] for (int q = 0; q < step; ++q) terms[q] = Combine(op, terms[q], terms[q + step]);
  }
  const vec4 pairs = Combine(op, terms[0], terms[0].zwxy);
  return Combine(op, pairs, pairs.yxwz).x;
}

vec2 Total(int op, vec4 first[kQuads], vec4 second[kQuads]) {
  return Reduce(op, vec4(Fold(op, first), Fold(op, second), 0, 0), p.lanes).xy;
}

// Two passes over registers. The second also corrects the mean, so a constant run has none of
// the first pass's rounding left in it.
vec4 Moments() {
  vec4 terms[kQuads];
  [[unroll]] for (int q = 0; q < kQuads; ++q) terms[q] = weights[q] * values[q];
  const vec2 first = Total(kAdd, terms, weights);
  const float guess = p.centred != 0 ? first.x / first.y : 0.0;
  [[unroll]] for (int q = 0; q < kQuads; ++q) {
    precise const vec4 deviations = values[q] - guess;
    terms[q] = weights[q] * deviations;
    spreads[q] += terms[q] * deviations;
  }
  const vec2 second = Total(kAdd, terms, spreads);
  if (p.centred == 0) return vec4(0, first.y, second.y, 0);
  const float shift = second.x / first.y;
  precise const float mean = guess + shift;
  return vec4(mean, first.y, Larger(vec4(second.y - shift * second.x), vec4(0)).x, 0);
}

// A chunk of nothing but -infinity has no weight, and must not turn the run into NaN.
float Finite(float maximum) { return maximum == -kInfinity ? 0.0 : maximum; }

vec4 Summarize() {
  if (kStatistic == kMoments) return Moments();
  const vec2 largest = Total(kMax, values, spreads);
  if (kStatistic == kRange) return vec4(largest.x, 0, largest.y, 0);
  vec4 terms[kQuads];
  [[unroll]] for (int q = 0; q < kQuads; ++q) {
    terms[q] = weights[q] * Exp(values[q] - Finite(largest.x));
  }
  return vec4(largest.x, Total(kAdd, terms, terms).x, 0, 0);
}
