#include "reference/input_error.h"
#include "reference/ops/linear/linear_expectation.h"

namespace opcert {
namespace {

// One operand, seen as a stack of matrices with a free axis (M or N) and the reduced one.
struct Operand {
  Operand(const Shape& of, bool reduced_last)
      : batch(of.begin(), of.end() - 2),
        reduced_axis(of.size() - (reduced_last ? 1 : 2)),
        free(of[of.size() - (reduced_last ? 2 : 1)]),
        reduced(of[reduced_axis]),
        free_stride(reduced_last ? reduced : 1),
        reduced_stride(reduced_last ? 1 : free) {}

  int64_t BatchSize(size_t from_end) const {
    return from_end < batch.size() ? batch[batch.size() - 1 - from_end] : 1;
  }

  // Where the matrix starts that broadcasts to these coordinates of the output's batch.
  int64_t Start(const Shape& at) const {
    int64_t matrix = 0;
    for (size_t axis = 0; axis < batch.size(); ++axis) {
      matrix = matrix * batch[axis] + at[at.size() - batch.size() + axis] % batch[axis];
    }
    return matrix * free * reduced;
  }

  Shape batch;
  size_t reduced_axis;
  int64_t free, reduced, free_stride, reduced_stride;
};

Operand Left(const Params& params) { return {params.Ints("x"), !params.Int("transpose_x")}; }
Operand Right(const Params& params) { return {params.Ints("w"), params.Int("transpose_w") != 0}; }

Signature Describe(const Params& params) {
  Signature signature;
  signature.RequireShape(params, "x", 2, 5);
  signature.RequireShape(params, "w", 2, 5);
  const Operand x = Left(params);
  const Operand w = Right(params);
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

struct Geometry {
  Geometry(const Params& params, const Signature& signature) : x(Left(params)), w(Right(params)) {
    const Shape& y = signature.outputs[0].shape;
    const Shape batch(y.begin(), y.end() - 2);
    for (int64_t i = 0; i < ElementCount(batch); ++i) {
      const Shape at = Coordinates(batch, i);
      matrices.push_back({x.Start(at), w.Start(at), i * x.free * w.free});
    }
  }

  int64_t Channel(int64_t output) const { return output % w.free; }

  template <class Visit>
  void ForEachTerm(int64_t output, Visit visit) const {
    const Contraction::Start& matrix = matrices[output / w.free / x.free];
    const int64_t row = matrix.x + output / w.free % x.free * x.free_stride;
    const int64_t column = matrix.w + Channel(output) * w.free_stride;
    for (int64_t k = 0; k < x.reduced; ++k) {
      visit(row + k * x.reduced_stride, column + k * w.reduced_stride);
    }
  }

  std::optional<Contraction> AsContraction() const {
    const auto side = [](const Operand& o, int64_t output_stride) -> Contraction::Side {
      return {Multiples(o.free, o.free_stride), Multiples(o.reduced, o.reduced_stride),
              Multiples(o.free, output_stride)};
    };
    return Contraction{side(x, w.free), side(w, 1), matrices};
  }

  Operand x, w;
  std::vector<Contraction::Start> matrices;
};

}  // namespace

Op MatmulOp() {
  return {"matmul",
          Schema{FloatTypeKey(), ShapeKey("x"), ShapeKey("w"), FlagKey("transpose_x", false),
                 FlagKey("transpose_w", false)} +
              QuantizedWeightKeys() + Schema{WeightsKey()},
          Describe, Expect<LinearOracle<Geometry>>};
}

}  // namespace opcert
