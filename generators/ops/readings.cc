#include "generators/ops/readings.h"

#include <optional>
#include <utility>

#include "generators/case/case.h"
#include "reference/ops/reading.h"

namespace opcert {
namespace {

// Backends that have not opted in lose these cases, and the schedule favours them as rare.
constexpr int kReadingPercent = 2;
constexpr int kReadingAttempts = 60;

bool ReadingsDiffer(const Op& op, Params params) {
  const Key key = ReadingKey();
  params.Reset(key.name);
  const Signature usual = op.describe(params);
  return usual.Valid() && std::ranges::any_of(key.words, [&](const std::string& word) {
           params.SetWord(key.name, word);
           return op.describe(params).outputs != usual.outputs;
         });
}

bool IsDisputed(std::string_view op, const Params& params) {
  Case test(FindCaseKind(op));
  test.params = params;
  const std::optional<Params> second = test.SecondRun();
  return ReadingsDiffer(test.Definition(), params) ||
         (second && ReadingsDiffer(test.Definition(), *second));
}

}  // namespace

OpGenerator WithReadings(OpGenerator generator) {
  const std::string_view op = generator.op;
  generator.fields.push_back(
      {FlagKey("disputed", false), [op](const Params& params, const Signature& /*signature*/) {
         return Shape{IsDisputed(op, params) ? 1 : 0};
       }});
  generator.draw = [op, draw = std::move(generator.draw)](Dice& dice, Budget budget,
                                                          Params& params) {
    const bool seeks = dice.Admits("reading") && dice.Chance(kReadingPercent);
    for (int attempt = 0; seeks && attempt < kReadingAttempts; ++attempt) {
      Params drawn = params;
      draw(dice, budget, drawn);
      if (!ReadingsDiffer(*FindCaseKind(op).op, drawn)) continue;
      drawn.SetWord("reading", dice.WeightedWord("reading", {{2, "opset21"}, {1, "opset22"}}));
      params = std::move(drawn);
      return;
    }
    draw(dice, budget, params);
  };
  return generator;
}

}  // namespace opcert
