// Products of a few rows of f32 with stored rows that are read in place. Both tiles have four sums
// for each row of x. They are named, since scalable vectors cannot form arrays.

namespace opcert::kernels::cpu::HWY_NAMESPACE::decode {

template <class Format>
HWY_INLINE Floats Fetch(const std::byte* row, int64_t at, int64_t count) {
  using Element = typename Format::Element;
  return Format::Widen(
      LoadSome(Narrow<Element>(), reinterpret_cast<const Element*>(row) + at, count));
}

HWY_INLINE const std::byte* RowAt(const StoredRows& rows, int64_t j) {
  return rows.starts[j] + rows.offset;
}

HWY_INLINE void AddFour(Floats x, Floats w0, Floats w1, Floats w2, Floats w3, Floats& s0,
                        Floats& s1, Floats& s2, Floats& s3) {
  s0 = hn::MulAdd(x, w0, s0);
  s1 = hn::MulAdd(x, w1, s1);
  s2 = hn::MulAdd(x, w2, s2);
  s3 = hn::MulAdd(x, w3, s3);
}

// The sums of neighbouring lanes: those of `low`, then those of `high`.
HWY_INLINE Floats AddNeighbours(Floats low, Floats high) {
  return hn::Add(hn::ConcatEven(F32(), high, low), hn::ConcatOdd(F32(), high, low));
}

HWY_INLINE void StoreTotals(Floats s0, Floats s1, Floats s2, Floats s3, float* y, int64_t count) {
  Floats totals = AddNeighbours(AddNeighbours(s0, s1), AddNeighbours(s2, s3));
  OPCERT_UNROLL for (int64_t used = Width(); used > 4; used /= 2) {
    totals = AddNeighbours(totals, totals);
  }
  StoreSome(totals, y, count);
}

// Rows of x from `first` against stored rows from `j`. Rows past either end repeat the last.
template <class Format, int kRows>
HWY_NOINLINE void DotTile(const RowProduct& p, int64_t first, int64_t j) {
  constexpr int64_t kSize = sizeof(typename Format::Element);
  const int64_t rows = p.x_rows - first;
  const int64_t count = std::min<int64_t>(p.count - j, 4);
  const float* x[kRows];
  OPCERT_UNROLL for (int r = 0; r < kRows; ++r) {
    x[r] = p.x + (first + std::min<int64_t>(r, rows - 1)) * p.x_stride;
  }
  const std::byte* w[4];
  const std::byte* ahead[4];
  OPCERT_UNROLL for (int c = 0; c < 4; ++c) {
    w[c] = RowAt(p.rows, j + std::min<int64_t>(c, count - 1));
    ahead[c] = RowAt(p.ahead, j + std::min<int64_t>(c, count - 1));
  }

  Floats a0 = Splat(0), a1 = a0, a2 = a0, a3 = a0, b0 = a0, b1 = a0, b2 = a0, b3 = a0;
  Floats c0 = a0, c1 = a0, c2 = a0, c3 = a0, d0 = a0, d1 = a0, d2 = a0, d3 = a0;
  const auto step = [&](int64_t k, int64_t n) OPCERT_LAMBDA {
    const Floats w0 = Fetch<Format>(w[0], k, n), w1 = Fetch<Format>(w[1], k, n);
    const Floats w2 = Fetch<Format>(w[2], k, n), w3 = Fetch<Format>(w[3], k, n);
    AddFour(LoadSome(x[0] + k, n), w0, w1, w2, w3, a0, a1, a2, a3);
    if constexpr (kRows > 1) AddFour(LoadSome(x[1] + k, n), w0, w1, w2, w3, b0, b1, b2, b3);
    if constexpr (kRows > 2) {
      AddFour(LoadSome(x[2] + k, n), w0, w1, w2, w3, c0, c1, c2, c3);
      AddFour(LoadSome(x[3] + k, n), w0, w1, w2, w3, d0, d1, d2, d3);
    }
  };
  const int64_t length = p.length;
  const int64_t line = std::max(Width(), kLineBytes / kSize);
  int64_t k = 0;
  while (k + line <= length) {
    OPCERT_UNROLL for (const std::byte* row : ahead) Prefetch(row, k * kSize);
    for (const int64_t end = k + line; k < end; k += Width()) step(k, Width());
  }
  for (; k < length; k += Width()) step(k, length - k);

  float* y = p.y + first * p.y_stride + j;
  const int64_t y_stride = p.y_stride;
  StoreTotals(a0, a1, a2, a3, y, count);
  if (kRows > 1) StoreTotals(b0, b1, b2, b3, y + y_stride, count);
  if (kRows > 2 && rows > 2) StoreTotals(c0, c1, c2, c3, y + 2 * y_stride, count);
  if (kRows > 2 && rows > 3) StoreTotals(d0, d1, d2, d3, y + 3 * y_stride, count);
}

template <class Format>
void Dot(const RowProduct& p) {
  for (int64_t j = 0; j < p.count; j += 4) {
    for (int64_t first = 0; first < p.x_rows; first += kTallRows) {
      first + 1 < p.x_rows ? DotTile<Format, kTallRows>(p, first, j)
                           : DotTile<Format, 1>(p, first, j);
    }
  }
}

HWY_INLINE void AddTo(float* y, Floats sum, int64_t count) {
  StoreSome(hn::Add(LoadSome(y, count), sum), y, count);
}

// Rows of x from `first`, and from column `k` either four whole vectors or at most one.
template <class Format, int kRows, bool kWide>
HWY_NOINLINE void BlendTile(const RowProduct& p, int64_t first, int64_t k) {
  constexpr int64_t kSize = sizeof(typename Format::Element);
  const int64_t rows = p.x_rows - first;
  const int64_t width = Width();
  const int64_t n = kWide ? width : p.length - k;
  const float* x[kRows];
  OPCERT_UNROLL for (int r = 0; r < kRows; ++r) {
    x[r] = p.x + (first + std::min<int64_t>(r, rows - 1)) * p.x_stride;
  }
  const StoredRows stored = {p.rows.starts, p.rows.offset + k * kSize};
  const int64_t ahead = p.ahead.offset + k * kSize;

  Floats a0 = Splat(0), a1 = a0, a2 = a0, a3 = a0, b0 = a0, b1 = a0, b2 = a0, b3 = a0;
  Floats c0 = a0, c1 = a0, c2 = a0, c3 = a0, d0 = a0, d1 = a0, d2 = a0, d3 = a0;
  for (int64_t j = 0; j < p.count; ++j) {
    OPCERT_UNROLL for (int64_t at = 0; at < (kWide ? 4 : 1) * width * kSize; at += kLineBytes) {
      Prefetch(p.ahead.starts[j], ahead + at);
    }
    const std::byte* row = RowAt(stored, j);
    const Floats w0 = Fetch<Format>(row, 0, n);
    const Floats w1 = kWide ? Fetch<Format>(row, width, n) : w0;
    const Floats w2 = kWide ? Fetch<Format>(row, 2 * width, n) : w0;
    const Floats w3 = kWide ? Fetch<Format>(row, 3 * width, n) : w0;
    AddFour(Splat(x[0][j]), w0, w1, w2, w3, a0, a1, a2, a3);
    if constexpr (kRows > 1) AddFour(Splat(x[1][j]), w0, w1, w2, w3, b0, b1, b2, b3);
    if constexpr (kRows > 2) {
      AddFour(Splat(x[2][j]), w0, w1, w2, w3, c0, c1, c2, c3);
      AddFour(Splat(x[3][j]), w0, w1, w2, w3, d0, d1, d2, d3);
    }
  }

  const auto finish = [&](int r, Floats s0, Floats s1, Floats s2, Floats s3) OPCERT_LAMBDA {
    if (r >= kRows || r >= rows) return;
    float* y = p.y + (first + r) * p.y_stride + k;
    AddTo(y, s0, n);
    if (!kWide) return;
    AddTo(y + width, s1, n);
    AddTo(y + 2 * width, s2, n);
    AddTo(y + 3 * width, s3, n);
  };
  finish(0, a0, a1, a2, a3);
  finish(1, b0, b1, b2, b3);
  finish(2, c0, c1, c2, c3);
  finish(3, d0, d1, d2, d3);
}

template <class Format>
void Blend(const RowProduct& p) {
  for (int64_t k = 0; k < p.length;) {
    const bool wide = k + 4 * Width() <= p.length;
    for (int64_t first = 0; first < p.x_rows; first += kTallRows) {
      if (!wide) {
        BlendTile<Format, kTallRows, false>(p, first, k);
      } else if (first + 1 < p.x_rows) {
        BlendTile<Format, kTallRows, true>(p, first, k);
      } else {
        BlendTile<Format, 1, true>(p, first, k);
      }
    }
    k += (wide ? 4 : 1) * Width();
  }
}

template <class Format>
void WidenRow(const std::byte* row, int64_t length, float scale, float* y) {
  for (int64_t k = 0; k < length; k += Width()) {
    StoreSome(hn::Mul(Fetch<Format>(row, k, length - k), Splat(scale)), y + k, length - k);
  }
}

template <class Format>
RowKernels KernelsOfRows() {
  return {Dot<Format>, Blend<Format>, WidenRow<Format>};
}

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE::decode
