// Sums, products and maxima between the threads of a group.

const int kAdd = 0;
const int kMax = 1;
const int kMaxOrNan = 2;
const int kMultiply = 3;

// Unlike Max, it keeps any NaN.
Wide4 Larger(Wide4 a, Wide4 b) {
#ifdef INTEGER
  return max(a, b);
#else
  return mix(Max(a, b), b, isnan(b));
#endif
}

Wide4 Combine(int op, Wide4 a, Wide4 b) {
  if (op == kMultiply) return a * b;
  return op == kAdd ? a + b : op == kMax ? Max(a, b) : Larger(a, b);
}

#include "tree.glsl"
