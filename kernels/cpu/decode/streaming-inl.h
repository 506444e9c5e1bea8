// What the microkernels of decoding share.

// For a long unrolled loop. With that pass, GCC 12 puts all its prefetches first, where they stall.
#undef OPCERT_IN_ORDER
#if HWY_COMPILER_GCC_ACTUAL
#define OPCERT_IN_ORDER [[gnu::optimize("no-tree-ter")]] HWY_NOINLINE
#else
#define OPCERT_IN_ORDER HWY_NOINLINE
#endif

namespace opcert::kernels::cpu::HWY_NAMESPACE::decode {

// The rows of x in the taller of the two tiles that each product has.
constexpr int kTallRows = kHas32Registers ? 4 : 2;
constexpr int64_t kLineBytes = 64;

HWY_INLINE int64_t Width() { return static_cast<int64_t>(hn::Lanes(F32())); }

// A panel is one stream, and is fetched a page ahead. Any address will do.
HWY_INLINE void PrefetchPanel(const std::byte* at) { __builtin_prefetch(at + 4096); }

// Rows are fetched too early for the level 1 cache to hold them.
HWY_INLINE void PrefetchRow(const std::byte* row, int64_t offset) {
  __builtin_prefetch(row + offset, 0, 2);
}

HWY_INLINE Ints WordAt(const std::byte* block, int word) {
  return hn::LoadU(S32(), reinterpret_cast<const int32_t*>(block) + word * Width());
}

HWY_INLINE void AddFour(Floats x, Floats w0, Floats w1, Floats w2, Floats w3, Floats& s0,
                        Floats& s1, Floats& s2, Floats& s3) {
  s0 = hn::MulAdd(x, w0, s0);
  s1 = hn::MulAdd(x, w1, s1);
  s2 = hn::MulAdd(x, w2, s2);
  s3 = hn::MulAdd(x, w3, s3);
}

HWY_INLINE void AddTo(float* y, Floats sum, int64_t count) {
  StoreSome(hn::Add(LoadSome(y, count), sum), y, count);
}

template <int kRows>
HWY_INLINE void AddToRows(Floats y0, Floats y1, Floats y2, Floats y3, float* y, int64_t stride,
                          int64_t rows, int64_t columns) {
  AddTo(y, y0, columns);
  if (kRows > 1) AddTo(y + stride, y1, columns);
  if (kRows > 2 && rows > 2) AddTo(y + 2 * stride, y2, columns);
  if (kRows > 2 && rows > 3) AddTo(y + 3 * stride, y3, columns);
}

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE::decode
