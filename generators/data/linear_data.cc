#include "generators/data/linear_data.h"

#include "generators/data/patterns.h"
#include "reference/ops/linear/linear.h"

namespace opcert {
namespace {

struct Operands {
  Operands(const Params& params, Inputs& inputs)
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
  for (double& value : tensor.values) value *= factor;
}

// Thins the weights until a row has at most `most` of them. Each row keeps other positions.
void Thin(double most, Tensor& w) {
  const RowView rows(w);
  const auto period = static_cast<int64_t>(std::ceil(static_cast<double>(rows.Length()) / most));
  for (int64_t row = 0; period > 1 && row < rows.Rows(); ++row) {
    for (int64_t k = 0; k < rows.Length(); ++k) {
      if ((rows.Length() - 1 - k + row) % period != 0) w.values[rows.Index(row, k)] = 0;
    }
  }
}

// Returns the step of the outputs.
double FillSmallIntegers(double cap, double terms, bool relu6, Operands& o) {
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
  for (int64_t row = 0; row < rows.Rows(); ++row) {
    const int64_t index = rows.Index(row, hot_random.Between(0, rows.Length() - 1));
    hot.values[index] = hot_random.WithSign(power);
  }
  FillWith(full, [&] { return full_random.WithSign(full_random.Real(1, 2)); });
}

// Two products that nearly cancel, each exact in f32 and in no 16-bit type.
void FillTwoHot(Operands& o) {
  const double ulp = Pow2(1 - std::min(o.digits, kF16.digits));
  const auto mantissa = [&](Random& random) { return 1 + ulp * random.Whole(1, 1 / ulp - 1); };
  const RowView x_rows(o.x);
  for (int64_t row = 0; row < x_rows.Rows(); ++row) {
    const double value = mantissa(o.x_random);
    for (int64_t k = 0; k < x_rows.Length(); ++k) {
      o.x.values[x_rows.Index(row, k)] = k % 2 ? value - ulp : value;
    }
  }
  const RowView w_rows(o.w);
  const bool filter = o.w.reduced_axes >> 2 == 0b11;
  const int64_t next_channel = filter ? o.w.shape[2] * o.w.shape[3] : 1;
  for (int64_t row = 0; row < w_rows.Rows(); ++row) {
    const double value = mantissa(o.w_random);
    const int64_t k =
        o.w_random.Between(0, std::max<int64_t>(0, w_rows.Length() - next_channel - 1));
    o.w.values[w_rows.Index(row, k)] = value;
    if (k + next_channel < w_rows.Length())
      o.w.values[w_rows.Index(row, k + next_channel)] = -value;
  }
}

void FillForRounding(double terms, Operands& o) {
  const double limit = Pow2(std::min(o.digits, kF16.digits));
  const double largest = std::max(1.0, std::floor(std::sqrt(12 * limit / terms)));
  FillWith(o.x, [&] { return o.x_random.Whole(1, largest); });
  FillWith(o.w, [&] { return o.w_random.Whole(1, largest); });
}

void FillCancelling(double scale, Operands& o) {
  FillWith(o.x, [&] { return o.x_random.Real(0.875, 1.125); });
  const RowView rows(o.w);
  for (int64_t row = 0; row < rows.Rows(); ++row) {
    for (int64_t k = 0; k < rows.Length(); ++k) {
      o.w.values[rows.Index(row, k)] = (k % 2 ? -scale : scale) * o.w_random.Real(0.875, 1.125);
    }
  }
}

// Weights are scaled so that outputs spread over both clamps of ReLU6.
void FillRealOperands(std::string_view pattern, double terms, Operands& o) {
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
  for (int64_t first = 0; first < rows.Rows(); first += block) {
    const bool empty = first > 0 && random.OneIn(8);
    const int64_t kept = random.Between(0, rows.Length() - 1);
    for (int64_t k = 0; k < rows.Length(); ++k) {
      const bool dropped = random.Between(0, 99) < percent && (k != kept || percent == 100);
      for (int64_t row = first; row < std::min(first + block, rows.Rows()); ++row) {
        if (dropped || (empty && percent > 0)) w.values[rows.Index(row, k)] = 0;
      }
    }
  }
}

}  // namespace

Schema LinearDataKeys() {
  return {
      DataKey({"unit_ints", "one_hot_x", "one_hot_w", "two_hot", "rounding", "cancel", "ties"})};
}

void FillFloatLinear(const Params& params, double terms, Inputs& inputs) {
  const std::string_view pattern = params.Word("data");
  const std::string_view act = params.Word("act");
  Operands o(params, inputs);
  Tensor no_bias;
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
    FillWith(bias, [&] { return bias_random.Real(-1, lifted ? 4 : 1); });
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
