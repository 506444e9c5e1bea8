#include "generators/ops/elementwise/domains.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <numbers>

#include "generators/data/domain_data.h"
#include "generators/ops/elementwise/folding.h"
#include "reference/input_error.h"

namespace opcert {
namespace {

double Magnitude(double value) { return std::abs(value); }

// What the second operand's integers must be, lest a right kernel trap.
void RestrictIntegers(OpGenerator& generator, bool (*allowed)(double), const char* rule) {
  CheckAfter(generator, "b",
             [=](const Params& /*params*/, const TensorSpec& spec, std::span<const double> values) {
               if (IsFloat(spec.type) || std::ranges::all_of(values, allowed)) return;
               throw InputError(fmt::format("values.b must not {}, since they are integers", rule));
             });
  // It would get the values of the first.
  std::ranges::find(generator.views, "b", &Viewable::name)->kind = Viewable::Kind::kInput;
}

void FoldWholePower(const Params& params, Tensor& base, Tensor& exponent) {
  const int most = std::array{2, 3, 4, 5, 7, 10, 15, 30}[StreamOf(params, "range").Between(0, 7)];
  Edit(exponent,
       [most](double value, int64_t /*index*/) { return std::fmod(std::abs(value), most + 1); });
  FoldMost(params, base, [limit = Pow2((MagnitudeBits(base.type) - 1) / most) + 1](double value) {
    return std::fmod(value, limit);
  });
}

// Each case shares the range between the two. Only whole exponents meet many negative bases.
void FoldRealPower(const Params& params, Tensor& base, Tensor& exponent) {
  Random random = StreamOf(params, "range");
  const int range = FormatOf(base.type).max_exponent + 1;
  const int most = 2 << random.Between(0, Exponent(range) - 2);
  const bool whole = random.OneIn(2);
  FoldMost(params, exponent,
           [=](double value) { return std::fmod(whole ? std::round(value) : value, most); });
  FoldMost(params, base, [=](double value) {
    return WithExponentUpTo(range / most - 1, whole ? value : std::abs(value));
  });
}

}  // namespace

void RefineFunction(OpGenerator& generator) {
  AddDomainPatterns(generator, {"binades", "landmarks", "halves"}, 15);
}

void RefineOperator(OpGenerator& generator) {
  AddDomainPatterns(generator, {"binades", "landmarks", "halves", "close"}, 12);
}

void RefineRoot(OpGenerator& generator) {
  RefineFunction(generator);
  FillAfter(generator, [](const Params& params, const Signature& /*signature*/, Inputs& in) {
    FoldMost(params, in.tensors[0], Magnitude);
  });
}

void RefineLog1p(OpGenerator& generator) {
  RefineFunction(generator);
  FillAfter(generator, [](const Params& params, const Signature& /*signature*/, Inputs& in) {
    FoldMost(params, in.tensors[0], [](double value) { return value <= -1 ? -value : value; });
  });
}

void RefineExp(OpGenerator& generator) {
  RefineFunction(generator);
  FillAfter(generator, [](const Params& params, const Signature& /*signature*/, Inputs& in) {
    FoldMost(params, in.tensors[0], [format = FormatOf(in.tensors[0].type)](double value) {
      const int range = value < 0 ? format.min_exponent : format.max_exponent + 1;
      return std::fmod(value, range * std::numbers::ln2);
    });
  });
}

// Each case shares an integer's bits between the two factors.
void RefineMul(OpGenerator& generator) {
  RefineOperator(generator);
  FillAfter(generator, [](const Params& params, const Signature& /*signature*/, Inputs& in) {
    if (IsFloat(in.tensors[0].type)) return;
    const int all = MagnitudeBits(in.tensors[0].type);
    int bits = static_cast<int>(StreamOf(params, "range").Between(2, all - 2));
    for (Tensor& factor : in.tensors) {
      FoldMost(params, factor,
               [limit = Pow2(bits)](double value) { return std::fmod(value, limit); });
      bits = all - bits;
    }
  });
}

void RefineDivision(OpGenerator& generator) {
  RefineOperator(generator);
  RestrictIntegers(
      generator, [](double value) { return value != 0; }, "be 0");
  FillAfter(generator, [](const Params& params, const Signature& /*signature*/, Inputs& in) {
    if (IsFloat(in.tensors[0].type)) return;
    // The lowest integer over -1 traps too, so a case has only one of the two.
    const bool has_lowest = StreamOf(params, "range").OneIn(2);
    Edit(in.tensors[0], [least = Lowest(in.tensors[0].type) + (has_lowest ? 0 : 1)](
                            double value, int64_t /*index*/) { return std::max(value, least); });
    Edit(in.tensors[1], [=](double value, int64_t /*index*/) {
      return value == 0 ? 1 : value == -1 && has_lowest ? -2 : value;
    });
  });
}

void RefinePow(OpGenerator& generator) {
  RefineFunction(generator);
  RestrictIntegers(
      generator, [](double value) { return value >= 0; }, "be negative");
  FillAfter(generator, [](const Params& params, const Signature& /*signature*/, Inputs& in) {
    (IsFloat(in.tensors[0].type) ? FoldRealPower : FoldWholePower)(params, in.tensors[0],
                                                                   in.tensors[1]);
  });
}

// Limits that cross hide x, so most cases have them on either side of 0.
void RefineClamp(OpGenerator& generator) {
  RefineOperator(generator);
  FillAfter(generator, [](const Params& params, const Signature& /*signature*/, Inputs& in) {
    if (StreamOf(params, "range").OneIn(3)) return;
    FoldMost(params, *in.Find("low"), [](double value) { return -std::abs(value); });
    FoldMost(params, *in.Find("high"), Magnitude);
  });
}

}  // namespace opcert
