#include "reference/input_error.h"
#include "reference/ops/linear/linear_program.h"

namespace opcert {
namespace {

// One operand, seen as a stack of matrices with a free axis (M or N) and the reduced one.
struct Matrices {
  Matrices(const Shape& of, bool reduced_last)
      : batch(of.begin(), of.end() - 2),
        reduced_axis(of.size() - (reduced_last ? 1 : 2)),
        free(of[of.size() - (reduced_last ? 2 : 1)]),
        reduced(of[reduced_axis]) {}

  int64_t BatchSize(size_t from_end) const {
    return from_end < batch.size() ? batch[batch.size() - 1 - from_end] : 1;
  }

  Shape batch;
  size_t reduced_axis;
  int64_t free, reduced;
};

Matrices Left(const Params& params) { return {params.Ints("x"), !params.Int("transpose_x")}; }
Matrices Right(const Params& params) { return {params.Ints("w"), params.Int("transpose_w") != 0}; }

Signature DescribeMatmul(const Params& params) {
  Signature signature;
  signature.RequireShape(params, "x", 2, 5);
  signature.RequireShape(params, "w", 2, 5);
  const Matrices x = Left(params);
  const Matrices w = Right(params);
  if (KindOf(params) == LinearKind::kWeightOnly && !w.batch.empty()) {
    throw InputError("quantized weights need a w of 2 axes");
  }
  signature.Require(x.reduced == w.reduced, "x has the inner size {}, and w has {}", x.reduced,
                    w.reduced);
  Shape y;
  for (size_t i = std::max(x.batch.size(), w.batch.size()); i-- > 0;) {
    const int64_t a = x.BatchSize(i);
    const int64_t b = w.BatchSize(i);
    signature.Require(a == b || a == 1 || b == 1, "the batch sizes {} and {} do not broadcast", a,
                      b);
    y.push_back(std::max(a, b));
  }
  y.insert(y.end(), {x.free, w.free});
  for (const char* key : {"transpose_x", "transpose_w"}) {
    signature.attributes.emplace_back(key, params[key]);
  }
  DescribeLinear(params,
                 {.x = params.Ints("x"),
                  .x_reduced_axes = 1U << x.reduced_axis,
                  .w = params.Ints("w"),
                  .w_reduced_axes = 1U << w.reduced_axis,
                  .w_layout = Layout::kNchw,
                  .y = y,
                  .channels = w.free,
                  .reduction = x.reduced},
                 signature);
  signature.axes = MatrixAxes(y.size());
  return signature;
}

Outputs DefineMatmul(const Params& params, const Operands& in) {
  const MatMulOptions options = {.transpose_x = params.Int("transpose_x") != 0,
                                 .transpose_w = params.Int("transpose_w") != 0};
  const Value w = KindOf(params) == LinearKind::kFloat
                      ? in["w"]
                      : DequantizedWeights(params, in, options.transpose_w);
  return {MatMul(in["x"], w, options)};
}

}  // namespace

Op MatmulOp() {
  return {"matmul",
          Schema{FloatTypeKey(), ShapeKey("x"), ShapeKey("w"), FlagKey("transpose_x", false),
                 FlagKey("transpose_w", false)} +
              QuantizedWeightKeys() + Schema{WeightsKey()},
          DescribeMatmul, DefineMatmul};
}

}  // namespace opcert
