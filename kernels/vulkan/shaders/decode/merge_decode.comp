#version 450
// Joins the splits that hold keys, and any sink. A group takes p.columns columns of one head, and
// shares out the splits between the threads of each column.
#include "common.glsl"
#include "decode/interface.h"
#include "elements.glsl"
#include "numbers/functions.glsl"
#include "reduce.glsl"

PARAMS(DecodeParams)
OUTPUT(1, Y)
TABLE(2, float, partials)
TABLE(3, int, lengths)
TABLE(4, float, value_scales)
TABLE(5, float, sinks)
OUTPUT(6, LogSums)

#include "decode/visible.glsl"

void main() {
  int row = Group();
  const int column = Peel(row, p.value_tiles) * p.columns + (Thread() & (p.columns - 1));
  int seq = row;
  const int head = Peel(seq, p.heads);
  if (seq >= p.seqs) return;
  const ivec2 visible = VisibleKeys(seq);
  const int splits = CeilDiv(visible.y - visible.x, p.split_keys);
  const int pitch = p.value_size + 2, start = row * p.splits * pitch;
  const int lanes = kThreads / p.columns, lane = Thread() / p.columns;

  const float sink = p.has_sinks != 0 ? READ(sinks, head) : -kInfinity;
  float maximum = sink;
  for (int split = lane; split < splits; split += lanes) {
    maximum = Max(maximum, READ(partials, start + split * pitch + p.value_size));
  }
  maximum = Reduce(kMax, vec4(maximum), lanes, p.columns).x;
  if (maximum == -kInfinity) maximum = 0.0;
  vec2 sums = vec2(0, lane == 0 ? Exp(vec4(sink - maximum)).x : 0.0);
  for (int split = lane; split < splits; split += lanes) {
    const int at = start + split * pitch;
    const float rescale = Exp(vec4(READ(partials, at + p.value_size) - maximum)).x;
    sums += rescale * vec2(READ(partials, at + min(column, p.value_size - 1)),
                           READ(partials, at + p.value_size + 1));
  }
  sums = Reduce(kAdd, vec4(sums, 0, 0), lanes, p.columns).xy;
  if (lane > 0 || column >= p.value_size) return;
  const float scale = p.has_value_scales != 0 ? READ(value_scales, head / (p.heads / p.kv_heads)) : 1.0;
  YPut(row * p.value_size + column, p.type, sums.y == 0.0 ? 0.0 : sums.x / sums.y * scale);
  if (column == 0) LogSumsPut(row, kF32, maximum + Log(vec4(sums.y)).x);
}
