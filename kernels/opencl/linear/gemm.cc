#include "kernels/opencl/linear/gemm.h"

#include <algorithm>

#include "kernels/opencl/shared/geometry.h"

namespace opcert::kernels::opencl {

Packed AddPacked(Region::Role role, PackedShape shape, int64_t row_step, Plan& plan) {
  const int64_t rows = RoundUp(std::max<int64_t>(shape.taps * shape.depth, 1), row_step);
  const int64_t pitch = RoundUp(shape.columns, 4);
  const int count = Narrow(shape.matrices * rows * pitch);
  return {.data = plan.Temporary(role, count, "the packed weights"),
          .depth = DivideBy(shape.depth),
          .rows = DivideBy(rows),
          .pitch = DivideBy(pitch),
          .columns = Narrow(shape.columns),
          .count = count};
}

std::string PlanGemm(const Linear& op, const GemmOptions& options, Plan& plan) {
  const int64_t filters = op.filters.value;
  const int64_t pixels = op.window.pixels;
  const auto tiles = [&](int64_t tile) {
    return op.slices * CeilDiv(filters, tile) * CeilDiv(pixels, tile);
  };
  const int64_t units = plan.Device().compute_units;
  const int64_t steps = op.packed.rows.value / kLongestStep;
  // The large tile is faster if it wastes little and, split if need be, still fills the device.
  const bool pays =
      4 * tiles(128) * 4 <= 5 * tiles(64) && tiles(128) * std::max<int64_t>(steps / 16, 1) >= units;
  const bool large = options.all_f32 && (pays || options.forces_large_tile);
  const int64_t tile = large ? 128 : 64;
  // Splitting the reduction costs a second launch, which only a long one repays.
  const int64_t room = (large ? 2 : 4) * units / tiles(tile);
  const int64_t wanted = steps < 16 ? 1 : std::clamp<int64_t>(room, 1, steps / 4);
  const int64_t steps_per_split = CeilDiv(steps, wanted);
  const int64_t splits = CeilDiv(steps, steps_per_split);
  const int64_t partials = op.slices * pixels * op.packed.pitch.value;

  GemmArguments arguments{.op = op,
                          .filter_tiles = DivideBy(CeilDiv(filters, tile)),
                          .pixel_tiles = DivideBy(CeilDiv(pixels, tile)),
                          .splits = DivideBy(splits),
                          .rows_per_split = Narrow(steps_per_split * kLongestStep),
                          .pixel_quads = options.pixel_quads};
  if (splits > 1) {
    arguments.partials =
        plan.Temporary(Region::Role::kScratch, splits * partials, "the partial sums");
  }
  const std::string defines = large ? " -DALL_F32 -DTILE=128" : options.defines + " -DTILE=64";
  plan.Run({"linear/gemm.cl", "gemm", defines}, arguments, tiles(tile) * splits);
  if (splits > 1) {
    plan.Run({"linear/gemm.cl", "join_splits", options.defines + " -DTILE=64"}, arguments,
             GroupsFor(partials / 4));
  }
  return std::string(large ? "gemm 128x128" : "gemm 64x64") + (splits > 1 ? " split-k" : "");
}

}  // namespace opcert::kernels::opencl
