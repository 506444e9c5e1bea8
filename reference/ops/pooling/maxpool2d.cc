#include "reference/bounds/arithmetic.h"
#include "reference/ops/pooling/pooling.h"
#include "reference/program/precise.h"

namespace opcert {
namespace {

class Oracle : public PoolingExpectation {
 public:
  Oracle(const Params& params, const Signature& signature, const Inputs& inputs)
      : PoolingExpectation(params, signature, inputs) {
    for (int64_t i = 0; i < std::ssize(values_[0]); ++i) values_[0][i] = Maximum<double>(i, true);
  }

  double PreciseValue(size_t /*output*/, int64_t index) const override {
    return static_cast<double>(Maximum<Precise>(index, true));
  }

  std::vector<Tolerance> Allow(const Declarations& declared) const override {
    const Arithmetic arithmetic(declared, x_, x_.type);
    std::vector<Tolerance> tolerances(1, {.rule = "exact", .zero = zero_point_});
    tolerances[0].allowed.reserve(values_[0].size());
    for (int64_t i = 0; i < std::ssize(values_[0]); ++i) {
      double value = values_[0][i];
      Interval allowed = Interval::Point(value);
      if (std::isnan(value) && declared.max_ignores_nan) {
        value = Maximum<double>(i, false);
        allowed = value == -kInfinity ? Interval::Anything() : arithmetic.Nonfinite(value);
      } else if (!std::isfinite(value)) {
        allowed = arithmetic.Nonfinite(value);
      } else if (std::abs(value) < arithmetic.flushed_input) {
        // Flushed inputs compare equal, so any of them may come out.
        allowed = Interval::Around(0, arithmetic.flushed_input);
      }
      tolerances[0].allowed.push_back(allowed);
    }
    return tolerances;
  }

 private:
  template <class T>
  T Maximum(int64_t output, bool nan_wins) const {
    T maximum = -kInfinity;
    ForEachValue(output, [&](double value) {
      if (maximum < T(value) || (nan_wins && std::isnan(value))) maximum = value;
    });
    return maximum;
  }
};

}  // namespace

Op MaxPool2dOp() {
  return {"maxpool2d", PoolingKeys() + Schema{LayoutKey()}, DescribePooling, Expect<Oracle>};
}

}  // namespace opcert
