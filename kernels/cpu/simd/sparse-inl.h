// Block-sparse filters times planar pixels. Lanes are pixels, so any weight can be skipped.

namespace opcert::kernels::cpu::HWY_NAMESPACE {

template <int kFilters, int kVectors>
HWY_INLINE void SparseTile(const SparseBlock& s, const SparseFilters filters) {
  float* const y = s.y + filters.first * s.y_stride;
  const float* bias = static_cast<const float*>(s.epilogue.bias) + filters.first;
  const int64_t n = kVectors > 1 ? Lanes() : s.pixels;
  OPCERT_VECTOR_GRID(Floats, sums, kFilters, kVectors);
  OPCERT_UNROLL for (int f = 0; f < kFilters; ++f) {
    OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) {
      sums[f][v] = filters.opens ? Splat(bias[f]) : LoadSome(y + f * s.y_stride + v * Lanes(), n);
    }
  }
  for (int64_t i = 0; i < filters.count; ++i) {
    const float* pixels = s.x + s.offsets[i];
    OPCERT_VECTORS(Floats, x, kVectors);
    OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) x[v] = LoadAll(pixels + v * Lanes());
    OPCERT_UNROLL for (int f = 0; f < kFilters; ++f) {
      const Floats weight = Splat(s.weights[i * kFilters + f]);
      OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[f][v] = hn::MulAdd(x[v], weight, sums[f][v]);
      }
    }
  }
  OPCERT_UNROLL for (int f = 0; f < kFilters; ++f) {
    OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) {
      StoreSome(filters.closes ? Activate(sums[f][v], s.epilogue) : sums[f][v],
                y + f * s.y_stride + v * Lanes(), n);
    }
  }
}

// Every filter, for one strip of pixels, which stays in cache meanwhile.
template <int kVectors>
OPCERT_TILE void SparseStrip(SparseBlock s, int64_t pixel) {
  s.x += pixel;
  s.y += pixel;
  for (int64_t i = 0; i < s.filter_blocks; ++i) {
    const SparseFilters filters = s.filters[i];
    if (filters.height == 4) {
      SparseTile<4, kVectors>(s, filters);
    } else {
      SparseTile<1, kVectors>(s, filters);
    }
    s.offsets += filters.count;
    s.weights += filters.count * filters.height;
  }
}

inline void Sparse(const SparseBlock& s) {
  constexpr int kVectors = kHas32Registers ? 4 : 3;
  int64_t pixel = 0;
  for (; pixel + kVectors * Lanes() <= s.pixels; pixel += kVectors * Lanes()) {
    SparseStrip<kVectors>(s, pixel);
  }
  // The last vector steps back to overlap the one before it, rather than read past the end.
  for (; pixel < s.pixels; pixel += Lanes()) {
    SparseStrip<1>(s, std::max<int64_t>(0, std::min(pixel, s.pixels - Lanes())));
  }
}

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE
