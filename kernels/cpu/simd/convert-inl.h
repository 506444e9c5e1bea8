// Conversions between element types, and transposition.
//
// Highway 1.0.3 truncates when it narrows to bf16, and mishandles f16 without F16C, so those
// conversions are written out here. All round to nearest, ties to even.

namespace opcert::kernels::cpu::HWY_NAMESPACE {

using Halves = hn::Vec<Narrow<uint16_t>>;
using Words = hn::Vec<U32>;

HWY_INLINE Words Word(uint32_t value) { return hn::Set(U32(), value); }
HWY_INLINE Words Bits(Floats value) { return hn::BitCast(U32(), value); }
HWY_INLINE Floats FromBits(Words bits) { return hn::BitCast(F32(), bits); }
HWY_INLINE Words Select(hn::Mask<F32> mask, Words yes, Words no) {
  return hn::IfThenElse(hn::RebindMask(U32(), mask), yes, no);
}

// Drops the low bits. A carry out of the fraction raises the exponent, as it should.
template <int kDropped>
HWY_INLINE Words RoundOff(Words bits) {
  const Words odd = hn::And(hn::ShiftRight<kDropped>(bits), Word(1));
  return hn::ShiftRight<kDropped>(hn::Add(hn::Add(bits, odd), Word((1U << (kDropped - 1)) - 1)));
}

struct Bf16 {
  static HWY_INLINE Floats Widen(Halves halves) {
    return FromBits(hn::ShiftLeft<16>(hn::PromoteTo(U32(), halves)));
  }
  static HWY_INLINE Halves Round(Floats value) {
    return hn::TruncateTo(Narrow<uint16_t>(),
                          Select(hn::IsNaN(value), Word(0x7FC0), RoundOff<16>(Bits(value))));
  }
};

struct F16 {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  static HWY_INLINE Floats Widen(Halves halves) {
    return hn::PromoteTo(F32(), hn::BitCast(Narrow<hwy::float16_t>(), halves));
  }
  static HWY_INLINE Halves Round(Floats value) {
    return hn::BitCast(Narrow<uint16_t>(), hn::DemoteTo(Narrow<hwy::float16_t>(), value));
  }
#else
  static HWY_INLINE Floats Widen(Halves halves) {
    const Words bits = hn::PromoteTo(U32(), halves);
    const Words sign = hn::ShiftLeft<16>(hn::And(bits, Word(0x8000)));
    // The product moves the exponent's bias, and normalizes subnormals.
    const Floats size =
        hn::Mul(FromBits(hn::ShiftLeft<13>(hn::And(bits, Word(0x7FFF)))), Splat(0x1p112F));
    const Words top = Select(hn::Ge(size, Splat(65536)), Word(0x7F800000), Word(0));
    return FromBits(hn::Or(hn::Or(Bits(size), top), sign));
  }
  static HWY_INLINE Halves Round(Floats value) {
    const Floats size = AtMost(hn::Abs(value), Splat(65536));
    const Words normal = RoundOff<13>(hn::Sub(Bits(size), Word(112U << 23)));
    // Floats just above 0.5 are spaced as f16's subnormals are.
    const Words subnormal = hn::And(Bits(hn::Add(size, Splat(0.5F))), Word(0x7FF));
    const Words finite = Select(hn::Lt(size, Splat(0x1p-14F)), subnormal, normal);
    const Words sign = hn::And(hn::ShiftRight<16>(Bits(value)), Word(0x8000));
    return hn::TruncateTo(Narrow<uint16_t>(),
                          hn::Or(Select(hn::IsNaN(value), Word(0x7E00), finite), sign));
  }
#endif
};

template <class Format>
void Widen(const uint16_t* x, int64_t count, float* y) {
  ForEachVector(count, [&](int64_t i, int64_t n) HWY_ATTR {
    StoreSome(Format::Widen(LoadSome(Narrow<uint16_t>(), x + i, n)), y + i, n);
  });
}

template <class Format>
void Round(const float* x, int64_t count, uint16_t* y) {
  ForEachVector(count, [&](int64_t i, int64_t n) HWY_ATTR {
    StoreSome(Format::Round(LoadSome(x + i, n)), Narrow<uint16_t>(), y + i, n);
  });
}

// body(first, count, scales, zero points).
template <class Body>
HWY_INLINE void ForEachAffine(int64_t count, const Affine affine, Body body) {
  const Floats scale = Splat(*affine.scale);
  const Ints zero_point = hn::Set(S32(), *affine.zero_point);
  ForEachVector(count, [&](int64_t i, int64_t n) HWY_ATTR {
    body(i, n, affine.per_element ? LoadSome(affine.scale + i, n) : scale,
         affine.per_element ? LoadSome(S32(), affine.zero_point + i, n) : zero_point);
  });
}

inline void Quantize(const float* x, int64_t count, const Affine& affine, uint8_t* y) {
  const Ints low = hn::Set(S32(), affine.is_signed ? -128 : 0);
  const Ints high = hn::Set(S32(), affine.is_signed ? 127 : 255);
  ForEachAffine(count, affine, [&](int64_t i, int64_t n, Floats scale, Ints zero_point) HWY_ATTR {
    const Floats steps = hn::Div(LoadSome(x + i, n), scale);
    const Ints whole = hn::NearestInt(AtMost(AtLeast(steps, Splat(-512)), Splat(512)));
    StoreBytes(hn::Min(hn::Max(hn::Add(whole, zero_point), low), high), y + i, n);
  });
}

inline void Dequantize(const uint8_t* x, int64_t count, const Affine& affine, float* y) {
  const Ints sign = hn::Set(S32(), affine.is_signed ? 128 : 0);
  const Floats offset = Splat(affine.offset);
  ForEachAffine(count, affine, [&](int64_t i, int64_t n, Floats scale, Ints zero_point) HWY_ATTR {
    const Ints centred = hn::Sub(hn::Xor(LoadBytes(x + i, n), sign), hn::Add(zero_point, sign));
    StoreSome(hn::MulAdd(hn::ConvertTo(F32(), centred), scale, offset), y + i, n);
  });
}

inline void Centre(const uint8_t* x, int64_t count, bool is_signed, int32_t zero_point,
                   int16_t* y) {
  const hn::Repartition<int16_t, F32> s16;
  const hn::Rebind<uint8_t, decltype(s16)> u8;
  const auto sign = hn::Set(s16, static_cast<int16_t>(is_signed ? 128 : 0));
  const auto centre = hn::Add(sign, hn::Set(s16, static_cast<int16_t>(zero_point)));
  ForEachVector<2>(count, [&](int64_t i, int64_t n) HWY_ATTR {
    const auto values = hn::PromoteTo(s16, LoadSome(u8, x + i, n));
    StoreSome(hn::Sub(hn::Xor(values, sign), centre), s16, y + i, n);
  });
}

inline void FlipSigns(const uint8_t* x, int64_t count, uint8_t* y) {
  const hn::Repartition<uint8_t, F32> u8;
  ForEachVector<4>(count, [&](int64_t i, int64_t n) HWY_ATTR {
    StoreSome(hn::Xor(LoadSome(u8, x + i, n), hn::Set(u8, 128)), u8, y + i, n);
  });
}

inline void Clamp(float* y, int64_t count, float low, float high) {
  ForEachVector(count, [&](int64_t i, int64_t n) HWY_ATTR {
    StoreSome(Activate(LoadSome(y + i, n), {.low = low, .high = high}), y + i, n);
  });
}

inline void Range(const float* x, int64_t count, float& low, float& high) {
  Floats least = Splat(low);
  Floats most = Splat(high);
  ForEachVector(count, [&](int64_t i, int64_t n) HWY_ATTR {
    const Floats values = KeepFirst(LoadSome(x + i, n), n, x[0]);
    least = hn::Min(values, least);
    most = hn::Max(values, most);
  });
  low = hn::GetLane(hn::MinOfLanes(F32(), least));
  high = hn::GetLane(hn::MaxOfLanes(F32(), most));
}

HWY_INLINE void Transpose4x4(const float* x, int64_t x_stride, float* y, int64_t y_stride) {
  const hn::FixedTag<float, 4> four;
  OPCERT_VECTORS(hn::Vec<decltype(four)>, rows, 4);
  OPCERT_UNROLL for (int i = 0; i < 4; ++i) rows[i] = hn::LoadU(four, x + i * x_stride);
  const auto left_even = hn::InterleaveLower(four, rows[0], rows[2]);
  const auto left_odd = hn::InterleaveLower(four, rows[1], rows[3]);
  const auto right_even = hn::InterleaveUpper(four, rows[0], rows[2]);
  const auto right_odd = hn::InterleaveUpper(four, rows[1], rows[3]);
  hn::StoreU(hn::InterleaveLower(four, left_even, left_odd), four, y);
  hn::StoreU(hn::InterleaveUpper(four, left_even, left_odd), four, y + y_stride);
  hn::StoreU(hn::InterleaveLower(four, right_even, right_odd), four, y + 2 * y_stride);
  hn::StoreU(hn::InterleaveUpper(four, right_even, right_odd), four, y + 3 * y_stride);
}

inline void Transpose(const void* from, int64_t rows, int64_t columns, int64_t x_stride, void* to,
                      int64_t y_stride) {
  const auto* x = static_cast<const float*>(from);
  auto* y = static_cast<float*>(to);
  const int64_t whole_rows = rows & ~3;
  const int64_t whole_columns = columns & ~3;
  // A band of 16 rows fills whole cache lines of y.
  for (int64_t band = 0; band < whole_rows; band += 16) {
    const int64_t end = std::min(band + 16, whole_rows);
    for (int64_t c = 0; c < whole_columns; c += 4) {
      for (int64_t r = band; r < end; r += 4) {
        Transpose4x4(x + r * x_stride + c, x_stride, y + c * y_stride + r, y_stride);
      }
    }
  }
  for (int64_t r = whole_columns == columns ? whole_rows : 0; r < rows; ++r) {
    for (int64_t c = r < whole_rows ? whole_columns : 0; c < columns; ++c) {
      std::memcpy(y + c * y_stride + r, x + r * x_stride + c, sizeof *x);
    }
  }
}

inline void AddConversions(Isa& isa) {
  isa.widen[0] = Widen<F16>;
  isa.widen[1] = Widen<Bf16>;
  isa.narrow[0] = Round<F16>;
  isa.narrow[1] = Round<Bf16>;
  isa.quantize = Quantize;
  isa.dequantize = Dequantize;
  isa.centre = Centre;
  isa.flip_signs = FlipSigns;
  isa.clamp = Clamp;
  isa.range = Range;
  isa.transpose = Transpose;
}

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE
