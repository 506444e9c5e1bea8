// The double oracles, fast paths included, against their own plain loops in multiprecision.
#include <gtest/gtest.h>
#include <rapidcheck/Random.h>

#include "generators/case/case_line.h"
#include "generators/case/inputs.h"
#include "generators/case/testing.h"
#include "generators/draw/draw.h"
#include "reference/judge/expectation.h"

namespace opcert {
namespace {

// Against the tolerance of f32 arithmetic, the oracle's error must be nothing.
constexpr double kShareOfTolerance = 1e-6;

void CheckOracle(const Case& test, Dice& dice) {
  const Signature signature = test.Describe();
  const Inputs inputs = MakeInputs(test, signature);
  const Expectation expectation(Define(test.Definition(), test.params, signature), inputs);
  const std::vector<Tolerance> tolerances = expectation.Allow({});
  for (size_t output = 0; output < signature.outputs.size(); ++output) {
    const std::span<const double> values = expectation.Values()[output];
    const std::vector<Interval>& allowed = tolerances[output].allowed;
    const int64_t last = std::ssize(values) - 1;
    for (const int64_t i : {int64_t{0}, last, dice.Between(0, last), dice.Between(0, last)}) {
      const double precise = expectation.PreciseValue(output, i);
      const ElementType type = signature.outputs[output].type;
      if (!IsFloat(type)) {
        // Only at a tie may the two round apart.
        ASSERT_TRUE(precise == values[i] || allowed[i].Contains(precise)) << CaseLine(test);
        continue;
      }
      if (!std::isfinite(values[i])) {
        ASSERT_TRUE(precise == values[i] || (std::isnan(precise) && std::isnan(values[i])))
            << CaseLine(test);
        continue;
      }
      // The store can close the interval, though the bound behind it is open.
      const double width = allowed[i].high > allowed[i].low ? allowed[i].high - allowed[i].low : 0;
      const double room = width + FormatOf(type).Ulp(values[i]);
      ASSERT_NEAR(values[i], precise, kShareOfTolerance * room) << CaseLine(test);
    }
  }
}

TEST(Oracles, ErrFarLessThanAnyTolerance) {
  for (const CaseKind& kind : AllCaseKinds()) {
    rc::Random random(1);
    Dice dice(random);
    for (int i = 0; i < ShareOf(kind, 150); ++i)
      CheckOracle(DrawCase(kind, SweepMode::kPlain, {20'000}, dice), dice);
  }
}

}  // namespace
}  // namespace opcert
