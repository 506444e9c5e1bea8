#include "generators/shrink/shrink.h"
#include "generators/views/view_keys.h"
#include "reference/input_error.h"

namespace opcert {
namespace {

constexpr int64_t kSlowWork = 2000;
// Above this, small steps would take too long. The search bisects such a number instead.
constexpr int64_t kLongSize = 256;

bool IsSmallStep(int64_t from, int64_t to) {
  return from > kLongSize && from - from / 4 < to && to < from;
}

bool TakesSmallStep(const Params& params, const Params& step) {
  return std::ranges::any_of(params.Keys(), [&](const Key& key) {
    const auto* from = std::get_if<Shape>(&params[key]);
    const auto* to = std::get_if<Shape>(&step[key]);
    return from && to && from->size() == to->size() &&
           !std::ranges::equal(*from, *to, std::not_fn(IsSmallStep));
  });
}

// Halving alone would lose a fault that needs one remainder, so some steps keep remainders.
Shape SmallerNumbers(int64_t value, int64_t floor) {
  if (value < 0) return value < -1 ? Shape{-1} : Shape{};
  Shape smaller;
  for (const int64_t candidate :
       {floor, int64_t{2}, value % 4, value % 8, value % 16, value % 16 + 16, value % 64 + 64,
        value / 2, value / 2 + 1, value - value / 4, value - value / 16, value - 16, value - 8,
        value - 4, value - 3, value - 2, value - 1}) {
    const bool known = std::find(smaller.begin(), smaller.end(), candidate) != smaller.end();
    if (IsSmallStep(value, candidate)) continue;
    if (floor <= candidate && candidate < value && !known) smaller.push_back(candidate);
  }
  return smaller;
}

void AddResets(const Params& params, std::vector<Params>& steps) {
  for (auto key = params.Keys().rbegin(); key != params.Keys().rend(); ++key) {
    if (key->required || params.IsDefault(*key) || key->name == "expect") continue;
    steps.emplace_back(params).Reset(key->name);
    if (key->name == "reuse") {
      steps.push_back(Params(steps.back()));
      steps.back().SetInt("rerun", 1);
      steps.emplace_back(params).SetWord(key->name, key->words.front());
    }
    if (key->name.starts_with(kThen)) {
      Params& second_alone = steps.emplace_back(params);
      second_alone.Set(key->name.substr(kThen.size()), params[*key]);
      second_alone.Reset(key->name);
      steps.emplace_back(params).Reset(key->name);
      steps.back().SetInt("rerun", 1);
    }
  }
  // Failures that several patterns expose all end on the first of them.
  for (const std::string& pattern : params.FindKey("data")->words) {
    if (pattern == params.Word("data")) break;
    steps.emplace_back(params).SetWord("data", pattern);
  }
}

void AddSmallerNumbers(const Params& params, const Key& key, std::vector<Params>& steps) {
  const auto* ints = std::get_if<Shape>(&params[key]);
  if (!ints || params.IsDefault(key) || key.max == 1 || key.name == "seed") return;
  const auto* fallback = std::get_if<Shape>(&key.fallback);
  const std::string then = std::string(kThen) + key.name;
  for (size_t axis = 0; axis < ints->size(); ++axis) {
    const int64_t floor = fallback ? std::clamp<int64_t>((*fallback)[axis], 0, 1) : 1;
    for (const int64_t smaller : SmallerNumbers((*ints)[axis], floor)) {
      Shape changed = *ints;
      changed[axis] = smaller;
      steps.emplace_back(params).Set(key.name, changed);
      if (!key.resizable || !params.Has(then)) continue;
      Shape later = params.Ints(then);
      if (later.size() != ints->size() || later[axis] != (*ints)[axis]) continue;
      later[axis] = smaller;
      steps.push_back(Params(steps.back()));
      steps.back().Set(then, later);
    }
    if (key.kind == Key::Kind::kShape && ints->size() > 1 && (*ints)[axis] == 1) {
      Shape fewer = *ints;
      fewer.erase(fewer.begin() + static_cast<int64_t>(axis));
      steps.emplace_back(params).Set(key.name, fewer);
    }
  }
}

// An op that walks all of its input may need a length that no smaller rectangle has.
void AddFlattened(const Params& params, std::vector<Params>& steps) {
  const Key* shape = params.FindKey(Key::Kind::kShape);
  if (!shape || !params.Has(shape->name) || params.Ints(shape->name).size() < 2) return;
  Params& flat = steps.emplace_back(params);
  flat.Set(shape->name, Shape{ElementCount(params.Ints(shape->name))});
  if (const Key* axis = params.FindKey(Key::Role::kAxis)) flat.Reset(axis->name);
}

// Keeps the leading corner; a tensor that changed rank keeps its first values.
std::vector<double> Crop(const std::vector<double>& values, const Shape& from, const Shape& to) {
  std::vector<double> cropped(ElementCount(to));
  for (int64_t i = 0; i < std::ssize(cropped); ++i) {
    int64_t source = i % std::ssize(values);
    if (from.size() == to.size()) {
      const Shape at = Coordinates(to, i);
      source = 0;
      for (size_t axis = 0; axis < to.size(); ++axis) {
        source = source * from[axis] + at[axis] % from[axis];
      }
    }
    cropped[i] = values[source];
  }
  return cropped;
}

// Golden outputs cannot follow a change, and are dropped.
void CarryValues(const Case& from, const Signature& before, const Signature& after, Case& to) {
  for (const auto& [name, values] : from.values) {
    const TensorSpec* old_spec = before.FindInput(name);
    const TensorSpec* spec = after.FindInput(name);
    if (!old_spec || !spec) continue;
    to.values[name] = values.size() == 1 ? values : Crop(values, old_spec->shape, spec->shape);
  }
}

// An invalid case must keep its rule.
std::optional<Case> StepTo(const Case& test, const Signature& signature, Params params) {
  Case simpler(*test.kind);
  simpler.params = std::move(params);
  try {
    const Signature described = simpler.Describe();
    if (described.broken_rule != signature.broken_rule || !described.WithinLimits())
      return std::nullopt;
    if (described.Valid()) CarryValues(test, signature, described, simpler);
  } catch (const InputError&) {
    return std::nullopt;
  }
  if (simpler == test || !Runnable(simpler)) return std::nullopt;
  return simpler;
}

}  // namespace

std::optional<Case> WithSize(const Case& test, const Knob& knob, int64_t size) {
  const Signature signature = test.Describe();
  std::optional<Case> step;
  const auto runs = [&](const Params& params) {
    step = StepTo(test, signature, params);
    return step.has_value();
  };
  Params alone = test.params;
  knob.Set(size, alone);
  if (!runs(alone)) ForEachTie(alone, {knob, knob.In(test.params)}, OpKeysOf(*test.kind), runs);
  return step;
}

std::vector<Case> SimplerShapes(const Case& test) {
  const Signature signature = test.Describe();
  std::vector<Params> steps;
  AddResets(test.params, steps);
  AddPlainerViews(*test.kind, test.params, steps);
  if (test.kind->generator.simpler) test.kind->generator.simpler(test.params, steps);
  std::erase_if(steps, [&](const Params& step) { return TakesSmallStep(test.params, step); });
  for (const Key& key : test.kind->keys) AddSmallerNumbers(test.params, key, steps);
  if (signature.Valid()) AddFlattened(test.params, steps);

  // A large case is slow to run, so it tries its cheapest steps first.
  const bool slow = signature.Valid() && signature.work > kSlowWork;
  std::multimap<int64_t, Case> by_cost;
  for (Params& step : steps) {
    std::optional<Case> simpler = StepTo(test, signature, std::move(step));
    if (!simpler) continue;
    const int64_t cost = slow ? simpler->Describe().work : 0;
    by_cost.emplace(cost, std::move(*simpler));
  }
  std::vector<Case> cases;
  cases.reserve(by_cost.size());
  for (auto& entry : by_cost) cases.push_back(std::move(entry.second));
  return cases;
}

}  // namespace opcert
