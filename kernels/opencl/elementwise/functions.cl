// What each elementwise op computes from its inputs a, b and c.
#include "kernels/opencl/elementwise/arguments.h"
#include "kernels/opencl/shared/numbers.cl"

#ifdef INTEGER
#define WRAPPING(a, operator, b) as_long4(as_ulong4(a) operator as_ulong4(b))

INLINE long4 whole_power(long4 base, long4 exponent) {
  const long4 zero = 0;
  long4 result = 1;
  for (; (exponent.x > 0) | (exponent.y > 0) | (exponent.z > 0) | (exponent.w > 0);
       exponent >>= 1) {
    result = exponent > zero && (exponent & 1) != zero ? WRAPPING(result, *, base) : result;
    base = WRAPPING(base, *, base);
  }
  return result;
}

INLINE long4 divided(int function, long4 a, long4 b) {
  const long4 zero = 0;
  // These two divisors may trap.
  const long4 safe = b == zero || b == zero - 1 ? zero + 1 : b;
  const long4 quotient = b == zero - 1 ? WRAPPING(zero, -, a) : a / safe;
  const long4 rest = WRAPPING(a, -, WRAPPING(quotient, *, b));
  const long4 rounded_up = rest != zero && (rest ^ b) < zero;  // -1 where it holds.
  if (function == kDiv) return quotient;
  if (function == kFloorDivide) return quotient + rounded_up;
  return function == kFmod ? rest : rest + (b & rounded_up);
}

INLINE long4 arithmetic(int function, long4 a, long4 b, float alpha) {
  const long4 zero = 0;
  switch (function) {
    case kNeg:
      return WRAPPING(zero, -, a);
    case kAbs:
      return a < zero ? WRAPPING(zero, -, a) : a;
    case kAdd:
      return WRAPPING(a, +, b);
    case kSub:
      return WRAPPING(a, -, b);
    case kMul:
      return WRAPPING(a, *, b);
    case kPow:
      return whole_power(a, b);
    default:
      return divided(function, a, b);
  }
}
#else
// e^-|x| cannot overflow, so a result that is tiny keeps its digits.
INLINE float4 sigmoid(float4 x) {
  const float4 e = exp(-fabs(x));
  return (x < 0 ? e : (float4)(1)) / (1 + e);
}

INLINE float4 gelu_angle(float4 x) {
  const float4 near = limit(x, -16, 16);
  return (near + 0.044715f * near * near * near) * (M_2_SQRTPI_F * M_SQRT1_2_F);
}

INLINE float4 arithmetic(int function, float4 a, float4 b, float alpha) {
  const bool gated = function >= kSwiglu && function <= kGegluTanh;
  const float4 up = gated ? b : (float4)(1);
  if (function == kBiasGelu) a += b;
  switch (function) {
    case kNeg:
      return -a;
    case kAbs:
      return fabs(a);
    case kExp:
      return exp(a);
    case kLog:
      return log(a);
    case kLog1p:
      return log1p(a);
    case kSqrt:
      return sqrt(a);
    case kRsqrt:
      return rsqrt(a);
    case kReciprocal:
      return 1 / a;
    case kSin:
      return BY_LANES(sin, a);
    case kCos:
      return BY_LANES(cos, a);
    case kErf:
      return erf(a);
    case kFloor:
      return floor(a);
    case kCeil:
      return ceil(a);
    case kRound:
      return rint(a);
    case kTrunc:
      return trunc(a);
    case kRelu:
      return a < 0 ? (float4)(0) : a;
    case kLeakyRelu:
      return a < 0 ? a * alpha : a;
    case kPrelu:
      return a < 0 ? a * b : a;
    case kGelu:
    case kGeglu:
    case kBiasGelu:
      return a * (0.5f + 0.5f * erf(a * M_SQRT1_2_F)) * up;
    case kGeluTanh:
    case kGegluTanh:
      return a * (0.5f + 0.5f * tanh(gelu_angle(a))) * up;
    case kSilu:
    case kSwiglu:
      return a * sigmoid(a) * up;
    case kSigmoid:
      return sigmoid(a);
    case kTanh:
      return tanh(a);
    case kSoftplus:
      return fmax(a, (float4)(0)) + log1p(exp(-fabs(a)));
    case kHardSwish:
      return a * (limit(a + 3, 0, 6) / 6);
    case kAdd:
      return a + b;
    case kSub:
      return a - b;
    case kMul:
      return a * b;
    case kDiv:
      return a / b;
    case kFloorDivide:
      return floor(a / b);
    case kPow:
      return pow(a, b);
    default: {
      const float4 rest = fmod(a, b);
      if (function == kFmod) return rest;
      return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }
  }
}
#endif

INLINE number4 apply(int function, number4 a, number4 b, number4 c, float alpha) {
  const number4 no = 0, yes = 1;
  switch (function) {
    case kCast:
      return a;
    case kMinimum:
      return LESSER_OF(a, b);
    case kMaximum:
      return GREATER_OF(a, b);
    case kEqual:
      return a == b ? yes : no;
    case kNotEqual:
      return a != b ? yes : no;
    case kLess:
      return a < b ? yes : no;
    case kLessEqual:
      return a <= b ? yes : no;
    case kGreater:
      return a > b ? yes : no;
    case kGreaterEqual:
      return a >= b ? yes : no;
    case kWhere:
      return a != no ? b : c;
    case kClamp:
      a = GREATER_OF(a, b);
      return LESSER_OF(a, c);
    default:
      return arithmetic(function, a, b, alpha);
  }
}
