#include "reference/ops/linear/linear_program.h"

namespace opcert {
namespace {

Interval ActivationRange(const Params& params) {
  const std::string_view act = params.Word("act");
  return {act.starts_with("relu") ? 0 : -kInfinity, act == "relu6" ? 6 : kInfinity};
}

RequantizeOptions OutputStage(const Params& params) {
  RequantizeOptions options = {.type = params.Type(), .real = ActivationRange(params)};
  if (params.Has("clamp")) {
    const Shape& clamp = params.Ints("clamp");
    options.steps = {static_cast<double>(clamp[0]), static_cast<double>(clamp[1])};
  }
  return options;
}

// So that it broadcasts along the first of `rank` axes.
Value AlongFirst(const Value& factors, int64_t rank) {
  Shape shape(rank, 1);
  shape[0] = factors.size(0);
  return Reshape(factors, shape);
}

}  // namespace

Value DequantizedWeights(const Params& params, const Operands& in, bool by_rows) {
  const Value w = in["w"];
  const int64_t channels = w.size(by_rows ? 0 : 1);
  const int64_t length = ElementCount(w.shape()) / channels;
  const int64_t block = params.Int("block") ? std::min(params.Int("block"), length) : length;
  // Whole blocks broadcast. Before a shorter last one, each weight needs factors of its own.
  const int64_t run = length % block == 0 ? block : 1;
  const auto spread = [&](std::string_view name) {
    Value factors = in.Find(name);
    if (!factors) return factors;
    const int64_t rows = factors.size(0);
    if (run < block) {
      const Value repeated =
          Broadcast(Reshape(factors, {rows, -1, 1}), {rows, factors.size(1), block});
      factors = Slice(Reshape(repeated, {rows, -1}), 1, 0, length);
    }
    return by_rows ? Reshape(factors, {rows, -1, 1}) : Reshape(Transpose(factors), {-1, 1, rows});
  };
  const Value blocks = Reshape(w, by_rows ? Shape{channels, -1, run} : Shape{-1, run, channels});
  return Reshape(Dequantize(blocks, spread("w_scale"), spread("w_zero_point"), spread("w_offset")),
                 w.shape());
}

Outputs DefineLinear(
    const Params& params, const Operands& in,
    const std::function<Value(const Value& x, const Value& w, const Value& bias)>& product) {
  const LinearKind kind = KindOf(params);
  const Value x = in["x"];
  const Value w = kind == LinearKind::kWeightOnly ? DequantizedWeights(params, in, true) : in["w"];
  if (kind != LinearKind::kInteger) {
    const Interval range = ActivationRange(params);
    return {Clamp(product(x, w, in.Find("bias")), range.low, range.high)};
  }
  const Value sum = product(x - in["x_zero_point"], w - AlongFirst(in["w_zero_point"], w.rank()),
                            in.Find("bias"));
  return {Requantize(sum, in["x_scale"], AlongFirst(in["w_scale"], sum.rank() - 1), in["y_scale"],
                     in["y_zero_point"], OutputStage(params))};
}

void ResolveClamp(const Params& params, const Inputs& inputs, Attributes& attributes) {
  if (IsFloat(params.Type())) return;
  const Interval range = RequantizedRange(OutputStage(params), inputs["y_scale"].values[0],
                                          inputs["y_zero_point"].values[0]);
  attributes.emplace_back("clamp",
                          Shape{static_cast<int64_t>(range.low), static_cast<int64_t>(range.high)});
}

}  // namespace opcert
