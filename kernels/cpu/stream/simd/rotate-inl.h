// The rotation of rotary position embeddings.

namespace opcert::kernels::cpu::stream::HWY_NAMESPACE {

template <bool kInterleaved>
HWY_INLINE void RotateHead(const float* x, int64_t pairs, const float* cos, const float* sin,
                           float* y) {
  int64_t i = 0;
  for (; i + Lanes() <= pairs; i += Lanes()) {
    Floats a, b;
    if constexpr (kInterleaved) {
      hn::LoadInterleaved2(F32(), x + 2 * i, a, b);
    } else {
      a = Read(x + i);
      b = Read(x + pairs + i);
    }
    const Floats first = hn::NegMulAdd(b, Read(sin + i), hn::Mul(a, Read(cos + i)));
    const Floats second = hn::MulAdd(b, Read(cos + i), hn::Mul(a, Read(sin + i)));
    if constexpr (kInterleaved) {
      hn::StoreInterleaved2(first, second, F32(), y + 2 * i);
    } else {
      Write(first, y + i);
      Write(second, y + pairs + i);
    }
  }
  for (; i < pairs; ++i) {
    const int64_t first = kInterleaved ? 2 * i : i;
    const int64_t second = first + (kInterleaved ? 1 : pairs);
    const float a = x[first];
    const float b = x[second];
    y[first] = a * cos[i] - b * sin[i];
    y[second] = a * sin[i] + b * cos[i];
  }
}

inline void Rotate(const Rotation& given) {
  const Rotation r = given;  // A copy, which the stores cannot alias.
  const int64_t turned = 2 * r.pairs;
  for (int64_t head = 0; head < r.heads; ++head) {
    const float* x = r.x + head * r.size;
    float* y = r.y + head * r.size;
    const float* cos = r.cos + head * r.angle_step;
    const float* sin = r.sin + head * r.angle_step;
    if (r.interleaved) {
      RotateHead<true>(x, r.pairs, cos, sin, y);
    } else {
      RotateHead<false>(x, r.pairs, cos, sin, y);
    }
    if (x != y && turned < r.size) std::copy(x + turned, x + r.size, y + turned);
  }
}

}  // namespace opcert::kernels::cpu::stream::HWY_NAMESPACE
