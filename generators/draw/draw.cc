#include "generators/draw/draw.h"

#include "generators/draw/reach.h"
#include "reference/input_error.h"

namespace opcert {
namespace {

constexpr int kSizeAttempts = 20;

bool IsAllSpecial(SweepMode mode) {
  return mode == SweepMode::kNonfinite || mode == SweepMode::kSubnormal;
}

// A workspace or a plan that was made for the first shape has some slack, and a far size outgrows
// it.
int64_t SecondSize(Dice& dice, int64_t size) {
  if (dice.Since(3) && size > 4 && dice.Chance(35)) {
    return dice.Pick<int64_t>({1, size / 2, 2 * size, 2 * size + 1, 3 * size});
  }
  return std::max<int64_t>(1, size + dice.Between(-3, 4));
}

// Which axes may change is the op's secret, so this tries a few.
void DrawSecondShape(Dice& dice, Case& test) {
  const int64_t work = test.Describe().work;
  for (int attempt = 0; attempt < 8; ++attempt) {
    Case resized = test;
    for (const Key& key : test.Definition().keys) {
      if (!key.resizable || !test.params.Has(key.name)) continue;
      const std::string then = std::string(kThen) + key.name;
      if (!dice.Admits(then) || dice.Chance(30)) continue;
      Shape sizes = test.params.Ints(key.name);
      for (int64_t& size : sizes) {
        if (dice.Chance(40)) size = SecondSize(dice, size);
      }
      if (sizes != test.params.Ints(key.name)) resized.params.Set(then, sizes);
    }
    if (resized == test || !Runnable(resized)) continue;
    const Signature second = test.Definition().describe(*resized.SecondRun());
    if (second.work > 4 * work + 4096) continue;
    if (dice.Since(3) && second.work > work && !FitsPlainSweep(second, 2)) continue;
    test = resized;
    return;
  }
  test.params.SetInt("rerun", 1);
}

void DrawSecondRun(Dice& dice, int boost, Case& test) {
  if (dice.Chance(3 * boost)) {
    test.params.SetInt("rerun", 1);
  } else if (dice.Chance(6 * boost)) {
    DrawSecondShape(dice, test);
  } else if (dice.Admits("reuse") && dice.Chance(5 * boost)) {
    test.params.SetWord("reuse", dice.WeightedWord("reuse", {{3, "buffers"}, {1, "constants"}}));
  }
}

void MakeNonPositive(Dice& dice, Case& test) {
  const Schema& keys = test.Definition().keys;
  const Key& key = keys[dice.Between(0, std::ssize(keys) - 1)];
  const auto* current = std::get_if<Shape>(&test.params[key.name]);
  if (!current || key.min != INT32_MIN || key.length == 2) return;
  Shape ints = *current;
  // ONNX allows empty tensors, so a size of 0 is not something that a backend must refuse.
  const int64_t highest = key.kind == Key::Kind::kShape ? -1 : 0;
  const int64_t index = dice.Between(0, std::ssize(ints) - 1);
  ints[index] = dice.Pick<int64_t>({highest, -1, -ints[index] - 1, INT32_MIN});
  test.params.Set(key.name, ints);
}

Case DrawLayer(const CaseKind& kind, SweepMode mode, Budget budget, Dice& dice) {
  for (;;) {
    Case test(kind);
    kind.generator.draw(dice, budget, test.params);
    if (!IsAllSpecial(mode) || IsFloat(test.MainType())) return test;
  }
}

Case Spoil(Dice& dice, const Case& valid) {
  for (;;) {
    Case test = valid;
    test.params.SetWord("expect", "invalid");
    if (test.kind->generator.spoil && dice.Chance(15)) {
      test.kind->generator.spoil(dice, test.params);
    } else {
      MakeNonPositive(dice, test);
    }
    if (Runnable(test)) return test;
  }
}

}  // namespace

SweepMode ParseSweepMode(std::string_view name) {
  const std::vector<std::string> names = {"plain", "special", "stress", "invalid"};
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw InputError(UnknownName("mode", name, names));
  return static_cast<SweepMode>(found - names.begin());
}

bool TakesSpecials(const CaseKind& kind) {
  const Key* type = Params(kind.keys).FindKey(Key::Role::kType);
  return type && IsFloat(ParseElementType(type->words.front()));
}

Budget DrawBudget(Dice& dice, SweepMode mode) {
  if (mode != SweepMode::kPlain && mode != SweepMode::kStress) return {8'000};
  const bool stress = mode == SweepMode::kStress;
  const int64_t roll = dice.Between(0, 9999);
  if (roll < (stress ? 2000 : 18)) return {stress ? 4'000'000 : 0, 65536 + dice.Between(0, 600)};
  if (roll < (stress ? 6000 : 200)) {
    const int64_t edge = int64_t{256} << dice.Between(0, stress ? 6 : 5);
    const int64_t beyond = dice.Pick<int64_t>({-1, 0, 1, dice.Between(2, edge / 2)});
    return {stress ? 4'000'000 : 100'000, edge + beyond};
  }
  if (stress) return {4'000'000};
  if (dice.Since(3) && roll >= 9600) {
    return {
        .work = 8'000, .reach = Reach::kAligned, .side = dice.Pick<int64_t>({8, 8, 16, 16, 32})};
  }
  return {dice.Weighted<int64_t>(
      {{450, 4'000}, {370, 32'000}, {155, 250'000}, {23, 2'000'000}, {2, 16'000'000}})};
}

void DrawDataAndRun(SweepMode mode, Dice& dice, Case& test) {
  Params& params = test.params;
  const Signature signature = test.Describe();
  test.kind->generator.draw_data(dice, signature, params);
  params.SetInt("seed", dice.Between(0, 99'999));
  if (dice.Chance(30)) params.SetWord("guard", "before");
  if (dice.Chance(35)) params.SetWord("poison", "huge");
  const int boost = mode == SweepMode::kStress ? 4 : 1;
  if (dice.Chance(8 * boost)) {
    // The larger ones are aligned for a narrow vector, and not for a wide one.
    params.SetInt("misalign", dice.Since(3) && dice.Chance(30)
                                  ? dice.Pick<int64_t>({4, 4, 7, 8, 12, 15})
                                  : dice.Pick<int64_t>({1, 1, 2, 3, 5}));
  }
  if (dice.Chance(4 * boost)) params.SetInt("repeat", boost + dice.Between(1, 2));
  // A second run holds its tensors beside those of the first.
  if (!dice.Since(3) || mode != SweepMode::kPlain || FitsPlainSweep(signature, 2)) {
    DrawSecondRun(dice, boost, test);
  }
  if (mode == SweepMode::kSpecial && IsFloat(test.MainType())) {
    params.SetWord("special", dice.PickWord("special", {"nan", "inf", "subnormal"}));
  } else if (mode == SweepMode::kNonfinite) {
    params.SetWord("special", dice.PickWord("special", {"nan", "inf"}));
  } else if (mode == SweepMode::kSubnormal) {
    params.SetWord("special", "subnormal");
  }
  const bool nonfinite = params.Has("special") && params.Word("special") != "subnormal";
  if (nonfinite && dice.Admits("special_at") && dice.Chance(60)) {
    params.SetWord("special_at", dice.PickWord("special_at", {"head", "tail", "tail"}));
  }
}

Case DrawCase(const CaseKind& kind, SweepMode mode, Budget budget, Dice& dice) {
  return FinishCase(DrawOpKeys(kind, mode, budget, dice), mode, budget, dice);
}

Case DrawOpKeys(const CaseKind& kind, SweepMode mode, Budget budget, Dice& dice) {
  Case test = DrawLayer(kind, mode, budget, dice);
  // Some ops have no smaller case, so the search ends.
  for (int attempt = 0; dice.Since(3) && mode == SweepMode::kPlain && attempt < kSizeAttempts &&
                        !FitsBudget(test.Describe(), budget);
       ++attempt) {
    test = DrawLayer(kind, mode, budget, dice);
  }
  return test;
}

Case FinishCase(Case test, SweepMode mode, Budget budget, Dice& dice) {
  if (mode == SweepMode::kInvalid) return Spoil(dice, test);
  DrawDataAndRun(mode, dice, test);
  DrawManyRuns(budget, dice, test);
  return test;
}

}  // namespace opcert
