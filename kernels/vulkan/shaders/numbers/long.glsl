// Signed integers of 64 bits, which not every device has: the low word, then the high one.
#define Long uvec2

Long LongOf(int value) { return Long(value, value >> 31); }
bool IsNegative(Long a) { return int(a.y) < 0; }
bool IsLess(Long a, Long b) { return a.y == b.y ? a.x < b.x : int(a.y) < int(b.y); }

Long Plus(Long a, Long b) {
  const uint low = a.x + b.x;
  return Long(low, a.y + b.y + uint(low < a.x));
}

Long Minus(Long a, Long b) { return Long(a.x - b.x, a.y - b.y - uint(a.x < b.x)); }
Long Negated(Long a) { return Minus(Long(0), a); }
Long Magnitude(Long a) { return IsNegative(a) ? Negated(a) : a; }
Long Doubled(Long a) { return Long(a.x << 1, a.y << 1 | a.x >> 31); }

Long Times(Long a, Long b) {
  uint high, low;
  umulExtended(a.x, b.x, high, low);
  return Long(low, high + a.x * b.y + a.y * b.x);
}

// Cut toward zero.
Long Quotient(Long a, Long b) {
  const Long divisor = Magnitude(b);
  Long digits = Magnitude(a), rest = Long(0);
  if ((digits.y | divisor.y) == 0u) {
    digits.x /= max(divisor.x, 1u);
  } else {
    [[dont_unroll]] for (int bit = 0; bit < 64; ++bit) {
      rest = Doubled(rest) | Long(digits.y >> 31, 0);
      digits = Doubled(digits);
      if (IsNegative(Minus(rest, divisor))) continue;
      rest = Minus(rest, divisor);
      digits.x |= 1u;
    }
  }
  return IsNegative(a) != IsNegative(b) ? Negated(digits) : digits;
}

// Rounded once: the bits that are shifted out stick to the last one.
float FloatOf(Long a) {
  const Long size = Magnitude(a);
  const int shift = findMSB(size.y) + 1;
  uint top = size.x;
  if (shift > 0) {
    top = size.y << (32 - shift) | size.x >> 1 >> (shift - 1) | uint(size.x << (32 - shift) != 0u);
  }
  return float(top) * intBitsToFloat((127 + shift) << 23) * (IsNegative(a) ? -1.0 : 1.0);
}

// Cut toward zero.
Long LongOf(float value) {
  const uint high = uint(abs(value) * (1.0 / 4294967296.0));
  const Long size = Long(uint(abs(value) - float(high) * 4294967296.0), high);
  return value < 0.0 ? Negated(size) : size;
}
