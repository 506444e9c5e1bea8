// GGUF weights times activations of 8 bits. Sums are exact within a group, and f32 across groups.

namespace opcert::kernels::cpu::HWY_NAMESPACE::decode {

inline bool QuantizeRuns(const float* x, int64_t runs, int zero_point, QuantizedRun* y) {
  constexpr int kHalf = QuantizedRun::kLength / 2;
  const hn::CappedTag<float, kHalf> d;
  const hn::RebindToSigned<decltype(d)> ints;
  const hn::Rebind<int8_t, decltype(d)> bytes;
  const auto width = static_cast<int>(hn::Lanes(d));
  bool finite = true;
  for (const QuantizedRun* end = y + runs; y < end; ++y, x += QuantizedRun::kLength) {
    // Sizes are compared as integers, where NaN is the greatest.
    auto sizes = hn::Zero(ints);
    for (int i = 0; i < QuantizedRun::kLength; i += width) {
      sizes = hn::Max(sizes, hn::BitCast(ints, hn::Abs(hn::LoadU(d, x + i))));
    }
    const float scale = hn::GetLane(hn::BitCast(d, hn::MaxOfLanes(ints, sizes))) / 127;
    if (scale == 0 || !std::isfinite(scale)) {
      finite = finite && scale == 0;
      *y = {};
      continue;
    }
    int32_t sums[2];
    for (int half = 0; half < 2; ++half) {
      auto sum = hn::Zero(ints);
      for (int i = half * kHalf; i < (half + 1) * kHalf; i += width) {
        // A subnormal scale has no reciprocal, and is so coarse that a code may pass 127.
        const auto nearest = hn::NearestInt(hn::Div(hn::LoadU(d, x + i), hn::Set(d, scale)));
        const auto codes = hn::Min(hn::Max(nearest, hn::Set(ints, -127)), hn::Set(ints, 127));
        hn::StoreU(hn::DemoteTo(bytes, codes), bytes, y->codes + i);
        sum = hn::Add(sum, codes);
      }
      sums[half] = hn::GetLane(hn::SumOfLanes(ints, sum));
      y->half_offsets[half] = -zero_point * sums[half];
    }
    y->scale = scale;
    y->offset = -zero_point * (sums[0] + sums[1]);
    y->code_sum = static_cast<float>(sums[0] + sums[1]);
  }
  return finite;
}

// Adds the products of unsigned `codes` and four activations to a partial sum. That is an s32 in
// each word where there is an instruction for it, and else two s16.
HWY_INLINE Ints AddProducts(Ints codes, const int8_t* four, Ints partial) {
  int32_t word;
  std::memcpy(&word, four, sizeof word);
  const Ints x = hn::Set(S32(), word);
#if OPCERT_NATIVE_QUADS
  return hn::SumOfMulQuadAccumulate(S32(), hn::BitCast(hn::Repartition<uint8_t, S32>(), codes),
                                    hn::BitCast(hn::Repartition<int8_t, S32>(), x), partial);
#else
  const hn::Repartition<int16_t, S32> d;
  using Pairs = hn::Vec<decltype(d)>;
  // Highway 1.0.3 has no op for this instruction.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  const Pairs pairs{_mm512_maddubs_epi16(codes.raw, x.raw)};
#elif HWY_TARGET == HWY_AVX2
  const Pairs pairs{_mm256_maddubs_epi16(codes.raw, x.raw)};
#elif HWY_TARGET == HWY_SSE4 || HWY_TARGET == HWY_SSSE3
  const Pairs pairs{_mm_maddubs_epi16(codes.raw, x.raw)};
#else
  // Codes are below 128 here.
  const Pairs a = hn::BitCast(d, codes), b = hn::BitCast(d, x);
  const Pairs pairs =
      hn::Add(hn::Mul(hn::And(a, hn::Set(d, 0xFF)), hn::ShiftRight<8>(hn::ShiftLeft<8>(b))),
              hn::Mul(hn::ShiftRight<8>(a), hn::ShiftRight<8>(b)));
#endif
  return hn::BitCast(S32(), hn::Add(hn::BitCast(d, partial), pairs));
#endif
}

// One group of one row. The compiler shares the reading of the block between rows.
template <class Format>
HWY_INLINE Floats AddGroup(const std::byte* block, int group, const QuantizedRun* runs, Floats y) {
  constexpr int kQuads = Format::kGroup / 4;
  const QuantizedRun& x = runs[group * Format::kGroup / QuantizedRun::kLength];
  const int first = group * Format::kGroup % QuantizedRun::kLength;
  const int32_t offset = kQuads == 8 ? x.offset : x.half_offsets[group % 2];
  Ints sum = hn::Set(S32(), Format::kLayout.zero_point ? offset : 0);
  OPCERT_UNROLL for (int plane = 0; plane < Format::kPlanes; ++plane) {
    OPCERT_UNROLL for (int start = 0; start < kQuads; start += Format::kPairSteps) {
      Ints partial = OPCERT_NATIVE_QUADS ? sum : hn::Zero(S32());
      OPCERT_UNROLL for (int quad = start; quad < start + Format::kPairSteps; ++quad) {
        partial = AddProducts(Format::Codes(block, group, quad, plane), x.codes + first + 4 * quad,
                              partial);
      }
      sum = OPCERT_NATIVE_QUADS ? partial
                                : DotPairs(partial, hn::Set(S32(), 0x10001 << 4 * plane), sum);
    }
  }
  // The activations' scale comes last, since only it can be near the ends of f32's range.
  Floats part = hn::Mul(hn::ConvertTo(F32(), sum), Format::Scale(block, group));
  if constexpr (Format::kHasMinimum) {
    part = hn::NegMulAdd(Format::Minimum(block, group), Splat(x.code_sum), part);
  }
  return hn::MulAdd(part, Splat(x.scale), y);
}

template <class Format, int kRows>
OPCERT_IN_ORDER void PanelTile(const PanelProduct& p, int64_t first) {
  constexpr int kRuns = Format::kLayout.values / QuantizedRun::kLength;
  constexpr int kGroups = Format::kLayout.values / Format::kGroup;
  const int64_t block_bytes = Format::kLayout.Bytes() * Lanes();
  const int64_t group_bytes = block_bytes / kGroups;
  const TileRows<QuantizedRun, kRows> x(p.x, p.blocks * kRuns, first, p.x_rows);
  OPCERT_VECTORS(Floats, y, kRows);
  OPCERT_UNROLL for (int r = 0; r < kRows; ++r) y[r] = Splat(0);
  const std::byte* block = p.panel;
  for (int64_t run = 0; run < p.blocks * kRuns; run += kRuns, block += block_bytes) {
    OPCERT_UNROLL for (int group = 0; group < kGroups; ++group) {
      OPCERT_UNROLL for (int64_t at = 0; at < group_bytes; at += kLineBytes) {
        PrefetchPanel(block + group * group_bytes + at);
      }
      OPCERT_UNROLL for (int r = 0; r < kRows; ++r) {
        y[r] = AddGroup<Format>(block, group, x[r] + run, y[r]);
      }
    }
  }
  OPCERT_UNROLL for (int r = 0; r < kRows; ++r) {
    if (x.Has(r)) AddTo(p.y + (first + r) * p.y_stride, y[r], p.columns);
  }
}

template <class Format>
void MultiplyPanel(const PanelProduct& p) {
  for (int64_t first = 0; first < p.x_rows; first += kTallRows) {
    first + 1 < p.x_rows ? PanelTile<Format, kTallRows>(p, first) : PanelTile<Format, 1>(p, first);
  }
}

template <class Format>
BlockKernel KernelOfBlocks(const char* name) {
  return {name, Format::kLayout, MultiplyPanel<Format>};
}

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE::decode
