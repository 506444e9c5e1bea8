#include "suites/certify/profile.h"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include "generators/case/case_line.h"
#include "generators/draw/schedule.h"
#include "generators/solve/solver.h"
#include "reference/bounds/declarations.h"
#include "suites/plan/suite_file.h"
#include "suites/report/digest.h"
#include "suites/report/files.h"
#include "suites/runner/installation.h"
#include "suites/runner/variant.h"

namespace opcert {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kProfileFormat = 1;
constexpr int64_t kMostSweepCases = 100'000;
constexpr const char* kSweepName = "certify";
// The released profiles' files name no vocabulary, and their digests must not change.
constexpr const char* kFirstVocabulary = "parts/vocabulary-1.toml";

fs::path Folder() { return DataDirectory() / "profiles"; }

int64_t VersionOf(const std::string& label) {
  return std::atoll(label.substr(label.find('@') + 1).c_str());
}

std::string Resolve(const std::string& wanted) {
  std::string newest;
  const std::vector<std::string> labels = ProfileLabels();
  for (const std::string& label : labels) {
    if (label == wanted) return label;
    if (label.starts_with(wanted + "@") && VersionOf(label) > VersionOf(newest)) newest = label;
  }
  if (newest.empty()) throw InputError(UnknownName("profile", wanted, labels));
  return newest;
}

const Vocabulary& VocabularyFor(const Profile& profile, const CaseKind& kind) {
  const auto found = profile.vocabulary.ops.find(kind.op->name);
  if (found != profile.vocabulary.ops.end()) return found->second;
  throw InputError(fmt::format("the vocabulary of {} lacks {}", profile.Label(), kind.op->name));
}

Sweep SweepOf(const Profile& profile, const CaseKind& kind, uint64_t seed) {
  Sweep sweep = {.kind = &kind,
                 .seed = seed,
                 .suite = kSweepName,
                 .vocabulary = &VocabularyFor(profile, kind)};
  if (profile.where.Clauses(&kind).empty()) return sweep;
  // Otherwise constraints that contradict the scope would show only after a long search.
  Constraints within = profile.where;
  if (profile.scope) within.Add(profile.scope_text);
  sweep.solver = Solver::For(sweep, within);
  if (sweep.solver) return sweep;
  throw InputError(fmt::format(
      "no case of {0} in {1} was found that meets \"{2}\"; to leave it out, add \"op != {0}\"",
      kind.op->name, profile.Label(), profile.where.Text(&kind)));
}

bool RestatesDefault(const std::string& declaration, const std::string& value) {
  try {
    Declarations declared;
    declared.Set(declaration, value);
    return declared == Declarations();
  } catch (const InputError&) {
    return false;  // It is not about arithmetic.
  }
}

void CheckFormat(const toml::table& table, const fs::path& path) {
  if (CountIn(table, "format", 0) == kProfileFormat) return;
  throw InputError(fmt::format("{}: this opcert reads profiles that start with format = {}",
                               path.string(), kProfileFormat));
}

// A certificate keeps its copy under another file name, and must not read as a shipped profile's.
std::string OwnLabel(const toml::table& table, const fs::path& path) {
  const std::string name = TextIn(table, "name", "");
  if (name.empty()) throw InputError(path.string() + ": a profile needs a name");
  return std::string(kOwnProfile) + name;
}

Profile BaseOf(const toml::table& table, const fs::path& path) {
  const std::string base = TextIn(table, "base", "");
  const std::vector<std::string> labels = ProfileLabels();
  if (std::ranges::count(labels, base) > 0) return LoadProfile(base);
  throw InputError(fmt::format("{}: base must be a shipped profile with its version: {}",
                               path.string(), fmt::join(labels, ", ")));
}

class Reader {
 public:
  explicit Reader(Profile& profile) : profile_(profile) {
    // Shared rules may name the keys of ops that this profile lacks.
    std::vector<const CaseKind*> all;
    for (const CaseKind& kind : AllCaseKinds()) all.push_back(&kind);
    keys_ = FieldKeys(all);
  }

  void Read(const fs::path& path) {
    const toml::table table = ParseToml(path);
    text_ += ReadFile(path);
    CheckFormat(table, path);
    CheckKeys(table,
              {"format", "description", "include", "vocabulary", "ops", "scope", "lists",
               "sweep_cases", "inconclusive_percent", "waived_percent", "optional", "accept"});
    ForEachText(table, "include", [&](const std::string& file) { Read(Folder() / file); });
    Profile& p = profile_;
    p.scope_text = TextIn(table, "scope", "");
    p.scope = ConditionIn(table, "scope");
    if (table.contains("vocabulary")) {
      const fs::path file = Folder() / TextIn(table, "vocabulary", "");
      p.vocabulary = ReadVocabularyFile(file);
      text_ += ReadFile(file);
    }
    ForEachText(table, "ops", [&](const std::string& op) { p.kinds.push_back(&FindCaseKind(op)); });
    ForEachText(table, "lists", [&](const std::string& file) { ReadList(Folder() / file); });
    ReadDemands(table);
    p.digest = Sha256(text_);
    p.list_digest = Sha256(lines_);
  }

  // Over its base.
  void ReadOwn(const toml::table& table) {
    Profile& p = profile_;
    if (table.contains("ops")) ChooseOps(table);
    ForEachText(table, "require", [&](const std::string& name) { Require(name); });
    ReadDemands(table);
    ForOneOrEach(table, "where", [&](const std::string& text) { p.Constrain({text}); });
    ForEachText(table, "cases", [&](const std::string& line) {
      if (!p.InScope(p.list.emplace_back(ParseCase(line)))) {
        throw InputError("the case is outside the profile's base, ops or constraints");
      }
    });
  }

 private:
  void ReadDemands(const toml::table& table) {
    Profile& p = profile_;
    p.description = TextIn(table, "description", "");
    p.sweep_cases = CountIn(table, "sweep_cases", p.sweep_cases);
    p.inconclusive_percent = CountIn(table, "inconclusive_percent", p.inconclusive_percent);
    p.waived_percent = CountIn(table, "waived_percent", p.waived_percent);
    // All of a profile's cases are held in memory.
    if (p.sweep_cases > kMostSweepCases) {
      throw LocatedError(table.get("sweep_cases")->source(),
                         fmt::format("sweep_cases may be at most {}", kMostSweepCases));
    }
    ForEachTable(table, "optional", [&](const toml::table& item) {
      CheckKeys(item, {"name", "when"});
      p.optional.push_back(
          {TextIn(item, "name", ""), ParseCondition(TextIn(item, "when", ""), keys_)});
    });
    ForEachTable(table, "accept", [&](const toml::table& item) { ReadRule(item); });
  }

  void ChooseOps(const toml::table& table) {
    Profile& p = profile_;
    std::vector<std::string> names;
    for (const CaseKind* kind : std::exchange(p.kinds, {})) names.emplace_back(kind->op->name);
    ForOneOrEach(table, "ops", [&](const std::string& op) {
      if (std::ranges::count(names, op) == 0) {
        throw InputError("in the base, " + UnknownName("op", op, names));
      }
      const CaseKind* kind = &FindCaseKind(op);
      if (std::ranges::count(p.kinds, kind) == 0) p.kinds.push_back(kind);
    });
    std::erase_if(p.list, [&](const Case& test) { return !p.InScope(test); });
  }

  void Require(const std::string& name) {
    std::vector<std::string> names;
    names.reserve(profile_.optional.size());
    for (const Profile::OptionalFeature& feature : profile_.optional) names.push_back(feature.name);
    const auto named = [&](const auto& feature) { return feature.name == name; };
    if (std::erase_if(profile_.optional, named) == 0) {
      throw InputError(UnknownName("optional feature", name, names));
    }
  }

  Condition ConditionIn(const toml::table& table, std::string_view key) const {
    return table.contains(key) ? ParseCondition(TextIn(table, key, ""), keys_) : nullptr;
  }

  void ReadList(const fs::path& path) {
    lines_ += ReadFile(path);
    for (Case& test : ReadCaseLines(path)) {
      if (profile_.InScope(test)) profile_.list.push_back(std::move(test));
    }
  }

  void ReadRule(const toml::table& item) {
    CheckKeys(item, {"names", "values", "at_most", "when"});
    Profile::Rule& rule = profile_.rules.emplace_back();
    ForEachText(item, "names", [&](const std::string& name) { rule.names.push_back(name); });
    ForEachText(item, "values", [&](const std::string& value) { rule.values.push_back(value); });
    rule.at_most = CountIn(item, "at_most", 0);
    rule.when = ConditionIn(item, "when");
  }

  Profile& profile_;
  Schema keys_;
  std::string text_;
  std::string lines_;
};

}  // namespace

void Profile::Constrain(const std::vector<std::string>& conditions) {
  Constraints more;
  for (const std::string& condition : conditions) more.Add(condition);
  more.CheckBearOn(kinds);
  where += more;
  std::erase_if(kinds, [&](const CaseKind* kind) { return where.LeavesOut(*kind); });
  if (kinds.empty()) {
    throw InputError(fmt::format("\"{}\" leaves out every op of {}", where.Text(), label));
  }
  std::erase_if(list, [&](const Case& test) { return !InScope(test); });
}

std::string Profile::Digest() const {
  return where.Empty() ? digest : Sha256(digest + where.Text());
}

bool Profile::InScope(const Case& test) const {
  return std::count(kinds.begin(), kinds.end(), test.kind) > 0 &&
         VocabularyFor(*this, *test.kind).Admits(test.params) &&
         (!scope || scope({test.Definition(), test.params})) && where.Admit(test);
}

bool Profile::Accepts(const CaseFields& fields, const std::string& declaration,
                      const std::string& value) const {
  // These widen no tolerance, and a profile's cases do not depend on them.
  if (declaration == kOptInDeclaration || DeclaresConstraint(declaration)) return true;
  const Terms& listed = vocabulary.declarations;
  if (listed.Has(declaration) && !listed.Has(declaration, value)) return false;
  const auto names_it = [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), declaration.c_str(), 0) == 0;
  };
  const auto admits = [&](const Rule& rule) {
    return std::any_of(rule.names.begin(), rule.names.end(), names_it) &&
           (rule.values.empty() || std::count(rule.values.begin(), rule.values.end(), value) > 0) &&
           (rule.at_most == 0 || std::atof(value.c_str()) <= static_cast<double>(rule.at_most)) &&
           (!rule.when || rule.when(fields));
  };
  return std::any_of(rules.begin(), rules.end(), admits) || RestatesDefault(declaration, value);
}

std::vector<Case> Profile::Cases(uint64_t seed) const {
  std::vector<Case> cases = list;
  for (const CaseKind* kind : kinds) {
    const Sweep sweep = SweepOf(*this, *kind, seed);
    const size_t end = cases.size() + sweep_cases;
    for (int64_t block = 0; cases.size() < end; ++block) {
      if (block > sweep_cases) {
        throw InputError(fmt::format("the scope of {} leaves out {}", Label(), kind->op->name));
      }
      for (Case& test : ScheduleBlock(sweep, block)) {
        if (cases.size() < end && InScope(test)) cases.push_back(std::move(test));
      }
    }
  }
  return cases;
}

std::string Profile::GeneratorDigest() const {
  std::string lines;
  for (const Case& test : Cases(0)) lines += CaseLine(test);
  return Sha256(lines);
}

std::vector<std::string> ProfileLabels() { return NamesIn(Folder(), ".toml"); }

Profile LoadProfile(const std::string& label) {
  const std::string resolved = Resolve(label);
  Profile profile{.label = resolved, .vocabulary = ReadVocabularyFile(Folder() / kFirstVocabulary)};
  Reader(profile).Read(Folder() / (resolved + ".toml"));
  return profile;
}

Profile LoadOwnProfile(const fs::path& path) {
  const toml::table table = ParseToml(path);
  CheckFormat(table, path);
  CheckKeys(table, {"format", "name", "base", "description", "ops", "where", "cases", "require",
                    "sweep_cases", "inconclusive_percent", "waived_percent", "optional", "accept"});
  Profile profile = BaseOf(table, path);
  profile.label = OwnLabel(table, path);
  profile.own_text = ReadFile(path);
  profile.digest = Sha256(profile.digest + profile.own_text);
  Reader(profile).ReadOwn(table);
  return profile;
}

}  // namespace opcert
