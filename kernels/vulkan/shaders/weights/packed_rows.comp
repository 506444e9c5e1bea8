#version 450
// A product of kRows rows with packed weights, which are read once. Each thread takes every
// `lanes`th unit of four columns, and scales once for each unit.
#include "packed.glsl"

layout(constant_id = 4) const int kRows = 1;

shared vec4 shares[kRows * kThreads];

void AddSteps(uvec4 words, int side, int first_row, int k, inout vec4 parts[kRows],
              inout float totals[kRows]) {
  vec4 weights[4];
  [[unroll]] for (int t = 0; t < 4; ++t) weights[t] = Codes(words, side, t);
  [[unroll]] for (int r = 0; r < kRows; ++r) {
    const vec4 inputs = Inputs(min(first_row + r, p.rows - 1), k);
    [[unroll]] for (int t = 0; t < 4; ++t) parts[r] = MultiplyAdd(weights[t], inputs[t], parts[r]);
    totals[r] += (inputs.x + inputs.y) + (inputs.z + inputs.w);
  }
}

void AddUnit(int panel, int entry, int first_row, inout vec4 sums[kRows]) {
  // Loads come first, so that they are all under way together.
  uvec4 words[8];
  if (kType >= 0) {
    [[unroll]] for (int i = 0; i < 8; ++i) words[i] = CodeWords(panel, entry, i >> 2, i & 3);
  }
  const Scales scales = ScalesOf(panel, entry);
  [[unroll]] for (int side = 0; side < 2; ++side) {
    const int k = (entry >> 2) * kUnitSteps + 16 * side;
    vec4 parts[kRows];
    float totals[kRows];
    [[unroll]] for (int r = 0; r < kRows; ++r) {
      parts[r] = vec4(0);
      totals[r] = 0.0;
    }
    if (kType >= 0) {
      [[unroll]] for (int j = 0; j < 4; ++j) {
        AddSteps(words[4 * side + j], side, first_row, k + 4 * j, parts, totals);
      }
    } else {
      // Small products share this pipeline, which a software device compiles far sooner.
      [[dont_unroll]] for (int j = 0; j < 4; ++j) {
        AddSteps(CodeWords(panel, entry, side, j), side, first_row, k + 4 * j, parts, totals);
      }
    }
    [[unroll]] for (int r = 0; r < kRows; ++r) {
      sums[r] = MultiplyAdd(parts[r], scales.sides[side], sums[r]);
      if (kPacking == kPackedQ4K) sums[r] -= scales.offset * totals[r];
    }
  }
}

void main() {
  int index = Group();
  const int first_row = Peel(index, p.row_tiles) * kRows;
  const int panel_threads = 4 * p.lanes;
  int panel = index * kThreads + Thread();
  const int first_entry = Peel(panel, panel_threads);
  vec4 sums[kRows];
  [[unroll]] for (int r = 0; r < kRows; ++r) sums[r] = vec4(0);
  const int end = panel < p.panels ? 4 * p.units : 0;
  for (int entry = first_entry; entry < end; entry += panel_threads) {
    AddUnit(panel, entry, first_row, sums);
  }

  [[unroll]] for (int r = 0; r < kRows; ++r) shares[r * kThreads + Thread()] = sums[r];
  barrier();
  // A lane adds up each row.
  const int quad = first_entry & 3;
  for (int r = first_entry >> 2; r < kRows; r += p.lanes) {
    const int start = r * kThreads + Thread() - first_entry + quad;
    vec4 sum = vec4(0);
    for (int lane = 0; lane < p.lanes; ++lane) sum += shares[start + 4 * lane];
    Emit(first_row + r, panel * kPanelColumns + 4 * quad, sum);
  }
}
