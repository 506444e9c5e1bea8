// The types that rows are stored in. Each widens a vector of elements to f32, exactly.

namespace opcert::kernels::cpu::HWY_NAMESPACE::decode {

struct StoredF32 {
  using Element = float;
  static HWY_INLINE Floats Widen(Floats values) { return values; }
};

template <class Format>
struct StoredHalf : Format {
  using Element = uint16_t;
};

struct StoredS8 {
  using Element = int8_t;
  static HWY_INLINE Floats Widen(hn::Vec<Narrow<int8_t>> bytes) {
    return hn::ConvertTo(F32(), hn::PromoteTo(S32(), bytes));
  }
};

// The high byte of an f16.
struct StoredE5m2 {
  using Element = uint8_t;
  static HWY_INLINE Floats Widen(hn::Vec<Narrow<uint8_t>> bytes) {
    return F16::Widen(hn::ShiftLeft<8>(hn::PromoteTo(Narrow<uint16_t>(), bytes)));
  }
};

// An f16 of 1/256 the value, which lines up the subnormals of both.
struct StoredE4m3fn {
  using Element = int8_t;
  static HWY_INLINE Floats Widen(hn::Vec<Narrow<int8_t>> bytes) {
    const Narrow<uint16_t> d;
    const auto bits = hn::ShiftLeft<7>(hn::BitCast(d, hn::PromoteTo(Narrow<int16_t>(), bytes)));
    // The exponent's top bit is a copy of the sign, and should be set for NaN alone. Only NaN's
    // seven ones carry into it.
    const auto flip = hn::And(hn::Add(bits, hn::Set(d, 0x80)), hn::Set(d, 0x4000));
    return hn::Mul(F16::Widen(hn::Xor(bits, flip)), Splat(256));
  }
};

// No infinity, and NaN in place of -0.
template <int kFractionBits, int kBias>
struct StoredFnuz {
  using Element = uint8_t;
  static HWY_INLINE Floats Widen(hn::Vec<Narrow<uint8_t>> bytes) {
    const S32 d;
    const Ints bits = hn::PromoteTo(d, bytes);
    const Ints size = hn::And(bits, hn::Set(d, 0x7F));
    const Ints normal =
        hn::Add(hn::ShiftLeft<23 - kFractionBits>(size), hn::Set(d, (127 - kBias) << 23));
    const Floats subnormal =
        hn::Mul(hn::ConvertTo(F32(), size), Splat(1.0F / (1 << (kBias - 1 + kFractionBits))));
    const Ints number = hn::IfThenElse(hn::Lt(size, hn::Set(d, 1 << kFractionBits)),
                                       hn::BitCast(d, subnormal), normal);
    const Ints sign = hn::ShiftLeft<24>(hn::Xor(bits, size));
    return hn::BitCast(F32(), hn::IfThenElse(hn::Eq(bits, hn::Set(d, 0x80)), hn::Set(d, 0x7FC00000),
                                             hn::Or(number, sign)));
  }
};

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE::decode
