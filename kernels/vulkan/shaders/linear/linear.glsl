// The operands and results of a job (see interface.h), for gemm.comp and direct.comp.
// Nothing is unfolded or repacked: x and w are read where they lie, through the taps.

layout(constant_id = 2) const int kFetchX = kGather;
layout(constant_id = 3) const int kFetchW = kGather;

PARAMS(LinearParams)
TENSOR(2, X)
TENSOR(3, W)
TENSOR(4, Bias)
TABLE(5, Job, jobs)
TABLE(6, ivec4, taps)    // Tap
TABLE(7, vec4, scales)   // WeightScale

Job job;
int split, k_begin, k_end;

// `index` counts jobs, then splits. A spare index gets no work.
bool TakeJob(int index) {
  job = READ(jobs, Peel(index, p.jobs));
  split = index;
  k_begin = min(split * p.split_depth, job.depth);
  k_end = split < p.splits ? min(job.depth, k_begin + p.split_depth) : 0;
  return split < p.splits;
}

int Rows() { return p.images * job.height * job.width; }

// Column, row and image.
ivec3 Pixel(int row) {
  const int column = Peel(row, job.width);
  const int line = Peel(row, job.height);
  return ivec3(column, line, row);
}

// A row's place in x, then its coordinates. All taps of a row past the end are padding.
ivec3 Anchor(int row) {
  const ivec3 pixel = Pixel(row) * ivec3(p.stride_x, p.stride_y, 1);
  return ivec3(job.x + pixel.z * p.x_image + pixel.y * p.x_row + pixel.x * p.x_column,
               row < Rows() ? pixel.y : -0x40000000, pixel.x);
}

ivec4 TapAt(int k) { return READ(taps, job.first_tap + k); }

bool Inside(ivec3 anchor, ivec4 tap, int k) {
  const bvec3 inside = bvec3(uint(anchor.y + tap.z) < uint(p.x_height),
                             uint(anchor.z + tap.w) < uint(p.x_width), k < k_end);
  return all(inside);
}

Sum Input(ivec3 anchor, ivec4 tap, int k) {
  if (!Inside(anchor, tap, k)) return Sum(0);
#ifdef INTEGER
  return XInteger(anchor.x + tap.x, p.x_type) - p.x_zero_point;
#else
  return Sum(X(anchor.x + tap.x, p.x_type));
#endif
}

Sum Weight(int column, ivec4 tap, int k) {
  if (column >= job.columns || k >= k_end) return Sum(0);
  const int at = job.w + column * p.w_column + tap.y;
  const int first_scale = (job.channel + column) * p.scales_per_channel;
#ifdef INTEGER
  return WInteger(at, p.w_type) - int(READ(scales, first_scale).y);
#else
  if (kLoads != kQuantizedWeights) return Sum(W(at, p.w_type));
  const vec4 scale = READ(scales, first_scale + k / p.block);
  return Sum(scale.x * (float(WInteger(at, p.w_type)) - scale.y) + scale.z);
#endif
}

// Taps k to k + 3 of one line, or with kLineQuads, tap k of four lines. `tap` is TapAt(k).
Sum4 Inputs(ivec3 anchor, ivec4 tap, int k) {
  if (kFetchX != kGather) return Inside(anchor, tap, k) ? Sum4(XQuad(anchor.x + tap.x)) : Sum4(0);
  const ivec4 b = TapAt(k + 1), c = TapAt(k + 2), d = TapAt(k + 3);
  return Sum4(Input(anchor, tap, k), Input(anchor, b, k + 1), Input(anchor, c, k + 2),
              Input(anchor, d, k + 3));
}

Sum4 Weights(int column, ivec4 tap, int k) {
  if (kFetchW != kGather) {
    const int at = job.w + column * p.w_column + (kFetchW == kTapQuads ? k : tap.y);
    return column < job.columns && k < k_end ? Sum4(WQuad(at)) : Sum4(0);
  }
  const ivec4 b = TapAt(k + 1), c = TapAt(k + 2), d = TapAt(k + 3);
  return Sum4(Weight(column, tap, k), Weight(column, b, k + 1), Weight(column, c, k + 2),
              Weight(column, d, k + 3));
}

int RowOffset(int row) {
  const ivec3 pixel = Pixel(row);
  return split * p.split_stride + job.y + pixel.z * p.y_image + pixel.y * p.y_row +
         pixel.x * p.y_column;
}

int ColumnOffset(int column) {
  return ChannelOffset(job.channel + column, p.y_channel, p.y_lane_bits);
}

// Partial results get neither bias nor activation here: finish.comp adds them.
Wide4 Biases(int column) {
  Wide4 biases = Wide4(0);
#ifndef INTEGER
  if (p.has_bias != 0) {
    [[unroll]] for (int j = 0; j < 4; ++j) {
      biases[j] = Bias(job.channel + min(column + j, job.columns - 1), p.x_type);
    }
  }
#endif
  return biases;
}

Wide4 Result(Wide4 sums, Wide4 biases) {
#ifdef INTEGER
  return sums;
#else
  return Activate(sums + biases, p.low, p.high);
#endif
}

void Emit(int at, Wide value) {
  if (kHalfStorage && p.partial != 0) {
    y_values[at] = value;
  } else {
    Store(at, value);
  }
}

void EmitQuad(int at, Wide4 values) {
  if (kHalfStorage && p.partial != 0) {
    y_quads[at >> 2] = values;
  } else {
    StoreQuad(at, values);
  }
}

void EmitColumns(int row_offset, int column, Wide4 values) {
  [[unroll]] for (int j = 0; j < 4; ++j) {
    if (column + j < job.columns) Emit(row_offset + ColumnOffset(column + j), values[j]);
  }
}
