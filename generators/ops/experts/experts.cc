#include "generators/ops/experts/experts.h"

#include <fmt/core.h>

#include <numeric>
#include <set>

#include "generators/data/patterns.h"
#include "generators/draw/sizes.h"
#include "generators/ops/refining.h"
#include "reference/input_error.h"
#include "reference/ops/built_in.h"

namespace opcert {
namespace {

constexpr int64_t kMostExperts = 1024;

struct Router {
  int64_t experts;
  int64_t k;
  int64_t groups = 1;
  int64_t kept = 1;
};

// Engines have a kernel of its own for the numbers of each well-known model.
Router ModelRouter(Dice& dice) {
  return dice.Pick<Router>({{8, 2},
                            {16, 1},
                            {16, 2},
                            {16, 4},
                            {32, 4},
                            {60, 4},
                            {64, 6},
                            {64, 8},
                            {128, 1},
                            {128, 4},
                            {128, 8},
                            {160, 6, 8, 3},
                            {256, 8},
                            {256, 8, 8, 4},
                            {384, 8},
                            {512, 10}});
}

Router AnyRouter(Dice& dice, int64_t experts) {
  int64_t groups = dice.Chance(45) ? 1 : dice.Pick<int64_t>({2, 3, 4, 4, 8, 8, 16});
  if (2 * groups > experts || RoundUpTo(groups, experts) > kMostExperts) groups = 1;
  experts = RoundUpTo(groups, experts);
  const int64_t kept = dice.Between(1, groups);
  const int64_t choices = experts / groups * kept;
  const int64_t k =
      dice.Chance(70) ? dice.Pick<int64_t>({1, 2, 4, 6, 8, 8, 10}) : dice.EdgeSize(32);
  return {experts, std::min(k, choices), groups, kept};
}

void DrawRouter(Dice& dice, Params& params) {
  const Shape drawn = params.Ints("logits");
  const Router router = dice.Chance(20) ? ModelRouter(dice) : AnyRouter(dice, drawn[1]);
  const int64_t tokens = std::clamp<int64_t>(2 * drawn[0] * drawn[1] / router.experts, 1, drawn[0]);
  params.Set("logits", Shape{tokens, router.experts});
  params.SetInt("k", router.k);
  params.SetInt("groups", router.groups);
  params.SetInt("kept_groups", router.kept);
}

// Loads are seldom even: often a few experts get nearly all tokens, and the rest none.
void FillIds(const Params& params, const Signature& /*signature*/, Inputs& inputs) {
  Tensor& ids = *inputs.Find("ids");
  ids = BlankTensor(ids, true);
  const int64_t experts = params.Int("experts");
  const int64_t slots = ids.shape.back();
  const bool repeats = params.Int("repeats") != 0;
  Random random = StreamOf(params, "ids");
  Shape pool(experts);
  std::iota(pool.begin(), pool.end(), 0);
  if (random.OneIn(3)) {
    for (int64_t i = 1; i < experts; ++i) std::swap(pool[i], pool[random.Between(0, i)]);
    pool.resize(std::min(experts, slots + random.Between(0, 2)));
  }
  for (int64_t i = 0; i < std::ssize(ids.values); ++i) {
    const int64_t place = repeats ? 0 : i % slots;
    std::swap(pool[place], pool[random.Between(place, std::ssize(pool) - 1)]);
    ids.values[i] = static_cast<double>(pool[place]);
  }
}

// One given value stands for all.
void CheckIds(const Params& params, const TensorSpec& spec, std::span<const double> values) {
  if (params.Int("repeats")) return;
  const size_t slots = spec.shape.back();
  for (size_t first = 0; first < values.size(); first += slots) {
    const std::span row = values.subspan(first, std::min(slots, values.size()));
    if (std::set(row.begin(), row.end()).size() == slots) continue;
    throw InputError(fmt::format("values.ids gives token {} an expert twice, which needs repeats=1",
                                 first / slots));
  }
}

std::vector<double> ReadRow(const Tensor& tensor, int64_t row) {
  std::vector<double> elements(tensor.shape.back());
  tensor.Read(row * tensor.shape.back(), elements);
  return elements;
}

// A gated product squares the size of x, which f16 has no room for. So there, as in a trained
// model, the weights of `up` and of the way down bring it back, by powers of two. The gates keep
// their size.
void BalanceWeights(const Params& params, const Signature& /*signature*/, Inputs& inputs) {
  if (Highest(params.Type()) > kF16.Largest()) return;
  Tensor& gate_up = *inputs.Find("w_gate_up");
  Tensor& down = *inputs.Find("w_down");
  const int64_t inner = params.Int("inner");
  const std::vector<double> x = ReadRow(inputs["x"], 0);
  double largest = 0;
  for (int64_t row = 0; row < std::min<int64_t>(8, 2 * inner * params.Int("experts")); ++row) {
    const double dot = std::inner_product(x.begin(), x.end(), ReadRow(gate_up, row).begin(), 0.0);
    largest = std::max(largest, std::abs(dot));
  }
  if (largest == 0) return;
  const double gain = Pow2(std::clamp(-Exponent(largest), -8, 12));
  Edit(gate_up, [gain, half = inner * std::ssize(x)](double value, int64_t i) {
    return i / half % 2 == 0 ? value : value * gain;
  });
  const double growth = LargestMagnitude(ReadRow(down, 0)) * std::sqrt(static_cast<double>(inner));
  if (growth < 4) return;
  Edit(down,
       [loss = Pow2(-Exponent(growth))](double value, int64_t /*index*/) { return value * loss; });
}

}  // namespace

void RefineRouting(OpGenerator& generator) {
  DrawAfterSizes(generator, ExpertOps(), {"k", "groups", "kept_groups"}, DrawRouter);
}

void RefineExpertIds(OpGenerator& generator) {
  FillAfter(generator, FillIds);
  CheckAfter(generator, "ids", CheckIds);
  KeepDistinct(generator, "ids");
}

void RefineFusedMoe(OpGenerator& generator) {
  RefineExpertIds(generator);
  FillAfter(generator, BalanceWeights);
}

}  // namespace opcert
