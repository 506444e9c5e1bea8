#version 450
// A product of many rows with packed weights. A group decodes one unit of its tile at a time into
// shared memory, and each of its 256 threads holds 4 rows of 8 columns.
#include "packed.glsl"

const int kWeightPitch = kPackedTileColumns / 4;
// A spare quad spreads the rows over the banks.
const int kInputPitch = kUnitSteps / 4 + 1;

shared vec4 inputs[kPackedTileRows * kInputPitch];  // [row, step]
shared vec4 weights[kUnitSteps * kWeightPitch];    // [step, column]

void main() {
  int index = Group();
  const int first_row = Peel(index, p.row_tiles) * kPackedTileRows;
  const int first_column = index * kPackedTileColumns;
  if (first_column >= p.columns) return;
  const int thread = Thread();
  // A thread decodes four steps of four columns, and fetches four steps of two rows.
  const int quad = thread & 31, side = thread >> 7, j = thread >> 5 & 3;
  const int panel = min(first_column / kPanelColumns + (quad >> 2), p.panels - 1);
  const ivec2 fetch = ivec2(thread >> 3, thread & 7);
  // Its own rows, and its quads of columns, are 16 apart.
  const int row = thread >> 4, column_quad = thread & 15;
  vec4 sums[8];
  [[unroll]] for (int i = 0; i < 8; ++i) sums[i] = vec4(0);

  for (int unit = 0; unit < p.units; ++unit) {
    const int entry = 4 * unit + (quad & 3);
    const uvec4 words = CodeWords(panel, entry, side, j);
    const Scales scales = ScalesOf(panel, entry);
    const vec4 scale = side == 0 ? scales.sides[0] : scales.sides[1];
    vec4 fetched[2];
    [[unroll]] for (int f = 0; f < 2; ++f) {
      fetched[f] = Inputs(min(first_row + fetch.x + 32 * f, p.rows - 1), unit * kUnitSteps + 4 * fetch.y);
    }
    barrier();
    [[unroll]] for (int f = 0; f < 2; ++f) inputs[(fetch.x + 32 * f) * kInputPitch + fetch.y] = fetched[f];
    [[unroll]] for (int t = 0; t < 4; ++t) {
      weights[(16 * side + 4 * j + t) * kWeightPitch + quad] = Codes(words, side, t) * scale - scales.offset;
    }
    barrier();
    [[dont_unroll]] for (int steps = 0; steps < kUnitSteps / 4; ++steps) {
      vec4 rows[4];
      [[unroll]] for (int r = 0; r < 4; ++r) rows[r] = inputs[(row + 16 * r) * kInputPitch + steps];
      [[unroll]] for (int i = 0; i < 8; ++i) {
        const int t = i >> 1, c = i & 1;
        const vec4 columns = weights[(4 * steps + t) * kWeightPitch + column_quad + 16 * c];
        [[unroll]] for (int r = 0; r < 4; ++r) {
          sums[2 * r + c] = MultiplyAdd(columns, rows[r][t], sums[2 * r + c]);
        }
      }
    }
  }

  [[dont_unroll]] for (int i = 0; i < 8; ++i) {
    Emit(first_row + row + 16 * (i >> 1), first_column + 4 * (column_quad + 16 * (i & 1)), sums[0]);
    [[unroll]] for (int next = 0; next < 7; ++next) sums[next] = sums[next + 1];
  }
}
