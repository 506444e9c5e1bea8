// What an op with one result for each run makes of the run's summary.

// The scale, then the zero point in the low byte of a word.
void EmitRange(float low, float high) {
  // Halved first only when the width would overflow.
  float scale = isinf(high - low) ? (0.5 * high - 0.5 * low) / 127.5 : (high - low) / 255.0;
  if (scale == 0.0) scale = 1.0;
  Y_words[0] = floatBitsToUint(scale);
  Y_words[1] = int(p.lowest + clamp(roundEven(-low / scale), 0.0, 255.0));
}

float ResultOf(vec4 summary) {
  if (kStatistic == kMoments) return summary.z / p.divisor;
  if (kStatistic == kExtreme) return p.seeks_least != 0 ? -summary.x : summary.x;
  if (kStatistic != kExponentials) return p.divisor == 1.0 ? summary.x : summary.x / p.divisor;
  return isinf(summary.x) ? summary.x : summary.x + Log(vec4(summary.y)).x;
}

void Emit(vec4 summary) {
  if (kStatistic == kRange) {
    EmitRange(-Max(summary.z, 0.0), Max(summary.x, 0.0));
  } else if (kStatistic == kPosition) {
    YPutLong(run, p.y_type, LongOf(PositionOf(summary.y)));
  } else if (kStatistic != kSquares) {
    YPut(run, p.y_type, ResultOf(summary));
  }
}
