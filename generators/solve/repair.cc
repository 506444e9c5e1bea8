#include "generators/solve/repair.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "generators/conditions/condition.h"
#include "reference/input_error.h"

namespace opcert {
namespace {

constexpr int64_t kEffortOfRepair = 400;
constexpr int kMostSteps = 48;
// A change may break two rules, which are then mended one after the other.
constexpr int kMostRules = 2;
constexpr int kSecondTries = 2;
// An output grows evenly over this many inputs, under any stride up to 8.
constexpr int64_t kAnyStride = 840;

void AddNames(const Goal& goal, std::vector<std::string_view>& names) {
  for (const Goal& part : goal.parts) AddNames(part, names);
  for (size_t i = 0; goal.test && i < goal.test->names.size(); ++i) {
    if (std::ranges::count(names, goal.test->names[i]) == 0) names.push_back(goal.test->names[i]);
  }
}

const Goal& MissedTest(const Goal& goal, const Bindings& at, Dice& dice) {
  if (goal.test) return goal;
  std::vector<const Goal*> missed;
  for (const Goal& part : goal.parts) {
    if (!part.Met(at)) missed.push_back(&part);
  }
  return MissedTest(*missed[dice.Between(0, std::ssize(missed) - 1)], at, dice);
}

Keys Without(Keys keys, const Key* key) {
  std::erase(keys, key);
  return keys;
}

// For a key of whole numbers. One number stands for every axis of a pair or a list.
Setting WholeNumbers(const Key& key, const std::vector<double>& numbers) {
  Shape whole;
  for (const double number : numbers) {
    if (!(number >= static_cast<double>(key.min) && number <= static_cast<double>(key.max)))
      return {};
    whole.push_back(static_cast<int64_t>(number));
  }
  const size_t length = key.kind == Key::Kind::kPair  ? 2
                        : key.kind == Key::Kind::kInt ? 1
                                                      : key.length;
  if (whole.size() == 1 && length > 1) whole.resize(length, int64_t{whole[0]});
  const bool fits = key.kind == Key::Kind::kShape ? !whole.empty() : whole.size() == length;
  return fits ? Setting(whole) : Setting();
}

}  // namespace

// One change that brings one test nearer.
class Repairer::Step {
 public:
  Step(Repairer& repairer, const Point& from, const Keys& keys, Taste taste)
      : repairer_(repairer),
        dice_(repairer.dice_),
        from_(from),
        keys_(keys),
        taste_(taste),
        test_(MissedTest(repairer.goal_, from.fields, dice_)),
        missed_(Misses(test_, from.fields)) {
    for (const Key* key : keys) {
      const bool named = std::ranges::count(test_.test->names, key->name) > 0;
      // A seed changes no field but its own, and a case stays as valid as it was.
      if (named || (key->name != "seed" && key->name != "expect")) {
        (named ? named_ : others_).push_back(key);
      }
    }
    Shuffle(dice_, named_);
  }

  std::optional<Point> Take() && {
    // A key that is left out follows some size, and may as well go on doing so.
    const auto left_out = [&](const Key* key) { return !from_.params.Has(key->name); };
    const bool indirect = std::ranges::all_of(named_, left_out) && dice_.Chance(50);
    const auto change = std::bind_front(&Step::Change, this);
    (indirect && TurnOthers()) || std::ranges::any_of(named_, change) ||
        (!indirect && TurnOthers()) || MakeRoom() || ChooseOthers() ||
        std::ranges::any_of(named_, std::bind_front(&Step::WriteOut, this));
    return std::move(result_);
  }

 private:
  bool Keep(std::optional<Point> point) {
    if (!point || Misses(test_, point->fields) >= missed_) return false;
    result_ = std::move(point);
    return true;
  }

  std::optional<Point> With(const Key& key, Setting value) {
    const auto* word = std::get_if<std::string>(&value);
    const bool admitted =
        value == key.fallback || (word ? dice_.Admits(key.name, *word) : dice_.Admits(key.name));
    if (!admitted || value == from_.params[key]) return std::nullopt;
    Params changed = from_.params;
    changed.Set(key.name, std::move(value));
    // Mending costs far more than seeing that the value is of no use.
    Point point = repairer_.Look(std::move(changed));
    if (point.flaw.empty()) return point;
    const bool named = std::ranges::count(named_, &key) > 0;
    if (!named || (!point.fields.fields.empty() && Misses(test_, point.fields) >= missed_))
      return {};
    return repairer_.Settle(std::move(point.params), {}, Without(keys_, &key), kMostRules);
  }

  bool Choose(const Key& key) {
    std::vector<Setting> values(key.words.begin(), key.words.end());
    if (IsFlag(key)) values = {Shape{0}, Shape{1}};
    if (!key.required && std::ranges::count(values, key.fallback) == 0) {
      values.push_back(key.fallback);
    }
    Shuffle(dice_, values);
    return std::ranges::any_of(values, [&](const Setting& v) { return Keep(With(key, v)); });
  }

  bool Change(const Key* key) {
    if (key->kind == Key::Kind::kWord || IsFlag(*key)) return Choose(*key);
    if (key->kind == Key::Kind::kReal) return ChangeReal(*key) || Choose(*key);
    const bool optional = std::holds_alternative<std::monostate>(key->fallback);
    if (optional && dice_.Chance(70) && Choose(*key)) return true;
    if (TurnAny(KnobsOf(from_.params, {key})) || Choose(*key) || ChangeRank(*key)) return true;
    return Assign(*key) ||
           (bearing_.empty() && from_.params.Word(key->name).empty() && WriteOut(key));
  }

  // The sides that the test compares, since the key may stand on either.
  std::vector<std::vector<double>> Sides() {
    std::vector<std::vector<double>> sides;
    for (const Expression& right : test_.test->rights) sides.push_back(right(from_.fields).numbers);
    Shuffle(dice_, sides);
    sides.push_back(test_.test->left(from_.fields).numbers);
    std::erase_if(sides, [](const std::vector<double>& side) { return side.empty(); });
    return sides;
  }

  bool Assign(const Key& key) {
    return std::ranges::any_of(Sides(), [&](const std::vector<double>& side) {
      const Setting value = WholeNumbers(key, side);
      return value != Setting() && Keep(With(key, value));
    });
  }

  bool ChangeReal(const Key& key) {
    std::vector<double> factors = {1, 0.5, 2, 0.1, 10, 0.75, 1.25};
    Shuffle(dice_, factors);
    std::vector<std::vector<double>> sides = Sides();
    sides.insert(sides.end(), {{1.0}, {-1.0}});
    for (const std::vector<double>& side : sides) {
      for (const double factor : factors) {
        const double value = side[0] * factor;
        if (std::isfinite(value) && Keep(With(key, value))) return true;
      }
    }
    return false;
  }

  bool ChangeRank(const Key& key) {
    const auto* sizes = std::get_if<Shape>(&from_.params[key]);
    if (key.kind != Key::Kind::kShape || !sizes || !bearing_.empty()) return false;
    Shape longer = *sizes;
    Shape shorter = *sizes;
    for (int64_t added = 1; added < 8; ++added) {
      longer.insert(longer.begin(), dice_.Pick<int64_t>({1, 1, 2, 3}));
      if (Keep(With(key, longer))) return true;
      if (shorter.size() == 1) continue;
      shorter.erase(shorter.begin());
      if (Keep(With(key, shorter))) return true;
    }
    return false;
  }

  // Gives numbers to a key that has none, so that the next step can turn them.
  bool WriteOut(const Key* key) {
    const bool whole = key->kind != Key::Kind::kWord && key->kind != Key::Kind::kReal;
    if (!whole || std::holds_alternative<Shape>(from_.params[*key])) return false;
    const std::vector<double> numbers = from_.fields[key->name].numbers;
    const bool then = key->name.starts_with(kThen);
    Setting value = then ? from_.params[key->name.substr(kThen.size())] : Setting();
    if (value == Setting())
      value = WholeNumbers(*key, numbers.empty() ? std::vector{1.0} : numbers);
    result_ = With(*key, value);
    return result_.has_value();
  }

  bool TurnAny(std::vector<Knob> knobs) {
    Shuffle(dice_, knobs);
    // A field that is some size has its value. Otherwise, any size is likelier than an option.
    const auto unlikely = [&](const Knob& knob) {
      const auto shows = [&](const std::string& name) {
        return std::ranges::count(from_.fields[name].numbers, knob.In(from_.params)) > 0;
      };
      return !knob.IsExtent() ? 2 : std::ranges::any_of(test_.test->names, shows) ? 0 : 1;
    };
    std::vector<int> ranks(knobs.size());
    std::ranges::transform(knobs, ranks.begin(), unlikely);
    for (int rank = 0; rank <= 2; ++rank) {
      for (size_t i = 0; i < knobs.size(); ++i) {
        if (ranks[i] == rank && TurnKnob(knobs[i])) return true;
      }
    }
    return false;
  }

  bool TurnOthers() {
    const auto counts = [&](const std::string& name) {
      const auto& fields = repairer_.kind_.generator.fields;
      const auto flag = [&](const Field& f) { return f.key.name == name && IsFlag(f.key); };
      return !from_.fields[name].numbers.empty() && std::ranges::none_of(fields, flag);
    };
    if (std::ranges::none_of(test_.test->names, counts)) return false;
    Keys keys = others_;
    std::erase_if(keys, [&](const Key* key) { return !IsOfOp(key); });
    return TurnAny(KnobsOf(from_.params, keys));
  }

  bool IsOfOp(const Key* key) const {
    return key < repairer_.kind_.keys.data() + repairer_.kind_.op->keys.size();
  }

  bool TurnKnob(const Knob& knob) {
    if (!dice_.Admits(knob.key->name)) return false;
    const int64_t now = knob.In(from_.params);
    const bool windowed = from_.params.FindKey(Key::Role::kWindow);
    int64_t other = !knob.IsExtent() ? now + 1 : windowed ? now + kAnyStride : 2 * now;
    if (other > knob.key->max || other == 0) other = now - 1;
    Params probed = from_.params;
    knob.Set(other, probed);
    Point probe = repairer_.Look(std::move(probed));
    if (probe.fields.fields.empty()) {
      probe.fields = from_.fields;
      for (auto& [name, value] : probe.fields.fields) {
        if (name == knob.key->name) value.numbers[knob.axis] = static_cast<double>(other);
      }
    }
    const Aim aim =
        TakeAim(test_, repairer_.goal_, {now, from_.fields}, {other, probe.fields}, taste_, dice_);
    if (aim.bears) bearing_.push_back(knob);
    return std::ranges::any_of(aim.values, [&](int64_t value) {
      return (value > 0 || !knob.IsExtent()) && Keep(repairer_.Turned(from_, knob, value, keys_));
    });
  }

  // No knob can do it alone. In a product, the factors must first divide what is wanted.
  bool MakeRoom() {
    Shuffle(dice_, bearing_);
    const std::vector<std::vector<double>> sides = Sides();
    const bool whole = sides.size() > 1 && sides[0][0] >= 1 && sides[0][0] <= INT32_MAX;
    for (const bool dividing : {whole, false}) {
      for (const Knob& knob : bearing_) {
        const int64_t now = knob.In(from_.params);
        const int64_t value = dividing           ? std::gcd(now, static_cast<int64_t>(sides[0][0]))
                              : dice_.Chance(50) ? 1
                                                 : dice_.EdgeSize(2 * now + 2);
        if (value == now || bearing_.size() < 2) continue;
        result_ = repairer_.Turned(from_, knob, value, keys_);
        if (result_) return true;
      }
    }
    return false;
  }

  // Keys of the data come first, since they change the least.
  bool ChooseOthers() {
    if (!bearing_.empty()) return false;
    const auto of_key = [&](const std::string& name) {
      const Key* key = from_.params.FindKey(name);
      return key && (!IsOfOp(key) || (key->kind == Key::Kind::kWord && from_.params.Has(name)));
    };
    if (std::ranges::all_of(test_.test->names, of_key)) return false;
    const CaseKind& kind = repairer_.kind_;
    const Key* end = &kind.keys[kind.op->keys.size() + kind.generator.data_keys.size()];
    Keys keys = others_;
    std::erase_if(keys, [&](const Key* key) { return key >= end || key->name == "data"; });
    Shuffle(dice_, keys);
    std::stable_partition(keys.begin(), keys.end(), [&](const Key* key) { return !IsOfOp(key); });
    return std::ranges::any_of(keys, [&](const Key* key) { return Choose(*key); });
  }

  Repairer& repairer_;
  Dice& dice_;
  const Point& from_;
  const Keys& keys_;
  Taste taste_;
  const Goal& test_;
  int64_t missed_;
  Keys named_, others_;
  std::vector<Knob> bearing_;  // Those that were seen to change the test.
  std::optional<Point> result_;
};

Repairer::Repairer(const CaseKind& kind, const Goal& goal, Dice& dice)
    : kind_(kind), goal_(goal), dice_(dice) {
  AddNames(goal, names_);
}

Point Repairer::Look(Params params) {
  Point point{std::move(params)};
  if (++effort_ > most_effort_) {
    point.flaw = "no effort is left";
    return point;
  }
  try {
    const CaseFields fields(kind_, point.params);
    const Signature& signature = fields.Described();
    point.fields.fields.reserve(names_.size());
    for (const std::string_view name : names_) point.fields.fields.emplace_back(name, fields[name]);
    point.price = Price(signature);
    point.flaw = signature.broken_rule;
    if (signature.Valid() && kind_.generator.check) kind_.generator.check(point.params, signature);
  } catch (const InputError& error) {
    point.flaw = error.what();
  }
  return point;
}

std::optional<Point> Repairer::Settle(Params changed, const std::optional<Turn>& turn,
                                      const Keys& others, int depth) {
  Point point = Look(std::move(changed));
  if (point.flaw.empty()) return point;
  std::optional<Point> settled;
  std::vector<Params> halfway;
  const auto visit = [&](const Params& followed) {
    Point next = Look(followed);
    if (next.flaw.empty()) {
      settled = std::move(next);
    } else if (next.flaw != point.flaw && std::ssize(halfway) < kSecondTries) {
      halfway.push_back(followed);
    }
    return settled || effort_ > most_effort_;
  };
  const auto go_on = [&] {
    for (size_t i = 0; i < halfway.size() && !settled && depth > 1; ++i) {
      settled = Settle(std::move(halfway[i]), turn, others, depth - 1);
    }
    halfway.clear();
    return settled.has_value();
  };
  // What the op cannot describe at all is a key that its words do not allow.
  const bool described = !point.fields.fields.empty() || names_.empty();
  if (turn && described) ForEachTie(point.params, *turn, others, visit) || go_on();
  if (settled || (turn && described && depth < kMostRules)) return settled;
  Keys choices = Without(others, turn ? turn->knob.key : nullptr);
  std::erase_if(choices, [&](const Key* key) {
    const bool of_op = key < kind_.keys.data() + kind_.op->keys.size();
    return !of_op || !dice_.Admits(key->name);
  });
  Shuffle(dice_, choices);
  ForEachChoice(point.params, choices, visit) || go_on();
  return settled;
}

std::optional<Point> Repairer::Turned(const Point& from, Knob knob, int64_t value,
                                      const Keys& keys) {
  Params changed = from.params;
  knob.Set(value, changed);
  Keys tied = keys;
  std::erase_if(tied,
                [&](const Key* key) { return key >= kind_.keys.data() + kind_.op->keys.size(); });
  return Settle(std::move(changed), Turn{knob, knob.In(from.params)}, tied, kMostRules);
}

std::optional<Point> Repairer::Repair(Point start, const Keys& keys, Taste taste) {
  most_effort_ = effort_ + kEffortOfRepair;
  std::optional<Point> point;
  if (start.flaw.empty()) point = std::move(start);
  for (int step = 0; point && !goal_.Met(point->fields); ++step) {
    const bool spent = step == kMostSteps || effort_ > most_effort_;
    point = spent ? std::nullopt : Step(*this, *point, keys, taste).Take();
  }
  most_effort_ = INT64_MAX;
  return point;
}

}  // namespace opcert
