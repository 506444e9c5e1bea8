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

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE::decode
