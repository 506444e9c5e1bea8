// Products with weights in GGUF blocks or fp8.
#include <limits>

#include "kernels/opencl/linear/gemm.h"
#include "kernels/opencl/planners.h"
#include "kernels/opencl/quantized/arguments.h"
#include "kernels/opencl/shared/geometry.h"

namespace opcert::kernels::opencl {
namespace {

constexpr const char* kProgram = "quantized/products.cl";
// Up to here, reading the small weights again costs less than expanding them.
constexpr int64_t kMostVectors = 32;

struct Format {
  int block_bytes;
  int code_words;  // Of a unit.
  bool blocks = true, superblocks = false;
};

Format BlockFormat(Type type) {
  switch (type) {
    case Type::kQ4_0:
      return {18, 4};
    case Type::kQ8_0:
      return {34, 8};
    case Type::kQ4K:
      return {144, 4, true, true};
    case Type::kQ6K:
      return {210, 6, true, true};
    default:
      throw Unsupported("GGUF types other than q4_0, q8_0, q4_k and q6_k");
  }
}

void Repack(QuantizedArguments& a, Format format, bool once, Plan& plan) {
  const auto words = [&](int64_t count, const char* name) {
    return plan.Temporary(once ? Region::Role::kKept : Region::Role::kScratch, count, name);
  };
  const int64_t units = CeilDiv(a.depth, kUnitLength);
  const int64_t slots = RoundUp(a.rows, kTileRows) * units;
  a.units = DivideBy(units);
  a.slots = Narrow(slots);
  a.block_bytes = format.block_bytes;
  a.codes = words(4 * slots, "the repacked codes");
  if (format.code_words > 4)
    a.more_codes = words((format.code_words - 4) * slots, "the further repacked codes");
  if (format.blocks) a.factors = words(slots / 2, "the repacked factors");
  if (format.superblocks) a.scales = words(slots / 4, "the repacked scales");
  plan.Run({kProgram, "repack"}, a, GroupsFor(slots)).prepares = once;
}

void MultiplyVectors(QuantizedArguments a, Plan& plan) {
  a.passes = DivideBy(CeilDiv(a.tokens, kMostTokens));
  a.tokens_each = Narrow(CeilDiv(a.tokens, a.passes.value));
  a.whole = a.depth % kUnitLength == 0;
  const std::string fixed = plan.Fixing(
      int64_t{a.rows} * a.depth, {OPCERT_FIX(a.w.type), OPCERT_FIX(a.x.type), OPCERT_FIX(a.y.type),
                                  OPCERT_FIX(a.tokens_each), OPCERT_FIX(a.whole)});
  plan.Run({kProgram, "multiply_vectors", "", fixed}, a,
           CeilDiv(a.rows, kTileRows) * a.passes.value);
  plan.implementation = "gemv repacked";
}

// The weights are expanded for each run, as an engine that keeps them small must.
void MultiplyMatrices(QuantizedArguments a, Plan& plan) {
  const Linear op{.x = MatrixView(a.x, a.tokens, a.depth, false),
                  .y = MatrixView(a.y, a.tokens, a.rows, false),
                  .window = RowWindow(1, a.tokens, 1),
                  .packed = AddPacked(Region::Role::kScratch, {1, 1, RoundUp(a.depth, 4), a.rows},
                                      kLongestStep, plan),
                  .bias = a.bias,
                  .slices = 1,
                  .channels = a.depth,
                  .filters = DivideBy(a.rows),
                  .low = -std::numeric_limits<float>::infinity(),
                  .high = std::numeric_limits<float>::infinity()};
  a.expanded = op.packed.data;
  a.pitch = op.packed.pitch.value;
  a.expanded_depth = op.packed.rows.value;
  plan.Run({kProgram, "expand", "", plan.Fixing(op.packed.count, {OPCERT_FIX(a.w.type)})}, a,
           GroupsFor(a.slots));
  const bool f32 = a.x.type == kTypeF32;
  plan.implementation =
      PlanGemm(op, {.defines = TypeDefines(f32, plan), .all_f32 = f32}, plan) + " weight-only";
}

void PlanProduct(QuantizedArguments a, const Tensor& x, const Tensor& w, const Tensor& y,
                 Format format, Plan& plan) {
  a.w = plan.Input(w, "w");
  a.x = plan.Input(x, "x");
  a.y = plan.Output(y, "y");
  a.tokens = Narrow(x.shape[0]);
  a.depth = Narrow(x.shape[1]);
  a.rows = Narrow(w.shape[0]);
  Repack(a, format, w.constant, plan);
  if (a.tokens <= kMostVectors) {
    MultiplyVectors(a, plan);
  } else {
    MultiplyMatrices(a, plan);
  }
}

}  // namespace

void PlanRequest(const BlockProduct& op, Plan& plan) {
  PlanProduct({}, op.x, op.w, op.y, BlockFormat(op.w.type), plan);
}

void PlanRequest(const Fp8Product& op, Plan& plan) {
  using enum Fp8Product::Scaling;
  const int64_t rows_per_scale = op.scaling == kRow     ? 1
                                 : op.scaling == kBlock ? 128
                                                        : op.w.shape[0];
  PlanProduct({.bias = plan.Input(op.bias, "bias"),
               .scales = plan.Input(op.w_scale, "w_scale"),
               .rows_per_scale = DivideBy(rows_per_scale),
               .scales_per_row = Narrow(op.w_scale.shape[1])},
              op.x, op.w, op.y, {Narrow(op.w.shape[1]), 8, false}, plan);
}

}  // namespace opcert::kernels::opencl
