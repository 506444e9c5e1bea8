// Rows of f32 times integer weights of 4 or 8 bits, which are widened in registers.

namespace opcert::kernels::cpu::HWY_NAMESPACE::decode {

// Rows of x from `first`. Those past the end repeat the last.
template <int kBits, int kRows>
HWY_NOINLINE void CodeTile(const CodeProduct& p, int64_t first) {
  constexpr int kCodes = 32 / kBits;
  const int64_t rows = p.x_rows - first;
  const float* x[kRows];
  OPCERT_UNROLL for (int r = 0; r < kRows; ++r) {
    x[r] = p.x + (first + std::min<int64_t>(r, rows - 1)) * p.blocks * (kCodes * p.words + 1);
  }
  const int64_t step = 4 * Width();
  const std::byte* panel = p.panel;
  const auto next_factors = [&]() OPCERT_LAMBDA {
    PrefetchPanel(panel);
    panel += step;
    return LoadAll(reinterpret_cast<const float*>(panel - step));
  };

  Floats y0 = Splat(0), y1 = y0, y2 = y0, y3 = y0;
  int64_t k = 0;
  for (int64_t block = 0; block < p.blocks; ++block, ++k) {
    const Floats zero_point = p.has_zero_points ? next_factors() : Splat(p.zero_point);
    // One for each row, or for a lone row one for each of four terms in turn.
    Floats s0 = Splat(0), s1 = s0, s2 = s0, s3 = s0;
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
        const auto term = [&](int r) { return x[r % kRows][k + i]; };
        if (kRows > 1 || i % 4 == 0) s0 = hn::MulAdd(Splat(term(0)), w, s0);
        if (kRows > 1 || i % 4 == 1) s1 = hn::MulAdd(Splat(term(1)), w, s1);
        if (kRows > 1 ? kRows > 2 : i % 4 == 2) s2 = hn::MulAdd(Splat(term(2)), w, s2);
        if (kRows > 1 ? kRows > 2 : i % 4 == 3) s3 = hn::MulAdd(Splat(term(3)), w, s3);
      }
    }
    if (kRows == 1) s0 = hn::Add(hn::Add(s0, s1), hn::Add(s2, s3));
    const auto add = [&](Floats factor, Floats t0, Floats t1, Floats t2, Floats t3)
                         OPCERT_LAMBDA { AddFour(factor, t0, t1, t2, t3, y0, y1, y2, y3); };
    add(next_factors(), s0, s1, s2, s3);
    if (!p.has_offsets) continue;
    add(next_factors(), Splat(x[0][k]), Splat(x[1 % kRows][k]), Splat(x[2 % kRows][k]),
        Splat(x[3 % kRows][k]));
  }
  AddToRows<kRows>(y0, y1, y2, y3, p.y + first * p.y_stride, p.y_stride, rows, p.columns);
}

template <int kBits>
void MultiplyCodes(const CodeProduct& p) {
  for (int64_t first = 0; first < p.x_rows; first += kTallRows) {
    first + 1 < p.x_rows ? CodeTile<kBits, kTallRows>(p, first) : CodeTile<kBits, 1>(p, first);
  }
}

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE::decode
