// quantize, dequantize and quant_params.
#include <algorithm>

#include "kernels/opencl/conversion/arguments.h"
#include "kernels/opencl/planners.h"
#include "kernels/opencl/shared/geometry.h"

namespace opcert::kernels::opencl {

void PlanConversion(const Problem& p, Plan& plan) {
  const bool quantizes = p.op == OpKind::kQuantize;
  const auto scale = quantizes ? &Problem::y_scale : &Problem::x_scale;
  const auto zero_point = quantizes ? &Problem::y_zero_point : &Problem::x_zero_point;
  const bool blocked = p.x.layout == Layout::kNc4hw4;
  const int64_t scales = (p.*scale).Count();
  // One of the two tensors has a byte for each element, padding lanes included.
  const auto count = static_cast<int64_t>(std::min(p.x.bytes, p.y.bytes));
  const ConversionArguments a{.x = plan.Input(p.x, "x"),
                              .y = plan.Output(p.y, "y"),
                              .scale = plan.Input(p.*scale, "the scales"),
                              .zero_point = plan.Input(p.*zero_point, "the zero points"),
                              .plane = DivideBy(scales > 1 ? p.x.strides[1] : 1),
                              .blocks = DivideBy(CeilDiv(scales, blocked ? 4 : 1)),
                              .block_shift = blocked ? 2 : 0,
                              .scales = Narrow(scales),
                              .count = Narrow(count)};
  plan.Run({"conversion/conversion.cl", "convert"}, a, GroupsFor(CeilDiv(count, 4)));
  plan.implementation = "elementwise";
}

void PlanRange(const Problem& p, Plan& plan) {
  RangeArguments a{.x = plan.Input(p.x, "x"),
                   .scale = plan.Output(p.y_scale, "y_scale"),
                   .zero_point = plan.Output(p.y_zero_point, "y_zero_point"),
                   .count = Narrow(p.x.Count())};
  const int64_t groups = std::min(GroupsFor(CeilDiv(a.count, 8)), 8 * plan.Device().compute_units);
  if (groups > 1) {
    a.extremes = plan.Temporary(Region::Role::kScratch, 2 * groups, "the extremes");
    plan.Run({"conversion/conversion.cl", "find_range"}, a, groups);
    a = {a.extremes, {}, a.scale, a.zero_point, Narrow(2 * groups)};
  }
  plan.Run({"conversion/conversion.cl", "find_range"}, a, 1);
  plan.implementation = groups > 1 ? "range in two passes" : "range";
}

}  // namespace opcert::kernels::opencl
