#include "generators/data/patterns.h"
#include "generators/ops/attention/refinements.h"

namespace opcert {
namespace {

// The log-sum-exp of one part of one row, where a row is a head of a token.
class PartScores {
 public:
  PartScores(const Params& params, const Shape& shape)
      : pattern_(params.Word("scores")),
        empty_(params.Word("empty")),
        parts_(shape[1]),
        heads_(shape[2]),
        rows_(StreamOf(params, "rows")),
        elements_(StreamOf(params, "scores")) {}

  // These take an index into [token, part, head].
  bool RowIsEmpty(int64_t index) const {
    return empty_ == "rows" && RowOf(index) > 0 && rows_.After(3 * RowOf(index)).OneIn(5);
  }
  double operator()(int64_t index) const {
    Random row = rows_.After(3 * RowOf(index) + 1);
    Random own = elements_.After(2 * index);
    const int64_t part = index / heads_ % parts_;
    const int64_t chosen = row.Between(0, parts_ - 1);
    if (RowIsEmpty(index) || (empty_ != "none" && part != chosen && own.OneIn(2))) {
      return -kInfinity;
    }
    // Below any finite number that a kernel may take for minus infinity, and far apart.
    if (pattern_ == "very_negative") {
      return -65536 - 64 * static_cast<double>((part + parts_ - chosen) % parts_);
    }
    if (pattern_ == "apart") return own.Real(-120, 120);
    const double reach = pattern_ == "offset" ? 300 : 8;
    const double shared = row.Real(-reach, reach);
    return shared + own.Real(-2, 2);
  }

 private:
  int64_t RowOf(int64_t index) const { return index / heads_ / parts_ * heads_ + index % heads_; }

  std::string pattern_;
  std::string empty_;
  int64_t parts_;
  int64_t heads_;
  Random rows_;
  Random elements_;
};

void FillScores(const Params& params, Tensor& values, Tensor& log_sums) {
  const PartScores scores(params, log_sums.shape);
  Edit(log_sums, [scores](double /*value*/, int64_t index) { return scores(index); });
  if (params.Word("empty") != "rows") return;
  // Kernels return one of the parts if all are empty, and count on its being zeros.
  EditRows(values, LastAxis(values), [scores](double value, int64_t index, int64_t /*feature*/) {
    return scores.RowIsEmpty(index) ? 0 : value;
  });
}

}  // namespace

void RefineMergeStates(OpGenerator& generator) {
  generator.data_keys.push_back(WordKey("scores", {"near", "offset", "apart", "very_negative"}));
  generator.data_keys.push_back(WordKey("empty", {"none", "parts", "rows"}));
  // Each row has a bound of its own to work out, however short it is.
  generator.draw = [generic = generator.draw](Dice& dice, Budget budget, Params& params) {
    generic(dice, budget.Per(3), params);
  };
  generator.draw_data = [generic = generator.draw_data](Dice& dice, const Signature& signature,
                                                        Params& params) {
    generic(dice, signature, params);
    params.SetWord("scores",
                   dice.WeightedWord(
                       "scores", {{5, "near"}, {2, "offset"}, {2, "apart"}, {1, "very_negative"}}));
    params.SetWord("empty", dice.PickWord("empty", {"none", "none", "parts", "rows"}));
  };
  generator.fill = [generic = generator.fill](const Params& params, const Signature& signature,
                                              Inputs& inputs) {
    generic(params, signature, inputs);
    FillScores(params, *inputs.Find("part_y"), *inputs.Find("part_lse"));
  };
  // A part that was repeated along an axis could leave an empty row with values.
  for (Viewable& view : generator.views) {
    if (view.kind != Viewable::Kind::kOutput) view.kind = Viewable::Kind::kDistinct;
  }
  generator.works_in_place = nullptr;
}

}  // namespace opcert
