// top_k, as passes that each leave fewer and longer sorted lists.
#include <algorithm>

#include "kernels/opencl/planners.h"
#include "kernels/opencl/selection/arguments.h"
#include "kernels/opencl/shared/geometry.h"

namespace opcert::kernels::opencl {

void PlanRequest(const TopK& op, Plan& plan) {
  constexpr int64_t kMergedLists = 16;
  const int64_t runs = op.runs.outer * op.runs.inner;
  SelectionArguments a{.x = plan.Input(op.x, "x"),
                       .values = plan.Output(op.values, "values"),
                       .indices = plan.Output(op.indices, "indices"),
                       .inner = DivideBy(op.runs.inner),
                       .runs = Narrow(runs),
                       .length = Narrow(op.runs.length),
                       .kept = 1,
                       .survivors = Narrow(op.runs.length),
                       .largest = op.largest};
  const bool shortlists = op.k <= kLongestShortlist && op.runs.length > kGroupSize;
  const std::string defines = NumberDefines(op.x.type);
  do {
    const int64_t candidates = a.survivors;
    const int64_t block =
        std::min(shortlists ? int64_t{kShortlistTile} : kMergedLists * a.kept, candidates);
    const int64_t lists = CeilDiv(candidates, block);
    a.from = a.to;
    a.sorted = DivideBy(a.kept);
    a.candidates = DivideBy(candidates);
    a.block = DivideBy(block);
    a.lists = DivideBy(lists);
    a.kept = Narrow(std::min(op.k, block));
    a.survivors =
        Narrow((lists - 1) * a.kept + std::min<int64_t>(a.kept, candidates - (lists - 1) * block));
    a.to = lists > 1 ? plan.Temporary(Region::Role::kScratch, runs * a.survivors, "the candidates",
                                      Type::kS32)
                     : Ref{};
    if (shortlists) {
      const std::string fixed = plan.Fixing(runs * candidates, {OPCERT_FIX(a.x.type)});
      plan.Run({"selection/top_k.cl", "shortlist", defines, fixed}, a, runs * lists);
    } else {
      plan.Run({"selection/top_k.cl", "merge_lists", defines}, a, GroupsFor(runs * candidates));
    }
  } while (a.to.at);
  plan.implementation = shortlists ? "shortlists" : "merged lists";
}

}  // namespace opcert::kernels::opencl
