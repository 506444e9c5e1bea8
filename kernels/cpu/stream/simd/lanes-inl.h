// What these microkernels share. The headers in this folder have no guards: a source file includes
// them once per target, this one first. None takes the number of lanes for a constant.

namespace opcert::kernels::cpu::stream::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using F32 = hn::ScalableTag<float>;
using S32 = hn::RebindToSigned<F32>;
using U32 = hn::RebindToUnsigned<F32>;
using F64 = hn::ScalableTag<double>;
using U64 = hn::RebindToUnsigned<F64>;
using Floats = hn::Vec<F32>;
using Words = hn::Vec<U32>;
using Doubles = hn::Vec<F64>;

constexpr float kInfinity = __builtin_inff();

HWY_INLINE int64_t Lanes() { return static_cast<int64_t>(hn::Lanes(F32())); }
HWY_INLINE int64_t WideLanes() { return static_cast<int64_t>(hn::Lanes(F64())); }

HWY_INLINE Floats Splat(float value) { return hn::Set(F32(), value); }
HWY_INLINE Doubles WideSplat(double value) { return hn::Set(F64(), value); }
HWY_INLINE Words Word(uint32_t value) { return hn::Set(U32(), value); }
HWY_INLINE Words Bits(Floats value) { return hn::BitCast(U32(), value); }
HWY_INLINE Floats FromBits(Words bits) { return hn::BitCast(F32(), bits); }
HWY_INLINE Words Select(hn::Mask<F32> mask, Words yes, Words no) {
  return hn::IfThenElse(hn::RebindMask(U32(), mask), yes, no);
}

HWY_INLINE Floats Read(const float* from) { return hn::LoadU(F32(), from); }
HWY_INLINE void Write(Floats value, float* to) { hn::StoreU(value, F32(), to); }
HWY_INLINE Doubles ReadWide(const float* from) {
  return hn::PromoteTo(F64(), hn::LoadU(hn::Rebind<float, F64>(), from));
}
HWY_INLINE void WriteNarrow(Doubles value, float* to) {
  const hn::Rebind<float, F64> narrow;
  hn::StoreU(hn::DemoteTo(narrow, value), narrow, to);
}

// They keep a NaN in `value`, which Highway leaves unspecified. x86 returns the second operand.
template <class V>
HWY_INLINE V AtLeast(V value, V low) {
  return HWY_ARCH_X86 ? hn::Max(low, value) : hn::IfThenElse(hn::Lt(value, low), low, value);
}
template <class V>
HWY_INLINE V AtMost(V value, V high) {
  return HWY_ARCH_X86 ? hn::Min(high, value) : hn::IfThenElse(hn::Gt(value, high), high, value);
}

// They keep a NaN on either side.
template <class V>
HWY_INLINE V Larger(V a, V b) {
  return hn::IfThenElse(hn::IsNaN(b), b, AtLeast(a, b));
}
template <class V>
HWY_INLINE V Smaller(V a, V b) {
  return hn::IfThenElse(hn::IsNaN(b), b, AtMost(a, b));
}

// The coefficients fall from the highest power to the constant.
template <class V, class T, class... Rest>
HWY_INLINE V Polynomial(V x, T highest, Rest... rest) {
  const hn::DFromV<V> d;
  V sum = hn::Set(d, highest);
  ((sum = hn::MulAdd(sum, x, hn::Set(d, rest))), ...);
  return sum;
}

}  // namespace opcert::kernels::cpu::stream::HWY_NAMESPACE
