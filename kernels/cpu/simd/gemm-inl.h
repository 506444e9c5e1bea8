// Register-tiled matrix products. One tile serves f32, s16 and int8, since each multiplies a
// broadcast 32-bit word of A by a vector of words of B.

namespace opcert::kernels::cpu::HWY_NAMESPACE {

// Six rows of sums, one row of B and a broadcast fill the register file.
constexpr int kTileRows = 6;
constexpr int kTileVectors = kHas32Registers ? 4 : 2;

struct FloatProduct {
  using Word = float;
  using Output = float;

  static HWY_INLINE Floats Start(const GemmBlock& g, const float* y, int64_t column, int64_t n) {
    if (g.accumulate) return LoadSome(y, n);
    const auto* bias = static_cast<const float*>(g.epilogue.bias);
    return bias ? LoadAll(bias + column) : Splat(0);
  }
  static HWY_INLINE Floats Step(Floats a, Floats b, Floats sum) { return hn::MulAdd(a, b, sum); }
  static HWY_INLINE void Finish(Floats sum, const Epilogue& epilogue, float* y, int64_t /*column*/,
                                int64_t n) {
    StoreSome(Activate(sum, epilogue), y, n);
  }
};

struct PairProduct {
  using Word = int32_t;
  using Output = uint8_t;

  static HWY_INLINE Ints Start(const GemmBlock& g, const uint8_t* /*y*/, int64_t column,
                               int64_t /*n*/) {
    return LoadAll(static_cast<const int32_t*>(g.epilogue.bias) + column);
  }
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

// The rows from `first` on, of which there must be at least kRows.
template <class Product, int kRows, int kVectors>
OPCERT_TILE void GemmTile(const GemmBlock& g, int64_t first) {
  using Word = typename Product::Word;
  const hn::Rebind<Word, F32> d;
  const int64_t y_stride = g.y_stride;
  auto* const y = static_cast<typename Product::Output*>(g.y) + first * y_stride;
  const int64_t last = g.columns - (kVectors - 1) * kLanes;

  const uint8_t* rows[kRows];
  hn::Vec<decltype(d)> sums[kRows][kVectors];
  OPCERT_UNROLL for (int r = 0; r < kRows; ++r) {
    rows[r] = g.rows[first + r];
    OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) {
      sums[r][v] = Product::Start(g, y + r * y_stride + v * kLanes, v * kLanes,
                                  v + 1 < kVectors ? kLanes : last);
    }
  }

  const auto* panel = static_cast<const Word*>(g.panel);
  int64_t tap = 0;
  do {
    int64_t at = g.taps[tap];
    const int64_t end = at + 4 * g.run;
    do {
      hn::Vec<decltype(d)> b[kVectors];
      OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) b[v] = hn::Load(d, panel + v * kLanes);
      panel += kVectors * kLanes;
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

  const Epilogue epilogue = g.epilogue;  // A copy, which the stores cannot alias.
  OPCERT_UNROLL for (int r = 0; r < kRows; ++r) {
    OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) {
      Product::Finish(sums[r][v], epilogue, y + r * y_stride + v * kLanes, v * kLanes,
                      v + 1 < kVectors ? kLanes : last);
    }
  }
}

template <class Product, int kVectors = kTileVectors>
void Gemm(const GemmBlock& g) {
  if constexpr (kVectors > 1) {
    if (g.columns <= (kVectors - 1) * kLanes) return Gemm<Product, kVectors - 1>(g);
  }
  for (int64_t row = 0; row < g.row_count;) {
    const int64_t left = g.row_count - row;
    // Eight rows are two tiles of four, not six and two single rows.
    if (left >= kTileRows && left != 8) {
      GemmTile<Product, kTileRows, kVectors>(g, row);
      row += kTileRows;
    } else if (left >= 4) {
      GemmTile<Product, 4, kVectors>(g, row);
      row += 4;
    } else {
      GemmTile<Product, 1, kVectors>(g, row++);
    }
  }
}

inline void AddGemm(Isa& isa) {
  isa.panel_columns = kTileVectors * kLanes;
  isa.gemm_f32 = Gemm<FloatProduct>;
  isa.gemm_s16 = Gemm<PairProduct>;
#ifdef OPCERT_HAS_QUAD_DOT
  isa.gemm_u8s8 = Gemm<QuadProduct>;
#endif
}

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE
