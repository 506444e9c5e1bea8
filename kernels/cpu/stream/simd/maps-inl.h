// The elementwise functions, each as a small function in one of three loops.

namespace opcert::kernels::cpu::stream::HWY_NAMESPACE {

// Calls the function with as many operands as it takes.
template <class Function, class V>
HWY_INLINE auto Call(V a, V b, V c) {
  if constexpr (requires { Function()(a); }) {
    return Function()(a);
  } else if constexpr (requires { Function()(a, b); }) {
    return Function()(a, b);
  } else {
    return Function()(a, b, c);
  }
}

template <class Function>
HWY_FLATTEN void MapFloats(const float* a, const float* b, const float* c, int64_t count,
                           float* y) {
  for (int64_t i = 0; i < count; i += Lanes()) {
    Write(Call<Function>(Read(a + i), Read(b + i), Read(c + i)), y + i);
  }
}

template <class Function>
void MapWide(const float* a, const float* b, const float* /*c*/, int64_t count, float* y) {
  for (int64_t i = 0; i < count; i += WideLanes()) {
    const Doubles first = ReadWide(a + i);
    const Doubles second = ReadWide(b + i);
    Doubles result = Function::Vector(first, second);
    const WideMask covered = Function::Covers(first, second);
    if (HWY_UNLIKELY(!hn::AllTrue(F64(), covered))) {
      double lanes[kMostLanes];
      hn::StoreU(hn::VecFromMask(F64(), covered), F64(), lanes);
      for (int64_t k = 0; k < WideLanes(); ++k) {
        if (lanes[k] == 0) lanes[k] = Function::Scalar(a[i + k], b[i + k]);
      }
      result = hn::IfThenElse(covered, result, hn::LoadU(F64(), lanes));
    }
    WriteNarrow(result, y + i);
  }
}

// The compiler vectorizes those that the target has instructions for.
template <class Function>
void MapIntegers(const int64_t* a, const int64_t* b, const int64_t* c, int64_t count, int64_t* y) {
  for (int64_t i = 0; i < count; ++i) y[i] = Call<Function>(a[i], b[i], c[i]);
}

template <class Function>
void Assign(Loops<float>::Map& map, Function /*function*/) {
  map = MapFloats<Function>;
}
template <class Function>
void Assign(Loops<int64_t>::Map& map, Function /*function*/) {
  map = MapIntegers<Function>;
}

HWY_INLINE Floats Truth(hn::Mask<F32> mask) { return hn::IfThenElseZero(mask, Splat(1)); }

inline void AddMaps(Loops<float>& loops) {
  using enum Elementwise::Function;
  using V = Floats;
  auto& maps = loops.maps;
  Assign(maps[kNeg], [](V x) HWY_ATTR { return hn::Neg(x); });
  Assign(maps[kAbs], [](V x) HWY_ATTR { return hn::Abs(x); });
  Assign(maps[kExp], [](V x) HWY_ATTR { return Exp(x); });
  Assign(maps[kLog], [](V x) HWY_ATTR { return Log(x); });
  Assign(maps[kLog1p], [](V x) HWY_ATTR { return Log1p(x); });
  Assign(maps[kSqrt], [](V x) HWY_ATTR { return hn::Sqrt(x); });
  Assign(maps[kRsqrt], [](V x) HWY_ATTR { return hn::Div(Splat(1), hn::Sqrt(x)); });
  Assign(maps[kReciprocal], [](V x) HWY_ATTR { return hn::Div(Splat(1), x); });
  Assign(maps[kErf], [](V x) HWY_ATTR { return Erf(x); });
  Assign(maps[kFloor], [](V x) HWY_ATTR { return hn::Floor(x); });
  Assign(maps[kCeil], [](V x) HWY_ATTR { return hn::Ceil(x); });
  Assign(maps[kRound], [](V x) HWY_ATTR { return hn::Round(x); });
  Assign(maps[kTrunc], [](V x) HWY_ATTR { return hn::Trunc(x); });
  Assign(maps[kRelu], [](V x) HWY_ATTR { return AtLeast(x, Splat(0)); });
  Assign(maps[kGelu], [](V x) HWY_ATTR { return Gelu(x); });
  Assign(maps[kGeluTanh], [](V x) HWY_ATTR { return GeluByTanh(x); });
  Assign(maps[kSilu], [](V x) HWY_ATTR { return Silu(x); });
  Assign(maps[kSigmoid], [](V x) HWY_ATTR { return Sigmoid(x); });
  Assign(maps[kTanh], [](V x) HWY_ATTR { return Tanh(x); });
  Assign(maps[kSoftplus], [](V x) HWY_ATTR { return Softplus(x); });
  Assign(maps[kHardSwish], [](V x) HWY_ATTR { return HardSwish(x); });
  maps[kSin] = MapWide<Wave<false>>;
  maps[kCos] = MapWide<Wave<true>>;

  Assign(maps[kAdd], [](V a, V b) HWY_ATTR { return hn::Add(a, b); });
  Assign(maps[kSub], [](V a, V b) HWY_ATTR { return hn::Sub(a, b); });
  Assign(maps[kMul], [](V a, V b) HWY_ATTR { return hn::Mul(a, b); });
  Assign(maps[kDiv], [](V a, V b) HWY_ATTR { return hn::Div(a, b); });
  Assign(maps[kMinimum], [](V a, V b) HWY_ATTR { return Smaller(a, b); });
  Assign(maps[kMaximum], [](V a, V b) HWY_ATTR { return Larger(a, b); });
  Assign(maps[kEqual], [](V a, V b) HWY_ATTR { return Truth(hn::Eq(a, b)); });
  // Highway's Ne is false for NaN on some targets.
  Assign(maps[kNotEqual], [](V a, V b) HWY_ATTR { return Truth(hn::Not(hn::Eq(a, b))); });
  Assign(maps[kLess], [](V a, V b) HWY_ATTR { return Truth(hn::Lt(a, b)); });
  Assign(maps[kLessEqual], [](V a, V b) HWY_ATTR { return Truth(hn::Le(a, b)); });
  Assign(maps[kGreater], [](V a, V b) HWY_ATTR { return Truth(hn::Gt(a, b)); });
  Assign(maps[kGreaterEqual], [](V a, V b) HWY_ATTR { return Truth(hn::Ge(a, b)); });
  Assign(maps[kPrelu], [](V x, V slope) HWY_ATTR {
    return hn::IfThenElse(hn::Lt(x, Splat(0)), hn::Mul(x, slope), x);
  });
  maps[kLeakyRelu] = maps[kPrelu];  // It gets alpha as a second operand.
  Assign(maps[kSwiglu], [](V gate, V up) HWY_ATTR { return hn::Mul(Silu(gate), up); });
  Assign(maps[kGeglu], [](V gate, V up) HWY_ATTR { return hn::Mul(Gelu(gate), up); });
  Assign(maps[kGegluTanh], [](V gate, V up) HWY_ATTR { return hn::Mul(GeluByTanh(gate), up); });
  maps[kFloorDivide] = MapWide<RealFlooredQuotient>;
  maps[kRemainder] = MapWide<RealRest<true>>;
  maps[kFmod] = MapWide<RealRest<false>>;
  maps[kPow] = MapWide<RealPower>;

  Assign(maps[kWhere], [](V condition, V a, V b)
                           HWY_ATTR { return hn::IfThenElse(hn::Eq(condition, Splat(0)), b, a); });
  Assign(maps[kClamp], [](V x, V low, V high) HWY_ATTR { return Smaller(Larger(x, low), high); });
}

inline void AddMaps(Loops<int64_t>& loops) {
  using enum Elementwise::Function;
  using N = int64_t;
  auto& maps = loops.maps;
  Assign(maps[kNeg], [](N x) { return Minus(0, x); });
  Assign(maps[kAbs], [](N x) { return x < 0 ? Minus(0, x) : x; });
  Assign(maps[kAdd], [](N a, N b) { return Plus(a, b); });
  Assign(maps[kSub], [](N a, N b) { return Minus(a, b); });
  Assign(maps[kMul], [](N a, N b) { return Times(a, b); });
  Assign(maps[kDiv], [](N a, N b) { return CutQuotient(a, b); });
  Assign(maps[kFloorDivide], [](N a, N b) { return FlooredQuotient(a, b); });
  Assign(maps[kRemainder], [](N a, N b) { return FlooredRest(a, b); });
  Assign(maps[kFmod], [](N a, N b) { return CutRest(a, b); });
  Assign(maps[kPow], [](N a, N b) { return Power(a, b); });
  Assign(maps[kMinimum], [](N a, N b) { return std::min(a, b); });
  Assign(maps[kMaximum], [](N a, N b) { return std::max(a, b); });
  Assign(maps[kEqual], [](N a, N b) { return a == b; });
  Assign(maps[kNotEqual], [](N a, N b) { return a != b; });
  Assign(maps[kLess], [](N a, N b) { return a < b; });
  Assign(maps[kLessEqual], [](N a, N b) { return a <= b; });
  Assign(maps[kGreater], [](N a, N b) { return a > b; });
  Assign(maps[kGreaterEqual], [](N a, N b) { return a >= b; });
  Assign(maps[kWhere], [](N condition, N a, N b) { return condition != 0 ? a : b; });
  Assign(maps[kClamp], [](N x, N low, N high) { return std::min(std::max(x, low), high); });
}

}  // namespace opcert::kernels::cpu::stream::HWY_NAMESPACE
