// Implicit GEMM: packed weights times windows of x that are gathered on the fly.
//
// A work-group computes TILE filters by TILE pixels, and each work-item BLOCKS x BLOCKS blocks of
// 4 x 4 in registers. For each step a work-item fetches one quad of each operand, while the
// previous step is multiplied out of the other half of local memory.
#include "kernels/opencl/linear/linear.cl"

#define BLOCKS (TILE / 64)
#define STEP (4 * kGroupSize / TILE)
#define PITCH (TILE / 4 + 1)  // In quads. The extra one spreads transposed writes over the banks.

// Walks one pixel's reduction axis, which is ordered by tap and then by channel.
struct Cursor {
  int channel, row, column;
  int at;  // The tap's offset in x; negative in the padding and past the last tap.
};

INLINE int tap_offset(struct Linear op, struct Slice slice, struct Pixel origin, struct Cursor c) {
  const struct Pixel tap = tap_at(op.window, origin, c.row, c.column);
  const bool exists = inside(op.window, tap) & (c.row < op.window.height);
  return exists ? slice.x_at + pixel_offset(op.x, tap) : -1;
}

INLINE struct Cursor advance(struct Linear op, struct Slice slice, struct Pixel origin,
                             struct Cursor cursor) {
  cursor.channel += STEP;
  while (cursor.channel >= op.packed.depth.value) {
    cursor.channel -= op.packed.depth.value;
    if (++cursor.column == op.window.width) {
      cursor.column = 0;
      ++cursor.row;
    }
    cursor.at = tap_offset(op, slice, origin, cursor);
  }
  return cursor;
}

// Lanes past `real` are cleared when they are staged, so that nothing waits for the load here.
INLINE float4 fetch(global uchar* arena, struct Linear op, struct Slice slice, struct Cursor cursor,
                    int* real) {
  const int count = op.channels - cursor.channel;
  *real = cursor.at < 0 ? 0 : count;
  return load_channels(arena, op.x, max(cursor.at, 0), slice.first_channel + cursor.channel, count);
}

INLINE void stage(local sum* column, sum4 quad, int real) {
  column[0] = real > 0 ? quad.x : 0;
  column[4 * PITCH] = real > 1 ? quad.y : 0;
  column[8 * PITCH] = real > 2 ? quad.z : 0;
  column[12 * PITCH] = real > 3 ? quad.w : 0;
}

INLINE global sum4* partial(global uchar* arena, struct GemmArguments a, int split, int slice,
                            int pixel, int filter) {
  const int row = (split * a.op.slices + slice) * a.op.window.pixels + pixel;
  return &AT(sum4, a.partials, (row * a.op.packed.pitch.value + filter) / 4);
}

// `block` holds four filters for each of four pixels.
INLINE void store_block(global uchar* arena, struct GemmArguments a, struct Slice slice, int filter,
                        int pixel, const sum4* block) {
  const struct Linear op = a.op;
  const int count = op.filters.value - filter;
  filter += slice.first_filter;
  const struct Epilogue epilogue = load_epilogue(arena, op, filter, count);
  float16 y = (float16)(finish(op, epilogue, block[0]), finish(op, epilogue, block[1]),
                        finish(op, epilogue, block[2]), finish(op, epilogue, block[3]));
  if (a.pixel_quads) y = y.s048c159d26ae37bf;
  const int vectors = min(4, a.pixel_quads ? count : op.window.pixels - pixel);
  for (int i = 0; i < vectors; ++i) {
    const int at = pixel_offset(op.y, output_pixel(op.window, a.pixel_quads ? pixel : pixel + i));
    const int4 channels = channel_offsets(op.y, filter + (a.pixel_quads ? (int4)(i) : LANES));
    store4(arena, op.y.data, slice.y_at + at + channels, count, a.pixel_quads | op.y.quads,
           y.s0123);
    y = y.s456789abcdef0123;
  }
}

KERNEL gemm(global uchar* arena, struct GemmArguments a) {
  local sum4 w_tile[2][STEP][TILE / 4];
  local sum4 x_tile[2][STEP][PITCH];
  const struct Linear op = a.op;
  const int item = get_local_id(0);
  int slice_index = get_group_id(0);
  const int first_filter = peel(&slice_index, a.filter_tiles) * TILE;
  const int first_pixel = peel(&slice_index, a.pixel_tiles) * TILE;
  const int split = peel(&slice_index, a.splits);
  const struct Slice slice = locate_slice(arena, op, slice_index);
  const int first_row = split * a.rows_per_split;
  const int steps = min(a.rows_per_split, op.packed.rows.value - first_row) / STEP;

  // What this work-item fetches. Past an edge it repeats the last filter or pixel.
  const int pitch = op.packed.pitch.value / 4;
  const int w_row = item / (TILE / 4);
  const int w_quad = item % (TILE / 4);
  int w_at = (slice.matrix * op.packed.rows.value + first_row + w_row) * pitch +
             min(first_filter / 4 + w_quad, pitch - 1);
  const int x_row = 4 * (op.x.channels_fastest ? item % (STEP / 4) : item / TILE);
  const int x_column = op.x.channels_fastest ? item / (STEP / 4) : item % TILE;
  const struct Pixel origin = window_origin(
      op.window, output_pixel(op.window, min(first_pixel + x_column, op.window.pixels - 1)));
  int tap = first_row + x_row;
  struct Cursor cursor;
  cursor.channel = peel(&tap, op.packed.depth);
  cursor.row = tap / op.window.width;
  cursor.column = tap % op.window.width;
  cursor.at = tap_offset(op, slice, origin, cursor);

  // What it computes. Each 32 work-items cover 8 x 4 blocks, with the 8 along the output's memory.
  const int near = (item & 7) | (item >> 2 & 8);
  const int far = (item >> 3 & 3) | (item >> 4 & 12);
  const int filter_quad = op.y.channels_fastest ? near : far;
  const int pixel_quad = op.y.channels_fastest ? far : near;
  const bool busy = BLOCKS > 1 || (first_filter + 4 * filter_quad < op.filters.value &&
                                   first_pixel + 4 * pixel_quad < op.window.pixels);
  sum4 totals[BLOCKS][4 * BLOCKS];
#pragma unroll
  for (int i = 0; i < 4 * BLOCKS * BLOCKS; ++i) totals[i % BLOCKS][i / BLOCKS] = 0;

  int real;
  sum4 next_w = AT(sum4, op.packed.data, w_at);
  float4 next_x = fetch(arena, op, slice, cursor, &real);
  for (int step = 0; step < steps; ++step) {
    const int side = step & 1;
    w_tile[side][w_row][w_quad] = next_w;
    stage((local sum*)x_tile[side][x_row] + x_column, centre(op, next_x), real);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (step + 1 < steps) {
      w_at += STEP * pitch;
      cursor = advance(op, slice, origin, cursor);
      next_w = AT(sum4, op.packed.data, w_at);
      next_x = fetch(arena, op, slice, cursor, &real);
    }
    if (busy) {
#pragma unroll
      for (int k = 0; k < STEP; ++k) {
#pragma unroll
        for (int j = 0; j < BLOCKS; ++j) {
          const sum4 x = x_tile[side][k][pixel_quad + 16 * j];
#pragma unroll
          for (int i = 0; i < BLOCKS; ++i) {
            const sum4 w = w_tile[side][k][filter_quad + 16 * i];
            totals[i][4 * j] += w * x.x;
            totals[i][4 * j + 1] += w * x.y;
            totals[i][4 * j + 2] += w * x.z;
            totals[i][4 * j + 3] += w * x.w;
          }
        }
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll
  for (int block = 0; block < BLOCKS * BLOCKS; ++block) {
    const int filter = first_filter + 4 * filter_quad + 64 * (block % BLOCKS);
    const int pixel = first_pixel + 4 * pixel_quad + 64 * (block / BLOCKS);
    const sum4* sums = totals[block % BLOCKS] + 4 * (block / BLOCKS);
    if (filter >= op.filters.value || pixel >= op.window.pixels) continue;
    if (a.partials.at) {
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        if (pixel + j < op.window.pixels) {
          *partial(arena, a, split, slice_index, pixel + j, filter) = sums[j];
        }
      }
    } else {
      store_block(arena, a, slice, filter, pixel, sums);
    }
  }
}

// Adds the partial sums of a split reduction, always in the same order.
KERNEL join_splits(global uchar* arena, struct GemmArguments a) {
  const struct Linear op = a.op;
  int index = 4 * get_global_id(0);
  const int filter = peel(&index, op.packed.pitch);
  const int pixel = index % op.window.pixels;
  const int slice_index = index / op.window.pixels;
  if (slice_index >= op.slices) return;
  const struct Slice slice = locate_slice(arena, op, slice_index);
  const int count = op.filters.value - filter;
  const struct Epilogue epilogue = load_epilogue(arena, op, slice.first_filter + filter, count);
  sum4 total = 0;
#pragma unroll 4
  for (int split = 0; split < a.splits.value; ++split) {
    total += *partial(arena, a, split, slice_index, pixel, filter);
  }
  store_channels(arena, op.y, slice.y_at + pixel_offset(op.y, output_pixel(op.window, pixel)),
                 slice.first_filter + filter, count, finish(op, epilogue, total));
}
