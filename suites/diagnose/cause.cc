#include "suites/diagnose/cause.h"

#include <fmt/core.h>

#include "generators/case/case_line.h"
#include "generators/views/view_keys.h"
#include "reference/input_error.h"

namespace opcert {
namespace {

using Role = Key::Role;

constexpr int kSeeds = 12;
// A size up to this may only give a fault room to show.
constexpr int64_t kRoom = 2;

std::span<const Key> OpKeys(const Case& test) {
  return std::span(test.kind->keys).first(test.Definition().keys.size());
}

class Experiment {
 public:
  Experiment(FailureKind kind, WorkerLink& link) : kind_(kind), link_(link) {}

  // Only a mismatch is likely to turn on the seed, and the other kinds cost a worker each.
  int Seeds() const { return kind_ == FailureKind::kMismatch ? kSeeds : 1; }

  Outcome Run(Case test, int seed) const {
    test.params.SetInt("seed", test.params.Int("seed") ^ seed);
    Trial trial(std::move(test));
    return Probe(trial, link_);
  }

  bool Fails(const Outcome& outcome) const { return outcome.Failed() && outcome.kind == kind_; }

  int Failures(const Case& test, bool slight_too) const {
    int failures = 0;
    for (int seed = 0; seed < Seeds(); ++seed) {
      const Outcome outcome = Run(test, seed);
      failures += Fails(outcome) && (slight_too || outcome.symptom != Symptom::kSlight);
    }
    return failures;
  }

  bool AlwaysPasses(const Case& test) const {
    for (int seed = 0; seed < Seeds(); ++seed) {
      if (!Run(test, seed).Unfaulted()) return false;
    }
    return true;
  }

 private:
  FailureKind kind_;
  WorkerLink& link_;
};

void FindCures(const Case& shrunk, const Experiment& experiment, Cause& cause) {
  for (const Key& key : OpKeys(shrunk)) {
    for (const Setting& value : Choices(key)) {
      Case other = shrunk;
      other.params.Set(key.name, value);
      if (other.params == shrunk.params || !Runnable(other) || !other.Describe().Valid()) continue;
      if (experiment.AlwaysPasses(other)) cause.cures.emplace(&key, value);
    }
  }
}

void AddSizes(const Case& shrunk, const Key& key, Cause& cause) {
  const Shape& sizes = shrunk.params.Ints(key.name);
  const auto* fallback = std::get_if<Shape>(&key.fallback);
  // One fault often shows along rows and along columns, or along any axis of a flat walk.
  const bool channels =
      shrunk.params.FindKey(Role::kWindow) || shrunk.params.FindKey(Role::kGroups);
  const size_t apart = key.kind == Key::Kind::kShape && channels ? 2 : 0;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == (fallback ? (*fallback)[axis] : 1)) continue;
    Shape less = sizes;
    --less[axis];
    Case smaller = shrunk;
    smaller.params.Set(key.name, less);
    // These select code even where validity forces their value.
    const bool selects = key.role == Role::kPlacement || key.role == Role::kGroups;
    if (!selects && !Runnable(smaller)) continue;
    int64_t& size = cause.sizes[fmt::format("{} {}", key.name, std::min(axis, apart))];
    size = std::max(size, sizes[axis]);
  }
}

void AddKeys(const Case& shrunk, Cause& cause) {
  const Params& params = shrunk.params;
  for (const Key& key : OpKeys(shrunk)) {
    if (params.IsDefault(key)) continue;
    if (key.NamesType()) {
      // Types of one width mostly share their kernels.
      cause.route.insert(fmt::format("{} of {} bits", key.name, Bits(params.Type(key.name))));
    } else if (key.role == Role::kLayout) {
      cause.route.emplace(params.Word(key.name));
    } else if (std::holds_alternative<Shape>(params[key]) && key.max != 1) {
      AddSizes(shrunk, key, cause);
    } else {
      cause.options.insert(key.name);
    }
  }
  if (!shrunk.ExpectsRefusal() && shrunk.SecondRun()) cause.route.insert("second run");
  if (params.Int("misalign") != 0) cause.route.insert("misaligned");
  if (params.Has("reuse")) cause.route.insert("same address");
  for (const Key& key : ViewKeysOf(*shrunk.kind)) {
    if (!params.IsDefault(key)) cause.route.insert(key.name);
  }
}

bool Finite(const Cause& cause) { return cause.symptom != Symptom::kNotFinite; }

// Whether `wider` is the fault `core`, in a case that could not shrink as far.
bool Extends(const Cause& wider, const Cause& core) {
  const bool same_look = wider.symptom == core.symptom;
  if (!std::ranges::includes(wider.options, core.options)) return false;
  if (wider.depends_on_values && core.depends_on_values) return Finite(wider) == Finite(core);
  if (wider.depends_on_values != core.depends_on_values && !same_look) return false;
  const auto in_wider = [&](const auto& size) { return wider.sizes.contains(size.first); };
  const auto only_room = [&](const auto& size) {
    return core.sizes.contains(size.first) || size.second <= kRoom;
  };
  return std::ranges::all_of(core.sizes, in_wider) &&
         (wider.depends_on_values ||
          (wider.options == core.options && std::ranges::all_of(wider.sizes, only_room)));
}

// The options and sizes that select code, without the sizes that only give it room.
std::set<std::string> Triggers(const Cause& cause) {
  std::set<std::string> triggers = cause.options;
  for (const auto& [name, size] : cause.sizes) {
    const Key& key = *cause.params.FindKey(name.substr(0, name.find(' ')));
    const bool extent = key.required || key.resizable;
    if (!extent || size > kRoom) triggers.insert(name);
  }
  return triggers;
}

// Whether `other` has the triggers of `core`, and reaches the same wrong code by one more or none.
bool SharesTriggers(const Cause& other, const Cause& core) {
  const std::set<std::string> needed = Triggers(core);
  const std::set<std::string> given = Triggers(other);
  if (!std::ranges::includes(given, needed) || given.size() > needed.size() + 1) return false;
  if (needed.empty()) return !core.route.empty() && other.symptom == core.symptom;
  // With a trigger in common, a difference in looks may be chance.
  if (other.depends_on_values || core.depends_on_values) return Finite(other) == Finite(core);
  return Finite(other) == Finite(core) && (other.symptom == core.symptom || given == needed);
}

// Nothing in a steady failure is chance. A failure that comes and goes with its values, and lacks
// the steady one's trigger or data, has another cause.
bool LacksWhatItNeeds(const Cause& other, const Cause& core) {
  if (!core.steady || !other.depends_on_values) return false;
  if (core.depends_on_values) {
    return other.params["data"] != core.params["data"] && other.symptom != core.symptom;
  }
  return !std::ranges::includes(Triggers(other), Triggers(core));
}

}  // namespace

Outcome Probe(Trial& trial, WorkerLink& link, Evidence* evidence) {
  try {
    return Check(trial, link, evidence);
  } catch (const InputError& error) {
    return {.verdict = Verdict::kUnsupported, .message = error.what()};
  }
}

std::vector<Setting> Choices(const Key& key) {
  if (key.kind == Key::Kind::kWord) return {key.words.begin(), key.words.end()};
  if (key.max == 1) return {Shape{0}, Shape{1}};
  return {};
}

bool Cause::Excludes(const Params& other, const Key& key) const {
  return cures.contains({&key, other[key]});
}

bool Cause::SameNeeds(const Cause& other) const {
  return route == other.route && options == other.options && sizes == other.sizes;
}

bool Cause::SameFault(const Cause& other) const {
  if (wrong_outputs && other.wrong_outputs && !(wrong_outputs & other.wrong_outputs)) return false;
  // A slight error on any data says nothing of a NaN on some.
  const auto [mild, grave] = std::minmax(symptom, other.symptom);
  if (mild == Symptom::kSlight && grave == Symptom::kNotFinite &&
      params["data"] != other.params["data"]) {
    return false;
  }
  const bool twins = SameNeeds(other) && symptom == other.symptom;
  const bool sharing = SharesTriggers(*this, other) || SharesTriggers(other, *this);
  const bool narrow = sharing && !Triggers(*this).empty() && !Triggers(other).empty();
  const auto parts_them = [&](const Key& key) {
    // A type of the same width may cure by its data alone, such as by a zero point of 0.
    const bool typed = key.NamesType() && !params.Word(key.name).empty();
    if (typed && (IsFloat(params.Type(key.name)) ? twins : narrow)) return false;
    return Excludes(other.params, key) || other.Excludes(params, key);
  };
  if (route != other.route || std::ranges::any_of(params.Keys(), parts_them)) return false;
  if (SameNeeds(other)) return true;
  if (LacksWhatItNeeds(other, *this) || LacksWhatItNeeds(*this, other)) return false;
  return sharing || Extends(*this, other) || Extends(other, *this);
}

Cause FindCause(const Case& shrunk, FailureKind kind, WorkerLink& link) {
  Cause cause{shrunk.params, CaseLine(shrunk)};
  AddKeys(shrunk, cause);
  if (kind == FailureKind::kTimeout) return cause;
  const Experiment experiment(kind, link);
  cause.rare = 2 * experiment.Failures(shrunk, true) < experiment.Seeds();
  // A rare failure may go away by luck.
  if (!cause.rare) FindCures(shrunk, experiment, cause);
  if (kind != FailureKind::kMismatch) return cause;
  const Outcome outcome = experiment.Run(shrunk, 0);
  cause.symptom = outcome.symptom;
  cause.wrong_outputs = outcome.wrong_outputs;
  const std::string_view data = shrunk.params.Word("data");
  const int far_off = experiment.Failures(shrunk, false);
  cause.steady = far_off == kSeeds;
  cause.depends_on_values = (data != "uniform" && data != "ints") || 3 * far_off < 2 * kSeeds;
  return cause;
}

}  // namespace opcert
