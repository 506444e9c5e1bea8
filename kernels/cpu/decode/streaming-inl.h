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

// A panel is one stream. The level 2 cache can wait for more lines at once, so it is asked first.
// Any address will do.
HWY_INLINE void PrefetchPanel(const std::byte* at) {
  __builtin_prefetch(at + 8192, 0, 2);
  __builtin_prefetch(at + 1024);
}

// Rows are fetched too early for the level 1 cache to hold them.
HWY_INLINE void PrefetchRow(const std::byte* row, int64_t offset) {
  __builtin_prefetch(row + offset, 0, 2);
}

HWY_INLINE Ints WordAt(const std::byte* block, int word) {
  return hn::LoadU(S32(), reinterpret_cast<const int32_t*>(block) + word * Lanes());
}

HWY_INLINE void AddTo(float* y, Floats sum, int64_t count) {
  StoreSome(hn::Add(LoadSome(y, count), sum), y, count);
}

// The rows of x in a tile, from `first` on. Those past the end repeat the last, and are not stored.
template <class T, int kRows>
struct TileRows {
  HWY_INLINE TileRows(const T* x, int64_t stride, int64_t first, int64_t end) : count(end - first) {
    OPCERT_UNROLL for (int r = 0; r < kRows; ++r) {
      starts[r] = x + (first + std::min<int64_t>(r, count - 1)) * stride;
    }
  }

  HWY_INLINE const T* operator[](int r) const { return starts[r]; }
  HWY_INLINE bool Has(int r) const { return r == 0 || r < count; }

  int64_t count;
  const T* starts[kRows];
};

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE::decode
