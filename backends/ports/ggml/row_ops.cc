// The ops that ggml does along rows: norms, reductions and selection.
#include "backends/ports/ggml/ops.h"

namespace opcert::port::ggml {
namespace {

int64_t InnerSize(const Call& call) { return Extent(call.X(), Axis(call) + 1, call.X().rank); }

}  // namespace

Tensor AxisToRows(Graph& g, const Call& call, const opcert_tensor& input) {
  const int32_t axis = Axis(call);
  if (axis == input.rank - 1) return g.Rows(input);
  Tensor planes = ggml_reshape_3d(g, g.Dense(input), InnerSize(call), input.shape[axis],
                                  Extent(input, 0, axis));
  return ggml_cont(g, ggml_transpose(g, planes));
}

Tensor RowsToAxis(Graph& g, const Call& call, Tensor rows) {
  const int64_t inner = InnerSize(call);
  if (inner == 1) return rows;
  return ggml_transpose(g, ggml_reshape_3d(g, rows, rows->ne[0], inner, ggml_nrows(rows) / inner));
}

// ggml takes each row's distribution of labels, gives the mean, and ignores no row.
Tensor CrossEntropy(Graph& g, const Call& call, Tensor logits) {
  const opcert_tensor& target = g.Values(call["target"]);
  const int64_t n = logits->ne[0];
  const double smoothing = call.Real("label_smoothing");
  std::vector<int32_t> rows;
  std::vector<float> labels;
  for (int32_t row = 0; row < logits->ne[1]; ++row) {
    const auto label = static_cast<int64_t>(opcert_load(&target, row));
    if (label == call.Int("ignore_index")) continue;
    rows.push_back(row);
    for (int64_t i = 0; i < n; ++i) {
      labels.push_back(static_cast<float>(smoothing / static_cast<double>(n) +
                                          (i == label ? 1 - smoothing : 0)));
    }
  }
  const int64_t count = std::ssize(rows);
  Support(count > 0, "every row is ignored");
  return ggml_cross_entropy_loss(
      g, ggml_get_rows(g, logits, g.Constant(GGML_TYPE_I32, {count, 1, 1, 1}, rows)),
      g.Constant(GGML_TYPE_F32, {n, count, 1, 1}, labels));
}

namespace {

// These kernels want all their rows one stride apart.
Tensor Matrix(Graph& g, Tensor rows) {
  if (!ggml_is_contiguous(rows)) rows = ggml_cont(g, rows);
  return ggml_reshape_2d(g, rows, rows->ne[0], ggml_nrows(rows));
}

Tensor Affine(Graph& g, const Call& call, Tensor y, const Sizes& sizes) {
  const auto parameter = [&](const char* name) {
    return ggml_reshape_4d(g, g.Dense(call[name]), sizes[0], sizes[1], sizes[2], sizes[3]);
  };
  if (call.Find("gamma")) y = ggml_mul(g, y, parameter("gamma"));
  return call.Find("beta") ? ggml_add(g, y, parameter("beta")) : y;
}

template <Tensor (*kNorm)(ggml_context*, Tensor, float)>
Tensor Norm(Graph& g, const Call& call) {
  const opcert_tensor& x = call.X();
  const int32_t axis = Axis(call);
  const int64_t n = Extent(x, axis, x.rank);
  Tensor rows =
      axis == x.rank - 1 ? g.Rows(x) : ggml_reshape_2d(g, g.Dense(x), n, Extent(x, 0, axis));
  return Affine(g, call, kNorm(g, rows, call.Real("eps")), {n, 1, 1, 1});
}

Tensor AddRmsNorm(Graph& g, const Call& call) {
  Tensor sum = ggml_add(g, g.Rows(call.X()), g.Rows(call["residual"]));
  g.Output(call, 1, sum);
  return Affine(g, call, ggml_rms_norm(g, sum, call.Real("eps")), {sum->ne[0], 1, 1, 1});
}

Tensor GroupNorm(Graph& g, const Call& call) {
  const opcert_tensor& x = call.X();
  Tensor images =
      x.rank == 4 ? g.Rows(x)
                  : ggml_reshape_4d(g, g.Dense(x), Extent(x, 2, x.rank), 1, x.shape[1], x.shape[0]);
  return Affine(g, call, ggml_group_norm(g, images, Small(call, "groups"), call.Real("eps")),
                {1, 1, x.shape[1], 1});
}

template <Tensor (*kFunction)(ggml_context*, Tensor)>
Tensor AlongAxis(Graph& g, const Call& call) {
  return RowsToAxis(g, call, kFunction(g, AxisToRows(g, call, call.X())));
}

Tensor Softmax(Graph& g, const Call& call) {
  return RowsToAxis(g, call, ggml_soft_max(g, Matrix(g, AxisToRows(g, call, call.X()))));
}

Tensor L2Norm(Graph& g, const Call& call) {
  return RowsToAxis(g, call, ggml_l2_norm(g, AxisToRows(g, call, call.X()), call.Real("eps")));
}

Tensor Loss(Graph& g, const Call& call) { return CrossEntropy(g, call, g.Dense(call.X())); }

Tensor Argmax(Graph& g, const Call& call) {
  return ggml_argmax(g, Matrix(g, AxisToRows(g, call, call.X())));
}

// ggml gives positions, and llama.cpp fetches their values in this way.
Tensor ValuesAndIndices(Graph& g, const Call& call, Tensor rows, Tensor indices) {
  g.Output(call, 1, RowsToAxis(g, call, indices));
  Tensor values = ggml_get_rows(g, ggml_reshape_3d(g, rows, 1, rows->ne[0], rows->ne[1]), indices);
  return RowsToAxis(g, call, ggml_reshape(g, values, indices));
}

Tensor TopK(Graph& g, const Call& call) {
  Tensor rows = Matrix(g, AxisToRows(g, call, call.X()));
  const int k = Small(call, "k");
  return ValuesAndIndices(
      g, call, rows,
      call.Int("sorted") ? ggml_cont(g, ggml_argsort_top_k(g, rows, k)) : ggml_top_k(g, rows, k));
}

Tensor Sort(Graph& g, const Call& call) {
  Tensor rows = Matrix(g, AxisToRows(g, call, call.X()));
  return ValuesAndIndices(
      g, call, rows,
      ggml_argsort(g, rows, call.Int("descending") ? GGML_SORT_ORDER_DESC : GGML_SORT_ORDER_ASC));
}

}  // namespace

std::vector<Op> RowOps() {
  const char* f32 = "type == f32";
  return {{"layer_norm", f32, Norm<ggml_norm>},
          {"rms_norm", f32, Norm<ggml_rms_norm>},
          {"add_rms_norm", f32, AddRmsNorm},
          {"group_norm", "type == f32 and layout != nc4hw4 and (layout == nchw or x.rank <= 4)",
           GroupNorm},
          {"l2_norm", "type == f32 and eps_by == max", L2Norm},
          {"softmax", f32, Softmax},
          {"sum", f32, AlongAxis<ggml_sum_rows>},
          {"mean", f32, AlongAxis<ggml_mean>},
          {"cumsum", "type == f32 and not exclusive and not reverse", AlongAxis<ggml_cumsum>},
          {"cross_entropy", "type == f32 and reduction == mean", Loss},
          {"argmax", "type == f32 and ties == any", Argmax},
          {"top_k", "type == f32 and largest and not stable", TopK},
          {"sort", "type == f32 and not stable", Sort}};
}

}  // namespace opcert::port::ggml
