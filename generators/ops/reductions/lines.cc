#include "generators/ops/reductions/lines.h"

#include <cmath>

#include "generators/data/domain_data.h"
#include "generators/data/needles.h"
#include "generators/ops/elementwise/folding.h"

namespace opcert {
namespace {

// The lines along the case's axis, or else along the last.
struct LinesOf {
  LinesOf(const Params& params, const Tensor& x) {
    const Key* key = params.FindKey(Key::Role::kAxis);
    const int64_t rank = std::ssize(x.shape);
    axis = (rank + (key ? params.Int(key->name) : -1)) % rank;
    length = x.shape[axis];
  }
  RowView Rows(const Tensor& x) const {
    return RowView({.shape = x.shape, .reduced_axes = 1U << axis});
  }

  int64_t axis;
  int64_t length;
};

// One element decides each line: its first, its last, one near its end, or any.
void PlantSpikes(const Params& params, const Signature& /*signature*/, Inputs& in) {
  Tensor& x = in.tensors[0];
  const LinesOf lines(params, x);
  const double height = IsFloat(x.type) ? 16 : 1024;
  EditRows(x, lines.Rows(x),
           [=, last = lines.length - 1, start = StreamOf(params, "spike")](
               double value, int64_t line, int64_t position) {
             Random random = start.After(4 * line);
             const int64_t place = random.Between(0, 3);
             const int64_t inward =
                 random.Between(0, place == 2 ? std::min<int64_t>(last, 15) : last);
             if (position != (place == 0 ? 0 : place == 1 ? last : last - inward)) return value;
             return value + random.WithSign(height);
           });
}

}  // namespace

void RefineSum(OpGenerator& generator) {
  AddDomainPatterns(generator, {"scaled"}, 13);
  AddPattern(generator, "spike", 13, PlantSpikes);
}

void RefineExtremum(OpGenerator& generator) {
  AddDomainPatterns(generator, {"binades", "landmarks", "close", "scaled"}, 10);
  AddPattern(generator, "spike", 13, PlantSpikes);
}

// Four factors of a line share the type's range. The others keep their signs and stay near 1.
void RefineProd(OpGenerator& generator) {
  AddDomainPatterns(generator, {"binades", "halves"}, 10);
  FillAfter(generator, [](const Params& params, const Signature& /*signature*/, Inputs& in) {
    Tensor& x = in.tensors[0];
    const LinesOf lines(params, x);
    const double room = std::min(1.0, 4 / static_cast<double>(lines.length));
    EditRows(x, lines.Rows(x),
             [=, type = x.type, start = StreamOf(params, "needle")](double value, int64_t line,
                                                                    int64_t position) {
               if (!IsNeedle(start.After(2 * line), lines.length, position)) {
                 return std::copysign(1 + room * std::fmod(std::abs(value), 1), value);
               }
               if (IsFloat(type)) return WithExponentUpTo(FormatOf(type).max_exponent / 5, value);
               return std::fmod(value, Pow2(MagnitudeBits(type) / 4) + 1);
             });
  });
}

void RefineCrossEntropy(OpGenerator& generator) {
  RefineSum(generator);
  FillAfter(generator, [](const Params& params, const Signature& /*signature*/, Inputs& in) {
    Random random = StreamOf(params, "ignored");
    // One row in so many, but seldom the first, since a mean of no rows is NaN.
    const int64_t one_in = random.Between(1, 5);
    const int64_t first = random.OneIn(32) ? 0 : 1;
    if (one_in == 5) return;
    Edit(*in.Find("target"),
         [=, ignore = static_cast<double>(params.Int("ignore_index"))](double value, int64_t row) {
           return row >= first && random.After(row).OneIn(one_in) ? ignore : value;
         });
  });
  auto& check = std::ranges::find(generator.tensors, "target", &TensorTraits::name)->check;
  check = [usual = check](const Params& params, const TensorSpec& spec,
                          std::span<const double> values) {
    std::vector<double> classes(values.begin(), values.end());
    std::erase(classes, static_cast<double>(params.Int("ignore_index")));
    usual(params, spec, classes);
  };
}

}  // namespace opcert
