// Plans gemm.comp or direct.comp for the jobs of a linear op.
#include <limits>

#include "kernels/vulkan/ops/linear/jobs.h"

namespace opcert::kernels::vulkan {
namespace {

// The most steps of a reduction that one thread takes, well inside the loop budget.
constexpr int64_t kLongestShare = 8192;

// The largest of each over all jobs.
struct Extent {
  int64_t jobs = 0, rows = 0, columns = 0, depth = 1;

  explicit Extent(const Jobs& all) : jobs(std::ssize(all.jobs)) {
    for (const Job& job : all.jobs) {
      rows = std::max(rows, int64_t{all.params.images} * job.height * job.width);
      columns = std::max<int64_t>(columns, job.columns);
      depth = std::max<int64_t>(depth, job.depth);
    }
  }

  int64_t Tiles(int64_t tile) const { return jobs * CeilDiv(rows, tile) * CeilDiv(columns, tile); }
};

bool HasInputQuads(const Jobs& all) {
  const LinearParams& p = all.params;
  const auto aligned = [](int bits) { return bits % 4 == 0; };
  if (!aligned(p.x_image | p.x_row | p.x_column)) return false;
  for (const Job& job : all.jobs) {
    if (!aligned(job.x | job.depth)) return false;
  }
  for (size_t k = 0; k < all.taps.size(); ++k) {
    const Tap& tap = all.taps[k];
    const Tap& first = all.taps[k / 4 * 4];
    if (!aligned(first.x) || int64_t{tap.x} - first.x != static_cast<int64_t>(k % 4) ||
        tap.dy != first.dy || tap.dx != first.dx) {
      return false;
    }
  }
  return true;
}

bool HasWeightQuads(const Jobs& all) {
  int checked = -1;
  for (const Job& job : all.jobs) {
    if ((all.params.w_column | job.w | job.depth) % 4 != 0) return false;
    for (int k = 0; job.first_tap != checked && k < job.depth; ++k) {
      if (all.taps[job.first_tap + k].w != k) return false;
    }
    checked = job.depth > 0 ? job.first_tap : -1;
  }
  return true;
}

int InputFetch(const Jobs& all) {
  if (HasInputQuads(all)) return kTapQuads;
  // Four rows are neighbours in a transposed matrix, and in the planes of a pointwise convolution.
  const LinearParams& p = all.params;
  const int pixels = p.x_height * p.x_width;
  const bool planes = p.x_column == 1 && p.stride_y == 1 && p.stride_x == 1;
  int bits = pixels == 1 && p.x_image == 1 ? p.images : planes ? pixels | p.x_image : 1;
  for (const Job& job : all.jobs)
    bits |= job.x | (job.height != p.x_height || job.width != p.x_width);
  for (const Tap& tap : all.taps) bits |= tap.x | (tap.dy != 0 || tap.dx != 0);
  return bits % 4 == 0 ? kLineQuads : kGather;
}

int WeightFetch(const Jobs& all) {
  if (HasWeightQuads(all)) return kTapQuads;
  int bits = all.params.w_column != 1;
  for (const Job& job : all.jobs) bits |= job.w | job.columns;
  for (const Tap& tap : all.taps) bits |= tap.w;
  return bits % 4 == 0 ? kLineQuads : kGather;
}

int OutputQuads(const Problem& problem, const Jobs& all) {
  const LinearParams& p = all.params;
  int bits = p.y_image | p.y_row | p.y_column;
  for (const Job& job : all.jobs) bits |= job.y | job.channel | job.columns;
  if (bits % 4 == 0 && (p.y_channel == 1 || p.y_lane_bits == 2)) return kColumnQuads;
  const bool planes = problem.op == OpKind::kConv2d && problem.y.layout == Layout::kNchw;
  return planes && problem.y.Count(2) % 4 == 0 ? kRowQuads : kNoQuads;
}

void Split(int64_t depth, int64_t wanted, int64_t longest, LinearParams& params) {
  const int64_t share = std::min(CeilDiv(depth, std::max<int64_t>(wanted, 1)), longest);
  params.split_depth = Index(CeilDiv(share, kDeepestTile) * kDeepestTile);
  params.splits = Index(CeilDiv(depth, params.split_depth));
}

// Larger tiles reuse more, but there must be enough of them, and they must be mostly full.
int ChooseTile(const Extent& extent, bool native) {
  const auto fits = [&](int64_t tile, int64_t least_work) {
    return extent.Tiles(tile) * tile * tile * 4 <= extent.Tiles(32) * 32 * 32 * 5 &&
           extent.Tiles(tile) * extent.depth >= least_work;
  };
  if (native && extent.Tiles(128) >= 96 && fits(128, 1 << 16)) return 128;
  return fits(64, 1 << 13) ? 64 : 32;
}

struct Shape {
  int fetch_x = kGather, fetch_w = kGather;
  int tile = 0;  // 0 for direct.comp.
  int blocks = 1, tile_depth = kDeepestTile;
  int threads = 0;
  int64_t groups = 0;
};

void SizeTiles(const Extent& extent, bool native, Shape& shape, LinearParams& params) {
  shape.tile = ChooseTile(extent, native);
  if (shape.tile == 128) {
    shape.blocks = 2;
    shape.tile_depth = 8;
  }
  // On small problems, quads on one side alone do not pay for another pipeline.
  if (shape.tile == 32 && (shape.fetch_x == kGather || shape.fetch_w == kGather)) {
    shape.fetch_x = shape.fetch_w = kGather;
  }
  const int side = shape.tile / (4 * shape.blocks);
  shape.threads = side * side;
  params.row_tiles = Index(CeilDiv(extent.rows, shape.tile));
  params.column_tiles = Index(CeilDiv(extent.columns, shape.tile));
  const int64_t tiles = extent.Tiles(shape.tile);
  const int64_t idle = kBusyThreads / shape.blocks / (tiles * shape.threads);
  Split(extent.depth, extent.depth < 384 ? 1 : std::min(idle, extent.depth / 64), kLongestShare,
        params);
  shape.groups = tiles * params.splits;
}

void SizeDirect(const Extent& extent, Shape& shape, LinearParams& params) {
  params.row_tiles = Index(extent.rows);
  params.column_tiles = Index(CeilDiv(extent.columns, 4));
  const int64_t items = extent.jobs * params.row_tiles * params.column_tiles;
  const int64_t idle = 2 * kBusyThreads / items;
  // Lanes only help where they read neighbouring weights.
  const bool shares = params.w_along_k && extent.rows < 8;
  params.lanes = shares ? Lanes(std::min(std::max<int64_t>(idle, 8), extent.depth / 8)) : 1;
  Split(extent.depth, std::min(idle / params.lanes, extent.depth / params.lanes / 64),
        kLongestShare * params.lanes, params);
  // A thread has one row, and takes four taps at once only if the weights allow it.
  if (shape.fetch_x == kLineQuads || shape.fetch_w != kTapQuads) shape.fetch_x = kGather;
  shape.threads = params.lanes > kFewThreads ? kThreads : kFewThreads;
  shape.groups = CeilDiv(Index(items * params.splits * params.lanes), shape.threads);
}

std::string NameOf(const Shape& shape, const Jobs& all) {
  std::string name = all.skips_zeros ? "sparse_" : "";
  name += shape.tile ? "gemm" + std::to_string(shape.tile) : "direct";
  if (shape.fetch_x != kGather || shape.fetch_w != kGather) name += "_vec4";
  return all.params.splits > 1 ? name + "_split" : name;
}

}  // namespace

void DescribeOperands(const Problem& p, int64_t depth, Jobs& all) {
  LinearParams& params = all.params;
  params.x_type = Code(p.x.type);
  params.w_type = Code(p.w.type);
  params.x_zero_point = p.x_zero_point ? *p.x_zero_point.As<int32_t>() : 0;
  params.scales_per_channel = p.w_scale && p.w_scale.shape[0] > 1 ? Index(p.w_scale.Count(1)) : 0;
  params.block = Index(p.block ? std::min(p.block, depth) : depth);
  all.taps.resize(all.taps.size() + 3 * kDeepestTile);
}

void AddJobs(Planning& planning, const Kernel& kernel, int64_t groups, bool direct, Jobs& all,
             RegionId x, RegionId w) {
  const Problem& p = planning.problem;
  Plan& plan = planning.plan;
  LinearParams& params = all.params;
  params.jobs = Index(std::ssize(all.jobs));
  params.split_stride = Index(StoredCount(p.y));
  params.has_bias = direct && p.bias;
  params.partial = !direct;
  params.low = direct ? p.clamp_low : -std::numeric_limits<float>::infinity();
  params.high = direct ? p.clamp_high : std::numeric_limits<float>::infinity();

  const RegionId results = ResultRegion(planning, direct, params.splits);
  plan.Add(
      kernel, groups, params, results,
      {x, w, params.has_bias ? plan.Input(planning.problem.bias) : kNoRegion, plan.Table(all.jobs),
       plan.Table(all.taps), p.w_scale ? plan.Table(WeightScales(p)) : kNoRegion});
  if (!direct) FinishSums(planning, results, params.splits);
}

void PlanLinear(Planning& planning) {
  const Problem& p = planning.problem;
  Plan& plan = planning.plan;
  Jobs all = DescribeJobs(p);
  const Extent extent(all);
  LinearParams& params = all.params;

  const bool native = planning.IsNative(planning.FlavourFor(1, true));
  const bool weight_only = IsFloat(p.x.type) && !IsFloat(p.w.type);
  const bool same_type = native && p.w.type == p.x.type;
  const int loads = weight_only ? kQuantizedWeights : same_type ? kNativeLoads : kDecodedLoads;
  Shape shape;
  if (same_type) shape = {InputFetch(all), WeightFetch(all)};
  params.lanes = 1;
  if (extent.rows < 8 || extent.columns <= 8) {
    SizeDirect(extent, shape, params);
  } else {
    SizeTiles(extent, same_type, shape, params);
  }
  const Kernel kernel{shape.tile ? "gemm" : "direct",
                      planning.FlavourFor(params.lanes, true),
                      {shape.threads, loads, shape.fetch_x, shape.fetch_w, shape.tile, shape.blocks,
                       shape.tile_depth}};
  plan.implementation = NameOf(shape, all);

  params.y_quads = OutputQuads(p, all);
  DescribeOperands(p, extent.depth, all);
  const RegionId x = plan.Input(p.x);
  AddJobs(planning, kernel, shape.groups, native && params.splits == 1, all, x, plan.Input(p.w));
}

}  // namespace opcert::kernels::vulkan
