// Depthwise convolution and pooling: the same walk over a window, with lanes as channels. A
// reduction supplies Start, Weight, Step and Finish, for kStep channels at a time.

namespace opcert::kernels::cpu::HWY_NAMESPACE {

template <bool kWeighted>
struct FloatSum {
  using Input = float;
  static constexpr int64_t kStep = kLanes;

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

template <class Byte, bool kWeighted>
struct IntegerSum {
  using Input = Byte;
  static constexpr int64_t kStep = kLanes;

  static HWY_INLINE Ints Start(const WindowBlock& w, int64_t c) {
    return kWeighted ? LoadAll(static_cast<const int32_t*>(w.epilogue.bias) + c) : hn::Zero(S32());
  }
  static HWY_INLINE Ints Weight(const WindowBlock& w, int64_t i) {
    return kWeighted ? LoadAll(static_cast<const int32_t*>(w.weights) + i) : hn::Zero(S32());
  }
  static HWY_INLINE Ints Step(const WindowBlock& w, const Byte* x, Ints weight, Ints sum) {
    const Ints centred = hn::Sub(LoadBytes(x), hn::Set(S32(), w.x_zero_point));
    return kWeighted ? DotPairs(centred, weight, sum) : hn::Add(centred, sum);
  }
  static HWY_INLINE void Finish(const WindowBlock& w, Ints sum, int64_t c, Byte* y, int64_t n) {
    const Floats multiplier = kWeighted ? LoadAll(w.epilogue.multiplier + c) : Splat(w.scale);
    StoreBytes(Requantize(sum, multiplier, w.epilogue), reinterpret_cast<uint8_t*>(y), n);
  }
};

template <class T>
struct Maximum {
  using Input = T;
  using D = hn::Repartition<T, F32>;
  using V = hn::Vec<D>;
  static constexpr int64_t kStep = hn::MaxLanes(D());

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

template <class Reduction, int kPixels, int kVectors>
HWY_INLINE void WindowTile(const WindowBlock& w, int64_t pixel, int64_t c) {
  using Input = typename Reduction::Input;
  constexpr int64_t kStep = Reduction::kStep;
  decltype(Reduction::Start(w, c)) sums[kPixels][kVectors];
  OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) {
    const auto start = Reduction::Start(w, c + v * kStep);
    OPCERT_UNROLL for (int p = 0; p < kPixels; ++p) sums[p][v] = start;
  }
  const Input* corner = static_cast<const Input*>(w.x) + pixel * w.pixel_step + c;
  int64_t row = 0;
  do {
    int64_t at = row * w.row_step;
    int64_t tap = row * w.weight_row_step + c;
    int64_t columns = w.columns;
    do {
      OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) {
        const auto weight = Reduction::Weight(w, tap + v * kStep);
        OPCERT_UNROLL for (int p = 0; p < kPixels; ++p) {
          const Input* x = corner + p * w.pixel_step + at + v * kStep;
          sums[p][v] = Reduction::Step(w, x, weight, sums[p][v]);
        }
      }
      at += w.column_step;
      tap += w.channels;
    } while (--columns != 0);
  } while (++row != w.rows);
  OPCERT_UNROLL for (int p = 0; p < kPixels; ++p) {
    Input* y = static_cast<Input*>(w.y) + (pixel + p) * w.channels + c;
    OPCERT_UNROLL for (int v = 0; v < kVectors; ++v) {
      Reduction::Finish(w, sums[p][v], c + v * kStep, y + v * kStep,
                        kVectors > 1 ? kStep : w.channels);
    }
  }
}

template <class Reduction, int kPixels, int kVectors>
HWY_INLINE void WindowPixels(const WindowBlock& w, int64_t pixel) {
  constexpr int64_t kStep = Reduction::kStep;
  int64_t c = 0;
  for (; c + kVectors * kStep <= w.channels; c += kVectors * kStep) {
    WindowTile<Reduction, kPixels, kVectors>(w, pixel, c);
  }
  // The last vector steps back to overlap the one before it, rather than read past the end.
  for (; c < w.channels; c += kStep) {
    WindowTile<Reduction, kPixels, 1>(w, pixel,
                                      std::max<int64_t>(0, std::min(c, w.channels - kStep)));
  }
}

template <class Reduction>
void Window(const WindowBlock& block) {
  const WindowBlock w = block;  // A copy, which the stores cannot alias.
  int64_t pixel = 0;
  for (; pixel + 4 <= w.pixels; pixel += 4) WindowPixels<Reduction, 4, 2>(w, pixel);
  for (; pixel < w.pixels; ++pixel) WindowPixels<Reduction, 1, 4>(w, pixel);
}

template <class Byte>
void AddByteWindows(Isa& isa, int index) {
  isa.depthwise[index] = Window<IntegerSum<Byte, true>>;
  isa.average[index] = Window<IntegerSum<Byte, false>>;
  isa.maximum[index] = Window<Maximum<Byte>>;
}

inline void AddWindows(Isa& isa) {
  isa.depthwise[0] = Window<FloatSum<true>>;
  isa.average[0] = Window<FloatSum<false>>;
  isa.maximum[0] = Window<Maximum<float>>;
  AddByteWindows<uint8_t>(isa, 1);
  AddByteWindows<int8_t>(isa, 2);
}

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE
