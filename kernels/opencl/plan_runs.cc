// Normalizations and softmax, each restated as a group norm's runs.
#include "kernels/opencl/geometry.h"
#include "kernels/opencl/planners.h"

namespace opcert::kernels::opencl {
namespace {

constexpr int64_t kHeld = 4 * kHeldQuads;
// Four levels in registers and eight across a work-group.
constexpr int kChunkDepth = 12;
// A chunk's mean is rounded and multiplied back, and its deviation added (3); then come a
// compensated sum (2) and a second work-group's tree (8).
constexpr int kJoinedDepth = kChunkDepth + 13;

struct Shape {
  int64_t images, groups, channels, pixels;  // Channels are those of one group.
  int64_t width;
};

Shape ShapeGroupNorm(const Problem& p, RunArguments& a) {
  Shape shape{p.x.shape[0], p.groups, p.x.shape[1] / p.groups, p.x.Count(2), 1};
  a.x = ViewOf(p.x, a.x.data, p.groups);
  const bool aligned = shape.channels % 4 == 0;
  if (a.x.channels_fastest) {
    shape.width = shape.channels;
    a.quads = aligned;
  } else if (p.x.layout == Layout::kNc4hw4) {
    shape.width = aligned ? 4 : 1;
    a.quads = aligned;
  } else {
    a.quads = shape.pixels % 4 == 0;
  }
  return shape;
}

// A run's elements are channels, since each has parameters of its own.
Shape ShapeLayerNorm(const Problem& p, RunArguments& a) {
  const int64_t length = p.x.Count(p.axis);
  a.x = MatrixView(a.x.data, 1, length, false);
  a.quads = a.x.quads;
  return {p.x.Count(0, p.axis), 1, length, 1, length};
}

// The axis is the pixels, and each position after it a group of one channel.
Shape ShapeSoftmax(const Problem& p, RunArguments& a) {
  const int64_t length = p.x.shape[p.axis];
  const int64_t inner = p.x.Count(p.axis + 1);
  a.x = MatrixView(a.x.data, length, inner, false);
  a.quads = inner == 1 && length % 4 == 0;
  return {p.x.Count(0, p.axis), inner, 1, length, 1};
}

}  // namespace

void PlanRuns(const Problem& p, Plan& plan) {
  const bool softmax = p.op == OpKind::kSoftmax;
  RunArguments a{.x = {plan.Input(p, &Problem::x, "x")},
                 .y = plan.Output(p, &Problem::y, "y"),
                 .gamma = plan.Input(p, &Problem::gamma, "gamma"),
                 .beta = plan.Input(p, &Problem::beta, "beta"),
                 .centred = p.op != OpKind::kRmsNorm,
                 .eps = p.eps};
  const Shape shape = softmax                      ? ShapeSoftmax(p, a)
                      : p.op == OpKind::kGroupNorm ? ShapeGroupNorm(p, a)
                                                   : ShapeLayerNorm(p, a);
  a.runs = Narrow(shape.images * shape.groups);
  a.channels = Narrow(shape.channels);
  a.length = Narrow(shape.channels * shape.pixels);
  a.groups = DivideBy(shape.groups);
  a.width = DivideBy(shape.width);
  a.pixels = DivideBy(shape.pixels);
  a.chunks = DivideBy(CeilDiv(a.length, kHeld * kGroupSize));
  a.team = TeamOf(CeilDiv(a.length, kHeld), a.x.channels_fastest && shape.groups > shape.channels);

  const std::string defines = TypeDefines(p, plan) + (softmax ? " -DSOFTMAX" : "");
  if (a.chunks.value == 1) {
    plan.Run({"runs.cl", "reduce_chunks", defines}, a, GroupsFor(a.runs, a.team));
    plan.implementation = "tree in registers";
    plan.sum_depth = kChunkDepth;
    return;
  }
  const int64_t chunks = int64_t{a.runs} * a.chunks.value;
  a.partials = plan.Temporary(Region::Role::kScratch, 2 * chunks, "the chunks' statistics");
  a.totals = plan.Temporary(Region::Role::kScratch, 2 * int64_t{a.runs}, "the runs' statistics");
  plan.Run({"runs.cl", "reduce_chunks", defines}, a, chunks);
  plan.Run({"runs.cl", "join_chunks", defines}, a, a.runs);
  plan.Run({"runs.cl", "map_chunks", defines}, a, chunks);
  plan.implementation = "tree over chunks";
  plan.sum_depth = kJoinedDepth;
  plan.online_softmax = softmax;
}

}  // namespace opcert::kernels::opencl
