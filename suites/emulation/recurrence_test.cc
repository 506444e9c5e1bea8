// Long recurrences, in each of their forms: the bounds admit them all, and still see one wrong
// step.
#include "reference/primitives/recurrent/recurrence.h"

#include <gmock/gmock.h>

#include "reference/judge/comparison.h"
#include "reference/judge/sensitivity.h"
#include "reference/primitives/recurrent/delta_rule.h"
#include "reference/program/file.h"
#include "reference/program/testing.h"
#include "suites/emulation/dice.h"
#include "suites/emulation/emulator.h"

namespace opcert::emulation {
namespace {

struct Regime {
  double decay;
  double lowest;  // Of the data, which goes up to 1.
  std::string_view operands = "exact";
};

void PrintTo(const Regime& regime, std::ostream* out) {
  *out << "decay " << regime.decay << " from " << regime.lowest << " " << regime.operands;
}

class LongSequence : public testing::TestWithParam<Regime>, public Workbench {
 protected:
  Value Between(std::string_view name, const Shape& shape, double low, double high) {
    std::vector<double> values(ElementCount(shape));
    for (double& value : values) value = dice_.Real(low, high);
    return Given(name, shape, values);
  }
  Value Data(std::string_view name, const Shape& shape) {
    return Between(name, shape, GetParam().lowest, 1) * 0.7;
  }
  Value Logs(const Shape& shape) {
    return Between("logs", shape, -GetParam().decay,
                   GetParam().lowest == 1 ? -GetParam().decay : 0);
  }

  // The fault is in the decay of the step after a chunk's edge.
  void Check(const Outputs& outputs, bool conclusive = true) {
    declared.Set("operands", GetParam().operands);
    const Expectation expectation(outputs, inputs);
    const std::vector<Tolerance> tolerances = expectation.Allow(declared);
    const Emulator emulator(ProgramText(outputs));
    std::map<std::string, Numbers> given;
    for (const Tensor& input : inputs.tensors) given.emplace(input.name, input.values);
    const auto alarms = [&](Order order) {
      const std::vector<Numbers> actual =
          emulator.Run(given, {.order = order, .operands = GetParam().operands});
      bool any = false;
      for (size_t i = 0; i < actual.size(); ++i) {
        const Comparison comparison = Compare(expectation, i, tolerances[i], actual[i]);
        any = any || comparison.worst >= 0 || comparison.statistic > 1;
      }
      return any;
    };
    for (const Order order : {Order::kForward, Order::kPairwise, Order::kLanes, Order::kBlocks}) {
      EXPECT_FALSE(alarms(order)) << "order " << static_cast<int>(order);
    }
    const std::vector<TensorSpec> specs(outputs.size(), {.name = "y", .type = ElementType::kF32});
    EXPECT_EQ(Discern(expectation, specs, tolerances).doubt.empty(), conclusive);
    // With narrow operands, only a state that is lost shows.
    given["logs"][256] += GetParam().operands == "exact" ? 0.02 : -20;
    EXPECT_TRUE(alarms(Order::kBlocks));
  }

 private:
  Dice dice_{0, 0};
};

TEST_P(LongSequence, LinearRecurrence) {
  const Shape shape = {2, 2100};
  const Value terms = Data("terms", shape);
  const Value logs = Logs(shape);
  Check({LinearRecurrence(terms, logs, Data("initial", {2, 1}))});
}

TEST_P(LongSequence, DeltaRule) {
  constexpr int64_t kSteps = 330;
  for (const int64_t depth : {2, 32}) {
    SCOPED_TRACE(depth);
    inputs = {};
    const Value keys = Data("keys", {kSteps, depth});
    const auto [outputs, state] = DeltaRule({.queries = Data("queries", {kSteps, depth}),
                                             .keys = keys * Rsqrt(Sum(Square(keys), -1)),
                                             .values = Data("values", {kSteps, 3}),
                                             .log_decays = Logs({kSteps, 1}),
                                             .rates = Between("rates", {kSteps, 1}, 0.2, 0.8),
                                             .initial = Data("initial", {depth, 3})});
    // At so small a depth, all of a chunk's errors fall on the same elements.
    Check({outputs, state}, depth > 2 || GetParam().operands != "bf16");
  }
}

INSTANTIATE_TEST_SUITE_P(Regimes, LongSequence,
                         testing::Values(Regime{0, -1}, Regime{1e-3, -1}, Regime{1e-3, 0},
                                         Regime{1e-3, 1}, Regime{0.3, 1}, Regime{2, -1},
                                         Regime{0.02, -1, "tf32"}, Regime{0.02, -1, "bf16"},
                                         Regime{0.02, -1, "f16"}, Regime{2, 0, "f16"}));

}  // namespace
}  // namespace opcert::emulation
