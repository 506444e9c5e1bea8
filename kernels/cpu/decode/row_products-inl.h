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
  return rows.origin + rows.indices[j] * rows.stride;
}

// The sums of neighbouring lanes: those of `low`, then those of `high`.
HWY_INLINE Floats AddNeighbours(Floats low, Floats high) {
  return hn::Add(hn::ConcatEven(F32(), high, low), hn::ConcatOdd(F32(), high, low));
}

HWY_INLINE void StoreTotals(Floats s0, Floats s1, Floats s2, Floats s3, float* y) {
  Floats totals = AddNeighbours(AddNeighbours(s0, s1), AddNeighbours(s2, s3));
  OPCERT_UNROLL for (int64_t used = Width(); used > 4; used /= 2) {
    totals = AddNeighbours(totals, totals);
  }
  StoreSome(totals, y, 4);
}

// Rows of x from `first`, where those past the end repeat the last.
template <class Format, int kRows>
HWY_NOINLINE void DotRows(const RowProduct& p, int64_t first) {
  constexpr int64_t kSize = sizeof(typename Format::Element);
  const int64_t rows = p.x_rows - first;
  const float* x[kRows];
  OPCERT_UNROLL for (int r = 0; r < kRows; ++r) {
    x[r] = p.x + (first + std::min<int64_t>(r, rows - 1)) * p.x_stride;
  }
  const int64_t length = p.length;
  const int64_t per_line = std::max<int64_t>(1, kLineBytes / kSize / Width());
  for (int64_t j = 0; j < p.count; j += 4) {
    const std::byte* w[4];
    const std::byte* ahead[4];
    OPCERT_UNROLL for (int c = 0; c < 4; ++c) {
      w[c] = RowAt(p.rows, j + c);
      ahead[c] = RowAt(p.ahead, j + c);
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
    int64_t k = 0;
    for (; k + per_line * Width() <= length; k += per_line * Width()) {
      OPCERT_UNROLL for (const std::byte* row : ahead) PrefetchRow(row, k * kSize);
      for (int64_t i = 0; i < per_line; ++i) step(k + i * Width(), Width());
    }
    for (; k < length; k += Width()) step(k, length - k);

    float* y = p.y + first * p.y_stride + j;
    StoreTotals(a0, a1, a2, a3, y);
    if (kRows > 1) StoreTotals(b0, b1, b2, b3, y + p.y_stride);
    if (kRows > 2 && rows > 2) StoreTotals(c0, c1, c2, c3, y + 2 * p.y_stride);
    if (kRows > 2 && rows > 3) StoreTotals(d0, d1, d2, d3, y + 3 * p.y_stride);
  }
}

template <class Format>
void Dot(const RowProduct& p) {
  for (int64_t first = 0; first < p.x_rows; first += kTallRows) {
    first + 1 < p.x_rows ? DotRows<Format, kTallRows>(p, first) : DotRows<Format, 1>(p, first);
  }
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

  Floats a0 = Splat(0), a1 = a0, a2 = a0, a3 = a0, b0 = a0, b1 = a0, b2 = a0, b3 = a0;
  Floats c0 = a0, c1 = a0, c2 = a0, c3 = a0, d0 = a0, d1 = a0, d2 = a0, d3 = a0;
  for (int64_t j = 0; j < p.count; ++j) {
    OPCERT_UNROLL for (int64_t at = 0; at < (kWide ? 4 : 1) * width * kSize; at += kLineBytes) {
      PrefetchRow(RowAt(p.ahead, j), k * kSize + at);
    }
    const std::byte* row = RowAt(p.rows, j) + k * kSize;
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
RowKernels KernelsOfRows() {
  return {Dot<Format>, Blend<Format>};
}

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE::decode
