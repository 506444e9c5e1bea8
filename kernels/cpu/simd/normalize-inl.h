// The two passes of a normalization, along a contiguous run or down the columns of a matrix.

namespace opcert::kernels::cpu::HWY_NAMESPACE {

inline Sums SumRun(const float* x, int64_t count, float pivot) {
  WideSum first;
  WideSum second;
  ForEachVector<kSumBlock>(count, [&](int64_t start, int64_t length) HWY_ATTR {
    Floats sum = Splat(0);
    Floats squares = sum;
    ForEachVector(length, [&](int64_t i, int64_t n) HWY_ATTR {
      const Floats centred = KeepFirst(hn::Sub(LoadSome(x + start + i, n), Splat(pivot)), n, 0);
      sum = hn::Add(sum, centred);
      squares = hn::MulAdd(centred, centred, squares);
    });
    first.Add(sum);
    second.Add(squares);
  });
  return {first.Total(), second.Total()};
}

inline void SumColumns(const float* x, int64_t rows, int64_t columns, const float* pivots,
                       double* first, double* second) {
  for (int64_t start = 0; start < rows; start += kSumBlock) {
    const int64_t end = std::min(start + kSumBlock, rows);
    ForEachVector(columns, [&](int64_t c, int64_t n) HWY_ATTR {
      const Floats pivot = LoadAll(pivots + c);
      Floats sum = Splat(0);
      Floats squares = sum;
      for (int64_t row = start; row < end; ++row) {
        const Floats centred = hn::Sub(LoadSome(x + row * columns + c, n), pivot);
        sum = hn::Add(sum, centred);
        squares = hn::MulAdd(centred, centred, squares);
      }
      AddWide(sum, first + c);
      AddWide(squares, second + c);
    });
  }
}

inline void NormalizeRun(const float* x, int64_t count, float mean, float scale, float shift,
                         const float* gamma, const float* beta, float* y) {
  ForEachVector(count, [&](int64_t i, int64_t n) HWY_ATTR {
    const Floats factor = gamma ? hn::Mul(Splat(scale), LoadSome(gamma + i, n)) : Splat(scale);
    const Floats centred = hn::Sub(LoadSome(x + i, n), Splat(mean));
    StoreSome(hn::MulAdd(centred, factor, beta ? LoadSome(beta + i, n) : Splat(shift)), y + i, n);
  });
}

inline void NormalizeColumns(const float* x, int64_t rows, int64_t columns, const float* means,
                             const float* scales, const float* shifts, float* y) {
  for (int64_t at = 0; at < rows * columns; at += columns) {
    ForEachVector(columns, [&](int64_t c, int64_t n) HWY_ATTR {
      const Floats centred = hn::Sub(LoadSome(x + at + c, n), LoadAll(means + c));
      StoreSome(hn::MulAdd(centred, LoadAll(scales + c), LoadAll(shifts + c)), y + at + c, n);
    });
  }
}

inline void AddNormalization(Isa& isa) {
  isa.sum_run = SumRun;
  isa.sum_columns = SumColumns;
  isa.normalize_run = NormalizeRun;
  isa.normalize_columns = NormalizeColumns;
}

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE
