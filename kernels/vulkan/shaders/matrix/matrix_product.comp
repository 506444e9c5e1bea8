#version 450
// A matrix product on cooperative matrices. A group computes a tile of one job, and each of its
// subgroups a block of kBlockRows x kBlockColumns matrices. Operands pass through shared memory,
// and lie there the way that they lie in their tensor.
#include "matrix.glsl"
#include "linear/linear.glsl"

layout(constant_id = 8) const int kGridRows = 2;  // Of subgroups.
layout(constant_id = 9) const int kBlockRows = 2;
layout(constant_id = 10) const int kBlockColumns = 2;
layout(constant_id = 11) const int kSteps = 2;

const int kSubgroups = kThreads / kLanes;
const int kRows = kGridRows * kBlockRows * kM;
const int kColumns = kSubgroups / kGridRows * kBlockColumns * kN;
const int kDepth = kSteps * kK;

// A run is the octets of a tile that are contiguous. A spare octet spreads runs over the banks.
const bool kXAlongK = kFetchX != kLineQuads;
const bool kWAlongK = kFetchW != kLineQuads;
const int kXRun = (kXAlongK ? kDepth : kRows) / 8;
const int kWRun = (kWAlongK ? kDepth : kColumns) / 8;
const int kXOctets = kRows * kDepth / 8;
const int kWOctets = kColumns * kDepth / 8;
const int kXFetches = (kXOctets + kThreads - 1) / kThreads;
const int kWFetches = (kWOctets + kThreads - 1) / kThreads;
const int kWStart = kXOctets / kXRun * (kXRun + 1);
const int kOperandsSize = kWStart + kWOctets / kWRun * (kWRun + 1);

// In the end, each subgroup passes one row of its matrices at a time through the same memory.
const int kResultRun = kBlockColumns * kN / 4;
const int kResultSize = kM * (kResultRun + 1);
const int kResultsSize = kSubgroups * kResultSize;
shared uvec4 tiles[kOperandsSize > kResultsSize ? kOperandsSize : kResultsSize];

TABLE(2, uvec4, x_octets)
TABLE(3, uvec4, w_octets)

// The line and the step at which an octet of a tile starts.
ivec2 Place(int octet, int run, bool along_k) {
  const ivec2 place = ivec2(uint(octet) / uint(run), uint(octet) % uint(run) * 8u);
  return along_k ? place : place.yx;
}

int Slot(int octet, int run) { return octet + int(uint(octet) / uint(run)); }

Sums sums[kBlockRows][kBlockColumns];
Left lefts[kBlockRows];
Right rights[kBlockColumns];

// Takes step k of the tiles. `first` is the row and the column of the subgroup's block.
void LoadMatrices(ivec2 first, int k) {
  [[unroll]] for (int i = 0; i < kBlockRows; ++i) {
    const int row = first.x + i * kM;
    if (kXAlongK) {
      coopMatLoad(lefts[i], tiles, row * (kXRun + 1) + k / 8, kXRun + 1, kByRows);
    } else {
      coopMatLoad(lefts[i], tiles, k * (kXRun + 1) + (row >> 3), kXRun + 1, kByColumns);
    }
  }
  [[unroll]] for (int j = 0; j < kBlockColumns; ++j) {
    const int column = first.y + j * kN;
    if (kWAlongK) {
      coopMatLoad(rights[j], tiles, kWStart + column * (kWRun + 1) + k / 8, kWRun + 1, kByColumns);
    } else {
      coopMatLoad(rights[j], tiles, kWStart + k * (kWRun + 1) + (column >> 3), kWRun + 1, kByRows);
    }
  }
}

void Multiply() {
  [[unroll]] for (int j = 0; j < kBlockColumns; ++j) {
    [[unroll]] for (int i = 0; i < kBlockRows; ++i) {
      sums[i][j] = coopMatMulAdd(lefts[i], rights[j], sums[i][j]);
    }
  }
}

void EmitSums(int row, int column, vec4 sums) {
  if (row >= p.images || column >= job.columns) return;
  const vec4 results = Result(sums, Biases(column));
  const int start = split * p.split_stride + job.y + row * p.y_image;
  if (p.y_quads == kColumnQuads && p.partial == 0) {
    StoreNarrowQuad(start + column, results);
    return;
  }
  [[dont_unroll]] for (int j = 0; j < min(4, job.columns - column); ++j) {
    const int at = start + ColumnOffset(column + j);
    if (p.partial != 0) {
      y_values[at] = results[j];
    } else {
      StoreNarrow(at, results[j]);
    }
  }
}

void main() {
  int index = Group();
  const int first_column = Peel(index, p.column_tiles) * kColumns;
  const int first_row = Peel(index, p.row_tiles) * kRows;
  if (!TakeJob(index)) return;
  const int subgroup = int(gl_SubgroupID), thread = Thread();
  const ivec2 block = ivec2(gl_SubgroupID % uint(kGridRows), gl_SubgroupID / uint(kGridRows)) *
                      ivec2(kBlockRows * kM, kBlockColumns * kN);

  // The last tile of the depth goes first, since it alone may be short: the loop then has no test.
  // A line past the end repeats an earlier one, since its results are dropped.
  const int last = k_begin + (CeilDiv(k_end - k_begin, kDepth) - 1) * kDepth;
  const ivec2 tap_stride = TapAt(1).xy;
  int x_starts[kXFetches], w_starts[kWFetches];
  uvec4 inputs[kXFetches], weights[kWFetches];
  [[unroll]] for (int f = 0; f < kXFetches; ++f) {
    const ivec2 place = Place(min(f * kThreads + thread, kXOctets - 1), kXRun, kXAlongK);
    const int row = min(first_row + place.x, p.images - (kXAlongK ? 1 : 8));
    x_starts[f] = (job.x + row * p.x_image + place.y * tap_stride.x) >> 3;
    const bool inside = last + place.y < k_end;
    inputs[f] = READ(x_octets, inside ? x_starts[f] + (last >> 3) * tap_stride.x : 0) * uint(inside);
  }
  [[unroll]] for (int f = 0; f < kWFetches; ++f) {
    const ivec2 place = Place(min(f * kThreads + thread, kWOctets - 1), kWRun, kWAlongK);
    const int column = min(first_column + place.x, job.columns - (kWAlongK ? 1 : 8));
    w_starts[f] = (job.w + column * p.w_column + place.y * tap_stride.y) >> 3;
    const bool inside = last + place.y < k_end;
    weights[f] = READ(w_octets, inside ? w_starts[f] + (last >> 3) * tap_stride.y : 0) * uint(inside);
  }
  [[unroll]] for (int i = 0; i < kBlockRows; ++i) {
    lefts[i] = Left(Operand(0));
    [[unroll]] for (int j = 0; j < kBlockColumns; ++j) sums[i][j] = Sums(0.0);
  }
  [[unroll]] for (int j = 0; j < kBlockColumns; ++j) rights[j] = Right(Operand(0));

  // A pass stores what the pass before it fetched. Its own last step waits in registers, and keeps
  // the tensor cores busy while the next pass loads its first.
  [[dont_unroll]] for (int k = k_begin; k <= last; k += kDepth) {
    [[unroll]] for (int f = 0; f < kXFetches; ++f) {
      const int octet = f * kThreads + thread;
      if (kXOctets % kThreads == 0 || octet < kXOctets) tiles[Slot(octet, kXRun)] = inputs[f];
    }
    [[unroll]] for (int f = 0; f < kWFetches; ++f) {
      const int octet = f * kThreads + thread;
      if (kWOctets % kThreads == 0 || octet < kWOctets) tiles[kWStart + Slot(octet, kWRun)] = weights[f];
    }
    [[unroll]] for (int f = 0; f < kXFetches; ++f) {
      inputs[f] = READ(x_octets, k < last ? x_starts[f] + (k >> 3) * tap_stride.x : 0);
    }
    [[unroll]] for (int f = 0; f < kWFetches; ++f) {
      weights[f] = READ(w_octets, k < last ? w_starts[f] + (k >> 3) * tap_stride.y : 0);
    }
    barrier();
    Multiply();
    [[unroll]] for (int step = 0; step < kSteps; ++step) {
      LoadMatrices(block, step * kK);
      if (step < kSteps - 1) Multiply();
    }
    barrier();
  }
  Multiply();

  const int results = subgroup * kResultSize;
  [[dont_unroll]] for (int strip = 0; strip < kBlockRows; ++strip) {
    [[unroll]] for (int i = 0; i < kBlockRows; ++i) {
      if (i != strip) continue;
      [[unroll]] for (int j = 0; j < kBlockColumns; ++j) {
        coopMatStore(sums[i][j], tiles, results + j * kN / 4, kResultRun + 1, kByRows);
      }
    }
    subgroupBarrier();
    for (uint quad = gl_SubgroupInvocationID; quad < kM * kResultRun; quad += kLanes) {
      EmitSums(first_row + block.x + strip * kM + int(quad / kResultRun),
               first_column + block.y + int(quad % kResultRun) * 4,
               uintBitsToFloat(tiles[results + Slot(int(quad), kResultRun)]));
    }
    subgroupBarrier();
  }
}
