// The loops of add_rms_norm and bias_gelu.

namespace opcert::kernels::cpu::HWY_NAMESPACE {

inline double AddAndSquare(const float* x, const float* residual, int64_t count, float* sum) {
  WideSum total;
  ForEachVector<kSumBlock * kLanes>(count, [&](int64_t start, int64_t length) HWY_ATTR {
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

// The standard normal distribution function, to about 1e-7.
HWY_INLINE Floats NormalShare(Floats h) {
  const Floats x = hn::Mul(h, Splat(0.70710678F));
  const Floats square = hn::Mul(x, x);
  // Below 1, the Taylor series of erf: the sum of (-x²)^k / (k! (2k + 1)), times 2x / sqrt(pi).
  Floats series = Splat(1.0F / 76204800);
  OPCERT_UNROLL for (const float term :
                     {-1.0F / 6894720, 1.0F / 685440, -1.0F / 75600, 1.0F / 9360, -1.0F / 1320,
                      1.0F / 216, -1.0F / 42, 1.0F / 10, -1.0F / 3, 1.0F}) {
    series = hn::MulAdd(series, square, Splat(term));
  }
  const Floats near = hn::MulAdd(hn::Mul(x, Splat(0.56418958F)), series, Splat(0.5F));
  // From there on, erfc by formula 7.1.26 of Abramowitz and Stegun.
  const Floats t = hn::Div(Splat(1), hn::MulAdd(hn::Abs(x), Splat(0.3275911F), Splat(1)));
  Floats fit = Splat(1.061405429F);
  OPCERT_UNROLL for (const float term :
                     {-1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F}) {
    fit = hn::MulAdd(fit, t, Splat(term));
  }
  const Floats tail = hn::Mul(hn::Mul(fit, hn::Mul(t, Splat(0.5F))), Exp(hn::Neg(square)));
  const Floats far = hn::IfThenElse(hn::Lt(x, Splat(0)), tail, hn::Sub(Splat(1), tail));
  return hn::IfThenElse(hn::Lt(square, Splat(1)), near, far);
}

inline void BiasGelu(const float* x, const float* bias, int64_t count, float* y) {
  ForEachVector(count, [&](int64_t i, int64_t n) HWY_ATTR {
    const Floats h = hn::Add(LoadSome(x + i, n), LoadSome(bias + i, n));
    StoreSome(hn::Mul(h, NormalShare(h)), y + i, n);
  });
}

inline void AddFused(Isa& isa) {
  isa.add_and_square = AddAndSquare;
  isa.bias_gelu = BiasGelu;
}

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE
