// Kernels with weights that need no tiles.
#include "kernels/opencl/linear/linear.cl"
#include "kernels/opencl/shared/teams.cl"

KERNEL pack_weights(global uchar* arena, struct Linear op) {
  int index = get_global_id(0);
  if (index >= op.packed.count) return;
  const int column = peel(&index, op.packed.pitch);
  int tap = peel(&index, op.packed.rows);
  const int channel = peel(&tap, op.packed.depth);
  sum value = 0;
  if (column < op.packed.columns && channel < op.channels &&
      tap < op.window.height * op.window.width) {
    int matrix = index * op.packed.columns + column;
    const int filter = peel(&matrix, op.filters);
    value = load_weight(arena, op, matrix, filter, channel, tap / op.window.width,
                        tap % op.window.width);
  }
  AT(sum, op.packed.data, get_global_id(0)) = value;
}

// Depthwise and other narrow groups: four filters, of up to four groups, at one pixel.
KERNEL direct(global uchar* arena, struct DirectArguments a) {
  const struct Linear op = a.op;
  if (get_global_id(0) >= a.sites.count) return;
  struct Pixel pixel;
  const int filter =
      locate_site(a.sites, op.window, op.y.channels_fastest, get_global_id(0), &pixel);
  const int count = op.packed.columns - filter;
  const struct Epilogue epilogue = load_epilogue(arena, op, filter, count);
  const int4 first_channel = divide4(filter + at_most(LANES, count - 1), op.filters) * op.channels;
  const struct Pixel origin = window_origin(op.window, pixel);
  const int pitch = op.packed.pitch.value / 4;
  sum4 total = 0;
  for (int channel = 0; channel < op.channels; ++channel) {
    const int4 channels = channel_offsets(op.x, first_channel + channel);
    int weight = channel * pitch + filter / 4;
    for (int row = 0; row < op.window.height; ++row) {
      for (int column = 0; column < op.window.width; ++column, weight += op.channels * pitch) {
        const struct Pixel tap = tap_at(op.window, origin, row, column);
        if (!inside(op.window, tap)) continue;
        const float4 x = load4(arena, op.x.data, pixel_offset(op.x, tap) + channels, op.x.quads);
        total += centre(op, x) * AT(sum4, op.packed.data, weight);
      }
    }
  }
  store_channels(arena, op.y, pixel_offset(op.y, pixel), filter, count,
                 finish(op, epilogue, total));
}

TEAM_REDUCTION(team_sum, sum, a + b)

// A few rows times a matrix. It is bound by memory, so it reads the weights as they are stored,
// and a team shares each output.
KERNEL gemv(global uchar* arena, struct GemvArguments a) {
  local sum shared[kGroupSize];
  const struct Linear op = a.op;
  const int outputs = op.slices * op.window.pixels * op.filters.value;
  int index = min(team_index(a.team), outputs - 1);
  const int filter = peel(&index, op.filters);
  const struct Pixel pixel = output_pixel(op.window, index % op.window.pixels);
  const struct Slice slice = locate_slice(arena, op, index / op.window.pixels);
  const int x_at = slice.x_at + pixel_offset(op.x, pixel);
  const int w_at = slice.matrix * op.w.matrix + filter * op.w.filter;
  const int lanes = team_lanes(a.team);
  sum4 totals = 0;
  if (op.w.quads) {
    for (int channel = 4 * team_lane(a.team); channel < op.channels; channel += 4 * lanes) {
      totals += centre(op, load_channels(arena, op.x, x_at, channel, 4)) *
                to_sum4(load4(arena, op.w.data, w_at + channel, true));
    }
  } else {
    for (int channel = team_lane(a.team); channel < op.channels; channel += lanes) {
      const float x = load(arena, op.x.data, x_at + channel_offsets(op.x, channel).x);
      totals.x += centre(op, x).x * load_weight(arena, op, slice.matrix, filter, channel, 0, 0);
    }
  }
  const sum total = team_sum(shared, a.team, (totals.x + totals.y) + (totals.z + totals.w), 0);
  if (team_lane(a.team) == 0 && team_index(a.team) < outputs) {
    const int4 at = slice.y_at + pixel_offset(op.y, pixel) + channel_offsets(op.y, filter);
    store4(arena, op.y.data, at, 1, false, finish(op, load_epilogue(arena, op, filter, 1), total));
  }
}

INLINE int4 pick(const int values[4], int4 at) {
  return (int4)(values[at.x], values[at.y], values[at.z], values[at.w]);
}

#ifndef INTEGER
// One row of blocks at four pixels. Blocks of zeros are not in the list, so they cost nothing.
KERNEL sparse(global uchar* arena, struct SparseArguments a) {
  const struct Linear op = a.op;
  int block_row = get_global_id(0);
  if (block_row >= a.count) return;
  const int first_pixel = peel(&block_row, a.pixel_quads);
  int rows[4], columns[4], offsets[4];
#pragma unroll
  for (int j = 0; j < 4; ++j) {
    const int index = min(first_pixel + j * a.pixel_quads.value, op.window.pixels - 1);
    const struct Pixel origin = window_origin(op.window, output_pixel(op.window, index));
    rows[j] = origin.row;
    columns[j] = origin.column;
    offsets[j] = pixel_offset(op.x, origin);
  }
  const int4 each = LANES;
  float16 totals = 0;
  const int end = AT(int, a.starts, block_row + 1);
  for (int block = AT(int, a.starts, block_row); block < end; ++block) {
    const int4 tap = AT(int4, a.taps, block);
    const float4 w = load4(arena, a.values, 4 * block, true);
    const int4 real = (as_uint4(pick(rows, each) + tap.y) < (uint)op.window.in_height) &
                      (as_uint4(pick(columns, each) + tap.z) < (uint)op.window.in_width);
    const float4 loaded = load4(arena, op.x.data, (pick(offsets, each) + tap.x) & real, false);
    const float4 x = as_float4(as_int4(loaded) & real);
    totals += (float16)(w, w, w, w) * (float16)(x.xxxx, x.yyyy, x.zzzz, x.wwww);
  }
  const int filter = block_row * a.height;
  const int count = min(a.height, op.filters.value - filter);
  const struct Epilogue epilogue = load_epilogue(arena, op, filter, count);
  for (int index = first_pixel; index < op.window.pixels; index += a.pixel_quads.value) {
    store_channels(arena, op.y, pixel_offset(op.y, output_pixel(op.window, index)), filter, count,
                   finish(op, epilogue, totals.s0123));
    totals = totals.s456789abcdef0123;
  }
}
#endif
