// A tree of the includer's Combine over `lanes` threads that lie `apart` from each other, both powers
// of two. Every thread of the group must call it, and each gets the result of its own lanes.

shared Wide4 reduction[kThreads];

Wide4 Reduce(int op, Wide4 value, int lanes, int apart) {
  const int span = lanes * apart;
#ifdef SUBGROUP
  const int combined = clamp(int(gl_SubgroupSize), apart, span);
  for (int step = apart; step < combined; step *= 2) {
    value = Combine(op, value, subgroupShuffleXor(value, step));
  }
#else
  const int combined = apart;
#endif
  if (span == combined) return value;
  const int thread = Thread();
  const int place = thread & (span - 1);
  reduction[thread] = value;
  barrier();
  for (int step = span / 2; step >= combined; step /= 2) {
    if (place < step) {
      value = Combine(op, value, reduction[thread + step]);
      reduction[thread] = value;
    }
    barrier();
  }
  value = reduction[thread - place + (place & (apart - 1))];
  barrier();
  return value;
}

Wide4 Reduce(int op, Wide4 value, int lanes) { return Reduce(op, value, lanes, 1); }
