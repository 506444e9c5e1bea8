// Elementary functions to a few ulps. Vulkan lets its own err by far more, and leaves them undefined
// at infinity, at NaN and outside their domains. The polynomials are minimax fits.

const float kLeastNormal = 1.17549435e-38;

vec4 Magnitude(vec4 x) { return uintBitsToFloat(floatBitsToUint(x) & 0x7FFFFFFFu); }
vec4 WithSignOf(vec4 size, vec4 x) {
  return uintBitsToFloat(floatBitsToUint(size) | floatBitsToUint(x) & 0x80000000u);
}
// If either is NaN, the first.
vec4 Min(vec4 a, vec4 b) { return mix(a, b, lessThan(b, a)); }

// x * 2^power, for a power of up to twice the range of an exponent.
vec4 Scaled(vec4 x, ivec4 power) {
  precise const vec4 scaled = x * PowerOfTwo(power >> 1) * PowerOfTwo(power - (power >> 1));
  return scaled;
}

// Vulkan bounds the error of a division only for divisors up to 2^126.
vec4 Divide(vec4 a, vec4 b) {
  const vec4 scale = mix(vec4(1), vec4(0.25), greaterThan(Magnitude(b), vec4(8.0e37)));
  precise const vec4 quotient = (a * scale) / (b * scale);
  return quotient;
}

// 1 / x for x from 1 to 2^100: a step of Newton's method, which costs less than an exact division.
vec4 Inverse(vec4 x) {
  const vec4 root = inversesqrt(x), guess = root * root;
  return MultiplyAdd(MultiplyAdd(-x, guess, 1.0), guess, guess);
}

// Goes on with Horner's rule from `sum`, by three coefficients.
vec4 Horner(vec4 sum, vec4 x, float a, float b, float c) {
  return MultiplyAdd(MultiplyAdd(MultiplyAdd(sum, x, a), x, b), x, c);
}

// e^r, for |r| up to ln(2) / 2.
vec4 ExpNearZero(vec4 r) {
  const vec4 sum = Horner(vec4(0.00138145604), r, 0.00836873613, 0.041668389, 0.166665211);
  return Horner(sum, r, 0.49999994, 1.0, 1.0);
}

vec4 Exponential(vec4 x) {
  ivec4 power;
  const vec4 rest = SplitExponent(Min(Max(x, vec4(-104.0)), vec4(89.0)), power);
  return Scaled(ExpNearZero(rest), power);
}

// e^-|x|
vec4 Decay(vec4 x) {
  ivec4 power;
  const vec4 rest = SplitExponent(Max(-Magnitude(x), vec4(-88.0)), power);
  return ExpNearZero(rest) * PowerOfTwo(power);
}

// ln(x) + extra, where `extra` is about an ulp of 1 or less. A subnormal x counts as 0.
vec4 LogPlus(vec4 x, vec4 extra) {
  // x = (1 + f) * 2^power, where 1 + f is within a factor of sqrt(2) from 1.
  const ivec4 power = (floatBitsToInt(x) - 0x3F3504F3) >> 23;
  precise const vec4 f = intBitsToFloat(floatBitsToInt(x) - (power << 23)) - 1.0;
  vec4 sum = Horner(MultiplyAdd(f, -0.0785731673, 0.128809586), f, -0.131292343, 0.141813099, -0.166245207);
  sum = MultiplyAdd(Horner(sum, f, 0.200022802, -0.250008106, 0.333333164), f, -0.5);
  const vec4 small = MultiplyAdd(sum, f * f, MultiplyAdd(vec4(power), kLn2Low, extra));
  vec4 result = Ordered(small, f, vec4(power) * kLn2High);
  result = mix(x, result, lessThan(x, vec4(kInfinity)));
  result = mix(result, vec4(kNan), lessThan(x, vec4(0)));
  return mix(result, vec4(-kInfinity), lessThan(Magnitude(x), vec4(kLeastNormal)));
}

vec4 Log(vec4 x) { return LogPlus(x, vec4(0)); }

vec4 Log1p(vec4 x) {
  precise const vec4 sum = 1.0 + x;
  precise const vec4 lost = x - (sum - 1.0);
  const vec4 result = LogPlus(sum, mix(vec4(0), lost / sum, lessThan(sum, vec4(1e7))));
  // Near 0 the error of that division would be the whole result's.
  return mix(result, x - x * x * (0.5 - x * (1.0 / 3.0)), lessThan(Magnitude(x), vec4(1e-3)));
}

vec4 Rsqrt(vec4 x) {
  vec4 result = mix(vec4(kNan), inversesqrt(x), greaterThan(x, vec4(0)));
  result = mix(result, vec4(0), equal(x, vec4(kInfinity)));
  return mix(result, WithSignOf(vec4(kInfinity), x), lessThan(Magnitude(x), vec4(kLeastNormal)));
}

// One step of Newton's method from the reciprocal root.
vec4 Sqrt(vec4 x) {
  const vec4 inverse = inversesqrt(x);
  precise const vec4 root = x * inverse;
  precise const vec4 better = root + root * (0.5 - 0.5 * (root * inverse));
  vec4 result = mix(x, better, lessThan(x, vec4(kInfinity)));
  result = mix(result, vec4(kNan), lessThan(x, vec4(0)));
  return mix(result, vec4(0), lessThan(Magnitude(x), vec4(kLeastNormal)));
}

// From 1 on, the built-in exponential is a small enough part of this and of Erf.
vec4 Tanh(vec4 x) {
  const vec4 s = x * x;
  vec4 sum = Horner(vec4(-0.000362524181), s, 0.00231547025, -0.00796522014, 0.0214994065);
  sum = Horner(sum, s, -0.0538841039, 0.133324116, -0.333332986);
  const vec4 growth = exp2(Min(vec4(10), Magnitude(x)) * 2.88539008);
  const vec4 far = MultiplyAdd(Inverse(growth + 1.0), -2.0, 1.0);
  return mix(MultiplyAdd(sum * s, x, x), WithSignOf(far, x), greaterThan(s, vec4(1)));
}

vec4 Erf(vec4 x) {
  const vec4 s = x * x, t = Min(vec4(4), Magnitude(x));
  vec4 near = MultiplyAdd(MultiplyAdd(s, -0.000566015311, 0.00492478907), s, -0.0267177075);
  near = Horner(near, s, 0.112804115, -0.376123548, 1.12837911);
  vec4 power = MultiplyAdd(MultiplyAdd(t, -0.00154375052, 0.0204577018), t, -0.12535879);
  power = Horner(power, t, -0.94781667, -1.60960877, -0.00454659807);
  return mix(near * x, WithSignOf(1.0 - exp2(power), x), greaterThan(s, vec4(1)));
}

// The select keeps NaN, which the inverse may lose.
vec4 Sigmoid(vec4 x) {
  const vec4 decay = Decay(x);
  return mix(decay, vec4(1), greaterThanEqual(x, vec4(0))) * Inverse(1.0 + decay);
}

// `whole` is a rounding of x, which from 2^23 on has no fraction.
vec4 UnlessLarge(vec4 x, vec4 whole) {
  return mix(x, whole, lessThan(Magnitude(x), vec4(8388608.0)));
}

bvec4 IsWhole(vec4 x) { return equal(UnlessLarge(x, trunc(x)), x); }

// As in C. The logarithm's error grows with the exponent, so this is `math=library`.
vec4 Pow(vec4 a, vec4 b) {
  const vec4 size = Magnitude(a);
  vec4 result = mix(Exponential(b * Log(size)), vec4(1), equal(size, vec4(1)));
  const vec4 odd = mix(vec4(0), vec4(not(IsWhole(0.5 * b))), IsWhole(b));
  result = mix(result, WithSignOf(result, a), equal(odd, vec4(1)));
  const vec4 finite = mix(a, vec4(0), isinf(a));
  result = mix(mix(result, vec4(kNan), lessThan(finite, vec4(0))), result, IsWhole(b));
  return mix(result, vec4(1), equal(b, vec4(0)));
}

// Exact: a long division of the significands, eight bits at a time. `share` is the result over b,
// without a sign. It is 0 only if nothing remains, even where the result is flushed.
float Fmod(float a, float b, out float share) {
  const uvec2 bits = floatBitsToUint(vec2(a, b)) & 0x7FFFFFFFu;
  share = 0.0;
  if (bits.x >= 0x7F800000u || bits.y > 0x7F800000u || bits.y == 0u) return kNan;
  if (bits.x < bits.y) {
    if (bits.x != 0u) share = Max(kLeastNormal, Magnitude(Divide(vec4(a), vec4(b))).x);
    return a;
  }
  const uvec2 exponents = max(bits >> 23, 1u);
  const uvec2 digits = bits - ((exponents - 1u) << 23);
  uint rest = digits.x % digits.y;
  for (int left = int(exponents.x - exponents.y); left > 0; left -= 8) {
    rest = (rest << min(left, 8)) % digits.y;
  }
  share = float(rest) / float(digits.y);
  return WithSignOf(Scaled(vec4(rest), ivec4(int(exponents.y) - 150)), vec4(a)).x;
}
