// The fields of GGUF blocks, read from a panel: each lane has the block of another filter.
//
// A block is groups of kGroup weights, each d * multiplier * (code - zero point) - minimum. Codes
// gives four of a group's codes as unsigned bytes. Sums of kPairSteps pairs of products fit in s16.

namespace opcert::kernels::cpu::HWY_NAMESPACE::decode {

// Highway gained the op after 1.0.3. Where it is emulated, pairs are faster.
#undef OPCERT_NATIVE_QUADS
#define OPCERT_NATIVE_QUADS \
  (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL && (HWY_MAJOR > 1 || HWY_MINOR >= 1))

// The bits of `mask` in each byte, after a shift to the right.
HWY_INLINE Ints Field(Ints words, int shift, uint32_t mask) {
  const Ints moved = hn::BitCast(S32(), hn::ShiftRightSame(hn::BitCast(U32(), words), shift));
  return hn::And(shift == 0 ? words : moved, hn::Set(S32(), static_cast<int>(mask * 0x01010101U)));
}

HWY_INLINE Floats SignedByte(Ints words, int byte) {
  return hn::ConvertTo(F32(), hn::ShiftRight<24>(hn::ShiftLeftSame(words, 24 - 8 * byte)));
}

// For blocks whose d is an f16 of its own, and that have no minimum.
template <int kWords>
struct LoneScale {
  static constexpr int kPlanes = 1;
  static constexpr bool kHasMinimum = false;

  static HWY_INLINE Floats Scale(const std::byte* block, int /*group*/) {
    const auto* halves = reinterpret_cast<const uint16_t*>(block) + 2 * Lanes() * kWords;
    return F16::Widen(hn::LoadU(Narrow<uint16_t>(), halves));
  }
};

struct Q40 : LoneScale<4> {
  static constexpr BlockLayout kLayout = {32, 4, 2, 0, 8};
  static constexpr int kGroup = 32, kPairSteps = 8;

  static HWY_INLINE Ints Codes(const std::byte* block, int /*group*/, int quad, int /*plane*/) {
    return Field(WordAt(block, quad % 4), quad / 4 * 4, 15);
  }
};

// Pairs of whole bytes would overflow s16, so there each nibble is a plane of its own.
struct Q80 : LoneScale<8> {
  static constexpr BlockLayout kLayout = {32, 8, 2, 0, 128};
  static constexpr int kGroup = 32, kPairSteps = 8, kPlanes = OPCERT_NATIVE_QUADS ? 1 : 2;

  static HWY_INLINE Ints Codes(const std::byte* block, int /*group*/, int quad, int plane) {
    const Ints codes = hn::Xor(WordAt(block, quad), hn::Set(S32(), ~0x7F7F7F7F));
    return kPlanes == 1 ? codes : Field(codes, 4 * plane, 15);
  }
};

// Word 0 has d and the minimums' factor, and the next three have sixteen multipliers of 6 bits.
struct Q4K {
  static constexpr BlockLayout kLayout = {256, 36, 0, -1, 0};
  static constexpr int kGroup = 32, kPairSteps = 8, kPlanes = 1;
  static constexpr bool kHasMinimum = true;

  static HWY_INLINE Ints Codes(const std::byte* block, int group, int quad, int /*plane*/) {
    return Field(WordAt(block, 4 + group / 2 * 8 + quad), group % 2 * 4, 15);
  }
  static HWY_INLINE Floats Scale(const std::byte* block, int group) {
    return Factor(block, group, 0);
  }
  static HWY_INLINE Floats Minimum(const std::byte* block, int group) {
    return Factor(block, group, 1);
  }

 private:
  static HWY_INLINE Floats Factor(const std::byte* block, int group, int which) {
    const Ints own = WordAt(block, 1 + which);
    const Ints four = group < 4
                          ? Field(own, 0, 63)
                          : hn::Or(Field(WordAt(block, 3), 4 * which, 15), Field(own, 2, 0x30));
    const auto halves = hn::ShiftRightSame(hn::BitCast(U32(), WordAt(block, 0)), 16 * which);
    return hn::Mul(SignedByte(four, group % 4),
                   F16::Widen(hn::TruncateTo(Narrow<uint16_t>(), halves)));
  }
};

// 32 words of low nibbles, 16 of the top two bits, and 4 of multipliers.
struct Q6K : LoneScale<52> {
  static constexpr BlockLayout kLayout = {256, 52, 0, 208, 32};
  static constexpr int kGroup = 16, kPairSteps = 2;

  static HWY_INLINE Ints Codes(const std::byte* block, int group, int quad, int /*plane*/) {
    const int half = group / 8, quarter = group / 2 % 4, word = group % 2 * 4 + quad;
    const Ints low = Field(WordAt(block, 16 * half + quarter % 2 * 8 + word), quarter / 2 * 4, 15);
    const Ints top = WordAt(block, 32 + 8 * half + word);
    return hn::Or(low, quarter < 2 ? Field(hn::ShiftLeftSame(top, 4 - 2 * quarter), 0, 0x30)
                                   : Field(top, 2 * quarter - 4, 0x30));
  }
  static HWY_INLINE Floats Scale(const std::byte* block, int group) {
    return hn::Mul(SignedByte(WordAt(block, 48 + group / 4), group % 4),
                   LoneScale::Scale(block, group));
  }
};

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE::decode
