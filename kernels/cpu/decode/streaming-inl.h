// What the microkernels of decoding share.

#undef OPCERT_LAMBDA
#define OPCERT_LAMBDA HWY_ATTR __attribute__((always_inline))

namespace opcert::kernels::cpu::HWY_NAMESPACE::decode {

// The rows of x in the taller of the two tiles that each product has.
constexpr int kTallRows = kHas32Registers ? 4 : 2;
constexpr int64_t kLineBytes = 64;

HWY_INLINE int64_t Width() { return static_cast<int64_t>(hn::Lanes(F32())); }

// Into the level 2 cache, which can wait for more lines at once than the first. Any address will
// do.
HWY_INLINE void Prefetch(const std::byte* start, int64_t offset) {
  __builtin_prefetch(start + offset, 0, 2);
}

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE::decode
