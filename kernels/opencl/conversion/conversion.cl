// Between floats and 8-bit integers.
#include "kernels/opencl/conversion/arguments.h"
#include "kernels/opencl/shared/teams.cl"

INLINE float lowest(struct Ref ref) { return ref.type == kTypeS8 ? -128 : 0; }

// Quantizes or dequantizes four neighbours in memory, whatever the layout.
KERNEL convert(global uchar* arena, struct ConversionArguments a) {
  const int first = 4 * get_global_id(0);
  if (first >= a.count) return;
  const bool whole = first + 4 <= a.count;
  const int4 at = at_most(first + LANES, a.count - 1);
  int4 channels = 0;
  if (a.scales > 1) {
    const int4 planes = divide4(at, a.plane);
    const int4 blocks = planes - divide4(planes, a.blocks) * a.blocks.value;
    channels = at_most((blocks << a.block_shift) + (at & ((1 << a.block_shift) - 1)), a.scales - 1);
  }
  const float4 scale = GATHER(float, a.scale, channels);
  const float4 zero_point = convert_float4(GATHER(int, a.zero_point, channels));
  float4 value = load4(arena, a.x, at, whole);
  if (a.y.type <= kTypeBf16) {
    value = (value - zero_point) * scale;
  } else {
    const float4 low = lowest(a.y);
    value = fmin(fmax(rint(value / scale) + zero_point, low), low + 255);
  }
  store4(arena, a.y, at, a.count - first, whole, value);
}

TEAM_REDUCTION(team_range, float2, (float2)(fmin(a.x, b.x), fmax(a.y, b.y)))

// Each work-group leaves its extremes for a second launch, or, if it is alone, the parameters.
KERNEL find_range(global uchar* arena, struct RangeArguments a) {
  local float2 shared[kGroupSize];
  float2 range = 0;
  for (int i = get_global_id(0); i < a.count; i += get_global_size(0)) {
    const float x = load(arena, a.x, i);
    range = (float2)(fmin(range.x, x), fmax(range.y, x));
  }
  const struct Team everyone = {31 - clz((int)kGroupSize), 0};
  range = team_range(shared, everyone, range, 0);
  if (get_local_id(0) == 0 && a.extremes.at) {
    AT(float2, a.extremes, get_group_id(0)) = range;
  } else if (get_local_id(0) == 0) {
    const float width = range.y - range.x;
    // Halving is exact where the width overflows.
    float scale = isinf(width) ? (range.y / 2 - range.x / 2) / 127.5f : width / 255;
    scale = width == 0 ? 1 : fmax(scale, FLT_MIN);
    AT(float, a.scale, 0) = scale;
    const float steps = fmin(fmax(rint(-range.x / scale), 0.0f), 255.0f);
    AT(uchar, a.zero_point, 0) = (int)(steps + lowest(a.zero_point)) & 255;
  }
}
