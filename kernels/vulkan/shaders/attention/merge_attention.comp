#version 450
// Joins the shares of the keys that attention.comp took separately. One thread for each output.
#include "common.glsl"

PARAMS(AttentionParams)
TABLE(2, float, partials)

void main() {
  const int at = Group() * kThreads + Thread();
  const int rows = p.batches * p.heads * p.queries;
  int row = at;
  const int column = Peel(row, p.value_size);
  if (row >= rows) return;
  const int pitch = p.value_size + 2;
  float maximum = -kInfinity;
  for (int split = 0; split < p.splits; ++split) {
    maximum = Max(maximum, READ(partials, (split * rows + row) * pitch + p.value_size));
  }
  if (maximum == -kInfinity) maximum = 0.0;
  vec2 sums = vec2(0);
  for (int split = 0; split < p.splits; ++split) {
    const int start = (split * rows + row) * pitch;
    const float rescale = Exp(vec4(READ(partials, start + p.value_size) - maximum)).x;
    sums += rescale * vec2(READ(partials, start + column),
                           READ(partials, start + p.value_size + 1));
  }
  Store(at, sums.y == 0.0 ? 0.0 : sums.x / sums.y);
}
