// Matrix products, and the ops that read quantized weights.
#include "backends/ports/ggml/ops.h"

namespace opcert::port::ggml {

void DeclareProduct(const Graph& g, const Call& call, ggml_type weights) {
  const Device& device = g.Target();
  if (device.IsAccelerator()) return;  // BLAS widens the weights to f32.
  if (ggml_is_quantized(weights)) {
    const bool by_256 = device.IsCpu() && ggml_blck_size(weights) == 256;
    call.Declare("activations", "int8");
    call.Declare("activation_block", by_256 ? "256" : "32");
    call.Declare("activation_scale", by_256 ? "f32" : "f16");
  }
  if (!device.IsCpu()) {
    call.Declare("operands", weights == GGML_TYPE_BF16 ? "bf16" : "f16");
    call.Declare("accumulator_rounding", "any");
  }
  // x is rounded to the weights' type.
  if (weights == GGML_TYPE_F16 && call.X().type != OPCERT_F16) call.Declare("operands", "f16");
  if (weights == GGML_TYPE_BF16 && call.X().type != OPCERT_BF16) call.Declare("operands", "bf16");
  if (weights == GGML_TYPE_F16 && device.SumsInF16()) call.Declare("accumulator", "f16");
}

namespace {

Tensor Multiply(Graph& g, const Call& call, Tensor w, Tensor x) {
  DeclareProduct(g, call, w->type);
  Tensor y = ggml_mul_mat(g, w, x);
  ggml_mul_mat_set_prec(y, GGML_PREC_F32);
  return y;
}

Tensor AddBias(Graph& g, const Call& call, Tensor y) {
  return call.Find("bias") ? ggml_add(g, y, g.Floats(call["bias"])) : y;
}

// The bits of an element of 4 or 8 bits.
uint8_t Code(const opcert_tensor& tensor, int64_t index) {
  const auto* bytes = static_cast<const uint8_t*>(tensor.data);
  const int64_t at = opcert_offset(&tensor, index);
  return opcert_type_bits(tensor.type) == 8 ? bytes[at] : bytes[at / 2] >> (at % 2 * 4) & 15;
}

// ggml keeps the first half of a run of 4-bit codes in the low nibbles, and the rest in the high.
template <class CodeAt>
void AppendNibbles(std::vector<uint8_t>& bytes, int64_t first, int64_t count, CodeAt code) {
  for (int64_t i = first; i < first + count / 2; ++i) {
    bytes.push_back(static_cast<uint8_t>(code(i) | code(i + count / 2) << 4));
  }
}

// Symmetric integer weights become Q4_0 or Q8_0 blocks of scale 1, since f16 cannot hold theirs.
Tensor MultiplyByIntegers(Graph& g, const Call& call, Tensor x, bool rows_are_channels) {
  const opcert_tensor& w = g.Values(call["w"]);
  const int64_t k = x->ne[0];
  const int64_t n = opcert_count(&w) / k;
  const bool nibbles = opcert_type_bits(w.type) == 4;
  // Q4_0's codes are unsigned, and Q8_0's signed.
  const int flip = w.type == OPCERT_S4 ? 8 : w.type == OPCERT_U8 ? 128 : 0;
  const auto code = [&](int64_t i) {
    return static_cast<uint8_t>(Code(w, rows_are_channels ? i : i % k * n + i / k) ^ flip);
  };
  const uint16_t one = opcert_to_f16(1);
  std::vector<uint8_t> bytes;
  for (int64_t first = 0; first < n * k; first += 32) {
    bytes.push_back(one & 0xFF);
    bytes.push_back(one >> 8);
    if (nibbles) AppendNibbles(bytes, first, 32, code);
    for (int64_t i = first; !nibbles && i < first + 32; ++i) bytes.push_back(code(i));
  }
  Tensor blocks = g.Constant(nibbles ? GGML_TYPE_Q4_0 : GGML_TYPE_Q8_0, {k, n, 1, 1}, bytes);
  Tensor scale = g.Dense(call["w_scale"]);
  return ggml_mul(g, Multiply(g, call, blocks, x),
                  ggml_reshape_1d(g, scale, ggml_nelements(scale)));
}

Tensor FullyConnected(Graph& g, const Call& call) {
  const int64_t rows = call.X().shape[0];
  Tensor x = g.Floats(call.X());
  x = ggml_reshape_2d(g, x, ggml_nelements(x) / rows, rows);
  Tensor y = AddBias(g, call,
                     IsInteger(call["w"]) ? MultiplyByIntegers(g, call, x, true)
                                          : Multiply(g, call, g.Rows(call["w"]), x));
  return Activate(g, call, y);
}

Tensor Matmul(Graph& g, const Call& call) {
  Tensor x = g.Floats(call.X());
  if (call.Int("transpose_x")) x = ggml_cont(g, ggml_transpose(g, x));
  if (IsInteger(call["w"])) return MultiplyByIntegers(g, call, x, call.Int("transpose_w") != 0);
  Tensor w = call.Int("transpose_w") ? g.Rows(call["w"])
                                     : ggml_cont(g, ggml_transpose(g, g.Strided(call["w"])));
  // ggml broadcasts the weights alone.
  if (x->ne[2] < w->ne[2] || x->ne[3] < w->ne[3]) {
    x = ggml_repeat_4d(g, x, x->ne[0], x->ne[1], std::max(x->ne[2], w->ne[2]),
                       std::max(x->ne[3], w->ne[3]));
  }
  return Multiply(g, call, w, x);
}

Tensor GgufMatmul(Graph& g, const Call& call) {
  return Multiply(g, call, g.Rows(call["w"]), g.Floats(call.X()));
}

// GPU backends fuse these three nodes.
Tensor GatedMatmul(Graph& g, const Call& call) {
  Tensor x = g.Floats(call.X());
  Tensor gate = Multiply(g, call, g.Rows(call["gate"]), x);
  Tensor up = Multiply(g, call, g.Rows(call["up"]), x);
  return (call.Word("act") == "silu" ? ggml_swiglu_split : ggml_geglu_erf_split)(g, gate, up);
}

Tensor MxWeightMatmul(Graph& g, const Call& call) {
  const opcert_tensor& w = call["w"];
  std::vector<uint8_t> bytes;
  for (int64_t block = 0; block < opcert_count(&w) / 32; ++block) {
    bytes.push_back(Code(call["w_scale"], block));
    AppendNibbles(bytes, block * 32, 32, [&](int64_t i) { return Code(w, i); });
  }
  Tensor blocks = g.Constant(GGML_TYPE_MXFP4, {w.shape[1], w.shape[0], 1, 1}, bytes);
  return AddBias(g, call, Multiply(g, call, blocks, g.Floats(call.X())));
}

// A block is four scales, and then their four runs of 16 codes.
Tensor Nvfp4WeightMatmul(Graph& g, const Call& call) {
  const opcert_tensor& w = call["w"];
  std::vector<uint8_t> bytes;
  for (int64_t first = 0; first < opcert_count(&w) / 16; first += 4) {
    for (int64_t run = first; run < first + 4; ++run) bytes.push_back(Code(call["w_scale"], run));
    for (int64_t run = first; run < first + 4; ++run) {
      AppendNibbles(bytes, run * 16, 16, [&](int64_t i) { return Code(w, i); });
    }
  }
  Tensor blocks = g.Constant(GGML_TYPE_NVFP4, {w.shape[1], w.shape[0], 1, 1}, bytes);
  Tensor y = Multiply(g, call, blocks, g.Floats(call.X()));
  return AddBias(g, call, ggml_mul(g, y, g.Dense(call["w_tensor_scale"])));
}

Tensor MatmulById(Graph& g, const Call& call) {
  Tensor w = g.Rows(call["w"]);
  DeclareProduct(g, call, w->type);
  return ggml_mul_mat_id(g, w, g.Floats(call.X()), g.Rows(call["ids"]));
}

Tensor GgufDequantize(Graph& g, const Call& call) {
  return ggml_cast(g, g.Rows(call["w"]), GGML_TYPE_F32);
}

Tensor GgufGetRows(Graph& g, const Call& call) {
  return ggml_get_rows(g, g.Rows(call["w"]), g.Indices(call["rows"]));
}

}  // namespace

std::vector<Op> ProductOps() {
  return {{"fully_connected",
           "type in [f32, f16, bf16] and layout != nc4hw4 and "
           "(wtype in [f32, f16, bf16] or block == 0 and asym == none and reduction % 32 == 0)",
           FullyConnected},
          {"matmul",
           "y.rank <= 4 and "
           "(wtype in [f32, f16, bf16] or block == 0 and asym == none and reduction % 32 == 0)",
           Matmul},
          {"gguf_matmul", "", GgufMatmul},
          {"gated_matmul", "act != gelu_tanh", GatedMatmul},
          {"mx_weight_matmul", "wtype == e2m1", MxWeightMatmul},
          {"nvfp4_weight_matmul", "k % 64 == 0", Nvfp4WeightMatmul},
          {"matmul_by_id", "", MatmulById},
          {"gguf_dequantize", "", GgufDequantize},
          {"gguf_get_rows", "", GgufGetRows}};
}

}  // namespace opcert::port::ggml
