// Softmax: whole, along a run or down columns, and online, one block of scores at a time.
//
// The maxima here may lose a NaN. It comes back through x - maximum, and spoils the whole sum.

namespace opcert::kernels::cpu::HWY_NAMESPACE {

// e^x for x <= 0, to about one ulp. Keeps NaN and subnormal results, and gives exactly 1 at 0.
HWY_INLINE Floats Exp(Floats x) {
  // Lanes that underflow compute e^0 instead, since underflow is slow on many processors.
  const auto vanishes = hn::Lt(x, Splat(-104));
  x = hn::IfThenZeroElse(vanishes, x);
  // x = n ln 2 + r. Adding 1.5 * 2^23 rounds to n, and leaves it in the low bits.
  const Floats shifted = hn::MulAdd(x, Splat(1.44269504F), Splat(0x1.8p23F));
  const Floats n = hn::Sub(shifted, Splat(0x1.8p23F));
  // ln 2 in two parts, the first so short that its product is exact even without FMA.
  const Floats r = hn::MulAdd(n, Splat(2.12194440e-4F), hn::MulAdd(n, Splat(-0.693359375F), x));
  Floats series = Splat(1.0F / 5040);
  OPCERT_UNROLL for (const float term :
                     {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F}) {
    series = hn::MulAdd(series, r, Splat(term));
  }
  // 2^n may be subnormal, so it is applied as 2^(n + 64) and 2^-64.
  const Floats power = FromBits(hn::ShiftLeft<23>(hn::Add(Bits(shifted), Word(127 + 64))));
  return hn::IfThenZeroElse(vanishes, hn::Mul(hn::Mul(series, power), Splat(0x1p-64F)));
}

HWY_INLINE float LargestLane(Floats values) { return hn::GetLane(hn::MaxOfLanes(F32(), values)); }

// y = e^(x - maximum). Returns the sum.
HWY_INLINE double Exponentiate(const float* x, int64_t count, float maximum, float* y) {
  WideSum total;
  for (int64_t start = 0; start < count; start += kSumBlock * kLanes) {
    Floats sum = Splat(0);
    ForEachVector(std::min(kSumBlock * kLanes, count - start), [&](int64_t i, int64_t n) HWY_ATTR {
      const Floats lowered = hn::Sub(LoadSome(x + start + i, n), Splat(maximum));
      const Floats weights = Exp(KeepFirst(lowered, n, -kInfinity));
      sum = hn::Add(sum, weights);
      StoreSome(weights, y + start + i, n);
    });
    total.Add(sum);
  }
  return total.Total();
}

HWY_INLINE void Scale(float* y, int64_t count, Floats factor) {
  ForEachVector(count, [&](int64_t i, int64_t n)
                           HWY_ATTR { StoreSome(hn::Mul(LoadSome(y + i, n), factor), y + i, n); });
}

inline void SoftmaxRun(const float* x, int64_t count, float* y) {
  Floats most = Splat(-kInfinity);
  ForEachVector(count, [&](int64_t i, int64_t n) HWY_ATTR {
    most = hn::Max(most, KeepFirst(LoadSome(x + i, n), n, -kInfinity));
  });
  Scale(y, count, Splat(static_cast<float>(1 / Exponentiate(x, count, LargestLane(most), y))));
}

inline void SoftmaxColumns(const float* x, int64_t rows, int64_t stride, int64_t columns,
                           float* y) {
  const int64_t end = rows * stride;
  Floats most = Splat(-kInfinity);
  for (int64_t at = 0; at < end; at += stride) most = hn::Max(most, LoadSome(x + at, columns));
  WideSum total;
  for (int64_t start = 0; start < end; start += kSumBlock * stride) {
    Floats sum = Splat(0);
    for (int64_t at = start; at < std::min(end, start + kSumBlock * stride); at += stride) {
      const Floats weights = Exp(hn::Sub(LoadSome(x + at, columns), most));
      sum = hn::Add(sum, weights);
      StoreSome(weights, y + at, columns);
    }
    total.Add(sum);
  }
  const Floats factor = hn::Div(Splat(1), total.Rounded());
  for (int64_t at = 0; at < end; at += stride) {
    StoreSome(hn::Mul(LoadSome(y + at, columns), factor), y + at, columns);
  }
}

inline void SoftmaxStep(const ScoreRow& given, RunningSoftmax& running) {
  const ScoreRow row = given;  // A copy, which the stores cannot alias.
  Floats most = Splat(running.maximum);
  ForEachVector(row.visible, [&](int64_t i, int64_t n) HWY_ATTR {
    Floats scores = hn::Mul(LoadAll(row.scores + i), Splat(row.scale));
    if (row.added) scores = hn::Add(scores, LoadSome(row.added + i, n));
    if (row.kept) {
      const auto hidden = hn::Eq(LoadBytes(row.kept + i, n), hn::Zero(S32()));
      scores = hn::IfThenElse(hn::RebindMask(F32(), hidden), Splat(-kInfinity), scores);
    }
    StoreSome(scores, row.scores + i, n);
    most = hn::Max(most, KeepFirst(scores, n, -kInfinity));
  });
  const float maximum = LargestLane(most);
  if (maximum != running.maximum && running.total != 0) {
    const Floats factor = Exp(Splat(running.maximum - maximum));
    Scale(row.sums, row.value_size, factor);
    running.total *= hn::GetLane(factor);
  }
  running.maximum = maximum;
  // While every key so far is masked, the weights must be 0 and not NaN.
  running.total +=
      Exponentiate(row.scores, row.visible, maximum == -kInfinity ? 0 : maximum, row.scores);
  std::fill(row.scores + row.visible, row.scores + row.count, 0.0F);
}

inline void AddSoftmax(Isa& isa) {
  isa.softmax_run = SoftmaxRun;
  isa.softmax_columns = SoftmaxColumns;
  isa.softmax_step = SoftmaxStep;
}

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE
