#include "reference/op/op.h"
#include "reference/rules/softmax_weights.h"

namespace opcert {
namespace {

Signature Describe(const Params& params) {
  Signature signature;
  const Shape& x = signature.RequireShape(params, "x", 1, 5);
  const size_t axis = signature.RequireAxis(params, x.size());
  signature.inputs.push_back({"x", params.Type(), x, Layout::kNchw, false, 1U << axis});
  signature.outputs.push_back({"y", params.Type(), x});
  signature.axes = MatrixAxes(x.size());
  signature.reduction = x[axis];
  signature.work = Product({8, ElementCount(x)});
  return signature;
}

class Oracle : public Expectation {
 public:
  Oracle(const Params& /*params*/, const Signature& /*signature*/, const Inputs& inputs)
      : x_(inputs["x"]), rows_(x_) {
    values_[0].resize(x_.values.size());
    for (int64_t row = 0; row < rows_.Rows(); ++row) {
      const std::vector<double> weights = Softmax(Row<double>(row));
      for (int64_t k = 0; k < rows_.Length(); ++k) values_[0][rows_.Index(row, k)] = weights[k];
    }
  }

  double PreciseValue(size_t /*output*/, int64_t index) const override {
    const int64_t length = rows_.Length();
    const int64_t inner = length > 1 ? rows_.Index(0, 1) : 1;
    const int64_t row = index / inner / length * inner + index % inner;
    return static_cast<double>(Softmax(Row<Precise>(row))[index / inner % length]);
  }

  double IdleValue(size_t /*output*/, int64_t /*index*/) const override {
    return RoundTo(x_.type, 1 / static_cast<double>(rows_.Length()));
  }

  std::vector<Tolerance> Allow(const Declarations& declared) const override {
    const Arithmetic arithmetic(declared, x_, x_.type);
    std::vector<Tolerance> tolerances(1, {.rule = "softmax"});
    tolerances[0].allowed.resize(x_.values.size());
    for (int64_t row = 0; row < rows_.Rows(); ++row) {
      AllowRow(row, declared, arithmetic, tolerances[0].allowed);
    }
    return tolerances;
  }

 private:
  template <class T>
  std::vector<T> Row(int64_t row) const {
    std::vector<T> scores(rows_.Length());
    for (int64_t k = 0; k < rows_.Length(); ++k) scores[k] = x_.values[rows_.Index(row, k)];
    return scores;
  }

  void AllowRow(int64_t row, const Declarations& declared, const Arithmetic& arithmetic,
                std::vector<Interval>& allowed) const {
    const std::vector<double> scores = Row<double>(row);
    const double maximum = *std::max_element(scores.begin(), scores.end());
    const double log_length = std::log(static_cast<double>(rows_.Length()));
    const bool open = !declared.propagates_nonfinite && !std::isfinite(LargestMagnitude(scores));
    const Interval unbounded =
        WeightsMayOverflow(arithmetic, maximum, static_cast<double>(rows_.Length()), 1)
            ? Interval::Anything()
            : Interval::AnyFinite();
    const auto weight = [&](int64_t k) { return values_[0][rows_.Index(row, k)]; };
    const auto own = [&](int64_t k) {
      return weight(k) > 0 ? ExpRoundings(scores[k], maximum, log_length) * arithmetic.u : 0;
    };
    double shared = SumRoundings(declared, arithmetic.Depth(rows_.Length())) * arithmetic.u_sum +
                    arithmetic.u_division + 2 * arithmetic.flushed_input;
    for (int64_t k = 0; k < rows_.Length(); ++k) shared += weight(k) * own(k);
    for (int64_t k = 0; k < rows_.Length(); ++k) {
      // Below 1, e + e² bounds exp(e) - 1.
      const double relative = shared + own(k);
      const double error = weight(k) * relative * (1 + relative) + 2 * arithmetic.tiny;
      allowed[rows_.Index(row, k)] = open ? Interval::Anything()
                                     : shared > 0.1 || relative > 1
                                         ? unbounded
                                         : arithmetic.Store(weight(k), error);
    }
  }

  const Tensor& x_;
  RowView rows_;
};

}  // namespace

Op SoftmaxOp() {
  return {"softmax", {FloatTypeKey(), ShapeKey("x"), AxisKey()}, Describe, Expect<Oracle>};
}

}  // namespace opcert
