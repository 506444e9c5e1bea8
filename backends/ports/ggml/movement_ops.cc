// The ops that only move elements. A view is copied when it goes to the output.
#include "backends/ports/ggml/ops.h"

namespace opcert::port::ggml {
namespace {

// The axes after `axis`, that axis, and those before it.
Tensor RoundAxis(Graph& g, const opcert_tensor& x, int32_t axis) {
  return ggml_reshape_3d(g, g.Dense(x), Extent(x, axis + 1, x.rank), x.shape[axis],
                         Extent(x, 0, axis));
}

Tensor Gather(Graph& g, const Call& call) {
  Tensor x = RoundAxis(g, call.X(), Axis(call));
  Tensor indices = g.Indices(call["indices"]);
  return ggml_get_rows(g, x, ggml_repeat_4d(g, indices, indices->ne[0], x->ne[2], 1, 1));
}

Tensor Embedding(Graph& g, const Call& call) {
  Tensor ids = g.Indices(call["ids"]);
  return ggml_get_rows(g, g.Rows(call["table"]), ggml_reshape_1d(g, ids, ggml_nelements(ids)));
}

Tensor Concat(Graph& g, const Call& call) {
  return ggml_concat(g, g.Strided(call.X()), g.Strided(call["tail"]),
                     call.X().rank - 1 - Axis(call));
}

Tensor Pad(Graph& g, const Call& call) {
  const int left = Small(call, "left");
  const int right = Small(call, "right");
  if (call.Word("mode") == "reflect") return ggml_pad_reflect_1d(g, g.Dense(call.X()), left, right);
  return (call.Word("mode") == "wrap" ? ggml_pad_ext_circular : ggml_pad_ext)(
      g, g.Strided(call.X()), left, right, Small(call, "top"), Small(call, "bottom"),
      Small(call, "front"), Small(call, "back"), 0, 0);
}

Tensor Slice(Graph& g, const Call& call) {
  const int32_t axis = Axis(call);
  Tensor x = RoundAxis(g, call.X(), axis);
  const int64_t start = call.Int("start");
  const int64_t first = std::max<int64_t>(0, start < 0 ? start + x->ne[1] : start);
  const int64_t step = std::min(call.Int("step"), x->ne[1]);
  return ggml_view_3d(g, x, x->ne[0], call.Y().shape[axis], x->ne[2], x->nb[1] * step, x->nb[2],
                      x->nb[1] * first);
}

// ggml says where each axis goes, and the op where each comes from.
Tensor Transpose(Graph& g, const Call& call) {
  std::array<int, 4> to{};
  for (int i = 0; i < 4; ++i) to.at(3 - call.Int("perm", i)) = 3 - i;
  return ggml_permute(g, g.Strided(call.X()), to[0], to[1], to[2], to[3]);
}

Tensor Copy(Graph& g, const Call& call) { return g.Strided(call.X()); }

}  // namespace

std::vector<Op> MovementOps() {
  return {{"gather", "type in [f32, f16, bf16, s32] and not negative", Gather},
          {"embedding", "", Embedding},
          {"concat", "type != u8 and x.rank <= 4", Concat},
          {"pad",
           "type == f32 and min(front, back, top, bottom, left, right) >= 0 and "
           "(mode == wrap or mode == constant and value == 0 or "
           "mode == reflect and front + back + top + bottom == 0)",
           Pad},
          {"slice", "type != u8 and step > 0", Slice},
          {"transpose", "type != u8 and x.rank == 4", Transpose},
          {"strided_copy", "type != u8", Copy}};
}

}  // namespace opcert::port::ggml
