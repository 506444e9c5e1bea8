// What every microkernel shares. The headers in this folder have no guards: a source file includes
// them once per target, this one first. See targets.h.

// Loops over a register tile must vanish, or the tile lives in memory.
#undef OPCERT_UNROLL
#define OPCERT_UNROLL _Pragma("GCC unroll 16")

// For a lambda that uses a register tile.
#undef OPCERT_LAMBDA
#define OPCERT_LAMBDA HWY_ATTR __attribute__((always_inline))

// For a function that holds a large tile. With that pass, GCC 12 keeps part of it on the stack.
#undef OPCERT_TILE
#if HWY_COMPILER_GCC_ACTUAL
#define OPCERT_TILE [[gnu::optimize("no-tree-coalesce-vars")]] HWY_NOINLINE
#else
#define OPCERT_TILE HWY_NOINLINE
#endif

namespace opcert::kernels::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using F32 = hn::ScalableTag<float>;
using S32 = hn::RebindToSigned<F32>;
using U32 = hn::RebindToUnsigned<F32>;
using Floats = hn::Vec<F32>;
using Ints = hn::Vec<S32>;
// As many lanes of T as there are of f32.
template <class T>
using Narrow = hn::Rebind<T, F32>;

// A constant, except on SVE.
HWY_INLINE int64_t Lanes() { return static_cast<int64_t>(hn::Lanes(F32())); }
constexpr int64_t kMostLanes = kMostVectorBytes / 4;
constexpr bool kHas32Registers = HWY_ARCH_ARM_A64 || hn::MaxLanes(F32()) == 16;
constexpr float kInfinity = __builtin_inff();

// Register tiles: OPCERT_VECTORS(V, name, count) and OPCERT_VECTOR_GRID(V, name, rows, columns)
// declare arrays of vectors. SVE's vectors have no size, and so cannot be elements. There they are
// separate variables behind an array of pointers, which vanishes once the loops are unrolled.
#undef OPCERT_VECTORS
#undef OPCERT_VECTOR_GRID
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.
#if HWY_HAVE_SCALABLE
template <class V>
struct VectorRow {
  HWY_INLINE V& operator[](int i) const { return *vectors[i]; }
  V* const* vectors;
};
template <class V, int kColumns>
struct VectorGrid {
  HWY_INLINE VectorRow<V> operator[](int row) const { return {vectors + row * kColumns}; }
  V* const* vectors;
};
#undef OPCERT_FOUR
#define OPCERT_FOUR(x) x##0, x##1, x##2, x##3
#define OPCERT_VECTORS(V, name, count)             \
  static_assert((count) <= 4);                     \
  V OPCERT_FOUR(name);                             \
  V* const name##_places[] = {OPCERT_FOUR(&name)}; \
  const VectorRow<V> name { name##_places }
#define OPCERT_VECTOR_GRID(V, name, rows, columns)                                          \
  static_assert((rows) * (columns) <= 24);                                                  \
  V OPCERT_FOUR(name##a), OPCERT_FOUR(name##b), OPCERT_FOUR(name##c), OPCERT_FOUR(name##d), \
      OPCERT_FOUR(name##e), OPCERT_FOUR(name##f);                                           \
  V* const name##_places[] = {                                                              \
      OPCERT_FOUR(&name##a), OPCERT_FOUR(&name##b), OPCERT_FOUR(&name##c),                  \
      OPCERT_FOUR(&name##d), OPCERT_FOUR(&name##e), OPCERT_FOUR(&name##f)};                 \
  const VectorGrid<V, columns> name { name##_places }
#else
#define OPCERT_VECTORS(V, name, count) V name[count]
#define OPCERT_VECTOR_GRID(V, name, rows, columns) V name[rows][columns]
#endif
// NOLINTEND(bugprone-macro-parentheses)

HWY_INLINE Floats Splat(float value) { return hn::Set(F32(), value); }
HWY_INLINE Floats LoadAll(const float* from) { return hn::LoadU(F32(), from); }
HWY_INLINE Ints LoadAll(const int32_t* from) { return hn::LoadU(S32(), from); }

// The first `count` lanes, and zeros. Except on AVX-512 and SVE, a masked access may fault on the
// other lanes.
template <class D>
HWY_INLINE hn::Vec<D> LoadSome(D d, const hn::TFromD<D>* from, int64_t count) {
  if (HWY_LIKELY(count >= static_cast<int64_t>(hn::Lanes(d)))) return hn::LoadU(d, from);
#if HWY_HAVE_SCALABLE || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3)
  return hn::MaskedLoad(hn::FirstN(d, count), d, from);
#else
  constexpr int64_t kAll = hn::MaxLanes(D());
  hn::TFromD<D> lanes[kAll] = {};
  std::memcpy(lanes, from, static_cast<size_t>(count & (kAll - 1)) * sizeof *from);
  return hn::LoadU(d, lanes);
#endif
}

template <class D>
HWY_INLINE void StoreSome(hn::Vec<D> value, D d, hn::TFromD<D>* to, int64_t count) {
  if (HWY_LIKELY(count >= static_cast<int64_t>(hn::Lanes(d)))) return hn::StoreU(value, d, to);
#if HWY_HAVE_SCALABLE || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3)
  hn::BlendedStore(value, hn::FirstN(d, count), d, to);
#else
  constexpr int64_t kAll = hn::MaxLanes(D());
  hn::TFromD<D> lanes[kAll];
  hn::StoreU(value, d, lanes);
  std::memcpy(to, lanes, static_cast<size_t>(count & (kAll - 1)) * sizeof *to);
#endif
}

HWY_INLINE Floats LoadSome(const float* from, int64_t count) {
  return LoadSome(F32(), from, count);
}
HWY_INLINE void StoreSome(Floats value, float* to, int64_t count) {
  StoreSome(value, F32(), to, count);
}

template <class Byte>
HWY_INLINE Ints LoadBytes(const Byte* from, int64_t count = Lanes()) {
  return hn::PromoteTo(S32(), LoadSome(Narrow<Byte>(), from, count));
}

// The low byte of each lane, which serves u8 and s8 alike.
HWY_INLINE void StoreBytes(Ints value, uint8_t* to, int64_t count) {
  StoreSome(hn::TruncateTo(Narrow<uint8_t>(), hn::BitCast(U32(), value)), Narrow<uint8_t>(), to,
            count);
}

// Lanes from `count` on become `rest`.
HWY_INLINE Floats KeepFirst(Floats value, int64_t count, float rest) {
  return count >= Lanes() ? value : hn::IfThenElse(hn::FirstN(F32(), count), value, Splat(rest));
}

// body(first, count). The count is a constant in the main loop, so tail handling folds away there.
template <int kVectors = 1, class Body>
HWY_INLINE void ForEachVector(int64_t count, Body body) {
  const int64_t step = kVectors * Lanes();
  int64_t i = 0;
  for (; i + step <= count; i += step) body(i, step);
  if (i < count) body(i, count - i);
}

// Highway leaves NaN unspecified in Min and Max. x86 returns the second operand.
HWY_INLINE Floats AtLeast(Floats value, Floats low) {
  return HWY_ARCH_X86 ? hn::Max(low, value) : hn::IfThenElse(hn::Lt(value, low), low, value);
}
HWY_INLINE Floats AtMost(Floats value, Floats high) {
  return HWY_ARCH_X86 ? hn::Min(high, value) : hn::IfThenElse(hn::Gt(value, high), high, value);
}
HWY_INLINE Floats Activate(Floats value, const Epilogue& epilogue) {
  return AtMost(AtLeast(value, Splat(epilogue.low)), Splat(epilogue.high));
}

// Clamping first keeps the conversion in range. Ties go to even.
HWY_INLINE Ints Requantize(Ints sum, Floats multiplier, const Epilogue& epilogue) {
  const Floats steps = Activate(hn::Mul(hn::ConvertTo(F32(), sum), multiplier), epilogue);
  // Adding 1.5 * 2^23 rounds, and leaves the integer in the low bits.
  const Ints rounded = hn::BitCast(S32(), hn::Add(steps, Splat(0x1.8p23F)));
  return hn::Add(rounded, hn::Set(S32(), epilogue.zero_point - 0x4B400000));
}

// sum + the dot product of the two s16 in each word.
HWY_INLINE Ints DotPairs(Ints a, Ints b, Ints sum) {
  const hn::Repartition<int16_t, S32> halves;
  Ints other = hn::Zero(S32());
  // Only x86 keeps each word's products in its own lane as it goes.
  const Ints start = HWY_ARCH_X86 ? sum : other;
  const Ints first = hn::ReorderWidenMulAccumulate(S32(), hn::BitCast(halves, a),
                                                   hn::BitCast(halves, b), start, other);
  const Ints dots = hn::RearrangeToOddPlusEven(first, other);
  return HWY_ARCH_X86 ? dots : hn::Add(sum, dots);
}

// Long sums take this many terms in f32, then move to f64, so their depth does not grow with
// length.
constexpr int64_t kSumBlock = 16;

using F64 = hn::Repartition<double, F32>;

// Adds each lane to an f64.
HWY_INLINE void AddWide(Floats terms, double* totals) {
  const hn::Half<F32> half;
  double* const upper = totals + Lanes() / 2;
  hn::StoreU(hn::Add(hn::LoadU(F64(), totals), hn::PromoteTo(F64(), hn::LowerHalf(half, terms))),
             F64(), totals);
  hn::StoreU(hn::Add(hn::LoadU(F64(), upper), hn::PromoteTo(F64(), hn::UpperHalf(half, terms))),
             F64(), upper);
}

// One f64 for each lane of f32. SVE's vectors cannot be members.
class WideSum {
 public:
  HWY_INLINE WideSum() {
    hn::StoreU(hn::Zero(F64()), F64(), totals_);
    hn::StoreU(hn::Zero(F64()), F64(), totals_ + Lanes() / 2);
  }

  HWY_INLINE void Add(Floats terms) { AddWide(terms, totals_); }
  HWY_INLINE double Total() const {
    return hn::GetLane(hn::SumOfLanes(F64(), hn::Add(Half(0), Half(1))));
  }
  HWY_INLINE Floats Rounded() const {
    const hn::Half<F32> half;
    return hn::Combine(F32(), hn::DemoteTo(half, Half(1)), hn::DemoteTo(half, Half(0)));
  }

 private:
  HWY_INLINE hn::Vec<F64> Half(int which) const {
    return hn::LoadU(F64(), totals_ + which * Lanes() / 2);
  }

  alignas(kMostVectorBytes) double totals_[kMostLanes];
};

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE
