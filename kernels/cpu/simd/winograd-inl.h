// The input and output transforms of Winograd's F(2x2, 3x3), for one tile, with lanes as channels.

namespace opcert::kernels::cpu::HWY_NAMESPACE {

HWY_INLINE void TransformInput(Floats& a, Floats& b, Floats& c, Floats& d) {
  const Floats sum = hn::Add(b, c);
  a = hn::Sub(a, c);
  d = hn::Sub(b, d);
  c = hn::Sub(c, b);
  b = sum;
}

// Leaves the two outputs in a and b.
HWY_INLINE void TransformOutput(Floats& a, Floats& b, Floats c, Floats d) {
  a = hn::Add(hn::Add(a, b), c);
  b = hn::Sub(hn::Sub(b, c), d);
}

inline void WinogradInput(const float* x, int64_t row_step, int64_t channels, float* planes,
                          int64_t plane_step) {
  for (int64_t c = 0; c < channels; c += Lanes()) {
    OPCERT_VECTOR_GRID(Floats, t, 4, 4);
    OPCERT_UNROLL for (int i = 0; i < 4; ++i) {
      OPCERT_UNROLL for (int j = 0; j < 4; ++j) {
        t[i][j] = LoadAll(x + i * row_step + j * channels + c);
      }
      TransformInput(t[i][0], t[i][1], t[i][2], t[i][3]);
    }
    OPCERT_UNROLL for (int j = 0; j < 4; ++j) {
      TransformInput(t[0][j], t[1][j], t[2][j], t[3][j]);
      OPCERT_UNROLL for (int i = 0; i < 4; ++i) {
        hn::StoreU(t[i][j], F32(), planes + (4 * i + j) * plane_step + c);
      }
    }
  }
}

// A corner that hangs over the edge of the output is null.
inline void WinogradOutput(const float* planes, int64_t plane_step, int64_t channels,
                           const Epilogue& epilogue, float* const corners[4]) {
  for (int64_t c = 0; c < channels; c += Lanes()) {
    OPCERT_VECTOR_GRID(Floats, t, 4, 4);
    OPCERT_UNROLL for (int i = 0; i < 4; ++i) {
      OPCERT_UNROLL for (int j = 0; j < 4; ++j) {
        t[i][j] = LoadAll(planes + (4 * i + j) * plane_step + c);
      }
      TransformOutput(t[i][0], t[i][1], t[i][2], t[i][3]);
    }
    const Floats bias = LoadAll(static_cast<const float*>(epilogue.bias) + c);
    OPCERT_UNROLL for (int j = 0; j < 2; ++j) {
      TransformOutput(t[0][j], t[1][j], t[2][j], t[3][j]);
      OPCERT_UNROLL for (int i = 0; i < 2; ++i) {
        float* y = corners[2 * i + j];
        if (y) StoreSome(Activate(hn::Add(t[i][j], bias), epilogue), y + c, channels - c);
      }
    }
  }
}

}  // namespace opcert::kernels::cpu::HWY_NAMESPACE
