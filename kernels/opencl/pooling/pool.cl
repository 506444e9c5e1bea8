// Max and average pooling of four channels at a time, from the arena or, with IMAGES, from an
// image.
#include "kernels/opencl/pooling/arguments.h"
#include "kernels/opencl/shared/teams.cl"

enum { kMaximum, kFloatSum, kIntegerSum };  // An integer sum travels in a float's bits.

INLINE int pool_mode(struct PoolArguments a) {
  return !a.average ? kMaximum : TYPE(a.x.data) <= kTypeBf16 ? kFloatSum : kIntegerSum;
}

INLINE float4 pool_start(int mode) { return mode == kMaximum ? -INFINITY : 0.0f; }

INLINE float4 combine(float4 a, float4 b, int mode) {
  if (mode == kMaximum) return ((b > a) | (b != b)) ? b : a;
  return mode == kFloatSum ? a + b : as_float4(as_int4(a) + as_int4(b));
}

INLINE float4 add_tap(struct PoolArguments a, float4 total, float4 x) {
  const int mode = pool_mode(a);
  return combine(total, mode == kIntegerSum ? as_float4(convert_int4(x) - a.zero_point) : x, mode);
}

// How many of the taps from `origin` on lie before `edge`.
INLINE int taps_before(int origin, int dilation, int taps, int edge) {
  const int room = max(edge - origin, 0);
  return min(dilation == 1 ? room : (room + dilation - 1) / dilation, taps);
}

// The first and the past-the-end real tap: rows in xy, columns in zw.
INLINE int4 real_taps(struct Window w, struct Pixel origin) {
  return (int4)(taps_before(origin.row, w.dilation_y, w.height, 0),
                taps_before(origin.row, w.dilation_y, w.height, w.in_height),
                taps_before(origin.column, w.dilation_x, w.width, 0),
                taps_before(origin.column, w.dilation_x, w.width, w.in_width));
}

INLINE float4 pool_result(struct PoolArguments a, struct Pixel origin, int4 taps, float4 total) {
  if (!a.average) return total;
  const struct Window w = a.window;
  int count = (taps.y - taps.x) * (taps.w - taps.z);
  if (a.count_pad) {
    count = taps_before(origin.row, w.dilation_y, w.height, w.in_height + a.bottom) *
            taps_before(origin.column, w.dilation_x, w.width, w.in_width + a.right);
  }
  if (pool_mode(a) == kFloatSum) return total / (float)count;
  return rint(convert_float4(as_int4(total)) / (float)count) + (float)a.zero_point;
}

#ifdef IMAGES
KERNEL pool(global uchar* arena, struct PoolArguments a, read_only image2d_t x,
            write_only image2d_t y) {
  const sampler_t texels = TEXELS;
#define READ(tap) read_imagef(x, texels, input_texel(a.window, tap, channel / 4))
#define WRITE(value) write_imagef(y, output_texel(a.window, pixel, channel / 4), value)
#else
KERNEL pool(global uchar* arena, struct PoolArguments a) {
#define READ(tap) load_channels(arena, a.x, pixel_offset(a.x, tap), channel, a.channels - channel)
#define WRITE(value) \
  store_channels(arena, a.y, pixel_offset(a.y, pixel), channel, a.channels - channel, value)
#endif
  if (get_global_id(0) >= a.sites.count) return;
  struct Pixel pixel;
  const int channel =
      locate_site(a.sites, a.window, a.y.channels_fastest, get_global_id(0), &pixel);
  const struct Pixel origin = window_origin(a.window, pixel);
  const int4 taps = real_taps(a.window, origin);
  float4 total = pool_start(pool_mode(a));
  for (int row = taps.x; row < taps.y; ++row) {
    // Three loads are in flight at once. Past the row's end they repeat its last tap.
    for (int column = taps.z; column < taps.w; column += 3) {
      const float4 first = READ(tap_at(a.window, origin, row, column));
      const float4 second = READ(tap_at(a.window, origin, row, min(column + 1, taps.w - 1)));
      const float4 third = READ(tap_at(a.window, origin, row, min(column + 2, taps.w - 1)));
      total = add_tap(a, total, first);
      total = column + 1 < taps.w ? add_tap(a, total, second) : total;
      total = column + 2 < taps.w ? add_tap(a, total, third) : total;
    }
  }
  WRITE(pool_result(a, origin, taps, total));
}

#ifndef IMAGES
TEAM_REDUCTION(team_pool, float4, combine(a, b, mode))

// A large window, shared by a team.
KERNEL pool_by_teams(global uchar* arena, struct PoolArguments a) {
  local float4 shared[kGroupSize];
  struct Pixel pixel;
  const int site = min(team_index(a.team), a.sites.count - 1);
  const int channel = locate_site(a.sites, a.window, a.y.channels_fastest, site, &pixel);
  const struct Pixel origin = window_origin(a.window, pixel);
  const int4 taps = real_taps(a.window, origin);
  // A window that starts past the input has no columns, and is given no rows.
  const int width = max(taps.w - taps.z, 1);
  const int end_row = taps.w > taps.z ? taps.y : 0;
  const int rows_per_step = team_lanes(a.team) / width;
  const int columns_per_step = team_lanes(a.team) % width;
  float4 total = pool_start(pool_mode(a));
  int column = team_lane(a.team) % width;
  for (int row = taps.x + team_lane(a.team) / width; row < end_row;) {
    total = add_tap(a, total, READ(tap_at(a.window, origin, row, taps.z + column)));
    column += columns_per_step;
    row += rows_per_step + (column >= width);
    column -= column >= width ? width : 0;
  }
  total = team_pool(shared, a.team, total, pool_mode(a));
  if (team_lane(a.team) == 0 && team_index(a.team) < a.sites.count) {
    WRITE(pool_result(a, origin, taps, total));
  }
}
#endif
