#include "generators/ops/linear/linear_data.h"

#include "generators/data/patterns.h"
#include "reference/ops/linear/linear.h"

namespace opcert {
namespace {

struct LinearInputs {
  LinearInputs(const Params& params, Inputs& inputs)
      : x(*inputs.Find("x")),
        w(*inputs.Find("w")),
        x_random(StreamOf(params, "x")),
        w_random(StreamOf(params, "w")),
        digits(std::min(FormatOf(x.type).digits, FormatOf(w.type).digits)) {}

  Tensor& x;
  Tensor& w;
  Random x_random;
  Random w_random;
  int digits;  // Of the narrower type.
};

void Scale(double factor, Tensor& tensor) {
  Edit(tensor, [factor](double value, int64_t /*index*/) { return value * factor; });
}

// Thins the weights until a row has at most `most` of them. Each row keeps other positions.
void Thin(double most, Tensor& w) {
  const RowView rows(w);
  const auto period = static_cast<int64_t>(std::ceil(static_cast<double>(rows.Length()) / most));
  EditRows(w, rows, [period, last = rows.Length() - 1](double value, int64_t row, int64_t k) {
    return (last - k + row) % period == 0 ? value : 0;
  });
}

// Returns the step of the outputs.
double FillSmallIntegers(double cap, double terms, bool relu6, LinearInputs& o) {
  const double room = Pow2(o.digits) - 8;
  const double largest = std::clamp(std::floor(std::sqrt(room / terms)), 1.0, cap);
  FillNonzeroIntegers(largest, o.x_random, o.x);
  FillNonzeroIntegers(largest, o.w_random, o.w);
  if (terms > room) Thin(room, o.w);
  if (!relu6) return 1;
  const double spread = std::sqrt(std::min(terms, room)) * (largest + 1) * (2 * largest + 1) / 6;
  const double step = Pow2(1 - Exponent(spread));
  Scale(step, o.w);
  return step;
}

void FillOneHot(Tensor& hot, Random& hot_random, Tensor& full, Random& full_random) {
  const double power = Pow2(static_cast<int>(hot_random.Between(-2, 1)));
  const RowView rows(hot);
  EditRows(hot, rows, [=, last = rows.Length() - 1](double /*zero*/, int64_t row, int64_t k) {
    Random from = hot_random.After(2 * row);
    return k == from.Between(0, last) ? from.WithSign(power) : 0;
  });
  FillWith(full, full_random, [=](Random& from) { return from.WithSign(from.Real(1, 2)); });
}

// Two products that nearly cancel, each exact in f32 and in no 16-bit type.
void FillTwoHot(LinearInputs& o) {
  const double ulp = Pow2(1 - std::min(o.digits, kF16.digits));
  const auto mantissa = [ulp](Random random) { return 1 + ulp * random.Whole(1, 1 / ulp - 1); };
  EditRows(o.x, RowView(o.x), [=, start = o.x_random](double /*zero*/, int64_t row, int64_t k) {
    return mantissa(start.After(row)) - (k % 2 ? ulp : 0);
  });
  const RowView rows(o.w);
  const bool filter = o.w.reduced_axes >> 2 == 0b11;
  const int64_t next_channel = filter ? o.w.shape[2] * o.w.shape[3] : 1;
  const int64_t last = std::max<int64_t>(0, rows.Length() - next_channel - 1);
  EditRows(o.w, rows, [=, start = o.w_random](double /*zero*/, int64_t row, int64_t k) {
    const int64_t beyond = k - start.After(2 * row + 1).Between(0, last);
    if (beyond != 0 && beyond != next_channel) return 0.0;
    return mantissa(start.After(2 * row)) * (beyond == 0 ? 1 : -1);
  });
}

void FillForRounding(double terms, LinearInputs& o) {
  const double limit = Pow2(std::min(o.digits, kF16.digits));
  const double largest = std::max(1.0, std::floor(std::sqrt(12 * limit / terms)));
  FillWith(o.x, o.x_random, [=](Random& from) { return from.Whole(1, largest); });
  FillWith(o.w, o.w_random, [=](Random& from) { return from.Whole(1, largest); });
}

void FillCancelling(double scale, LinearInputs& o) {
  FillWith(o.x, o.x_random, [=](Random& from) { return from.Real(0.875, 1.125); });
  const RowView rows(o.w);
  EditRows(o.w, rows,
           [scale, start = o.w_random, length = rows.Length()](double, int64_t row, int64_t k) {
             return (k % 2 ? -scale : scale) * start.After(row * length + k).Real(0.875, 1.125);
           });
}

// Weights are scaled so that outputs spread over both clamps of ReLU6.
void FillRealOperands(std::string_view pattern, double terms, LinearInputs& o) {
  const double signed_scale = 8 / std::sqrt(terms);
  if (pattern == "cancel") return FillCancelling(signed_scale / 2, o);
  FillFloats(pattern, 1, o.x_random, o.x);
  if (pattern == "positive" || pattern == "negative" || pattern == "constant") {
    FillFloats(pattern, std::max((pattern == "constant" ? 5 : 12) / terms, 0x1p-10), o.w_random,
               o.w);
  } else if (pattern == "offset") {
    FillFloats("uniform", signed_scale / 128, o.w_random, o.w);
  } else {
    FillFloats(pattern, pattern == "uniform" ? signed_scale : signed_scale / 3, o.w_random, o.w);
  }
}

// Zeroes blocks of `block` output channels at one position, and now and then a whole row of them.
void Sparsify(int64_t block, int64_t percent, Random random, Tensor& w) {
  const RowView rows(w);
  EditRows(w, rows, [=, length = rows.Length()](double value, int64_t row, int64_t k) {
    // The first block is never empty, and takes one draw less.
    const int64_t before = row / block;
    Random from = random.After(before == 0 ? 0 : before * (length + 2) - 1);
    const bool empty = before > 0 && from.OneIn(8);
    const int64_t kept = from.Between(0, length - 1);
    const bool dropped = from.After(k).Between(0, 99) < percent && (k != kept || percent == 100);
    return dropped || (empty && percent > 0) ? 0 : value;
  });
}

}  // namespace

Schema LinearDataKeys() {
  return {
      DataKey({"unit_ints", "one_hot_x", "one_hot_w", "two_hot", "rounding", "cancel", "ties"})};
}

void FillFloatLinear(const Params& params, double terms, Inputs& inputs) {
  const std::string_view pattern = params.Word("data");
  const std::string_view act = params.Word("act");
  LinearInputs o(params, inputs);
  Tensor no_bias = BlankTensor({}, true);
  Tensor& bias = inputs.Find("bias") ? *inputs.Find("bias") : no_bias;
  Random bias_random = StreamOf(params, "bias");
  if (pattern == "ints" || pattern == "unit_ints") {
    const double step = FillSmallIntegers(pattern == "ints" ? 7 : 2, terms, act == "relu6", o);
    FillNonzeroIntegers(7, bias_random, bias);
    Scale(step, bias);
  } else if (pattern == "one_hot_x") {
    FillOneHot(o.x, o.x_random, o.w, o.w_random);
  } else if (pattern == "one_hot_w") {
    FillOneHot(o.w, o.w_random, o.x, o.x_random);
  } else if (pattern == "two_hot") {
    FillTwoHot(o);
  } else if (pattern == "rounding" || pattern == "ties") {
    FillForRounding(terms, o);
  } else {
    FillRealOperands(pattern, terms, o);
    const bool lifted = act.starts_with("relu");  // So that most outputs are not clamped.
    FillWith(bias, bias_random, [=](Random& from) { return from.Real(-1, lifted ? 4 : 1); });
    inputs.random_signs = pattern == "uniform";
  }
  if (params.Has("sparse") && params.Int("sparse") > 0) {
    Sparsify(params.Int("sparse"), params.Int("sparsity"), StreamOf(params, "sparsity"), o.w);
  }
}

void FillLinear(const Params& params, const Signature& signature, Inputs& inputs) {
  const auto terms = static_cast<double>(signature.reduction);
  switch (KindOf(params)) {
    case LinearKind::kFloat:
      return FillFloatLinear(params, terms, inputs);
    case LinearKind::kWeightOnly:
      return FillWeightOnlyLinear(params, terms, inputs);
    case LinearKind::kInteger:
      return FillIntegerLinear(params, terms, inputs);
  }
}

}  // namespace opcert
