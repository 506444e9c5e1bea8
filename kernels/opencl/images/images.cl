// Channel-packed 2-D images, as mobile engines use them: a texel is four channels of one pixel.
#include "kernels/opencl/images/arguments.h"
#include "kernels/opencl/linear/linear.cl"

struct Texel {
  int2 place;
  int4 offsets;  // In the tensor. Lanes past `count` repeat the last channel.
  int count;
};

INLINE struct Texel locate_texel(struct ImageArguments a, int index) {
  struct Pixel pixel;
  pixel.column = peel(&index, a.width);
  int group = peel(&index, a.quads);
  struct Texel texel;
  texel.place = (int2)(group * a.width.value + pixel.column, index);
  pixel.row = peel(&index, a.height);
  pixel.image = index;
  const int channel = 4 * peel(&group, a.quads_per_group);
  texel.count = a.channels_per_group - channel;
  const int4 channels = group * a.channels_per_group + channel + at_most(LANES, texel.count - 1);
  texel.offsets = pixel_offset(a.tensor, pixel) + channel_offsets(a.tensor, channels);
  return texel;
}

#ifndef INTEGER
KERNEL to_image(global uchar* arena, struct ImageArguments a, write_only image2d_t image) {
  if (get_global_id(0) >= a.count) return;
  const struct Texel texel = locate_texel(a, get_global_id(0));
  const float4 value = load4(arena, a.tensor.data, texel.offsets, false) - a.zero_point;
  write_imagef(image, texel.place, keep(value, texel.count, 0));
}

KERNEL from_image(global uchar* arena, struct ImageArguments a, read_only image2d_t image) {
  const sampler_t texels = TEXELS;
  if (get_global_id(0) >= a.count) return;
  const struct Texel texel = locate_texel(a, get_global_id(0));
  store4(arena, a.tensor.data, texel.offsets, texel.count, false,
         read_imagef(image, texels, texel.place));
}
#endif

// One output texel. If a matrix is one channel deep, the convolution is depthwise and the lanes
// stay apart; otherwise each input texel is multiplied by a 4 x 4 block of its group's weights.
KERNEL convolve_image(global uchar* arena, struct DirectArguments a, read_only image2d_t x,
                      write_only image2d_t y) {
  const sampler_t texels = TEXELS;
  const struct Linear op = a.op;
  if (get_global_id(0) >= a.sites.count) return;
  struct Pixel pixel;
  const int lane = locate_site(a.sites, op.window, false, get_global_id(0), &pixel);
  int group = lane;
  const int filter = peel(&group, op.packed.pitch);
  const int depth = op.packed.depth.value;
  const int pitch = op.packed.pitch.value / 4;
  const struct Pixel origin = window_origin(op.window, pixel);
  sum4 total = 0;
  for (int row = 0; row < op.window.height; ++row) {
    for (int column = 0; column < op.window.width; ++column) {
      const struct Pixel tap = tap_at(op.window, origin, row, column);
      if (!inside(op.window, tap)) continue;
      const int first = group * op.packed.rows.value + (row * op.window.width + column) * depth;
      global const sum4* w = START(sum4, op.packed.data) + first * pitch + filter / 4;
      for (int channel = 0; channel < depth; channel += 4, w += 4 * pitch) {
        const int quad = (depth == 1 ? filter : group * depth + channel) / 4;
        const sum4 value = to_sum4(read_imagef(x, texels, input_texel(op.window, tap, quad)));
        if (depth == 1) {
          total += value * w[0];
        } else {
          total += value.x * w[0];
          total += value.y * w[pitch];
          total += value.z * w[2 * pitch];
          total += value.w * w[3 * pitch];
        }
      }
    }
  }
  const struct Epilogue epilogue =
      load_epilogue(arena, op, group * op.packed.columns + filter, op.packed.columns - filter);
  write_imagef(y, output_texel(op.window, pixel, lane / 4), finish(op, epilogue, total));
}
