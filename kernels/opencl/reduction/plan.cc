// Reductions, searches, normalizations, softmax and running sums, all as runs that teams share.
#include <algorithm>
#include <bit>

#include "kernels/opencl/planners.h"
#include "kernels/opencl/reduction/arguments.h"
#include "kernels/opencl/shared/geometry.h"

namespace opcert::kernels::opencl {
namespace {

static_assert(kRunVariance == static_cast<int>(Reduction::Function::kVariance) &&
              kRunL2NormBySum == static_cast<int>(Reduction::Function::kL2NormBySum));

constexpr int64_t kHeld = 4 * int64_t{kHeldQuads};
// A chunk's mean is rounded and multiplied back, and its deviation added (3); then come a
// compensated sum (2) and a second team's tree (8).
constexpr int kJoiningDepth = 13;

// Interleaved teams leave at least `side_by_side` runs to a work-group.
void Divide(int64_t runs, int64_t length, bool interleaved, int64_t side_by_side, RunArguments& a) {
  // Eight lanes of quads fill a line of the cache.
  const int64_t lanes =
      std::max(CeilDiv(length, kHeld), interleaved ? 1 : std::min<int64_t>(length / 4, 8));
  a.team = TeamOf(std::min(lanes, kGroupSize / side_by_side), interleaved);
  const int64_t stride = int64_t{4} << a.team.log_lanes;
  a.held = Narrow(std::min<int64_t>(CeilDiv(length, stride), kHeldQuads));
  a.chunk_length = Narrow(a.held * stride);
  a.chunks = DivideBy(CeilDiv(length, a.chunk_length));
  a.split = a.chunks.value > 1;
  a.runs = DivideBy(runs);
  a.length = Narrow(length);
  a.divisor = static_cast<float>(length);
}

RunArguments AlongAxis(int function, Ref x, Ref y, Runs runs) {
  RunArguments a{.x = {.data = x, .image = Narrow(runs.length * runs.inner)},
                 .y = y,
                 .groups = DivideBy(runs.inner),
                 .channels = 1,
                 .plain = true,
                 .quads = runs.inner == 1 && runs.length % 4 == 0,
                 .function = function};
  const auto side_by_side = std::bit_floor<uint64_t>(std::min<int64_t>(runs.inner, 32));
  Divide(runs.outer * runs.inner, runs.length, runs.inner > 1, static_cast<int64_t>(side_by_side),
         a);
  return a;
}

RunArguments ByGroups(const Problem& p, Ref x, Ref y) {
  const int64_t channels = p.x.shape[1] / p.groups;
  const int64_t pixels = p.x.Count(2);
  RunArguments a{.x = ViewOf(p.x, x, p.groups),
                 .y = y,
                 .groups = DivideBy(p.groups),
                 .pixels = DivideBy(pixels),
                 .channels = Narrow(channels),
                 .function = kRunLayerNorm};
  const bool blocked = p.x.layout == Layout::kNc4hw4;
  a.quads = (a.x.channels_fastest || blocked ? channels : pixels) % 4 == 0;
  a.width = DivideBy(a.x.channels_fastest ? channels : blocked && a.quads ? 4 : 1);
  Divide(p.x.shape[0] * p.groups, channels * pixels, a.x.channels_fastest && p.groups > channels, 1,
         a);
  return a;
}

Type TypeOf(Ref ref) { return static_cast<Type>(ref.type); }

int64_t Chunks(const RunArguments& a) { return int64_t{a.runs.value} * a.chunks.value; }

// One team for each chunk.
void RunOnChunks(const char* file, const char* kernel, const RunArguments& a, Plan& plan) {
  const std::string fixed = plan.Fixing(
      int64_t{a.runs.value} * a.length,
      {OPCERT_FIX(a.function), OPCERT_FIX(a.x.data.type), OPCERT_FIX(a.y.type),
       OPCERT_FIX(a.gamma.type), OPCERT_FIX(a.beta.type), OPCERT_FIX(a.residual.type),
       OPCERT_FIX(a.sum.type), OPCERT_FIX(a.has_gamma), OPCERT_FIX(a.has_beta),
       OPCERT_FIX(a.has_residual), OPCERT_FIX(a.split), OPCERT_FIX(a.team.log_lanes),
       OPCERT_FIX(a.team.interleaved), OPCERT_FIX(a.held), OPCERT_FIX(a.plain), OPCERT_FIX(a.quads),
       OPCERT_FIX(a.backwards), OPCERT_FIX(a.last_of_ties), OPCERT_FIX(a.exclusive)});
  plan.Run({file, kernel, NumberDefines(TypeOf(a.x.data)), fixed}, a, GroupsFor(Chunks(a), a.team));
}

Ref ForEachChunk(const RunArguments& a, const char* name, Plan& plan) {
  const bool floats = IsFloat(TypeOf(a.x.data));
  return plan.Temporary(Region::Role::kScratch, Chunks(a), name, floats ? Type::kF32 : Type::kS64);
}

void ReduceChunks(RunArguments& a, Plan& plan) {
  if (a.split) {
    a.firsts = ForEachChunk(a, "the chunks' first statistics", plan);
    a.seconds = ForEachChunk(a, "the chunks' second statistics", plan);
  }
  RunOnChunks("reduction/runs.cl", "reduce_chunks", a, plan);
}

void Reduce(RunArguments a, Plan& plan) {
  ReduceChunks(a, plan);
  plan.implementation = a.split ? "tree over chunks" : "tree in registers";
  plan.sum_depth = a.chunk_length > 4096 ? 13 : 12;
  if (!a.split) return;
  const bool maps = a.function >= kRunLogSoftmax && a.function <= kRunSoftmax;
  if (maps) {
    a.totals =
        plan.Temporary(Region::Role::kScratch, 2 * int64_t{a.runs.value}, "the runs' statistics");
  }
  RunArguments join = a;
  join.team = TeamOf(a.chunks.value, false);
  plan.Run({"reduction/runs.cl", "join_chunks", NumberDefines(TypeOf(a.x.data))}, join,
           GroupsFor(a.runs.value, join.team));
  if (maps) RunOnChunks("reduction/runs.cl", "map_chunks", a, plan);
  plan.sum_depth += kJoiningDepth;
  plan.online_softmax =
      a.function == kRunSoftmax || a.function == kRunLogSoftmax || a.function == kRunLogSumExp;
}

// What precedes each chunk is itself a running sum, of the chunks' totals.
void Scan(RunArguments a, Plan& plan) {
  if (a.split) {
    ReduceChunks(a, plan);
    a.totals = ForEachChunk(a, "the sums before each chunk", plan);
    RunArguments totals =
        AlongAxis(kRunSum, a.seconds, a.totals, {a.runs.value, a.chunks.value, 1});
    totals.exclusive = true;
    Scan(totals, plan);
  }
  RunOnChunks("reduction/scan.cl", "scan_chunks", a, plan);
  plan.implementation = a.split ? "scan over chunks" : "scan in registers";
}

RunArguments AlongAxis(int function, const Tensor& x, const Tensor& y, Runs runs, Plan& plan) {
  const Ref input = plan.Input(x, "x");
  return AlongAxis(function, input, plan.Output(y, "y"), runs);
}

RunArguments RunsOf(const Problem& p, Plan& plan) {
  if (p.op == OpKind::kGroupNorm) {
    const Ref x = plan.Input(p.x, "x");
    return ByGroups(p, x, plan.Output(p.y, "y"));
  }
  const size_t axis = p.op == OpKind::kAddRmsNorm ? p.x.shape.size() - 1 : p.axis;
  if (p.op == OpKind::kSoftmax) {
    return AlongAxis(kRunSoftmax, p.x, p.y,
                     {p.x.Count(0, axis), p.x.shape[axis], p.x.Count(axis + 1)}, plan);
  }
  return AlongAxis(p.op == OpKind::kLayerNorm ? kRunLayerNorm : kRunRmsNorm, p.x, p.y,
                   {p.x.Count(0, axis), p.x.Count(axis), 1}, plan);
}

}  // namespace

void PlanRuns(const Problem& p, Plan& plan) {
  RunArguments a = RunsOf(p, plan);
  a.gamma = plan.Input(p.gamma, "gamma");
  a.beta = plan.Input(p.beta, "beta");
  a.residual = plan.Input(p.residual, "residual");
  a.sum = plan.Output(p.sum, "sum");
  a.has_gamma = a.gamma.at != 0;
  a.has_beta = a.beta.at != 0;
  a.has_residual = a.residual.at != 0;
  a.eps = p.eps;
  Reduce(a, plan);
}

void PlanRequest(const Reduction& op, Plan& plan) {
  RunArguments a = AlongAxis(static_cast<int>(op.function), op.x, op.y, op.runs, plan);
  a.divisor = static_cast<float>(op.runs.length - op.correction);
  a.eps = op.eps;
  Reduce(a, plan);
}

void PlanRequest(const ArgExtreme& op, Plan& plan) {
  RunArguments a = AlongAxis(op.largest ? kRunArgMax : kRunArgMin, op.x, op.index, op.runs, plan);
  a.last_of_ties = op.last_of_ties;
  Reduce(a, plan);
}

void PlanRequest(const Cumsum& op, Plan& plan) {
  RunArguments a = AlongAxis(kRunSum, op.x, op.y, op.runs, plan);
  a.backwards = op.reverse;
  a.exclusive = op.exclusive;
  Scan(a, plan);
}

}  // namespace opcert::kernels::opencl
