#include "suites/diagnose/find_cause.h"

#include <fmt/core.h>

#include "generators/case/case_line.h"
#include "generators/solve/knobs.h"
#include "generators/views/view_keys.h"
#include "suites/diagnose/where.h"

namespace opcert {
namespace {

constexpr int64_t kCauseDraws = 12;

Factor::Role RoleOf(const Case& test, const Key& key) {
  using enum Factor::Role;
  const Params& params = test.params;
  if (!IsOpKey(test, key)) {
    if (key.name.starts_with(kThen) || key.name == "rerun") return kSecondRun;
    if (key.name.starts_with(kView) || key.name == "misalign" || key.name == "reuse") {
      return kAddress;
    }
    const bool of_data = std::ranges::count(test.kind->generator.data_keys, key.name, &Key::name);
    return of_data || key.name.starts_with("special") ? kData : kHarness;
  }
  if (key.NamesType() && params.Has(key.name)) {
    return IsFloat(params.Type(key.name)) ? kFloatType : kIntegerType;
  }
  if (key.role == Key::Role::kLayout) return kLayout;
  if (!std::holds_alternative<Shape>(params[key]) || key.max == 1) return kOption;
  return Knob{&key, 0}.IsExtent() ? kExtent : kNumber;
}

bool IsImplied(const Case& test, const Key& key, size_t axis) {
  // These select code even where validity forces their value.
  if (key.role == Key::Role::kPlacement || key.role == Key::Role::kGroups) return false;
  Shape less = test.params.Ints(key.name);
  --less[axis];
  Case smaller = test;
  smaller.values.clear();
  smaller.params.Set(key.name, less);
  return !Runnable(smaller);
}

// One fault often shows along rows and along columns, or along any axis of a flat walk.
int64_t DirectionOf(const Params& params, int64_t axis) {
  const bool channels = params.FindKey(Key::Role::kWindow) || params.FindKey(Key::Role::kGroups);
  return std::min<int64_t>(axis, channels ? 2 : 0);
}

// The one axis of the first output that a single number sizes or scales, while it changes no input.
std::optional<int64_t> SizedAxis(const Case& test, const Key& key) {
  const bool real = key.kind == Key::Kind::kReal;
  if ((!real && key.kind != Key::Kind::kInt) || test.ExpectsRefusal()) return std::nullopt;
  Case grown = test;
  grown.values.clear();
  grown.params.Set(key.name, real ? Setting(test.params.Real(key.name) + 1)
                                  : Setting(Shape{test.params.Int(key.name) + 1}));
  if (!Runnable(grown)) return std::nullopt;
  const Signature before = test.Describe();
  const Signature after = grown.Describe();
  const Shape& from = before.outputs[0].shape;
  const Shape& to = after.outputs[0].shape;
  if (before.inputs != after.inputs || from.size() != to.size()) return std::nullopt;
  const auto [small, large] = std::ranges::mismatch(from, to);
  if (small == from.end() || !std::equal(small + 1, from.end(), large + 1)) return std::nullopt;
  if (real ? *large < *small : *large != *small + 1) return std::nullopt;
  return small - from.begin();
}

void AddAxes(const Case& test, const Key& key, std::vector<Factor>& factors) {
  const Params& params = test.params;
  const Shape& shape = params.Ints(key.name);
  const std::vector<std::string_view> nouns = test.Describe().axes;
  const bool named = &key == params.FindKey(Key::Kind::kShape) && shape.size() == nouns.size();
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 1) continue;
    factors.push_back({.key = key.name,
                       .axis = axis,
                       .direction = DirectionOf(params, axis),
                       .noun = named ? Plural(nouns[axis]) : fmt::format("along axis {}", axis),
                       .role = Factor::Role::kExtent,
                       .value = std::to_string(shape[axis]),
                       .size = shape[axis],
                       .given = true,
                       .implied = IsImplied(test, key, axis)});
  }
}

Factor WholeKey(const Case& test, const Key& key) {
  using enum Factor::Role;
  Factor factor{.key = key.name,
                .role = RoleOf(test, key),
                .value = ValueText(key, test.params[key]),
                .given = !test.params.IsDefault(key)};
  if (factor.role == kFloatType || factor.role == kIntegerType) {
    factor.size = Bits(test.params.Type(key.name));
  } else if (factor.given && (factor.role == kExtent || factor.role == kNumber)) {
    const Shape& numbers = test.params.Ints(key.name);
    const auto* fallback = std::get_if<Shape>(&key.fallback);
    factor.given = !key.required;
    factor.implied = true;
    for (size_t axis = 0; axis < numbers.size(); ++axis) {
      if (numbers[axis] == (fallback && axis < fallback->size() ? (*fallback)[axis] : 1)) continue;
      factor.given = true;
      factor.implied = factor.implied && IsImplied(test, key, axis);
      factor.size = std::max(factor.size, numbers[axis]);
    }
  }
  if (const auto axis = factor.given ? SizedAxis(test, key) : std::nullopt) {
    factor.direction = DirectionOf(test.params, *axis);
    factor.noun = "of the output";
  }
  return factor;
}

std::vector<Factor> FactorsOf(const Case& test) {
  std::vector<Factor> factors;
  for (const Key& key : test.kind->keys) {
    if (key.name == "seed" || key.name == "expect") continue;
    if (key.required && key.kind == Key::Kind::kShape) {
      AddAxes(test, key, factors);
    } else if (Factor factor = WholeKey(test, key); factor.given || !Choices(test, key).empty()) {
      factors.push_back(std::move(factor));
    }
  }
  return factors;
}

void FindCures(const Case& shrunk, Lab& lab, Cause& cause) {
  for (Factor& factor : cause.factors) {
    const Key& key = *shrunk.params.FindKey(factor.key);
    for (const Setting& value : Choices(shrunk, key)) {
      Case other = shrunk;
      other.values.clear();
      other.params.Set(key.name, value);
      if (other.params == shrunk.params || other.ExpectsRefusal() || !Runnable(other)) continue;
      const Outcome outcome = lab.FirstFailure(other, cause.draws);
      if (outcome.Failed()) factor.fails_with.push_back(ValueText(key, value));
      // A rare failure may go away by luck.
      if (outcome.Unfaulted() && 2 * cause.failed >= cause.draws) {
        factor.cures.push_back(ValueText(key, value));
      }
    }
  }
}

}  // namespace

bool IsOpKey(const Case& test, const Key& key) {
  return &key - test.kind->keys.data() < std::ssize(test.Definition().keys);
}

std::vector<Setting> Choices(const Case& test, const Key& key) {
  if (!IsOpKey(test, key)) return {};
  if (key.kind == Key::Kind::kWord) return {key.words.begin(), key.words.end()};
  if (key.max == 1) return {Shape{0}, Shape{1}};
  return {};
}

bool Cures(const Cause& cause, const Params& params, const Key& key) {
  const Factor* factor = cause.Find(key.name);
  return factor && std::ranges::count(factor->cures, ValueText(key, params[key]));
}

void CountFailures(const Case& shrunk, int64_t draws, Lab& lab, Cause& cause) {
  for (; cause.draws < draws; ++cause.draws) {
    const Outcome outcome = lab.Run(OnFreshData(shrunk, cause.draws));
    if (!outcome.Failed() || outcome.kind != cause.kind) continue;
    ++cause.failed;
    cause.far_off += outcome.symptom != Symptom::kSlight;
  }
}

Cause FindCause(const Case& shrunk, FailureKind kind, Lab& lab) {
  Cause cause{.line = CaseLine(shrunk), .kind = kind, .factors = FactorsOf(shrunk)};
  // Only a mismatch is likely to turn on the seed, and the other kinds cost a worker each.
  const bool mismatch = kind == FailureKind::kMismatch;
  CountFailures(shrunk, mismatch ? Affordable(shrunk, 2, kCauseDraws) : 1, lab, cause);
  if (kind != FailureKind::kTimeout) FindCures(shrunk, lab, cause);
  if (!mismatch) return cause;
  const Outcome outcome = lab.Run(shrunk);
  cause.symptom = outcome.symptom;
  cause.wrong_outputs = outcome.wrong_outputs;
  const std::string_view data = shrunk.params.Word("data");
  cause.special_data = data != "uniform" && data != "ints";
  return cause;
}

}  // namespace opcert
