// The ops with weights: convolutions, fully_connected and matmul.
#include <limits>

#include "backends/ports/onednn/plan.h"

namespace opcert::port::onednn {
namespace {

constexpr auto kInference = dnnl::prop_kind::forward_inference;

// The tensors as the caller holds them, under the dimensions that a primitive takes.
struct Operands {
  Desc x, w, bias, y;
};

Operands OperandsOf(const Call& call, const Desc& w) {
  Support(IsInteger(call.X()) || !IsInteger(call["w"]), "the port has no weight-only quantization");
  Support(call["w"].type == (IsInteger(call.X()) ? OPCERT_S8 : call.X().type),
          "weights are s8 for an integer input, and else have its type");
  const opcert_tensor* bias = call.Find("bias");
  return {Describe(call.X()), w, bias ? Describe(*bias) : Desc(), Describe(call.Y())};
}

// oneDNN's fast kernels take nhwc as it is. For other layouts it picks a format.
Desc Activations(const opcert_tensor& tensor) {
  return tensor.layout == OPCERT_NHWC ? Describe(tensor) : AnyFormat(Describe(tensor));
}

dnnl::primitive_attr Clipped(float low, float high) {
  dnnl::post_ops clip;
  const bool relu = low == 0 && high == std::numeric_limits<float>::infinity();
  Append(clip, relu ? dnnl::algorithm::eltwise_relu : dnnl::algorithm::eltwise_clip, low,
         relu ? 0 : high);
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(clip);
  return attributes;
}

dnnl::primitive_attr Requantization(const Call& call, int channel_axes, Plan& plan) {
  const int32_t y_zero = call.ZeroPoint("y_zero_point");
  const int64_t lowest = call.Y().type == OPCERT_S8 ? -128 : 0;
  const bool clamps = call.Int("clamp", 0) > lowest || call.Int("clamp", 1) < lowest + 255;
  // Post-ops come before the output's zero point.
  dnnl::primitive_attr attributes = clamps
                                        ? Clipped(static_cast<float>(call.Int("clamp", 0) - y_zero),
                                                  static_cast<float>(call.Int("clamp", 1) - y_zero))
                                        : dnnl::primitive_attr();
  std::vector<float> scales(opcert_count(&call["w_scale"]));
  for (int64_t i = 0; i < std::ssize(scales); ++i) {
    scales[i] = static_cast<float>(opcert_load(&call["w_scale"], i) * call.Scale("x_scale") /
                                   call.Scale("y_scale"));
  }
  plan.Scale(attributes, DNNL_ARG_WEIGHTS, channel_axes, scales);
  const int32_t w_zero = call.ZeroPoint("w_zero_point");
  Support(AllEqual(call["w_zero_point"], w_zero), "weights have one zero point at most");
  plan.Shift(attributes, DNNL_ARG_SRC, call.ZeroPoint("x_zero_point"));
  plan.Shift(attributes, DNNL_ARG_WEIGHTS, w_zero);
  plan.Shift(attributes, DNNL_ARG_DST, y_zero);
  return attributes;
}

// `channel_axes` is a mask of the weights' axes that make up the output channels.
dnnl::primitive_attr Epilogue(const Call& call, int channel_axes, Plan& plan) {
  if (IsInteger(call.X())) return Requantization(call, channel_axes, plan);
  if (call.Word("act") == "relu") return Clipped(0, std::numeric_limits<float>::infinity());
  return call.Word("act") == "relu6" ? Clipped(0, 6) : dnnl::primitive_attr();
}

bool HasVnni() {
  // An instruction set's value holds the bits of those that it extends.
  const auto has = [](dnnl::cpu_isa isa) {
    const auto bits = static_cast<unsigned>(isa);
    return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & bits) == bits;
  };
  return has(dnnl::cpu_isa::avx512_core_vnni) || has(dnnl::cpu_isa::avx2_vnni);
}

// The two limits in oneDNN's "Nuances of int8 Computations". Without VNNI, pairs of products
// saturate at 16 bits. Some kernels avoid that for s8 inputs by halving the weights.
void DeclareInt8Limits(const Call& call, const dnnl::primitive_desc& primitive, Plan& plan) {
  if (HasVnni() || std::string_view(primitive.impl_info_str()).starts_with("ref")) return;
  if (!HalvesWeights(primitive)) {
    call.Declare("range.w", "-64,64");
    // With one output channel, the AVX-512 product makes the weights its unsigned side.
    const bool one_column = call["w"].rank == 2 && call["w"].shape[0] == 1;
    if (one_column && TypeOf(call.X()) == dnnl::memory::data_type::s8 &&
        dnnl::get_effective_cpu_isa() == dnnl::cpu_isa::avx512_core) {
      call.Declare("range.x", "-64,64");
    }
    return;
  }
  plan.Check(call["w"], [](const opcert_tensor& w) {
    const auto* values = static_cast<const int8_t*>(w.data);
    Support(std::all_of(values, values + w.bytes, [](int8_t value) { return value % 2 == 0; }),
            "without VNNI oneDNN halves the weights for s8 inputs, which rounds odd ones");
  });
}

void Finish(const Call& call, const dnnl::primitive_desc& primitive, const Operands& given,
            const dnnl::memory& x, Plan& plan) {
  if (IsInteger(call.X())) DeclareInt8Limits(call, primitive, plan);
  Arguments arguments = {
      {DNNL_ARG_SRC, x},
      {DNNL_ARG_WEIGHTS, plan.Input(call["w"], given.w, primitive.weights_desc(0))}};
  if (call.Find("bias")) arguments[DNNL_ARG_BIAS] = plan.Bias(call["bias"], given.bias);
  plan.Compute(call, primitive, arguments, given.y);
}

void Finish(const Call& call, const dnnl::primitive_desc& primitive, const Operands& given,
            Plan& plan) {
  Finish(call, primitive, given, plan.Input(call.X(), given.x, primitive.src_desc(0)), plan);
}

// Splits axis 0 of the weights into groups, and puts the output channels first within each.
Desc GroupedWeights(const Call& call, bool transposed) {
  const opcert_tensor& w = call["w"];
  const int64_t groups = call.Int("groups");
  Dims dims(w.shape, w.shape + 4);
  Dims strides(w.strides, w.strides + 4);
  dims[0] /= groups;
  const int64_t group_stride = dims[0] * strides[0];
  if (transposed) {
    std::swap(dims[0], dims[1]);
    std::swap(strides[0], strides[1]);
  }
  if (groups > 1) {
    dims.insert(dims.begin(), groups);
    strides.insert(strides.begin(), group_stride);
  }
  return {dims, TypeOf(w), strides};
}

// oneDNN counts the gaps of a dilation, and takes output padding as less padding at the end.
template <class Primitive>
void PlanWindow(const Call& call, dnnl::algorithm algorithm, bool transposed, Plan& plan) {
  const Operands given = OperandsOf(call, GroupedWeights(call, transposed));
  const auto primitive = Select<Primitive>(
      plan.Engine(), Epilogue(call, call.Int("groups") > 1 ? 0b11 : 0b1, plan), kInference,
      algorithm, Activations(call.X()), AnyFormat(given.w), BiasFormat(given.bias),
      Activations(call.Y()), Pair(call, "stride"), Pair(call, "dilation", -1), Pair(call, "pad"),
      Dims{call.Int("pad", 2) - call.Int("output_padding", 0),
           call.Int("pad", 3) - call.Int("output_padding", 1)});
  Finish(call, primitive, given, plan);
}

// A stack of matrices with `rank` axes, as the product sees it.
Desc Matrices(const opcert_tensor& tensor, int32_t rank, bool transposed) {
  Dims dims(rank, 1);
  Dims strides(rank, opcert_count(&tensor));
  std::copy_n(tensor.shape, tensor.rank, dims.end() - tensor.rank);
  std::copy_n(tensor.strides, tensor.rank, strides.end() - tensor.rank);
  if (transposed) {
    std::swap(dims[rank - 2], dims[rank - 1]);
    std::swap(strides[rank - 2], strides[rank - 1]);
  }
  return {dims, TypeOf(tensor), strides};
}

// The inner product primitive has no zero points, and matmul has.
void PlanFullyConnectedAsMatmul(const Call& call, Plan& plan) {
  const opcert_tensor& w = call["w"];
  Operands given = OperandsOf(call, Matrices(w, 2, true));
  if (call.Find("bias")) given.bias = RowMajor(call["bias"], {1, w.shape[0]});
  const Desc rows = RowMajor(call.X(), {call.X().shape[0], w.shape[1]});
  const auto primitive = Select<dnnl::matmul>(plan.Engine(), Epilogue(call, 0b10, plan), rows,
                                              AnyFormat(given.w), BiasFormat(given.bias), given.y);
  // A primitive reads an argument by its own descriptor, so this flattens x.
  const dnnl::memory x = plan.Input(call.X(), given.x, RowMajor(call.X(), DimsOf(given.x)));
  Finish(call, primitive, given, x, plan);
}

}  // namespace

void PlanConvolution(const Call& call, Plan& plan) {
  PlanWindow<dnnl::convolution_forward>(call, dnnl::algorithm::convolution_direct, false, plan);
}

void PlanTransposedConvolution(const Call& call, Plan& plan) {
  for (const int32_t axis : {0, 1}) {
    Support(call.Int("output_padding", axis) < call.Int("pad", 2 + axis) + call.Int("stride", axis),
            "the padding at the end must stay above minus one stride");
  }
  PlanWindow<dnnl::deconvolution_forward>(call, dnnl::algorithm::deconvolution_direct, true, plan);
}

void PlanFullyConnected(const Call& call, Plan& plan) {
  const opcert_tensor& x = call.X();
  if (IsInteger(x) && !(AllEqual(call["x_zero_point"], 0) && AllEqual(call["w_zero_point"], 0) &&
                        AllEqual(call["y_zero_point"], 0))) {
    return PlanFullyConnectedAsMatmul(call, plan);
  }
  Dims filter(x.shape, x.shape + x.rank);
  filter[0] = call["w"].shape[0];
  const Operands given = OperandsOf(call, RowMajor(call["w"], filter));
  const auto primitive = Select<dnnl::inner_product_forward>(
      plan.Engine(), Epilogue(call, 0b1, plan), kInference, Activations(x), AnyFormat(given.w),
      BiasFormat(given.bias), given.y);
  Finish(call, primitive, given, plan);
}

void PlanMatmul(const Call& call, Plan& plan) {
  const int32_t rank = call.Y().rank;
  Operands given = OperandsOf(call, Matrices(call["w"], rank, call.Int("transpose_w")));
  given.x = Matrices(call.X(), rank, call.Int("transpose_x"));
  const Desc w = call["w"].constant ? AnyFormat(given.w) : given.w;
  Finish(call, Select<dnnl::matmul>(plan.Engine(), {}, given.x, w, given.y), given, plan);
}

}  // namespace opcert::port::onednn
