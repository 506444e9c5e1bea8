// What each reduction computes. A run has two statistics: the first is its mean, its extreme or
// nothing, and the second folds a term of each element and the first.
#include "kernels/opencl/reduction/chunks.cl"

enum { kNothing, kAdding, kMultiplying, kGreatest, kLeast };

INLINE bool has_exponentials(int f) {
  return f == kRunLogSumExp || f == kRunLogSoftmax || f == kRunSoftmax;
}
INLINE bool is_centred(int f) { return f == kRunVariance || f == kRunLayerNorm; }
INLINE bool is_search(int f) { return f >= kRunArgMax; }
INLINE bool maps(int f) { return f >= kRunLogSoftmax && f <= kRunSoftmax; }

INLINE int first_fold(int f) {
  if (has_exponentials(f) || f == kRunArgMax) return kGreatest;
  return f == kRunArgMin ? kLeast : is_centred(f) ? kAdding : kNothing;
}

INLINE int second_fold(int f) {
  if (f == kRunMax || is_search(f)) return kGreatest;
  return f == kRunMin ? kLeast : f == kRunProd ? kMultiplying : kAdding;
}

INLINE number neutral(int how) {
  return how == kGreatest ? LOWEST : how == kLeast ? HIGHEST : how == kMultiplying ? 1 : 0;
}

INLINE number fold(int how, number a, number b) {
  if (how == kGreatest) return GREATER_OF(a, b);
  if (how == kLeast) return LESSER_OF(a, b);
#ifdef INTEGER
  return as_long(how == kMultiplying ? as_ulong(a) * as_ulong(b) : as_ulong(a) + as_ulong(b));
#else
  return how == kMultiplying ? a * b : a + b;
#endif
}

// A search's term is a merit, which is greatest at the place that it wants.
INLINE int tie_sign(struct RunArguments a) { return a.last_of_ties ? 1 : -1; }

INLINE number4 term(struct RunArguments a, number4 x, number first, int4 places) {
  if (is_search(a.function)) {
    return x == first || IS_NAN(x) ? to_numbers(places * tie_sign(a)) : (number4)(LOWEST);
  }
#ifndef INTEGER
  if (has_exponentials(a.function)) return exp(x - (first == -INFINITY ? 0 : first));
  if (a.function > kRunProd) return (x - first) * (x - first);
#endif
  return x;
}

#ifndef INTEGER
// The result of a run, or what map() needs beside the first statistic.
INLINE float settle(struct RunArguments a, float first, float second) {
  switch (a.function) {
    case kRunMean:
    case kRunVariance:
      return second / a.divisor;
    case kRunLogSumExp:
      return isinf(first) ? first : first + log(second);
    case kRunLogSoftmax:
      return log(second);
    case kRunSoftmax:
      return 1 / second;
    case kRunL2NormByMax: {
      const float norm = sqrt(second);
      return 1 / GREATER_OF(norm, a.eps);
    }
    case kRunL2NormBySum:
      return rsqrt(second + a.eps);
    case kRunLayerNorm:
    case kRunRmsNorm:
      return rsqrt(second / a.divisor + a.eps);
    default:
      return second;
  }
}

INLINE float4 load_parameter(global uchar* arena, struct RunArguments a, struct Ref ref, int4 at) {
  if (!a.plain && a.quads && a.width.value == 1) return load(arena, ref, at.x);
  return load4(arena, ref, at, a.quads);
}

INLINE float4 map(global uchar* arena, struct RunArguments a, float4 x, int4 channels, float2 run) {
  if (a.function == kRunSoftmax) return term(a, x, run.x, 0) * run.y;
  if (a.function == kRunLogSoftmax) return (x - run.x) - run.y;
  x = (x - run.x) * run.y;
  if (a.has_gamma) x *= load_parameter(arena, a, a.gamma, channels);
  if (a.has_beta) x += load_parameter(arena, a, a.beta, channels);
  return x;
}
#endif
