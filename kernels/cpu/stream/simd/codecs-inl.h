// Conversions between the stored types and the two working types.

namespace opcert::kernels::cpu::stream::HWY_NAMESPACE {

template <class Stored, class T>
void LoadPlain(const void* from, int64_t count, T* __restrict y) {
  if constexpr (std::is_same_v<Stored, T>) {
    std::memcpy(y, from, count * sizeof(T));
  } else {
    const auto* x = static_cast<const Stored*>(from);
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): s8 is a number.
    for (int64_t i = 0; i < count; ++i) y[i] = static_cast<T>(x[i]);
  }
}

// An integer wraps.
template <class T, class Stored>
void StorePlain(const T* __restrict x, int64_t count, void* to) {
  if constexpr (std::is_same_v<Stored, T>) {
    std::memcpy(to, x, count * sizeof(T));
  } else {
    for (int64_t i = 0; i < count; ++i) static_cast<Stored*>(to)[i] = static_cast<Stored>(x[i]);
  }
}

// Stores the low bits of each word of encode(x).
template <class Stored, class Encode>
HWY_INLINE void StoreWords(const float* x, int64_t count, void* to, Encode encode) {
  const hn::Rebind<Stored, F32> stored;
  auto* y = static_cast<Stored*>(to);
  Stored tail[kMostLanes];
  const int64_t whole = count & -Lanes();
  for (int64_t i = 0; i < count; i += Lanes()) {
    Stored* place = i < whole ? y + i : tail;
    if constexpr (sizeof(Stored) == 4) {
      hn::StoreU(encode(Read(x + i)), stored, place);
    } else {
      hn::StoreU(hn::TruncateTo(stored, encode(Read(x + i))), stored, place);
    }
  }
  if (whole < count) std::memcpy(y + whole, tail, (count - whole) * sizeof(Stored));
}

template <class Stored>
void StoreCut(const float* x, int64_t count, void* y) {
  StoreWords<Stored>(x, count, y, [](Floats value) HWY_ATTR {
    return hn::BitCast(U32(), hn::ConvertTo(S32(), value));
  });
}

inline void StoreCutWide(const float* x, int64_t count, void* y) {
  for (int64_t i = 0; i < count; ++i) {
    const bool fits = x[i] >= -0x1p63F && x[i] < 0x1p63F;
    static_cast<int64_t*>(y)[i] = static_cast<int64_t>(fits ? x[i] : 0);
  }
}

inline void StoreTruth(const float* x, int64_t count, void* y) {
  StoreWords<uint8_t>(x, count, y, [](Floats value) HWY_ATTR {
    return Select(hn::Eq(value, Splat(0)), Word(0), Word(1));
  });
}

template <const TinyFloat& kFormat>
void LoadTiny(const void* x, int64_t count, float* y) {
  static constexpr std::array<float, 256> kValues = kFormat.Values();
  for (int64_t i = 0; i < count; ++i) y[i] = kValues[static_cast<const uint8_t*>(x)[i]];
}

// To nearest with ties to even, and saturating.
template <const TinyFloat& kFormat>
void StoreTiny(const float* x, int64_t count, void* y) {
  StoreWords<uint8_t>(x, count, y, [](Floats value) HWY_ATTR {
    constexpr int kDropped = 23 - kFormat.fraction_bits;
    constexpr float kLargest = kFormat.Magnitude(kFormat.largest);
    const Floats least_normal = Splat(PowerOfTwo(1 - kFormat.bias));
    const Floats size = AtMost(hn::Abs(value), Splat(kLargest));
    const Floats binade = hn::Max(hn::And(size, Splat(kInfinity)), least_normal);
    // Floats this large are spaced as the format is in that binade, so the sum rounds.
    const Floats rounder = hn::Mul(binade, Splat(PowerOfTwo(kDropped)));
    const Words code = hn::Add(hn::Sub(Bits(hn::Add(size, rounder)), Bits(rounder)),
                               hn::ShiftRight<kDropped>(hn::Sub(Bits(binade), Bits(least_normal))));
    Words sign = hn::ShiftLeft<std::countr_zero(kFormat.sign)>(hn::ShiftRight<31>(Bits(value)));
    if constexpr (kFormat.nan == kFormat.sign) {
      sign = hn::IfThenZeroElse(hn::Eq(code, Word(0)), sign);
    }
    return Select(hn::IsNaN(value), Word(kFormat.nan), hn::Or(code, sign));
  });
}

inline void LoadE8m0(const void* x, int64_t count, float* y) {
  for (int64_t i = 0; i < count; ++i) y[i] = FromE8m0(static_cast<const uint8_t*>(x)[i]);
}

// The nearest power of two to |x|, and saturating.
inline void StoreE8m0(const float* x, int64_t count, void* y) {
  StoreWords<uint8_t>(x, count, y, [](Floats value) HWY_ATTR {
    const Floats size = AtMost(hn::Abs(value), Splat(0x1p127F));
    const Words code = hn::ShiftRight<23>(hn::Add(Bits(size), Word(1U << 22)));
    return Select(hn::IsNaN(value), Word(0xFF),
                  Select(hn::Lt(size, Splat(0x1.8p-127F)), Word(0), code));
  });
}

template <class T>
void AddIntegerLoads(Loops<T>& loops) {
  using enum Type;
  loops.loads[kBool] = loops.loads[kU8] = loops.loads[kU4] = LoadPlain<uint8_t, T>;
  loops.loads[kS8] = loops.loads[kS4] = LoadPlain<int8_t, T>;
  loops.loads[kS32] = LoadPlain<int32_t, T>;
  loops.loads[kS64] = LoadPlain<int64_t, T>;
}

template <const TinyFloat& kFormat>
void AddTiny(Loops<float>& loops, Type type) {
  loops.loads[type] = LoadTiny<kFormat>;
  loops.stores[type] = StoreTiny<kFormat>;
}

inline void AddCodecs(AllLoops& loops) {
  auto& integers = loops.integers;
  auto& floats = loops.floats;
  AddIntegerLoads(integers);
  AddIntegerLoads(floats);
  for (const Type type : {Type::kU8, Type::kS8, Type::kU4, Type::kS4}) {
    integers.stores[type] = StorePlain<int64_t, uint8_t>;
    floats.stores[type] = StoreCut<uint8_t>;
  }
  integers.stores[Type::kBool] = StorePlain<int64_t, bool>;
  floats.stores[Type::kBool] = StoreTruth;
  integers.stores[Type::kS32] = StorePlain<int64_t, int32_t>;
  floats.stores[Type::kS32] = StoreCut<uint32_t>;
  integers.stores[Type::kS64] = StorePlain<int64_t, int64_t>;
  floats.stores[Type::kS64] = StoreCutWide;

  floats.loads[Type::kF32] = LoadPlain<float, float>;
  floats.stores[Type::kF32] = StorePlain<float, float>;
  AddTiny<kE4m3fn>(floats, Type::kE4m3fn);
  AddTiny<kE5m2>(floats, Type::kE5m2);
  AddTiny<kE4m3fnuz>(floats, Type::kE4m3fnuz);
  AddTiny<kE5m2fnuz>(floats, Type::kE5m2fnuz);
  AddTiny<kE2m1>(floats, Type::kE2m1);
  floats.loads[Type::kE8m0] = LoadE8m0;
  floats.stores[Type::kE8m0] = StoreE8m0;
}

}  // namespace opcert::kernels::cpu::stream::HWY_NAMESPACE
