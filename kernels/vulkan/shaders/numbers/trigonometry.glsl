// Sine and cosine of any finite angle. Vulkan's are good to 2^-11, and only within one turn.

// The bits of 2 / pi, after a word of zeros.
const uint kTwoOverPi[8] = uint[](0u, 0xA2F9836Eu, 0x4E441529u, 0xFC2757D1u, 0xF534DDC0u,
                                  0xDB629599u, 0x3C439041u, 0xFE5163ABu);

// What is left of an angle of 1 or more after its nearest multiple of pi / 2. The significand meets
// only the 96 bits of 2 / pi that neither make whole turns nor vanish.
float ReduceLargeAngle(float angle, out int quadrant) {
  const uint bits = floatBitsToUint(angle);
  const int start = max(int(bits >> 23), 127) - 120;
  const int word = start >> 5, shift = start & 31;
  const uvec4 words = uvec4(kTwoOverPi[word], kTwoOverPi[word + 1], kTwoOverPi[word + 2],
                            kTwoOverPi[word + 3]);
  const uvec3 window = words.xyz << shift | words.yzw >> 1 >> (31 - shift);
  uvec3 high, low;
  umulExtended(uvec3(bits & 0x7FFFFFu | 0x800000u), window, high, low);
  // Quarter turns, with 62 bits of fraction.
  const uint bottom = low.y + high.z;
  const uint top = low.x + high.y + uint(bottom < low.y);
  quadrant = int((top + 0x20000000u) >> 30);
  const int fraction = int(top - (uint(quadrant) << 30));
  // Each of the three parts converts exactly.
  precise const float turns = float(fraction & ~0xFF) +
                              float((fraction & 0xFF) << 16 | int(bottom >> 16)) / 65536.0 +
                              float(bottom & 0xFFFFu) / 4294967296.0;
  return turns * 1.46291808e-9;
}

void SinCos(vec4 angle, out vec4 sine, out vec4 cosine) {
  const vec4 size = Magnitude(angle);
  // Below 256, the products with the first three parts of pi / 2 are exact.
  const vec4 count = roundEven(Min(vec4(256), size) * 0.636619772);
  precise const vec4 near = size - count * 1.57080078125 + count * 4.45439945906e-6 +
                            count * 5.56443779942e-11 - count * 6.12323426e-17;
  vec4 r = near;
  ivec4 quadrant = ivec4(count);
  [[unroll]] for (int j = 0; j < 4; ++j) {
    if (size[j] > 256.0) r[j] = ReduceLargeAngle(size[j], quadrant[j]);
  }
  r = mix(r, vec4(kNan), isinf(size));
  const vec4 s = r * r;
  const vec4 odd = ((-0.000195156565 * s + 0.00833216682) * s - 0.166666552) * s * r + r;
  const vec4 even = (((2.44366092e-5 * s - 0.00138873525) * s + 0.0416666456) * s - 0.5) * s + 1.0;
  const bvec4 swapped = bvec4(quadrant & 1);
  const ivec4 sine_sign = (quadrant << 30 ^ floatBitsToInt(angle)) & int(0x80000000u);
  sine = intBitsToFloat(floatBitsToInt(mix(odd, even, swapped)) ^ sine_sign);
  cosine = intBitsToFloat(floatBitsToInt(mix(even, odd, swapped)) ^ ((quadrant + 1) & 2) << 30);
}
