// The loops of add_rms_norm and bias_gelu.

namespace opcert::kernels::cpu::HWY_NAMESPACE {

inline double AddAndSquare(const float* x, const float* residual, int64_t count, float* sum) {
  WideSum total;
  ForEachVector<kSumBlock>(count, [&](int64_t start, int64_t length) HWY_ATTR {
    Floats squares = Splat(0);
    ForEachVector(length, [&](int64_t i, int64_t n) HWY_ATTR {
      const Floats both = hn::Add(LoadSome(x + start + i, n), LoadSome(residual + start + i, n));
      StoreSome(both, sum + start + i, n);
      squares = hn::MulAdd(both, both, squares);
    });
    total.Add(squares);
  });
  return total.Total();
}

inline void BiasGelu(const float* x, const float* bias, int64_t count, float* y) {
  ForEachVector(count, [&](int64_t i, int64_t n) HWY_ATTR {
    const Floats h = hn::Add(LoadSome(x + i, n), LoadSome(bias + i, n));
    StoreSome(stream::HWY_NAMESPACE::Gelu(h), y + i, n);
  });
}

inline void AddFused(Isa& isa) {
  isa.add_and_square = AddAndSquare;
  isa.bias_gelu = BiasGelu;
}

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE
