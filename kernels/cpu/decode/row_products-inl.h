// Products of a few rows of f32 with stored rows that are read in place.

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
  for (int64_t used = Lanes(); used > 4; used /= 2) {
    totals = AddNeighbours(totals, totals);
  }
  StoreSome(totals, y, 4);
}

template <class Format, int kRows>
HWY_NOINLINE void DotRows(const RowProduct& p, int64_t first) {
  constexpr int64_t kSize = sizeof(typename Format::Element);
  const TileRows<float, kRows> x(p.x, p.x_stride, first, p.x_rows);
  const int64_t length = p.length;
  const int64_t per_line = std::max<int64_t>(1, kLineBytes / kSize / Lanes());
  for (int64_t j = 0; j < p.count; j += 4) {
    const std::byte* rows[4];
    const std::byte* ahead[4];
    OPCERT_VECTOR_GRID(Floats, sums, kRows, 4);
    OPCERT_UNROLL for (int c = 0; c < 4; ++c) {
      rows[c] = RowAt(p.rows, j + c);
      ahead[c] = RowAt(p.ahead, j + c);
      OPCERT_UNROLL for (int r = 0; r < kRows; ++r) sums[r][c] = Splat(0);
    }
    const auto step = [&](int64_t k, int64_t n) OPCERT_LAMBDA {
      OPCERT_VECTORS(Floats, w, 4);
      OPCERT_UNROLL for (int c = 0; c < 4; ++c) w[c] = Fetch<Format>(rows[c], k, n);
      OPCERT_UNROLL for (int r = 0; r < kRows; ++r) {
        const Floats terms = LoadSome(x[r] + k, n);
        OPCERT_UNROLL for (int c = 0; c < 4; ++c) sums[r][c] = hn::MulAdd(terms, w[c], sums[r][c]);
      }
    };
    int64_t k = 0;
    for (; k + per_line * Lanes() <= length; k += per_line * Lanes()) {
      OPCERT_UNROLL for (const std::byte* row : ahead) PrefetchRow(row, k * kSize);
      for (int64_t i = 0; i < per_line; ++i) step(k + i * Lanes(), Lanes());
    }
    for (; k < length; k += Lanes()) step(k, length - k);

    OPCERT_UNROLL for (int r = 0; r < kRows; ++r) {
      float* y = p.y + first * p.y_stride + j;
      if (x.Has(r)) StoreTotals(sums[r][0], sums[r][1], sums[r][2], sums[r][3], y + r * p.y_stride);
    }
  }
}

template <class Format>
void Dot(const RowProduct& p) {
  for (int64_t first = 0; first < p.x_rows; first += kTallRows) {
    first + 1 < p.x_rows ? DotRows<Format, kTallRows>(p, first) : DotRows<Format, 1>(p, first);
  }
}

// From column `k`, either several whole vectors or at most one.
template <class Format, int kRows, int kVectors>
HWY_NOINLINE void BlendTile(const RowProduct& p, int64_t first, int64_t k) {
  constexpr int64_t kSize = sizeof(typename Format::Element);
  const TileRows<float, kRows> x(p.x, p.x_stride, first, p.x_rows);
  const int64_t n = kVectors > 1 ? Lanes() : p.length - k;
  OPCERT_VECTOR_GRID(Floats, sums, kRows, kVectors);
  OPCERT_UNROLL for (int r = 0; r < kRows; ++r) {
    OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = Splat(0);
  }
  for (int64_t j = 0; j < p.count; ++j) {
    for (int64_t at = 0; at < kVectors * Lanes() * kSize; at += kLineBytes) {
      PrefetchRow(RowAt(p.ahead, j), k * kSize + at);
    }
    OPCERT_VECTORS(Floats, w, kVectors);
    OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) {
      w[v] = Fetch<Format>(RowAt(p.rows, j) + k * kSize, v * Lanes(), n);
    }
    OPCERT_UNROLL for (int r = 0; r < kRows; ++r) {
      OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = hn::MulAdd(Splat(x[r][j]), w[v], sums[r][v]);
      }
    }
  }
  OPCERT_UNROLL for (int r = 0; r < kRows; ++r) {
    OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) {
      if (x.Has(r)) AddTo(p.y + (first + r) * p.y_stride + k + v * Lanes(), sums[r][v], n);
    }
  }
}

template <class Format>
void Blend(const RowProduct& p) {
  for (int64_t k = 0; k < p.length;) {
    const bool wide = k + 4 * Lanes() <= p.length;
    for (int64_t first = 0; first < p.x_rows; first += kTallRows) {
      if (!wide) {
        BlendTile<Format, kTallRows, 1>(p, first, k);
      } else if (first + 1 < p.x_rows) {
        BlendTile<Format, kTallRows, 4>(p, first, k);
      } else {
        BlendTile<Format, 1, 4>(p, first, k);
      }
    }
    k += (wide ? 4 : 1) * Lanes();
  }
}

template <class Format>
RowKernels KernelsOfRows() {
  return {Dot<Format>, Blend<Format>};
}

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE::decode
