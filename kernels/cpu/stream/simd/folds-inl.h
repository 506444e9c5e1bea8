// The loops of the reductions and selections.

namespace opcert::kernels::cpu::stream::HWY_NAMESPACE {

// So many terms meet in f32, in four chains, before they move to f64. A sum's depth thus does not
// grow with its length.
constexpr int64_t kFoldBlock = 64;

template <Fold kFold, class V>
HWY_INLINE V MergeLanes(V a, V b) {
  if constexpr (kFold == Fold::kMax) return Larger(a, b);
  if constexpr (kFold == Fold::kMin) return Smaller(a, b);
  return kFold == Fold::kProduct ? hn::Mul(a, b) : hn::Add(a, b);
}

template <Fold kFold>
HWY_INLINE Floats Include(Floats partial, Floats x, Floats pivot) {
  const Floats offset = hn::Sub(x, pivot);
  if constexpr (kFold == Fold::kSquares) return hn::MulAdd(offset, offset, partial);
  if constexpr (kFold == Fold::kExponentials) return hn::Add(partial, Decay(offset));
  return MergeLanes<kFold>(partial, x);
}

template <Fold kFold>
void FoldFloats(const float* x, const Grid& given, const float* pivots, double* totals) {
  const Grid grid = given;  // A copy, which the stores cannot alias.
  const Floats identity = Splat(Identity<float>(kFold));
  for (int64_t first = 0; first < grid.rows; first += kFoldBlock) {
    const int64_t end = std::min(first + kFoldBlock, grid.rows);
    for (int64_t j = 0; j < grid.columns; j += Lanes()) {
      const Floats pivot = Read(pivots + j);
      Floats a = identity, b = identity, c = identity, d = identity;
      int64_t row = first;
      for (; row + 4 <= end; row += 4) {
        const float* terms = x + row * grid.pitch + j;
        a = Include<kFold>(a, Read(terms), pivot);
        b = Include<kFold>(b, Read(terms + grid.pitch), pivot);
        c = Include<kFold>(c, Read(terms + 2 * grid.pitch), pivot);
        d = Include<kFold>(d, Read(terms + 3 * grid.pitch), pivot);
      }
      for (; row < end; ++row) a = Include<kFold>(a, Read(x + row * grid.pitch + j), pivot);
      Floats partial = MergeLanes<kFold>(MergeLanes<kFold>(a, b), MergeLanes<kFold>(c, d));
      if (grid.columns - j < Lanes()) {
        partial = hn::IfThenElse(hn::FirstN(F32(), grid.columns - j), partial, identity);
      }
      float lanes[kMostLanes];
      Write(partial, lanes);
      for (int64_t k = 0; k < Lanes(); k += WideLanes()) {
        double* total = totals + j + k;
        hn::StoreU(MergeLanes<kFold>(hn::LoadU(F64(), total), ReadWide(lanes + k)), F64(), total);
      }
    }
  }
}

template <Fold kFold>
void FoldIntegers(const int64_t* x, const Grid& given, const int64_t* /*pivots*/,
                  int64_t* __restrict totals) {
  const Grid grid = given;
  for (int64_t row = 0; row < grid.rows; ++row, x += grid.pitch) {
    for (int64_t j = 0; j < grid.columns; ++j) totals[j] = Merge(kFold, totals[j], x[j]);
  }
}

template <class T>
void Locate(const T* x, const Grid& given, const T* pivots, int64_t first_row, bool last,
            int64_t* __restrict found) {
  const Grid grid = given;
  const int64_t replaced_below = last ? INT64_MAX : 0;
  for (int64_t row = first_row; row < first_row + grid.rows; ++row, x += grid.pitch) {
    for (int64_t j = 0; j < grid.columns; ++j) {
      const bool takes = ((x[j] == pivots[j]) | IsNan(x[j])) & (found[j] < replaced_below);
      found[j] = takes ? row : found[j];
    }
  }
}

template <class T>
int64_t Skip(const T* x, int64_t count, T low, T high) {
  const hn::ScalableTag<T> d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const auto values = hn::LoadU(d, x + i);
    auto outside = hn::Or(hn::Lt(values, hn::Set(d, low)), hn::Gt(values, hn::Set(d, high)));
    if constexpr (std::is_floating_point_v<T>) outside = hn::Or(outside, hn::IsNaN(values));
    if (!hn::AllFalse(d, outside)) return i + hn::FindFirstTrue(d, outside);
  }
  while (i < count && low <= x[i] && x[i] <= high) ++i;
  return i;
}

inline void Rescale(const float* x, const Grid& given, const float* pivots, const float* scales,
                    const float* shifts, float* y) {
  const Grid grid = given;
  for (int64_t j = 0; j < grid.columns; j += Lanes()) {
    const Floats pivot = Read(pivots + j);
    const Floats scale = Read(scales + j);
    const Floats shift = Read(shifts + j);
    for (int64_t at = j; at < grid.rows * grid.pitch; at += grid.pitch) {
      Write(hn::MulAdd(hn::Sub(Read(x + at), pivot), scale, shift), y + at);
    }
  }
}

template <Fold... kFolds>
void AddFoldsOfBoth(AllLoops& loops) {
  ((loops.floats.folds[kFolds] = FoldFloats<kFolds>), ...);
  ((loops.integers.folds[kFolds] = FoldIntegers<kFolds>), ...);
}

inline void AddFolds(AllLoops& loops) {
  using enum Fold;
  AddFoldsOfBoth<kSum, kProduct, kMax, kMin>(loops);
  loops.floats.folds[kSquares] = FoldFloats<kSquares>;
  loops.floats.folds[kExponentials] = FoldFloats<kExponentials>;
  loops.floats.locate = Locate<float>;
  loops.integers.locate = Locate<int64_t>;
  loops.floats.skip = Skip<float>;
  loops.integers.skip = Skip<int64_t>;
  loops.rescale = Rescale;
}

}  // namespace opcert::kernels::cpu::stream::HWY_NAMESPACE
