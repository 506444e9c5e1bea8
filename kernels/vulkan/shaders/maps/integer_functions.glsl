// What each elementwise op does to integers, all of which it takes as 64 bits.

Long Power(Long base, Long exponent) {
  Long result = LongOf(1);
  for (; exponent != Long(0); exponent = Long(exponent.x >> 1 | exponent.y << 31, exponent.y >> 1)) {
    if ((exponent.x & 1u) != 0u) result = Times(result, base);
    base = Times(base, base);
  }
  return result;
}

Long Divided(int function, Long a, Long b) {
  const Long quotient = Quotient(a, b);
  const Long rest = Minus(a, Times(quotient, b));
  const bool wraps = rest != Long(0) && IsNegative(rest) != IsNegative(b);
  if (function == kMapDiv) return quotient;
  if (function == kMapFloorDivide) return Minus(quotient, Long(wraps, 0));
  return function == kMapRemainder && wraps ? Plus(rest, b) : rest;
}

Long Apply(int function, Long a, Long b, Long c) {
  const Long greater = IsLess(a, b) ? b : a;
  switch (function) {
    case kMapNeg: return Negated(a);
    case kMapAbs: return Magnitude(a);
    case kMapAdd: return Plus(a, b);
    case kMapSub: return Minus(a, b);
    case kMapMul: return Times(a, b);
    case kMapDiv:
    case kMapFloorDivide:
    case kMapRemainder:
    case kMapFmod: return Divided(function, a, b);
    case kMapPow: return Power(a, b);
    case kMapMinimum: return IsLess(a, b) ? a : b;
    case kMapMaximum: return greater;
    case kMapEqual: return Long(a == b, 0);
    case kMapNotEqual: return Long(a != b, 0);
    case kMapLess: return Long(IsLess(a, b), 0);
    case kMapLessEqual: return Long(!IsLess(b, a), 0);
    case kMapGreater: return Long(IsLess(b, a), 0);
    case kMapGreaterEqual: return Long(!IsLess(a, b), 0);
    case kMapWhere: return a != Long(0) ? b : c;
    case kMapClamp: return IsLess(c, greater) ? c : greater;
  }
  return a;
}

Long Get(Quad quad, int j, int type) {
  return type == kS64 ? Long(quad.low[j], quad.high[j]) : LongOf(DecodeInteger(quad.low[j], 0, type));
}

Quad Compute(Quad a, Quad b, Quad c) {
  Quad result = Quad(uvec4(0), uvec4(0));
  vec4 floats = vec4(0);
  for (int j = 0; j < 4; ++j) {
    const Long y = Apply(Function(), Get(a, j, AType()), Get(b, j, Type()), Get(c, j, Type()));
    Set(result, j, y);
    floats[j] = FloatOf(y);
  }
  const bool wraps = IsInteger(YType()) && YType() != kBool;
  result.low = wraps ? result.low & MaskOf(YType()) : EncodeAny(floats, YType());
  return result;
}
