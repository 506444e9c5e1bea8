// Register-tiled matrix products. One tile serves f32, s16 and int8, since each multiplies a
// broadcast 32-bit word of A by a vector of words of B.

namespace opcert::kernels::cpu::HWY_NAMESPACE {

// Six rows of sums, one row of B and a broadcast fill the register file.
constexpr int kTileRows = 6;
constexpr int kTileVectors = kHas32Registers ? 4 : 2;

struct FloatProduct {
  using Word = float;
  using Output = float;

  static HWY_INLINE Floats Step(Floats a, Floats b, Floats sum) { return hn::MulAdd(a, b, sum); }
  static HWY_INLINE void Finish(Floats sum, const Epilogue& /*epilogue*/, float* y,
                                int64_t /*column*/, int64_t n) {
    StoreSome(sum, y, n);
  }
};

struct PairProduct {
  using Word = int32_t;
  using Output = uint8_t;

  static HWY_INLINE Ints Step(Ints a, Ints b, Ints sum) { return DotPairs(a, b, sum); }
  static HWY_INLINE void Finish(Ints sum, const Epilogue& epilogue, uint8_t* y, int64_t column,
                                int64_t n) {
    StoreBytes(Requantize(sum, LoadAll(epilogue.multiplier + column), epilogue), y, n);
  }
};

// Highway gained the op after 1.0.3. Where it is emulated, pairs of s16 are faster.
#undef OPCERT_HAS_QUAD_DOT
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL && (HWY_MAJOR > 1 || HWY_MINOR >= 1)
#define OPCERT_HAS_QUAD_DOT
struct QuadProduct : PairProduct {
  static HWY_INLINE Ints Step(Ints a, Ints b, Ints sum) {
    return hn::SumOfMulQuadAccumulate(S32(), hn::BitCast(hn::Repartition<uint8_t, S32>(), a),
                                      hn::BitCast(hn::Repartition<int8_t, S32>(), b), sum);
  }
};
#endif

// The address need not exist, so it is not formed as a pointer.
HWY_INLINE void PrefetchAt(const void* base, uintptr_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(base) + bytes));
}

// body(row, vector, its place in y, its lanes). The partial vectors come last, to share one branch.
template <class Output, int kRows, int kVectors, class Body>
HWY_INLINE void ForEachSum(const GemmBlock& g, int64_t first, Body body) {
  constexpr int kLast = kVectors - 1;
  const int64_t stride = g.y_stride;
  Output* const y = static_cast<Output*>(g.y) + first * stride;
  const int64_t lanes = g.columns - kLast * Lanes();
  OPCERT_UNROLL for (int r = 0; r < kRows; ++r) {
    OPCERT_UNROLL for (int v = 0; v < kLast; ++v) body(r, v, y + r * stride + v * Lanes(), Lanes());
  }
  OPCERT_UNROLL for (int r = 0; r < kRows; ++r)
      body(r, kLast, y + r * stride + kLast * Lanes(), lanes);
}

// The rows from `first` on, of which there must be at least kRows.
template <class Product, int kRows, int kVectors>
HWY_INLINE void MultiplyTile(const GemmBlock& g, int64_t first) {
  using Word = typename Product::Word;
  const hn::Rebind<Word, F32> d;
  constexpr bool kFloat = std::is_same_v<Word, float>;

  using V = hn::Vec<decltype(d)>;
  OPCERT_VECTOR_GRID(V, sums, kRows, kVectors);
  const auto* bias = static_cast<const Word*>(g.epilogue.bias);
  OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) {
    const auto start = bias ? LoadAll(bias + v * Lanes()) : hn::Zero(d);
    OPCERT_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = start;
  }
  if constexpr (kFloat) {
    if (g.accumulate) {
      ForEachSum<float, kRows, kVectors>(g, first,
                                         [&](int r, int v, float* y, int64_t n)
                                             OPCERT_LAMBDA { sums[r][v] = LoadSome(y, n); });
    }
  }

  const uint8_t* rows[kRows];
  OPCERT_UNROLL for (int r = 0; r < kRows; ++r) rows[r] = g.rows[first + r];
  const auto* panel = static_cast<const Word*>(g.panel);
  const int64_t panel_step = kVectors == 1 && g.compact ? g.columns : kVectors * Lanes();
  int64_t tap = 0;
  do {
    int64_t at = g.taps[tap];
    const int64_t end = at + 4 * g.run;
    do {
      OPCERT_VECTORS(V, b, kVectors);
      OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) b[v] = hn::LoadU(d, panel + v * Lanes());
      if (kRows > 1 && kVectors * Lanes() == 64) {
        // So wide a panel comes from level 2, faster than the processor fetches ahead.
        OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) PrefetchAt(panel, 2048 + 64 * v);
      }
      panel += panel_step;
      OPCERT_UNROLL for (int r = 0; r < kRows; ++r) {
        Word word;
        std::memcpy(&word, rows[r] + at, sizeof word);
        const auto a = hn::Set(d, word);
        OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[r][v] = Product::Step(a, b[v], sums[r][v]);
        }
      }
      at += 4;
    } while (at != end);
  } while (++tap != g.tap_count);

  // Otherwise the addresses in y are worked out before the loop, and crowd its registers.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  const Epilogue epilogue = g.epilogue;  // A copy, which the stores cannot alias.
  if constexpr (kFloat) {
    if (epilogue.low != -kInfinity || epilogue.high != kInfinity) {
      OPCERT_UNROLL for (int r = 0; r < kRows; ++r) {
        OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] =
            Activate(sums[r][v], epilogue);
      }
    }
  }
  using Output = typename Product::Output;
  ForEachSum<Output, kRows, kVectors>(g, first,
                                      [&](int r, int v, Output* y, int64_t n) OPCERT_LAMBDA {
                                        Product::Finish(sums[r][v], epilogue, y, v * Lanes(), n);
                                      });
}

// GCC 12 keeps integer sums in place only with OPCERT_TILE, and float sums only without it.
template <class Product, int kRows, int kVectors>
OPCERT_TILE void GemmTile(const GemmBlock& g, int64_t first, int32_t /*word*/) {
  MultiplyTile<Product, kRows, kVectors>(g, first);
}
template <class Product, int kRows, int kVectors>
HWY_NOINLINE void GemmTile(const GemmBlock& g, int64_t first, float /*word*/) {
  MultiplyTile<Product, kRows, kVectors>(g, first);
}

template <class Product, int kVectors = kTileVectors>
void Gemm(const GemmBlock& g) {
  if constexpr (kVectors > 1) {
    if (g.columns <= (kVectors - 1) * Lanes()) return Gemm<Product, kVectors - 1>(g);
  }
  constexpr typename Product::Word kWord = 0;
  for (int64_t row = 0; row < g.row_count;) {
    const int64_t left = g.row_count - row;
    // Eight rows are two tiles of four, not six and two single rows.
    if (left >= kTileRows && left != 8) {
      GemmTile<Product, kTileRows, kVectors>(g, row, kWord);
      row += kTileRows;
    } else if (left >= 4) {
      GemmTile<Product, 4, kVectors>(g, row, kWord);
      row += 4;
    } else {
      GemmTile<Product, 1, kVectors>(g, row++, kWord);
    }
  }
}

inline void AddGemm(Isa& isa) {
  isa.panel_columns = kTileVectors * Lanes();
  isa.gemm_f32 = Gemm<FloatProduct>;
  isa.gemm_s16 = Gemm<PairProduct>;
#ifdef OPCERT_HAS_QUAD_DOT
  isa.gemm_u8s8 = Gemm<QuadProduct>;
#endif
}

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE
