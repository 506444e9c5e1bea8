// Running sums.

namespace opcert::kernels::cpu::stream::HWY_NAMESPACE {

// Each vector is summed on its own, in doubling steps, so only one addition waits for the last.
inline void ScanFloats(const float* x, int64_t count, float* carry, float* y) {
  const auto last = hn::Set(S32(), static_cast<int32_t>(Lanes() - 1));
  const auto lane = hn::Iota(S32(), 0);
  Floats before = Splat(*carry);
  for (int64_t i = 0; i < count; i += Lanes()) {
    Floats sums = Read(x + i);
#pragma GCC unroll 6
    for (int32_t step = 1; step < kMostLanes; step *= 2) {
      if (step >= Lanes()) break;
      const auto sources = hn::And(hn::Sub(lane, hn::Set(S32(), step)), last);
      const Floats earlier = hn::TableLookupLanes(sums, hn::IndicesFromVec(F32(), sources));
      sums = hn::Add(sums, hn::IfThenZeroElse(hn::FirstN(F32(), step), earlier));
    }
    Write(hn::Add(before, sums), y + i);
    before = hn::Add(before, hn::TableLookupLanes(sums, hn::IndicesFromVec(F32(), last)));
  }
  *carry = y[count - 1];
}

inline void ScanIntegers(const int64_t* x, int64_t count, int64_t* carry, int64_t* y) {
  int64_t sum = *carry;
  for (int64_t i = 0; i < count; ++i) y[i] = sum = Plus(sum, x[i]);
  *carry = sum;
}

template <class T>
void ScanColumns(const T* x, const Grid& given, T* carries, T* y) {
  const hn::ScalableTag<T> d;
  const Grid grid = given;  // A copy, which the stores cannot alias.
  for (int64_t j = 0; j < grid.columns; j += static_cast<int64_t>(hn::Lanes(d))) {
    auto sums = hn::LoadU(d, carries + j);
    for (int64_t at = j; at < grid.rows * grid.pitch; at += grid.pitch) {
      sums = hn::Add(sums, hn::LoadU(d, x + at));
      hn::StoreU(sums, d, y + at);
    }
    hn::StoreU(sums, d, carries + j);
  }
}

inline void AddScans(AllLoops& loops) {
  loops.floats.scan_run = ScanFloats;
  loops.integers.scan_run = ScanIntegers;
  loops.floats.scan_columns = ScanColumns<float>;
  loops.integers.scan_columns = ScanColumns<int64_t>;
}

}  // namespace opcert::kernels::cpu::stream::HWY_NAMESPACE
