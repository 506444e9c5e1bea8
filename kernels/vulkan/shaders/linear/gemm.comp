#version 450
// Implicit GEMM. A group computes a square tile of one job, and each thread kBlocks x kBlocks
// blocks of 4 x 4 in registers. While one half of the shared tiles multiplies, the operands for the
// other half are on their way, and so are the taps after those.
#include "common.glsl"
#include "linear.glsl"

layout(constant_id = 4) const int kTile = 32;
layout(constant_id = 5) const int kBlocks = 1;
layout(constant_id = 6) const int kTileDepth = kDeepestTile;
const int kSteps = 2 * kTileDepth;
const int kSide = kTile / (4 * kBlocks);

#include "tile.glsl"

void EmitBlock(int row, int column, Sum4 sums[4]) {
  if (row >= Rows() || column >= job.columns) return;
  const Wide4 biases = Biases(column);
  Wide4 results[4];
  [[unroll]] for (int i = 0; i < 4; ++i) results[i] = Result(Wide4(sums[i]), biases);
  const bool tuned = kLoads == kNativeLoads;
  if (tuned && p.y_quads == kRowQuads) {
    const int at = RowOffset(row);
    [[unroll]] for (int j = 0; j < 4; ++j) {
      const Wide4 rows = Wide4(results[0][j], results[1][j], results[2][j], results[3][j]);
      if (column + j < job.columns) EmitQuad(at + ColumnOffset(column + j), rows);
    }
    return;
  }
  // A loop, because a software device compiles each store to a great deal of code.
  [[dont_unroll]] for (int i = row; i < min(row + 4, Rows()); ++i) {
    if (tuned && p.y_quads == kColumnQuads) {
      EmitQuad(RowOffset(i) + ColumnOffset(column), results[0]);
    } else {
      EmitColumns(RowOffset(i), column, results[0]);
    }
    results = Wide4[](results[1], results[2], results[3], results[3]);
  }
}

void main() {
  int index = Group();
  const int first_column = Peel(index, p.column_tiles) * kTile;
  const int first_row = Peel(index, p.row_tiles) * kTile;
  if (!TakeJob(index) || first_row >= Rows()) return;

  ivec2 x_places[kFetches], w_places[kFetches];
  ivec3 anchors[kFetches];
  ivec4 x_taps[kFetches], w_taps[kFetches];
  Sum4 inputs[kFetches], weights[kFetches];
  [[unroll]] for (int f = 0; f < kFetches; ++f) {
    x_places[f] = FetchPlace(f, kFetchX, p.x_along_k != 0);
    w_places[f] = FetchPlace(f, kFetchW, p.w_along_k != 0);
    x_taps[f] = TapAt(k_begin + x_places[f].y);
    w_taps[f] = TapAt(k_begin + w_places[f].y);
    inputs[f] = weights[f] = Sum4(0);
    anchors[f] = Anchor(first_row + x_places[f].x);
  }
  // 32 threads cover 8 x 4 blocks in Z order, so pairs share each quad that they read.
  const int t = Thread();
  const ivec2 place = ivec2((t & 1) + (t >> 1 & 6) + (t >> 5) % (kSide / 8) * 8,
                            (t >> 1 & 1) + (t >> 3 & 2) + (t >> 5) / (kSide / 8) * 4);
  const int row_quad = p.y_along_columns != 0 ? place.y : place.x;
  const int column_quad = p.y_along_columns != 0 ? place.x : place.y;
  Sum4 sums[kBlocks * kBlocks][4];
  [[unroll]] for (int b = 0; b < kBlocks * kBlocks; ++b) {
    sums[b] = Sum4[](Sum4(0), Sum4(0), Sum4(0), Sum4(0));
  }

  // A pass multiplies what the pass before it fetched. Loads that are consumed in their own pass
  // get moved next to their use, and then nothing hides their latency.
  int full = 0;
  for (int k = k_begin; k < k_end + kTileDepth; k += kTileDepth) {
    full = kTileDepth - full;
    [[unroll]] for (int f = 0; f < kFetches; ++f) {
      const ivec2 x_place = x_places[f] + ivec2(0, full), w_place = w_places[f] + ivec2(0, full);
      STAGE(row_tile, kFetchX, x_place, inputs[f])
      STAGE(column_tile, kFetchW, w_place, weights[f])
    }
    [[unroll]] for (int f = 0; f < kFetches; ++f) {
      weights[f] = Weights(first_column + w_places[f].x, w_taps[f], k + w_places[f].y);
      inputs[f] = Inputs(anchors[f], x_taps[f], k + x_places[f].y);
    }
    [[unroll]] for (int f = 0; f < kFetches; ++f) {
      x_taps[f] = TapAt(k + kTileDepth + x_places[f].y);
      w_taps[f] = TapAt(k + kTileDepth + w_places[f].y);
    }
    barrier();
    if (k == k_begin) continue;
    const ivec2 first = full * kPitch + ivec2(row_quad, column_quad);
    [[unroll]] for (int step = 0; step < kTileDepth; ++step) {
      [[unroll]] for (int b = 0; b < kBlocks * kBlocks; ++b) {
        AddOuterProduct(row_tile[first.x + step * kPitch + b / kBlocks * kSide],
                        column_tile[first.y + step * kPitch + b % kBlocks * kSide], sums[b]);
      }
    }
  }

  [[unroll]] for (int b = 0; b < kBlocks * kBlocks; ++b) {
    EmitBlock(first_row + 4 * (b / kBlocks * kSide + row_quad),
              first_column + 4 * (b % kBlocks * kSide + column_quad), sums[b]);
  }
}
