#include "suites/report/grouping/summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <tuple>

#include "suites/report/grouping/same_fault.h"

namespace opcert {
namespace {

void AddIfNew(std::vector<std::string>& list, const std::string& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
}

// Empty unless it holds for every cause.
std::string NeedText(const Factor& first, const std::vector<Cause>& causes) {
  std::vector<std::string> values;
  std::vector<std::string> cures = first.cures;
  for (const Cause& cause : causes) {
    const Factor* own = cause.Find(first.key, first.axis);
    if (!own || !own->stated || own->necessity != first.necessity || own->noun != first.noun) {
      return "";
    }
    AddIfNew(values, own->value);
    for (const std::string& value : own->fails_with) AddIfNew(values, value);
    std::erase_if(cures, [&](const auto& cure) { return !std::ranges::count(own->cures, cure); });
  }
  // What cures one case is needed by another.
  if (first.necessity == Factor::Necessity::kNeeded && cures.empty() && !first.cures.empty())
    return "";
  return first.axis < 0 ? fmt::format("{}={}", first.key, fmt::join(values, "|"))
                        : fmt::format("{} {} in {}", fmt::join(values, "|"), first.noun, first.key);
}

// They differ at most in their data, and in values that do not matter.
bool ReadAlike(const Cause& a, const Cause& b) {
  const auto outline = [](const Cause& cause) {
    std::vector<std::tuple<std::string_view, int64_t, int64_t>> given;
    for (const Factor& factor : cause.factors) {
      if (!factor.given || factor.implied || factor.role == Factor::Role::kData) continue;
      given.emplace_back(factor.key, factor.direction, factor.size);
    }
    return given;
  };
  return a.kind == b.kind && outline(a) == outline(b);
}

// A stray access explains a wrong value, and a race does, but not the other way round.
int Gravity(const FailureGroup& group) {
  if (group.kind == FailureKind::kMismatch) return 0;
  return group.kind == FailureKind::kMemory ? 2 : 1;
}

void Absorb(FailureGroup part, FailureGroup& whole) {
  const auto rank = [](const FailureGroup& g) {
    return std::tuple(!g.causes.empty(), g.reproduced, Gravity(g));
  };
  if (rank(part) > rank(whole)) std::swap(part, whole);
  whole.count += part.count;
  KeepWorst(whole.worst_error, part.worst_error);
  for (const std::string& variant : part.variants) AddIfNew(whole.variants, variant);
  for (const std::string& line : part.also) AddIfNew(whole.also, line);
  for (Cause& cause : part.causes) {
    if (std::ranges::count(whole.causes, cause.line, &Cause::line)) continue;
    whole.causes.push_back(std::move(cause));
  }
}

// A run has one such group for each backend, op and kind.
bool BothUndiagnosed(const FailureGroup& a, const FailureGroup& b) {
  const auto undiagnosed = [](const FailureGroup& g) {
    return g.causes.empty() && g.needs.empty() && g.where.empty() && g.preceded_by.empty() &&
           (g.cut_short || g.shrunk == g.original);
  };
  return undiagnosed(a) && undiagnosed(b) && a.reproduced == b.reproduced &&
         a.backend == b.backend && a.kind == b.kind && a.Op() == b.Op();
}

}  // namespace

void Summarize(FailureGroup& group) {
  const std::vector<Cause>& causes = group.causes;
  if (causes.empty()) return;
  group.needs = group.forced = group.also = {};
  for (const Factor& factor : causes[0].factors) {
    std::string text = NeedText(factor, causes);
    if (text.empty()) continue;
    const bool forced = factor.necessity == Factor::Necessity::kForced;
    (forced ? group.forced : group.needs).push_back(std::move(text));
  }
  // Grouping is a judgement, so a group shows each distinct case that it took in.
  bool one_place = true;
  for (auto cause = causes.begin() + 1; cause != causes.end(); ++cause) {
    if (std::any_of(causes.begin(), cause, std::bind_front(ReadAlike, std::cref(*cause)))) continue;
    group.also.push_back(cause->line);
    one_place = one_place && cause->where == causes[0].where;
  }
  group.where = causes[0].where;
  if (!one_place && !group.where.empty()) group.where += " (not so in every `also` case)";
}

void KeepWorst(std::optional<WorstError>& worst, const std::optional<WorstError>& other) {
  const auto rank = [](const WorstError& w) {
    return std::tuple(-w.error, w.line.size(), std::string_view(w.line),
                      std::string_view(w.message));
  };
  if (other && (!worst || rank(*other) < rank(*worst))) worst = other;
}

std::vector<FailureGroup> JoinGroups(std::vector<FailureGroup> groups) {
  // A group that is like two others shows them to be one, so each is compared as it came.
  std::vector<size_t> lead(groups.size());
  for (size_t i = 0; i < groups.size(); ++i) {
    lead[i] = i;
    for (size_t j = 0; j < i; ++j) {
      if (!SameFault(groups[j], groups[i]) && !BothUndiagnosed(groups[j], groups[i])) continue;
      const size_t first = std::min(lead[i], lead[j]);
      const size_t later = std::max(lead[i], lead[j]);
      std::ranges::replace(lead, later, first);
    }
  }
  for (size_t i = 0; i < groups.size(); ++i) {
    if (lead[i] != i) Absorb(std::move(groups[i]), groups[lead[i]]);
  }
  std::vector<FailureGroup> joined;
  for (size_t i = 0; i < groups.size(); ++i) {
    if (lead[i] == i) Summarize(joined.emplace_back(std::move(groups[i])));
  }
  return joined;
}

}  // namespace opcert
