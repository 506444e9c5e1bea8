// What each elementwise op and activation does to floats.
#include "numbers/functions.glsl"
#include "numbers/trigonometry.glsl"

vec4 Leaky(vec4 x, vec4 slope) { return mix(x, x * slope, lessThan(x, vec4(0))); }
vec4 Greatest(vec4 a, vec4 b) { return mix(Max(a, b), b, isnan(b)); }
vec4 Least(vec4 a, vec4 b) { return mix(Min(a, b), b, isnan(b)); }

vec4 Divided(int function, vec4 a, vec4 b) {
  vec4 rest, share;
  [[unroll]] for (int j = 0; j < 4; ++j) rest[j] = Fmod(a[j], b[j], share[j]);
  if (function == kMapFmod) return rest;
  const bvec4 negative = lessThan(floatBitsToInt(a) ^ floatBitsToInt(b), ivec4(0));
  const bvec4 wraps = mix(bvec4(false), greaterThan(share, vec4(0)), negative);
  if (function == kMapRemainder) return mix(rest, rest + b, wraps);
  // A division may miss a whole quotient, so the remainder settles which whole number it is.
  const vec4 quotient = Divide(a, b);
  return UnlessLarge(quotient, roundEven(quotient - mix(share, -share, negative)) - vec4(wraps));
}

// Several ops share each costly function, which the pipeline for all ops then holds only once.
vec4 Apply(int function, vec4 a, vec4 b, vec4 c) {
  const vec4 up = function >= kMapSwiglu && function <= kMapGegluTanh ? b : vec4(1);
  switch (function) {
    case kMapNeg: return -a;
    case kMapAbs: return Magnitude(a);
    case kMapExp: return Exponential(a);
    case kMapLog: return Log(a);
    case kMapLog1p: return Log1p(a);
    case kMapSqrt: return Sqrt(a);
    case kMapRsqrt: return Rsqrt(a);
    case kMapReciprocal: return Divide(vec4(1), a);
    case kMapSin:
    case kMapCos: {
      vec4 sine, cosine;
      SinCos(a, sine, cosine);
      return function == kMapSin ? sine : cosine;
    }
    case kMapErf: return Erf(a);
    case kMapFloor: return UnlessLarge(a, floor(a));
    case kMapCeil: return UnlessLarge(a, ceil(a));
    case kMapRound: return UnlessLarge(a, roundEven(a));
    case kMapTrunc: return UnlessLarge(a, trunc(a));
    case kMapRelu: return Max(a, vec4(0));
    case kMapLeakyRelu: return Leaky(a, vec4(p.alpha));
    case kMapPrelu: return Leaky(a, b);
    case kMapGelu:
    case kMapGeglu:
    case kMapBiasGelu: {
      const vec4 h = function == kMapBiasGelu ? a + b : a;
      return 0.5 * h * (1.0 + Erf(h * 0.707106781)) * up;
    }
    case kMapGeluTanh:
    case kMapGegluTanh: return 0.5 * a * (1.0 + Tanh(a * (0.0356774081 * a * a + 0.797884561))) * up;
    case kMapSigmoid:
    case kMapSilu:
    case kMapSwiglu: return Sigmoid(a) * (function == kMapSigmoid ? vec4(1) : a) * up;
    case kMapTanh: return Tanh(a);
    case kMapSoftplus: return Max(a, vec4(0)) + Log1p(Decay(a));
    case kMapHardSwish: return a * Activate(a * (1.0 / 6.0) + 0.5, 0.0, 1.0);
    case kMapAdd: return a + b;
    case kMapSub: return a - b;
    case kMapMul: return a * b;
    case kMapDiv: return Divide(a, b);
    case kMapFloorDivide:
    case kMapRemainder:
    case kMapFmod: return Divided(function, a, b);
    case kMapPow: return Pow(a, b);
    case kMapMinimum: return Least(a, b);
    case kMapMaximum: return Greatest(a, b);
    case kMapEqual: return vec4(equal(a, b));
    case kMapNotEqual: return vec4(not(equal(a, b)));
    case kMapLess: return vec4(lessThan(a, b));
    case kMapLessEqual: return vec4(lessThanEqual(a, b));
    case kMapGreater: return vec4(greaterThan(a, b));
    case kMapGreaterEqual: return vec4(greaterThanEqual(a, b));
    case kMapWhere: return mix(c, b, notEqual(a, vec4(0)));
    case kMapClamp: return Least(Greatest(a, b), c);
  }
  return a;
}

Quad Compute(Quad a, Quad b, Quad c) {
  const vec4 y = Apply(Function(), DecodeAny(a.low, AType()), DecodeFloats(b.low, Type()),
                       DecodeFloats(c.low, Type()));
  Quad result = Quad(EncodeAny(y, YType()), uvec4(0));
  if (kVector || YType() != kS64) return result;
  [[unroll]] for (int j = 0; j < 4; ++j) Set(result, j, LongOf(y[j]));
  return result;
}
