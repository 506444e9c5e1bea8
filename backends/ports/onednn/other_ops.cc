// Pooling, softmax, layer normalization and conversions.
#include "backends/ports/onednn/plan.h"

namespace opcert::port::onednn {
namespace {

constexpr auto kInference = dnnl::prop_kind::forward_inference;

dnnl::algorithm PoolingAlgorithm(const Call& call) {
  if (call.Op() == "maxpool2d") return dnnl::algorithm::pooling_max;
  if (!call.Int("count_pad")) {
    Support(call.Int("dilation", 0) <= call.X().shape[2] &&
                call.Int("dilation", 1) <= call.X().shape[3],
            "an average that leaves padding out takes no dilation beyond the input's size");
    return dnnl::algorithm::pooling_avg_exclude_padding;
  }
  Support(!call.Overhangs(), "oneDNN has no ceil mode, so it would count the overhang");
  Support(!IsInteger(call.X()) || !call.Padded() || call.ZeroPoint("x_zero_point") == 0,
          "pooling has no zero point to count padding as");
  return dnnl::algorithm::pooling_avg_include_padding;
}

}  // namespace

void PlanPooling(const Call& call, Plan& plan) {
  const Desc x = Describe(call.X());
  const Desc y = Describe(call.Y());
  const auto primitive =
      Select<Pooling>(plan.Engine(), {}, kInference, PoolingAlgorithm(call), x, y,
                      Pair(call, "stride"), Pair(call, "k"), Pair(call, "dilation", -1),
                      Pair(call, "pad"), Dims{call.Pads()[2], call.Pads()[3]});
  plan.Compute(call, primitive, {{DNNL_ARG_SRC, plan.Bind(call.X(), x)}}, y);
}

void PlanSoftmax(const Call& call, Plan& plan) {
  const Desc x = Describe(call.X());
  // Version 2 keeps the exponentials in y until it has their sum.
  if (!kVersion3 && call.X().type == OPCERT_BF16) {
    call.Declare("intermediates.probabilities", "bf16");
  }
  const auto primitive = Select<Softmax>(plan.Engine(), {}, kInference,
                                         dnnl::algorithm::softmax_accurate, x, x, Axis(call));
  plan.Compute(call, primitive, {{DNNL_ARG_SRC, plan.Bind(call.X(), x)}}, x);
}

void PlanLayerNorm(const Call& call, Plan& plan) {
  using Flags = dnnl::normalization_flags;
  const opcert_tensor& x = call.X();
  const int64_t length = Extent(x, Axis(call), x.rank);
  const Desc rows = RowMajor(x, {Extent(x, 0, Axis(call)), length});
  const Flags flags = call.Find("gamma") ? Flags::use_scale | Flags::use_shift : Flags::none;
  const auto primitive = SelectLayerNorm(plan.Engine(), rows, call.Real("eps"), flags);
  Arguments arguments = {{DNNL_ARG_SRC, plan.Bind(x, rows)}};
  if (call.Find("gamma")) {
    const Desc given = RowMajor(x, {length});
    const Desc wanted({length}, dnnl::memory::data_type::f32, dnnl::memory::format_tag::a);
    arguments[DNNL_ARG_SCALE] = plan.Input(call["gamma"], given, wanted);
    arguments[DNNL_ARG_SHIFT] = plan.Input(call["beta"], given, wanted);
  }
  plan.Compute(call, primitive, arguments, rows);
}

void PlanConversion(const Call& call, Plan& plan) {
  const bool quantizes = call.Op() == "quantize";
  const opcert_tensor& scale = call[quantizes ? "y_scale" : "x_scale"];
  const opcert_tensor& zero_point = call[quantizes ? "y_zero_point" : "x_zero_point"];
  const int32_t zero = call.ZeroPoint(zero_point.name);
  Support(AllEqual(zero_point, zero), "a reorder has one zero point");
  std::vector<float> factors(opcert_count(&scale));
  for (int64_t i = 0; i < std::ssize(factors); ++i) {
    const double step = opcert_load(&scale, i);
    factors[i] = static_cast<float>(quantizes ? 1 / step : step);
  }
  dnnl::primitive_attr attributes;
  plan.Scale(attributes, DNNL_ARG_SRC, 1 << 1, factors);
  plan.Shift(attributes, quantizes ? DNNL_ARG_DST : DNNL_ARG_SRC, zero);
  // A reorder is defined to round after it adds the zero point, so an odd one flips ties.
  if (zero % 2 != 0) call.Declare("quantize_ties", "any");
  const Desc x = Describe(call.X());
  const Desc y = Describe(call.Y());
  plan.Compute(call, dnnl::reorder::primitive_desc(plan.Engine(), x, plan.Engine(), y, attributes),
               {{DNNL_ARG_SRC, plan.Bind(call.X(), x)}}, y);
}

}  // namespace opcert::port::onednn
