#include "generators/ops/elementwise/cast_data.h"

#include <array>

#include "generators/data/patterns.h"

namespace opcert {
namespace {

constexpr std::array kTypeKeys = {"type", "outtype"};

// Of the least and the greatest magnitude that is not zero.
std::pair<int64_t, int64_t> ExponentsOf(ElementType type) {
  return {IsFloat(type) ? Exponent(FormatOf(type).Ulp(0)) : 0, Exponent(Highest(type))};
}

double StepOf(ElementType type, double value) {
  return IsFloat(type) ? FormatOf(type).Ulp(value) : 1;
}

double AnyExponent(ElementType from, Random& random) {
  const auto [least, most] = ExponentsOf(from);
  const double power = Pow2(static_cast<int>(random.Between(least, most)));
  return random.WithSign(power * random.Real(1, 2));
}

// At or beside a value of `to`, or the tie above it. Many lie at the ends of its range.
double NearTie(ElementType from, ElementType to, Random& random) {
  const auto [from_least, from_most] = ExponentsOf(from);
  const auto [to_least, to_most] = ExponentsOf(to);
  const int64_t least = std::max(from_least, to_least - 2);
  const int64_t most = std::min(from_most, to_most);
  int64_t exponent = random.Between(least, most);
  if (random.OneIn(3))
    exponent = random.OneIn(2) ? most : std::min(least + random.Between(0, 4), most);
  const double power = Pow2(static_cast<int>(exponent));
  const double step = StepOf(to, power);
  const double last = std::min(2 * power - step, Highest(to));
  const double inside = std::floor(power * random.Real(1, 2) / step) * step;
  const double below = random.OneIn(4) ? std::max(last, 0.0) : inside;
  const double value = below + step * (random.OneIn(4) ? random.Whole(0, 1) : 0.5);
  // A second rounding shows only at some distances from a tie.
  const double distance =
      random.OneIn(2) ? step * Pow2(-static_cast<int>(random.Between(2, 16))) : 0;
  const double nudge = std::max(distance, StepOf(from, value)) * random.Whole(-1, 1);
  return random.WithSign(value + nudge);
}

// A value of `from` for which the cast is defined.
double Fitted(double value, ElementType from, ElementType to) {
  if (Lowest(from) >= 0 || Lowest(to) > 0) value = std::abs(value);
  if (IsFloat(from) && !IsFloat(to) && to != ElementType::kBool) {
    value = std::fmod(Lowest(to) == 0 ? std::abs(value) : value, Highest(to) + 1);
  }
  value = RoundTo(from, std::clamp(value, Lowest(from), Highest(from)));
  return value == 0 && Lowest(to) > 0 ? 1 : value;
}

}  // namespace

void RefineCast(OpGenerator& generator) {
  std::vector<std::string>& patterns = generator.data_keys.front().words;
  patterns.insert(patterns.end(), {"ties", "exponents"});
  generator.draw_data = [plain = generator.draw_data](Dice& dice, const Signature& signature,
                                                      Params& params) {
    if (dice.Chance(35)) return plain(dice, signature, params);
    params.SetWord("data", dice.WeightedWord("data", {{3, "ties"}, {2, "exponents"}}));
  };
  // Most casts that models make have a usual float at one end or both, and among 256 pairs of types
  // those would be too rare.
  generator.draw = [plain = generator.draw](Dice& dice, Budget budget, Params& params) {
    plain(dice, budget, params);
    const int64_t usual_ends = dice.Weighted<int64_t>({{45, 0}, {30, 1}, {25, 2}});
    for (const char* key : std::span(kTypeKeys).first(usual_ends)) {
      params.SetWord(key, dice.WeightedWord(key, {{2, "f32"}, {1, "f16"}, {1, "bf16"}}));
    }
  };
  generator.fill = [plain = generator.fill](const Params& params, const Signature& signature,
                                            Inputs& inputs) {
    Tensor& x = inputs.tensors[0];
    const ElementType from = x.type;
    const ElementType to = signature.outputs[0].type;
    const bool ties = params.Word("data") == "ties";
    if (ties || params.Word("data") == "exponents") {
      Random random = StreamOf(params, x.name);
      FillWith(x, random, [=](Random& stream) {
        Random own(stream.Next(), "");
        return ties ? NearTie(from, to, own) : AnyExponent(from, own);
      });
    } else {
      plain(params, signature, inputs);
    }
    Edit(x, [=](double value, int64_t /*index*/) { return Fitted(value, from, to); });
  };
}

}  // namespace opcert
