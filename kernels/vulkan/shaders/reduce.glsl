// Tree reductions over `lanes` neighbouring threads, a power of two. Every thread of the group
// must call Reduce, and each gets the result of its own lanes after log2(lanes) steps.

const int kAdd = 0;
const int kMax = 1;
const int kMaxOrNan = 2;

// Unlike Max, it keeps any NaN.
Wide4 Larger(Wide4 a, Wide4 b) {
#ifdef INTEGER
  return max(a, b);
#else
  return mix(Max(a, b), b, isnan(b));
#endif
}

Wide4 Combine(int op, Wide4 a, Wide4 b) {
  return op == kAdd ? a + b : op == kMax ? Max(a, b) : Larger(a, b);
}

shared Wide4 reduction[kThreads];

Wide4 Reduce(int op, Wide4 value, int lanes) {
#ifdef SUBGROUP
  const int combined = min(lanes, int(gl_SubgroupSize));
  for (int step = 1; step < combined; step *= 2) {
    value = Combine(op, value, subgroupShuffleXor(value, step));
  }
#else
  const int combined = 1;
#endif
  if (lanes == combined) return value;
  const int thread = Thread();
  const int lane = thread & (lanes - 1);
  reduction[thread] = value;
  barrier();
  for (int step = lanes / 2; step >= combined; step /= 2) {
    if (lane < step) {
      value = Combine(op, value, reduction[thread + step]);
      reduction[thread] = value;
    }
    barrier();
  }
  value = reduction[thread - lane];
  barrier();
  return value;
}
