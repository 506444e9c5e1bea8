// Rows of f32 times integer weights of 4 or 8 bits, which are widened in registers.

namespace opcert::kernels::cpu::HWY_NAMESPACE::decode {

template <int kBits, int kRows>
HWY_NOINLINE void CodeTile(const CodeProduct& p, int64_t first) {
  constexpr int kCodes = 32 / kBits;
  // A lone row has several sums, so that no addition waits for the last.
  constexpr int kChains = kRows == 1 ? 4 : 1;
  const TileRows<float, kRows> x(p.x, p.blocks * (kCodes * p.words + 1), first, p.x_rows);
  const int64_t step = 4 * Lanes();
  const std::byte* panel = p.panel;
  const auto next_factors = [&]() OPCERT_LAMBDA {
    PrefetchPanel(panel);
    panel += step;
    return LoadAll(reinterpret_cast<const float*>(panel - step));
  };

  OPCERT_VECTORS(Floats, y, kRows);
  OPCERT_UNROLL for (int r = 0; r < kRows; ++r) y[r] = Splat(0);
  int64_t k = 0;
  for (int64_t block = 0; block < p.blocks; ++block, ++k) {
    const Floats zero_point = p.has_zero_points ? next_factors() : Splat(p.zero_point);
    OPCERT_VECTORS(Floats, sums, kRows * kChains);
    OPCERT_UNROLL for (int i = 0; i < kRows * kChains; ++i) sums[i] = Splat(0);
    for (const int64_t end = k + kCodes * p.words; k < end; k += kCodes, panel += step) {
      PrefetchPanel(panel);
      const Ints low = WordAt(panel, 0);
      const Ints high = hn::ShiftRight<16>(low);
      OPCERT_UNROLL for (int i = 0; i < kCodes; ++i) {
        // Where it lies, a code is the units of a float whose other bits are those of `base`.
        const int shift = i * kBits % 16;
        const Floats base = Splat(static_cast<float>(1 << (23 - shift)));
        const Ints raised = hn::OrAnd(hn::BitCast(S32(), base), i < kCodes / 2 ? low : high,
                                      hn::Set(S32(), ((1 << kBits) - 1) << shift));
        const Floats w = hn::Sub(hn::BitCast(F32(), raised), hn::Add(base, zero_point));
        OPCERT_UNROLL for (int r = 0; r < kRows; ++r) {
          sums[r + i % kChains] = hn::MulAdd(Splat(x[r][k + i]), w, sums[r + i % kChains]);
        }
      }
    }
    OPCERT_UNROLL for (int i = 1; i < kChains; ++i) sums[0] = hn::Add(sums[0], sums[i]);
    const Floats scale = next_factors();
    OPCERT_UNROLL for (int r = 0; r < kRows; ++r) y[r] = hn::MulAdd(sums[r], scale, y[r]);
    if (!p.has_offsets) continue;
    const Floats offset = next_factors();
    OPCERT_UNROLL for (int r = 0; r < kRows; ++r) y[r] = hn::MulAdd(Splat(x[r][k]), offset, y[r]);
  }
  OPCERT_UNROLL for (int r = 0; r < kRows; ++r) {
    if (x.Has(r)) AddTo(p.y + (first + r) * p.y_stride, y[r], p.columns);
  }
}

template <int kBits>
void MultiplyCodes(const CodeProduct& p) {
  for (int64_t first = 0; first < p.x_rows; first += kTallRows) {
    first + 1 < p.x_rows ? CodeTile<kBits, kTallRows>(p, first) : CodeTile<kBits, 1>(p, first);
  }
}

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE::decode
