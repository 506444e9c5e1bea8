// Depthwise convolution and pooling: the same walk over a window, with lanes as channels. A
// reduction supplies Start, Weight, Step and Finish, for Width() channels at a time.

namespace opcert::kernels::cpu::HWY_NAMESPACE {

template <bool kWeighted>
struct FloatSum {
  using Input = float;
  static HWY_INLINE int64_t Width() { return Lanes(); }

  static HWY_INLINE Floats Start(const WindowBlock& w, int64_t c) {
    return kWeighted ? LoadAll(static_cast<const float*>(w.epilogue.bias) + c) : Splat(0);
  }
  static HWY_INLINE Floats Weight(const WindowBlock& w, int64_t i) {
    return kWeighted ? LoadAll(static_cast<const float*>(w.weights) + i) : Splat(1);
  }
  static HWY_INLINE Floats Step(const WindowBlock& /*w*/, const float* x, Floats weight,
                                Floats sum) {
    return kWeighted ? hn::MulAdd(LoadAll(x), weight, sum) : hn::Add(LoadAll(x), sum);
  }
  static HWY_INLINE void Finish(const WindowBlock& w, Floats sum, int64_t /*c*/, float* y,
                                int64_t n) {
    StoreSome(kWeighted ? Activate(sum, w.epilogue) : hn::Mul(sum, Splat(w.scale)), y, n);
  }
};

template <class Byte>
struct ByteAverage {
  using Input = Byte;
  static HWY_INLINE int64_t Width() { return Lanes(); }

  static HWY_INLINE Ints Start(const WindowBlock& w, int64_t /*c*/) {
    return hn::Set(S32(), static_cast<int32_t>(-w.rows * w.columns * w.x_zero_point));
  }
  static HWY_INLINE Ints Weight(const WindowBlock& /*w*/, int64_t /*i*/) { return hn::Zero(S32()); }
  static HWY_INLINE Ints Step(const WindowBlock& /*w*/, const Byte* x, Ints /*weight*/, Ints sum) {
    return hn::Add(LoadBytes(x), sum);
  }
  static HWY_INLINE void Finish(const WindowBlock& w, Ints sum, int64_t /*c*/, Byte* y, int64_t n) {
    StoreBytes(Requantize(sum, Splat(w.scale), w.epilogue), reinterpret_cast<uint8_t*>(y), n);
  }
};

template <class T>
struct Maximum {
  using Input = T;
  using D = hn::Repartition<T, F32>;
  using V = hn::Vec<D>;
  static HWY_INLINE int64_t Width() { return static_cast<int64_t>(hn::Lanes(D())); }

  static HWY_INLINE V Start(const WindowBlock& /*w*/, int64_t /*c*/) {
    if constexpr (std::is_same_v<T, float>) {
      return Splat(-kInfinity);
    } else {
      return hn::Set(D(), hwy::LowestValue<T>());
    }
  }
  static HWY_INLINE V Weight(const WindowBlock& /*w*/, int64_t /*i*/) { return hn::Zero(D()); }
  static HWY_INLINE V Step(const WindowBlock& /*w*/, const T* x, V /*weight*/, V most) {
    if constexpr (std::is_same_v<T, float>) {
      return hn::IfThenElse(hn::Eq(most, most), AtLeast(LoadAll(x), most), most);
    } else {
      return hn::Max(hn::LoadU(D(), x), most);
    }
  }
  static HWY_INLINE void Finish(const WindowBlock& /*w*/, V most, int64_t /*c*/, T* y, int64_t n) {
    StoreSome(most, D(), y, n);
  }
};

// body(offset into x, offset into the weights), for each tap.
template <class Body>
HWY_INLINE void ForEachTap(const WindowBlock& w, Body body) {
  int64_t row = 0;
  do {
    int64_t at = row * w.row_step;
    int64_t tap = row * w.weight_row_step;
    int64_t columns = w.columns;
    do {
      body(at, tap);
      at += w.column_step;
      tap += w.channels;
    } while (--columns != 0);
  } while (++row != w.rows);
}

template <class Reduction>
struct ReductionTiles {
  static HWY_INLINE int64_t Width() { return Reduction::Width(); }
  static constexpr int kSums = 8;

  template <int kPixels, int kVectors>
  static HWY_INLINE void Tile(const WindowBlock& w, int64_t pixel, int64_t c) {
    using Input = typename Reduction::Input;
    OPCERT_VECTOR_GRID(decltype(Reduction::Start(w, c)), sums, kPixels, kVectors);
    OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) {
      const auto start = Reduction::Start(w, c + v * Width());
      OPCERT_UNROLL for (int p = 0; p < kPixels; ++p) sums[p][v] = start;
    }
    const Input* corner = static_cast<const Input*>(w.x) + pixel * w.pixel_step + c;
    ForEachTap(w, [&](int64_t at, int64_t tap) OPCERT_LAMBDA {
      OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) {
        const auto weight = Reduction::Weight(w, tap + c + v * Width());
        OPCERT_UNROLL for (int p = 0; p < kPixels; ++p) {
          const Input* x = corner + p * w.pixel_step + at + v * Width();
          sums[p][v] = Reduction::Step(w, x, weight, sums[p][v]);
        }
      }
    });
    OPCERT_UNROLL for (int p = 0; p < kPixels; ++p) {
      Input* y = static_cast<Input*>(w.y) + (pixel + p) * w.channels + c;
      OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) {
        Reduction::Finish(w, sums[p][v], c + v * Width(), y + v * Width(),
                          kVectors > 1 ? Width() : w.channels);
      }
    }
  }
};

// Depthwise int8. Bytes are widened only to s16, so a word holds an even channel and an odd one.
// Their products are summed together, and the even ones alone too, to part them at the end.
template <class Byte>
struct ByteDepthwiseTiles {
  static HWY_INLINE int64_t Width() { return 2 * Lanes(); }
  static constexpr int kSums = kHas32Registers ? 8 : 4;

  template <int kPixels, int kVectors>
  static HWY_INLINE void Tile(const WindowBlock& w, int64_t pixel, int64_t c) {
    const hn::Repartition<int16_t, S32> s16;
    const hn::Rebind<Byte, decltype(s16)> bytes;
    OPCERT_VECTOR_GRID(Ints, both, kPixels, kVectors);
    OPCERT_VECTOR_GRID(Ints, even, kPixels, kVectors);
    const int64_t n = kVectors > 1 ? Width() : w.channels;
    const int64_t upper = n > Lanes() ? Lanes() : 0;  // Slack is only one vector.
    const int16_t* weights = static_cast<const int16_t*>(w.weights) + c;
    const Ints low_half = hn::Set(S32(), 0xFFFF);
    OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) {
      const int32_t* bias = static_cast<const int32_t*>(w.epilogue.bias) + c + v * Width();
      even[0][v] = hn::ConcatEven(S32(), LoadAll(bias + upper), LoadAll(bias));
      both[0][v] = hn::Add(even[0][v], hn::ConcatOdd(S32(), LoadAll(bias + upper), LoadAll(bias)));
    }
    // The zero point's share is the same for every pixel.
    if (w.x_zero_point != 0) {
      const Ints shift = hn::BitCast(S32(), hn::Set(s16, static_cast<int16_t>(-w.x_zero_point)));
      ForEachTap(w, [&](int64_t /*at*/, int64_t tap) OPCERT_LAMBDA {
        OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) {
          const Ints pair = hn::BitCast(S32(), hn::LoadU(s16, weights + tap + v * Width()));
          both[0][v] = DotPairs(shift, pair, both[0][v]);
          even[0][v] = DotPairs(hn::And(shift, low_half), pair, even[0][v]);
        }
      });
    }
    OPCERT_UNROLL for (int p = 1; p < kPixels; ++p) {
      OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) {
        both[p][v] = both[0][v];
        even[p][v] = even[0][v];
      }
    }
    const Byte* corner = static_cast<const Byte*>(w.x) + pixel * w.pixel_step + c;
    ForEachTap(w, [&](int64_t at, int64_t tap) OPCERT_LAMBDA {
      OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Ints pair = hn::BitCast(S32(), hn::LoadU(s16, weights + tap + v * Width()));
        const Ints first = hn::And(pair, low_half);
        OPCERT_UNROLL for (int p = 0; p < kPixels; ++p) {
          const auto x = hn::LoadU(bytes, corner + p * w.pixel_step + at + v * Width());
          const Ints wide = hn::BitCast(S32(), hn::PromoteTo(s16, x));
          both[p][v] = DotPairs(wide, pair, both[p][v]);
          even[p][v] = DotPairs(wide, first, even[p][v]);
        }
      }
    });
    OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) {
      const float* multiplier = w.epilogue.multiplier + c + v * Width();
      const Floats evens = hn::ConcatEven(F32(), LoadAll(multiplier + upper), LoadAll(multiplier));
      const Floats odds = hn::ConcatOdd(F32(), LoadAll(multiplier + upper), LoadAll(multiplier));
      OPCERT_UNROLL for (int p = 0; p < kPixels; ++p) {
        StoreAlternately(Requantize(even[p][v], evens, w.epilogue),
                         Requantize(hn::Sub(both[p][v], even[p][v]), odds, w.epilogue),
                         static_cast<uint8_t*>(w.y) + (pixel + p) * w.channels + c + v * Width(),
                         n);
      }
    }
  }

  // The low byte of each lane.
  static HWY_INLINE void StoreAlternately(Ints even, Ints odd, uint8_t* y, int64_t n) {
    const hn::Repartition<uint16_t, S32> u16;
    const hn::Rebind<uint8_t, decltype(u16)> u8;
    const Ints words = hn::Or(hn::And(even, hn::Set(S32(), 0xFF)), hn::ShiftLeft<16>(odd));
    StoreSome(hn::TruncateTo(u8, hn::BitCast(u16, words)), u8, y, n);
  }
};

template <class Tiles, int kPixels, int kVectors>
HWY_INLINE void WindowPixels(const WindowBlock& w, int64_t pixel) {
  const int64_t width = Tiles::Width();
  int64_t c = 0;
  if constexpr (kVectors > 1) {
    for (; c + kVectors * width <= w.channels; c += kVectors * width) {
      Tiles::template Tile<kPixels, kVectors>(w, pixel, c);
    }
  }
  // The last vector steps back to overlap the one before it, rather than read past the end.
  for (; c < w.channels; c += width) {
    Tiles::template Tile<kPixels, 1>(w, pixel,
                                     std::max<int64_t>(0, std::min(c, w.channels - width)));
  }
}

template <class Tiles>
void Window(const WindowBlock& block) {
  const WindowBlock w = block;  // A copy, which the stores cannot alias.
  int64_t pixel = 0;
  for (; pixel + 4 <= w.pixels; pixel += 4) WindowPixels<Tiles, 4, Tiles::kSums / 4>(w, pixel);
  for (; pixel < w.pixels; ++pixel) WindowPixels<Tiles, 1, 4>(w, pixel);
}

template <class Byte>
void AddByteWindows(Isa& isa, int index) {
  isa.depthwise[index] = Window<ByteDepthwiseTiles<Byte>>;
  isa.average[index] = Window<ReductionTiles<ByteAverage<Byte>>>;
  isa.maximum[index] = Window<ReductionTiles<Maximum<Byte>>>;
}

inline void AddWindows(Isa& isa) {
  isa.depthwise[0] = Window<ReductionTiles<FloatSum<true>>>;
  isa.average[0] = Window<ReductionTiles<FloatSum<false>>>;
  isa.maximum[0] = Window<ReductionTiles<Maximum<float>>>;
  AddByteWindows<uint8_t>(isa, 1);
  AddByteWindows<int8_t>(isa, 2);
}

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE
