#include "suites/plan/constrain.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "generators/solve/solver.h"
#include "reference/input_error.h"

namespace opcert {
namespace {

using Kinds = std::set<const CaseKind*>;

constexpr size_t kMostNamedOps = 3;

std::string NamesOf(const Kinds& kinds) {
  std::set<std::string_view> names;
  for (const CaseKind* kind : kinds) names.insert(kind->op->name);
  return fmt::to_string(fmt::join(names, ", "));
}

std::vector<Source*> Chosen(const SourceChoice& choice, Suite& suite) {
  std::vector<Source*> chosen;
  for (Source& source : std::span(suite.sources).subspan(choice.first)) {
    const bool wanted = choice.ops.empty() || !source.kind ||
                        std::ranges::count(choice.ops, source.kind->op->name) > 0;
    if (wanted && source.count > 0) chosen.push_back(&source);
  }
  return chosen;
}

// Narrows sources to one set of constraints, and remembers the ops that are left without a case.
class Narrowing {
 public:
  explicit Narrowing(Constraints where) : where_(std::move(where)) {}

  // A source that has no such case becomes empty.
  void Apply(Source& source) {
    source.where += where_;
    const bool affected = source.draw_within && !where_.Clauses(source.kind).empty();
    // The sweeps that only some variants run have no case if the op's plain one has none.
    const bool further = source.requirement || !source.features.empty();
    if (affected) {
      source.cases = further && !met_.contains(source.kind) && unmet_.contains(source.kind)
                         ? nullptr
                         : source.draw_within(source.where);
    }
    if (!source.cases) source.count = 0;
    (source.cases ? met_ : unmet_).insert(source.kind);
  }

  bool LeftNothing() const { return met_.empty(); }

  // Without those that the constraints leave out by name.
  Kinds Unmet() const {
    Kinds unmet = unmet_;
    std::erase_if(unmet, [&](const CaseKind* kind) {
      return met_.contains(kind) || where_.LeavesOut(*kind);
    });
    return unmet;
  }

 private:
  Constraints where_;
  Kinds met_, unmet_;
};

}  // namespace

Constraints Constrain(const std::vector<std::string>& conditions, const std::string& stated_by,
                      const SourceChoice& choice, Suite& suite) {
  Constraints where;
  for (const std::string& condition : conditions) where.Add(condition);
  const std::vector<Source*> sources = Chosen(choice, suite);
  if (where.Empty() || sources.empty()) return where;
  suite.constraints[stated_by] = where.Text();
  Kinds kinds;
  for (const Source* source : sources) kinds.insert(source->kind);
  // A list may hold any op.
  if (!kinds.contains(nullptr)) where.CheckBearOn({kinds.begin(), kinds.end()});

  Narrowing narrowing(where);
  for (Source* source : sources) narrowing.Apply(*source);
  const Kinds unmet = narrowing.LeftNothing() ? kinds : narrowing.Unmet();
  if (unmet.empty()) return where;
  const bool all = narrowing.LeftNothing() && unmet.size() > kMostNamedOps;
  std::string text = fmt::format("no case of {} was found that meets \"{}\"",
                                 all ? "any op" : NamesOf(unmet), sources.back()->where.Text());
  if (narrowing.LeftNothing()) throw InputError(text);
  suite.notes.push_back(std::move(text));
  return where;
}

Suite FitToVariants(Suite suite, std::span<const Variant> variants, const SourceChoice& choice) {
  const auto free = [](const Variant& variant) { return variant.claims.where.Empty(); };
  if (std::ranges::all_of(variants, free)) return suite;
  std::map<const Variant*, Narrowing> narrowings;
  std::vector<Source> added;
  for (Source* source : Chosen(choice, suite)) {
    if (!source->draw_within) continue;
    std::set<std::string> audiences = {""};
    for (const Variant& variant : variants) {
      std::string audience = variant.claims.where.Text(source->kind);
      if (!source->IsFor(variant.claims) || !audiences.insert(audience).second) continue;
      Source& own = added.emplace_back(*source);
      own.audience = std::move(audience);
      narrowings.try_emplace(&variant, variant.claims.where).first->second.Apply(own);
    }
    source->audience = "";
  }
  std::ranges::move(added, std::back_inserter(suite.sources));
  for (const Variant& variant : variants) {
    Kinds unmet;
    for (const auto& [owner, narrowing] : narrowings) {
      for (const CaseKind* kind : narrowing.Unmet()) {
        if (owner->claims.where.Text(kind) == variant.claims.where.Text(kind)) unmet.insert(kind);
      }
    }
    if (unmet.empty()) continue;
    suite.notes.push_back(fmt::format("no case of {} was found within the constraints of {}",
                                      NamesOf(unmet), variant.Label()));
  }
  return suite;
}

void RepairUnderConstraints(Source& source) {
  source.draw_within = [free = source.cases](const Constraints& where) -> Source::Cases {
    return [free, where](int64_t first, int64_t count) {
      std::vector<Case> cases = free(first, count);
      for (Case& test : cases) test = NearestWithin(where, test).value_or(test);
      return cases;
    };
  };
}

}  // namespace opcert
