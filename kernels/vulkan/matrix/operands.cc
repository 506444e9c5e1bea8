#include "kernels/vulkan/matrix/operands.h"

#include <map>

namespace opcert::kernels::vulkan {
namespace {

// Where the jobs describe one of the two operands.
struct Side {
  bool weights;
  int Job::*start;
  int Tap::*offset;
  int LinearParams::*line_stride;
};

int FetchOf(const Jobs& all, const Side& side, int lines) {
  const int depth = all.jobs[0].depth;
  const int line_stride = all.params.*side.line_stride;
  const int64_t tap_stride = all.taps[1].*side.offset;
  for (int k = 0; k < depth; ++k) {
    if (all.taps[k].*side.offset != k * tap_stride) return kGather;
  }
  for (const Job& job : all.jobs) {
    if (job.*side.start % 8 != 0) return kGather;
  }
  if (tap_stride == 1 && (line_stride | depth) % 8 == 0) return kTapQuads;
  return depth > 1 && line_stride == 1 && (tap_stride | lines) % 8 == 0 ? kLineQuads : kGather;
}

Operand Align(Planning& planning, Jobs& all, const Side& side, int lines) {
  const Problem& p = planning.problem;
  Plan& plan = planning.plan;
  const Tensor& tensor = side.weights ? p.w : p.x;
  const RegionId source = plan.Input(tensor);
  const int fetch = tensor.type == p.x.type ? FetchOf(all, side, lines) : kGather;
  if (fetch != kGather) return {source, fetch, false};

  // A matrix that is broadcast is copied once.
  const int64_t octets = CeilDiv(all.jobs[0].depth, 8);
  std::vector<Job> distinct;
  std::map<int, int> copies;
  for (Job& job : all.jobs) {
    const auto [copy, is_new] =
        copies.emplace(job.*side.start, Index(std::ssize(distinct) * lines * octets * 8));
    if (is_new) distinct.push_back(job);
    job.*side.start = copy->second;
  }
  LinearParams params = all.params;
  params.jobs = Index(std::ssize(distinct));
  params.row_tiles = lines;
  params.column_tiles = Index(octets);
  params.splits = 1;
  params.split_depth = all.jobs[0].depth;
  const bool quantized = !IsFloat(tensor.type);
  const int64_t count = std::ssize(distinct) * lines * octets;
  const RegionId copy = plan.Written(sizeof(uint16_t) * Index(8 * count));
  plan.Add(
      {"align_operand",
       planning.wanted,
       {kThreads, quantized ? kQuantizedWeights : kDecodedLoads, kGather, kGather, side.weights}},
      GroupsFor(count), params, copy,
      {source, source, kNoRegion, plan.Table(distinct), plan.Table(all.taps),
       quantized ? plan.Table(WeightScales(p)) : kNoRegion});
  all.params.*side.line_stride = Index(8 * octets);
  all.taps[1].*side.offset = 1;
  return {copy, kTapQuads, true};
}

}  // namespace

Operand AlignInputs(Planning& planning, Jobs& all) {
  return Align(planning, all, {false, &Job::x, &Tap::x, &LinearParams::x_image}, all.params.images);
}

Operand AlignWeights(Planning& planning, Jobs& all) {
  return Align(planning, all, {true, &Job::w, &Tap::w, &LinearParams::w_column},
               all.jobs[0].columns);
}

}  // namespace opcert::kernels::vulkan
