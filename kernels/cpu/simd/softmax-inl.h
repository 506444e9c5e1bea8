// Softmax: whole, along a run or down columns, and online, one block of scores at a time.
//
// The maxima here may lose a NaN. It comes back through x - maximum, and spoils the whole sum.

namespace opcert::kernels::cpu::HWY_NAMESPACE {

using stream::HWY_NAMESPACE::Decay;

HWY_INLINE float LargestLane(Floats values) { return hn::GetLane(hn::MaxOfLanes(F32(), values)); }

// y = e^(x - maximum). Returns the sum.
HWY_INLINE double Exponentiate(const float* x, int64_t count, float maximum, float* y) {
  WideSum total;
  for (int64_t start = 0; start < count; start += kSumBlock * Lanes()) {
    Floats sum = Splat(0);
    ForEachVector(std::min(kSumBlock * Lanes(), count - start), [&](int64_t i, int64_t n) HWY_ATTR {
      const Floats lowered = hn::Sub(LoadSome(x + start + i, n), Splat(maximum));
      const Floats weights = Decay(KeepFirst(lowered, n, -kInfinity));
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
      const Floats weights = Decay(hn::Sub(LoadSome(x + at, columns), most));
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
    const Floats factor = Decay(Splat(running.maximum - maximum));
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
