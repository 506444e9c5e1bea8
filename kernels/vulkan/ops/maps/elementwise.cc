// Plans elementwise.comp for the elementwise ops, the activations and bias_gelu.
#include "kernels/common/walk.h"
#include "kernels/vulkan/ops/ops.h"
#include "kernels/vulkan/shaders/maps/interface.h"

namespace opcert::kernels::vulkan {
namespace {

using Function = Elementwise::Function;
static_assert(static_cast<int>(Function::kAdd) == kMapAdd);
static_assert(static_cast<int>(Function::kClamp) == kMapClamp);

// What a thread reads of an input of a large tensor before it waits.
constexpr int kBytesInFlight = 16;

bool FitsQuads(Type type) { return ElementBits(type) >= 8 && ElementBits(type) <= 32; }

// `stride_of` gives a tensor's stride along an axis.
template <class StrideOf>
bool WalksInQuads(const std::vector<WalkAxis>& axes, Type type, StrideOf stride_of) {
  const auto aligned = [&](const WalkAxis& axis) { return stride_of(axis) % 4 == 0; };
  return FitsQuads(type) && stride_of(axes.back()) == 1 &&
         std::all_of(axes.begin(), axes.end() - 1, aligned);
}

MapParams MapGeometry(const Elementwise& op, const std::vector<WalkAxis>& axes) {
  if (std::ssize(axes) > kMostAxes) throw Unsupported("a tensor has over 8 axes");
  MapParams params{.rank = Index(std::ssize(axes)),
                   .count = Index(op.y.Count()),
                   .a_type = Code(op.inputs.front().type),
                   .type = Code(op.inputs.back().type),
                   .y_type = Code(op.y.type),
                   .alpha = op.alpha};
  for (int i = 0; i < params.rank; ++i) {
    const WalkAxis& axis = axes[params.rank - 1 - i];
    params.axes[i] = {DivisorOf(axis.size), Index(axis.strides[0]), Index(axis.strides[1]),
                      Index(axis.strides[2]), Index(axis.y_stride)};
  }
  return params;
}

// `op` gives only shapes and types, so it need not outlive the plan as `y` must.
void AddMap(Plan& plan, int function, const Elementwise& op, std::vector<RegionId> inputs,
            const Tensor& y) {
  const std::vector<WalkAxis> axes = Walk(op);
  MapParams params = MapGeometry(op, axes);
  params.function = function;
  bool vector = axes.back().size % 4 == 0 &&
                WalksInQuads(axes, y.type, [](const WalkAxis& axis) { return axis.y_stride; });
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    const Tensor& input = op.inputs[i];
    RequireIndexable(input);
    const auto stride_of = [&](const WalkAxis& axis) { return axis.strides[i]; };
    const bool repeats = stride_of(axes.back()) == 0 && FitsQuads(input.type);
    params.repeats |= static_cast<int>(repeats) << i;
    vector = vector && (repeats || WalksInQuads(axes, input.type, stride_of));
  }
  RequireIndexable(y);
  const bool has_gaps = std::cmp_greater(y.bytes, CeilDiv(y.Count() * ElementBits(y.type), 8));
  params.packs = !has_gaps && FitsQuads(y.type);

  const Type type = op.inputs.back().type;
  const bool integer = type >= Type::kU8 && type <= Type::kS64;
  Kernel kernel{"elementwise",
                integer ? Flavour::kInteger : Flavour::kPlain,
                {kFewThreads, kDecodedLoads, vector}};
  int quads = 1;
  if (IsLarge(params.count)) {
    quads = vector ? 2 * kBytesInFlight / ElementBits(type) : 1;
    kernel.constants = {kThreads,    kDecodedLoads, vector,      quads,         function,
                        params.rank, params.a_type, params.type, params.y_type, params.repeats};
  }
  plan.implementation = vector ? "elementwise_vec4" : "elementwise";
  const int64_t groups = CeilDiv(params.count, int64_t{4} * quads * kernel.constants[0]);
  plan.Add(kernel, groups, params, has_gaps ? plan.Updated(y, y) : plan.Output(y),
           std::move(inputs));
}

}  // namespace

Plan PlanRequest(const Elementwise& op) {
  Plan plan;
  std::vector<RegionId> inputs;
  inputs.reserve(op.inputs.size());
  for (const Tensor& input : op.inputs) inputs.push_back(plan.Input(input));
  AddMap(plan, static_cast<int>(op.function), op, std::move(inputs), op.y);
  if (op.function == Function::kPow) plan.declarations.emplace_back("math", "library");
  if (op.function == Function::kCast) plan.declarations.emplace_back("overflow", "saturate");
  return plan;
}

void PlanBiasGelu(Planning& planning) {
  const Problem& p = planning.problem;
  Plan& plan = planning.plan;
  AddMap(plan, kMapBiasGelu, {.inputs = {p.x, p.bias}, .y = p.y},
         {plan.Input(p.x), plan.Input(p.bias)}, p.y);
}

}  // namespace opcert::kernels::vulkan
