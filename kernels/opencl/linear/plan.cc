// Chooses and launches the kernels for ops with weights.
#include <algorithm>

#include "kernels/opencl/linear/gemm.h"
#include "kernels/opencl/linear/lowering.h"
#include "kernels/opencl/planners.h"
#include "kernels/opencl/shared/geometry.h"

namespace opcert::kernels::opencl {
namespace {

int64_t Taps(const Linear& op) { return int64_t{op.window.height} * op.window.width; }

// Each method adds the launches for one convolution and names what it chose.
class Planner {
 public:
  Planner(const Problem& problem, Variant variant, Plan& plan)
      : p_(problem),
        variant_(variant),
        plan_(plan),
        defines_(IsFloat(problem.x.type) ? TypeDefines(problem, plan) : " -DINTEGER") {}

  std::string OnBuffers(const Linear& op) {
    const bool matrices = p_.op == OpKind::kFullyConnected || p_.op == OpKind::kMatmul;
    if (matrices) return Taps(op) == 1 && op.window.pixels <= 4 ? Gemv(op) : Gemm(op);
    if (p_.sparse > 0 && p_.w.constant && IsFloat(p_.w.type) && op.slices == 1) return Sparse(op);
    const bool narrow = op.filters.value <= 4 && op.channels * Taps(op) <= 512;
    return narrow || (op.slices > 1 && op.channels == 1) || Taps(op) == 0 ? Direct(op) : Gemm(op);
  }

  std::string OnImages(Linear op) {
    const bool depthwise = op.channels == 1 && op.filters.value == 1;
    const ChannelGroups inputs =
        depthwise ? ChannelGroups{1, op.slices} : ChannelGroups{op.slices, op.channels};
    const ChannelGroups outputs = depthwise ? inputs : ChannelGroups{op.slices, op.filters.value};
    PlanToImage(op.x, op.window, inputs, op.x_zero_point, plan_);
    Pack(op, outputs.groups, outputs.channels, depthwise ? 1 : RoundUp(op.channels, 4), 1);
    const DirectArguments arguments{op, SitesOf(op.window, outputs.groups * op.packed.pitch.value)};
    plan_
        .Run({"images/images.cl", "convolve_image", IsFloat(p_.x.type) ? "" : defines_}, arguments,
             GroupsFor(arguments.sites.count))
        .images = Images::kBoth;
    PlanFromImage(op.y, op.window, outputs, plan_);
    return depthwise ? "image depthwise" : "image direct";
  }

 private:
  void Pack(Linear& op, int64_t matrices, int64_t columns, int64_t depth, int64_t row_step) {
    // Weight-only weights are expanded for each run, as an engine that keeps them small must.
    const bool once = p_.w.constant && IsFloat(p_.w.type) == IsFloat(p_.x.type);
    const Region::Role role = once ? Region::Role::kKept : Region::Role::kScratch;
    op.packed = AddPacked(role, {matrices, Taps(op), depth, columns}, row_step, plan_);
    if (Taps(op) == 0) return;
    plan_.Run({"linear/direct.cl", "pack_weights", defines_}, op, GroupsFor(op.packed.count))
        .prepares = once;
  }

  std::string Direct(Linear op) {
    const bool depthwise = op.channels == 1 && op.filters.value == 1;
    const int64_t filters = p_.y.shape[1];
    // Here a quad runs across groups.
    op.x.quads = depthwise && ViewOf(p_.x, op.x.data).quads;
    op.y.quads = ViewOf(p_.y, op.y.data).quads;
    Pack(op, 1, filters, op.channels, 1);
    const DirectArguments arguments{op, SitesOf(op.window, filters)};
    plan_.Run({"linear/direct.cl", "direct", defines_}, arguments,
              GroupsFor(arguments.sites.count));
    return depthwise ? "depthwise" : "direct";
  }

  std::string Gemv(Linear op) {
    const bool along_channels = op.w.channel == 1;
    op.w.quads = along_channels && op.channels % 4 == 0 && IsFloat(p_.w.type);
    // Interleaved teams read rows of w, and eight of them fill a memory sector.
    const int64_t most_lanes = along_channels ? kGroupSize : kGroupSize / 8;
    const Team team = TeamOf(std::min<int64_t>(op.channels / 16, most_lanes), !along_channels);
    const int outputs = Narrow(int64_t{op.slices} * op.window.pixels * op.filters.value);
    plan_.Run({"linear/direct.cl", "gemv", defines_}, GemvArguments{op, team},
              GroupsFor(outputs, team));
    return "gemv";
  }

  std::string Gemm(Linear op) {
    const int64_t matrices = p_.op == OpKind::kMatmul ? p_.w.Count() / op.w.matrix : op.slices;
    Pack(op, matrices, op.filters.value, RoundUp(op.channels, 4), kLongestStep);
    return PlanGemm(op,
                    {.defines = defines_,
                     .all_f32 = p_.x.type == Type::kF32 && p_.w.type == Type::kF32,
                     .forces_large_tile = variant_ == Variant::kLargeTile,
                     .pixel_quads = HasPixelQuads(op)},
                    plan_);
  }

  bool HasPixelQuads(const Linear& op) const {
    const int64_t plane = int64_t{op.window.out_height.value} * op.window.out_width.value;
    return p_.y.layout == Layout::kNchw && op.y.channel == plane && plane % 4 == 0;
  }

  std::string Sparse(Linear op) {
    const int height = p_.sparse % 4 == 0 ? 4 : 1;
    const size_t bytes = p_.w.type == Type::kF32 ? 4 : 2;
    std::vector<int> starts = {0};
    std::vector<std::array<int, 4>> taps;
    std::vector<std::byte> values;
    for (int first = 0; first < op.filters.value; first += height) {
      for (int64_t step = 0; step < op.channels * Taps(op); ++step) {
        const int64_t channel = step / Taps(op);
        const int64_t row = step % Taps(op) / op.window.width;
        const int64_t column = step % op.window.width;
        std::array<std::byte, 16> block{};
        for (int i = 0; i < std::min(height, op.filters.value - first); ++i) {
          const int64_t at = (first + i) * op.w.filter + channel * op.w.channel + row * op.w.row +
                             column * op.w.column;
          std::copy_n(p_.w.As<std::byte>() + at * bytes, bytes, &block[i * bytes]);
        }
        if (block == std::array<std::byte, 16>{}) continue;
        values.insert(values.end(), block.begin(), block.begin() + 4 * bytes);
        const int64_t down = row * op.window.dilation_y;
        const int64_t across = column * op.window.dilation_x;
        const int64_t lanes = int64_t{1} << op.x.block_shift;
        const int64_t at = channel / lanes * op.x.channel + channel % lanes;
        taps.push_back(
            {Narrow(at + down * op.x.row + across * op.x.column), Narrow(down), Narrow(across)});
      }
      starts.push_back(Narrow(std::ssize(taps)));
    }
    op.y.quads = op.y.quads && height == 4;
    const int64_t pixel_quads = CeilDiv(op.window.pixels, 4);
    const SparseArguments arguments{.op = op,
                                    .starts = plan_.Table(starts, Type::kS32, "the sparse rows"),
                                    .taps = plan_.Table(taps, Type::kS32, "the sparse taps"),
                                    .values = plan_.Table(values, p_.w.type, "the sparse weights"),
                                    .height = height,
                                    .pixel_quads = DivideBy(pixel_quads),
                                    .count = Narrow((std::ssize(starts) - 1) * pixel_quads)};
    plan_.Run({"linear/direct.cl", "sparse", defines_}, arguments, GroupsFor(arguments.count));
    return height == 4 ? "sparse 4x1" : "sparse 1x1";
  }

  const Problem& p_;
  Variant variant_;
  Plan& plan_;
  std::string defines_;
};

}  // namespace

void PlanLinear(const Problem& problem, Variant variant, Plan& plan) {
  Planner planner(problem, variant, plan);
  for (const Linear& op : Lower(problem, plan)) {
    const std::string chosen =
        variant == Variant::kImage ? planner.OnImages(op) : planner.OnBuffers(op);
    if (plan.implementation.empty() || Taps(op) > 0) plan.implementation = chosen;
  }
  if (!IsFloat(problem.x.type)) {
    plan.implementation += " int8";
  } else if (!IsFloat(problem.w.type)) {
    plan.implementation += " weight-only";
  }
}

}  // namespace opcert::kernels::opencl
