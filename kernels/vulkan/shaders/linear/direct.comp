#version 450
// Jobs too thin for a tile: matrix-vector products, narrow groups and sparse blocks. Four columns
// of one row go to p.lanes threads, which share the reduction.
#include "common.glsl"
#include "linear.glsl"
#include "reduce.glsl"

void main() {
  int index = Group() * kThreads + Thread();
  const int lane = Peel(index, p.lanes);
  const int row = Peel(index, p.row_tiles);
  const int column = Peel(index, p.column_tiles) * 4;
  const bool live = TakeJob(index) && row < Rows();
  const ivec3 anchor = Anchor(row);

  Sum4 sums = Sum4(0);
  if (kFetchW == kTapQuads) {
    for (int k = k_begin + 4 * lane; k < k_end; k += 4 * p.lanes) {
      const ivec4 tap = TapAt(k);
      const Sum4 w0 = Weights(column, tap, k), w1 = Weights(column + 1, tap, k);
      const Sum4 w2 = Weights(column + 2, tap, k), w3 = Weights(column + 3, tap, k);
      const Sum4 inputs = Inputs(anchor, tap, k);
      [[unroll]] for (int i = 0; i < 4; ++i) {
        sums = MultiplyAdd(Sum4(inputs[i]), Sum4(w0[i], w1[i], w2[i], w3[i]), sums);
      }
    }
  } else {
    for (int k = k_begin + lane; k < k_end; k += p.lanes) {
      const ivec4 tap = TapAt(k);
      const Sum4 weights = kFetchW == kLineQuads
                               ? Weights(column, tap, k)
                               : Sum4(Weight(column, tap, k), Weight(column + 1, tap, k),
                                      Weight(column + 2, tap, k), Weight(column + 3, tap, k));
      sums = MultiplyAdd(Sum4(Input(anchor, tap, k)), weights, sums);
    }
  }
  const Wide4 totals = Reduce(kAdd, Wide4(sums), p.lanes);
  if (live && lane == 0) EmitColumns(RowOffset(row), column, Result(totals, Biases(column)));
}
