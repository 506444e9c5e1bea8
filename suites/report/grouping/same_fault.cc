#include "suites/report/grouping/same_fault.h"

#include <algorithm>
#include <set>

namespace opcert {
namespace {

// A size up to this may only give a fault room to show.
constexpr int64_t kRoom = 2;

// A key, and a direction in it.
using Trait = std::pair<std::string_view, int64_t>;

// A cause without what it is known not to need.
struct Outline {
  explicit Outline(const Cause& of) : cause(of) {
    using enum Factor::Role;
    bool special = cause.special_data;
    for (const Factor& factor : cause.factors) {
      if (!factor.given) continue;
      if (factor.role == kAddress) addresses.insert(factor.key);
      if (factor.necessity == Factor::Necessity::kSpare) {
        if (factor.key == "data") special = false;
        continue;
      }
      // Keys that each size one axis of the output, as a height and a width do, are alike.
      const bool sizes_output = factor.axis < 0 && !factor.noun.empty();
      const Trait trait = {sizes_output ? std::string_view() : factor.key, factor.direction};
      switch (factor.role) {
        case kFloatType:
        case kIntegerType:
          widths.emplace(factor.key, factor.size);
          break;
        case kLayout:
          route.emplace(factor.value, 0);
          break;
        case kAddress:
          route.insert(trait);
          if (factor.key.starts_with("view_")) views.emplace(factor.key, factor.value);
          break;
        case kSecondRun:
          second_run = true;
          break;
        case kOption:
          options.insert(trait);
          triggers.insert(trait);
          break;
        case kNumber:
        case kExtent:
          if (factor.implied) {
            if (factor.role == kNumber) implied.insert(trait);
            break;
          }
          sizes[trait] = std::max(sizes[trait], factor.size);
          if (factor.role == kNumber || factor.size > kRoom) triggers.insert(trait);
          break;
        case kData:
          if (factor.key == "data") data = factor.value;
          if (factor.key == "special" && factor.necessity == Factor::Necessity::kNeeded) {
            special_value = factor.value;
          }
          break;
        case kHarness:
          break;
      }
    }
    const bool mismatch = cause.kind == FailureKind::kMismatch;
    steady = mismatch && cause.far_off == cause.draws;
    depends_on_values = mismatch && (special || 3 * cause.far_off < 2 * cause.draws);
  }

  bool Finite() const { return cause.symptom != Symptom::kNotFinite; }
  bool SameNeeds(const Outline& other) const {
    return options == other.options && sizes == other.sizes;
  }
  // A kernel that misreads one operand's view often does another's, or takes its strides.
  bool SharesAView(const Outline& other) const {
    const auto alike = [](const auto& a, const auto& b) {
      return a.first == b.first || a.second == b.second;
    };
    return views.size() == route.size() && other.views.size() == other.route.size() &&
           std::ranges::find_first_of(views, other.views, alike) != views.end();
  }
  bool SameRoute(const Outline& other) const {
    // Two runs that differ may show what a second run with new values does.
    const bool repeats = cause.kind == FailureKind::kNondeterministic ||
                         other.cause.kind == FailureKind::kNondeterministic;
    return (route == other.route || (SameNeeds(other) && SharesAView(other))) &&
           (second_run == other.second_run || (repeats && cause.kind != other.cause.kind));
  }
  bool TakesPlainRoute() const { return route.empty() && !second_run && widths.empty(); }

  const Cause& cause;
  // What selects a kernel: the widths of types, and the layout and how the op is run.
  std::set<Trait> widths;
  std::set<Trait> route;
  std::map<std::string_view, std::string_view> views;  // Those of the route, by their keys.
  bool second_run = false;
  // Needed or not, since buffers also meet at one address by chance.
  std::set<std::string_view> addresses;
  std::set<Trait> options;
  std::map<Trait, int64_t> sizes;
  // The options and sizes that select code, without the sizes that only give it room.
  std::set<Trait> triggers;
  // Numbers that would be triggers, if the case could do with less of them.
  std::set<Trait> implied;
  std::string_view data;
  std::string_view special_value;  // That it is proven to need.
  bool steady;                     // It is far off on every draw.
  // It is slight, or shows only on some data. The sizes of its shrunk case are then partly chance.
  bool depends_on_values;
};

// Whether `wider` is the fault `core`, in a case that could not shrink as far.
bool Extends(const Outline& wider, const Outline& core) {
  const bool same_look = wider.cause.symptom == core.cause.symptom;
  if (!std::ranges::includes(wider.options, core.options)) return false;
  if (wider.depends_on_values && core.depends_on_values) return wider.Finite() == core.Finite();
  if (wider.depends_on_values != core.depends_on_values && !same_look) return false;
  const auto in_wider = [&](const auto& size) { return wider.sizes.contains(size.first); };
  const auto only_room = [&](const auto& size) {
    return core.sizes.contains(size.first) || size.second <= kRoom;
  };
  return std::ranges::all_of(core.sizes, in_wider) &&
         (wider.depends_on_values ||
          (wider.options == core.options && std::ranges::all_of(wider.sizes, only_room)));
}

// Whether `other` has the triggers of `core`, and reaches the same wrong code by one more or none.
bool SharesTriggers(const Outline& other, const Outline& core) {
  const bool same_look = other.cause.symptom == core.cause.symptom;
  const auto in_other = [&](const Trait& trigger) {
    return other.triggers.contains(trigger) || other.implied.contains(trigger);
  };
  const auto extra = [&](const Trait& trigger) { return !core.triggers.contains(trigger); };
  if (!std::ranges::all_of(core.triggers, in_other) ||
      std::ranges::count_if(other.triggers, extra) > 1) {
    return false;
  }
  if (core.triggers.empty()) return !core.TakesPlainRoute() && same_look;
  // With a trigger in common, a difference in looks may be chance.
  if (other.depends_on_values || core.depends_on_values) return other.Finite() == core.Finite();
  // So it may where both take one special route, and are far off.
  const bool far_off_on_one_route = !core.route.empty() &&
                                    other.cause.symptom != Symptom::kSlight &&
                                    core.cause.symptom != Symptom::kSlight;
  return other.Finite() == core.Finite() &&
         (same_look || far_off_on_one_route || other.triggers == core.triggers);
}

// Nothing in a steady failure is chance. A failure that comes and goes with its values, and lacks
// the steady one's trigger or data, has another cause.
bool LacksWhatItNeeds(const Outline& other, const Outline& core) {
  if (!core.steady || !other.depends_on_values) return false;
  if (core.depends_on_values) {
    return other.data != core.data && other.cause.symptom != core.cause.symptom;
  }
  return !std::ranges::includes(other.triggers, core.triggers);
}

// Whether the type of `one` is no sign of another kernel than that of `other`.
bool TypeIsChance(const Outline& one, const Factor& type, const Outline& other,
                  const Factor& other_type) {
  // That a fault of the default type shows in every type says nothing of a fault of one of them.
  if (!type.given) return false;
  if (std::ranges::count(type.fails_with, other_type.value)) return true;
  // Some types make a rare value likelier, as a narrow one does a tie.
  const bool rare = 3 * one.cause.failed < one.cause.draws;
  const bool any_type = type.role == other_type.role || type.fails_with.size() > 1;
  return rare && other.cause.failed < other.cause.draws &&
         type.necessity != Factor::Necessity::kNeeded && any_type &&
         one.cause.symptom == other.cause.symptom;
}

bool TypesAgree(const Outline& a, const Outline& b) {
  std::vector<Trait> apart;
  std::ranges::set_symmetric_difference(a.widths, b.widths, std::back_inserter(apart));
  return std::ranges::all_of(apart, [&](const Trait& width) {
    const Factor* own = a.cause.Find(width.first);
    const Factor* other = b.cause.Find(width.first);
    if (!own || !other || std::ranges::count(own->cures, other->value) ||
        std::ranges::count(other->cures, own->value)) {
      return false;
    }
    return TypeIsChance(a, *own, b, *other) || TypeIsChance(b, *other, a, *own);
  });
}

// Whether the value of `other` mends the case of `own`. A setting that its own case can do without
// only gives that case room, and says nothing.
bool Mends(const Factor& other, const Factor& own) {
  const bool spare = other.given && other.necessity == Factor::Necessity::kSpare;
  return !spare && std::ranges::count(own.cures, other.value);
}

bool IsSize(const Factor& factor) {
  return factor.role == Factor::Role::kNumber || factor.role == Factor::Role::kExtent;
}

// Whether the cause is given `need` too, with at least its size over `divisor`.
bool Gives(const Cause& cause, const Factor& need, int64_t divisor) {
  return std::ranges::any_of(cause.factors, [&](const Factor& own) {
    if (!own.given || own.key != need.key || own.direction != need.direction) return false;
    // A 0, as in axis=0, is no size, and says too little of the case.
    if (IsSize(need)) return own.size > 0 && own.size * divisor >= need.size;
    // A real number has no list of cures, and any but its default may do.
    return own.value == need.value || std::ranges::count(need.fails_with, own.value) ||
           (need.role == Factor::Role::kOption && need.cures.empty());
  });
}

// Whether the case of `wider` has all that `core` needs, and was found to need no more. That fault
// is then at work in it, whatever its values make of the error.
bool Contains(const Outline& wider, const Outline& core) {
  using enum Factor::Necessity;
  bool specific = !core.route.empty();
  for (const Factor& need : core.cause.factors) {
    const Factor* own = wider.cause.Find(need.key, need.axis);
    if (need.key == "data" && own && own->value == need.value) specific = true;
    if (need.necessity != kNeeded) continue;
    if (need.given ? !Gives(wider.cause, need, 1) : own && Mends(*own, need)) return false;
    specific = specific || core.triggers.contains({need.key, need.direction});
  }
  const auto tested = [](const Factor& factor) { return factor.necessity != kUnproven; };
  const auto needs_more = [&](const Factor& need) {
    return need.given && need.necessity == kNeeded && !Gives(core.cause, need, 2);
  };
  return specific && std::ranges::any_of(wider.cause.factors, tested) &&
         std::ranges::none_of(wider.cause.factors, needs_more);
}

}  // namespace

bool SameFault(const Cause& first, const Cause& second) {
  const Outline a(first);
  const Outline b(second);
  if (!a.SameRoute(b) || !TypesAgree(a, b)) return false;
  if (first.kind != second.kind) {
    const bool specific = !(a.TakesPlainRoute() || b.TakesPlainRoute()) || !a.triggers.empty() ||
                          (!a.addresses.empty() && a.addresses == b.addresses);
    return a.SameNeeds(b) && specific;
  }
  if (first.wrong_outputs && second.wrong_outputs &&
      !(first.wrong_outputs & second.wrong_outputs)) {
    return false;
  }
  if (Contains(a, b) || Contains(b, a)) return true;
  // A slight error on any data says nothing of a NaN on some.
  const auto [mild, grave] = std::minmax(first.symptom, second.symptom);
  if (mild == Symptom::kSlight && grave == Symptom::kNotFinite && a.data != b.data) return false;
  // What else they need only keeps the value from being rounded away or outweighed.
  if (!a.special_value.empty() && a.special_value == b.special_value &&
      first.symptom == second.symptom && a.sizes == b.sizes) {
    return true;
  }
  const bool twins = a.SameNeeds(b) && first.symptom == second.symptom;
  const bool sharing = SharesTriggers(a, b) || SharesTriggers(b, a);
  const bool narrow = sharing && !a.triggers.empty() && !b.triggers.empty();
  const auto parts_them = [&](const Factor& own) {
    // A type of the same width may cure by its data alone, such as by a zero point of 0.
    if ((own.role == Factor::Role::kFloatType && twins) ||
        (own.role == Factor::Role::kIntegerType && narrow))
      return false;
    const Factor* other = second.Find(own.key, own.axis);
    return other && (Mends(*other, own) || Mends(own, *other));
  };
  if (std::ranges::any_of(first.factors, parts_them)) return false;
  if (a.SameNeeds(b)) return true;
  if (LacksWhatItNeeds(a, b) || LacksWhatItNeeds(b, a)) return false;
  return sharing || Extends(a, b) || Extends(b, a);
}

bool SameFault(const FailureGroup& a, const FailureGroup& b) {
  if (a.backend != b.backend || a.Op() != b.Op()) return false;
  if (a.kind == b.kind && a.original == b.original) return true;
  // One declaration mends both.
  const std::vector<std::string>& remedy = a.precision.passes_with;
  if (!remedy.empty() && remedy == b.precision.passes_with) return true;
  for (const Cause& own : a.causes) {
    const auto same = [&](const Cause& other) { return SameFault(own, other); };
    if (std::ranges::any_of(b.causes, same)) return true;
  }
  const bool same_output = !a.worst || !b.worst || a.worst->output == b.worst->output;
  const bool by_text = a.causes.empty() || b.causes.empty();
  return a.kind == b.kind && same_output &&
         (a.shrunk == b.shrunk || (by_text && !a.needs.empty() && a.needs == b.needs));
}

}  // namespace opcert
