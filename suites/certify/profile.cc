#include "suites/certify/profile.h"

#include <fnmatch.h>

#include "generators/case/case_line.h"
#include "generators/draw/schedule.h"
#include "reference/bounds/declarations.h"
#include "suites/plan/suite_file.h"
#include "suites/report/digest.h"
#include "suites/report/files.h"
#include "suites/runner/installation.h"
#include "suites/runner/opt_in.h"

namespace opcert {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kProfileFormat = 1;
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

bool RestatesDefault(const std::string& declaration, const std::string& value) {
  try {
    Declarations declared;
    declared.Set(declaration, value);
    return declared == Declarations();
  } catch (const InputError&) {
    return false;  // It is not about arithmetic.
  }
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
    if (CountIn(table, "format", 0) != kProfileFormat) {
      throw InputError(fmt::format("{}: this opcert reads profiles of format {}", path.string(),
                                   kProfileFormat));
    }
    CheckKeys(table,
              {"format", "description", "include", "vocabulary", "ops", "scope", "lists",
               "sweep_cases", "inconclusive_percent", "waived_percent", "optional", "accept"});
    ForEachText(table, "include", [&](const std::string& file) { Read(Folder() / file); });
    Profile& p = profile_;
    p.description = TextIn(table, "description", "");
    p.sweep_cases = CountIn(table, "sweep_cases", p.sweep_cases);
    p.inconclusive_percent = CountIn(table, "inconclusive_percent", p.inconclusive_percent);
    p.waived_percent = CountIn(table, "waived_percent", p.waived_percent);
    p.scope = ConditionIn(table, "scope");
    if (table.contains("vocabulary")) {
      const fs::path file = Folder() / TextIn(table, "vocabulary", "");
      p.vocabulary = ReadVocabularyFile(file);
      text_ += ReadFile(file);
    }
    ForEachText(table, "ops", [&](const std::string& op) { p.kinds.push_back(&FindCaseKind(op)); });
    ForEachText(table, "lists", [&](const std::string& file) { ReadList(Folder() / file); });
    ForEachTable(table, "optional", [&](const toml::table& item) {
      CheckKeys(item, {"name", "when"});
      p.optional.push_back(
          {TextIn(item, "name", ""), ParseCondition(TextIn(item, "when", ""), keys_)});
    });
    ForEachTable(table, "accept", [&](const toml::table& item) { ReadRule(item); });
    p.digest = Sha256(text_);
    p.list_digest = Sha256(lines_);
  }

 private:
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

bool Profile::InScope(const Case& test) const {
  return std::count(kinds.begin(), kinds.end(), test.kind) > 0 &&
         VocabularyFor(*this, *test.kind).Admits(test.params) &&
         (!scope || scope({test.Definition(), test.params}));
}

bool Profile::Accepts(const CaseFields& fields, const std::string& declaration,
                      const std::string& value) const {
  // It widens no tolerance, and a profile's cases do not depend on it.
  if (declaration == kOptInDeclaration) return true;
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
    const Sweep sweep = {.kind = kind,
                         .seed = seed,
                         .suite = kSweepName,
                         .vocabulary = &VocabularyFor(*this, *kind)};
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
  Profile profile{.name = resolved.substr(0, resolved.find('@')),
                  .version = VersionOf(resolved),
                  .vocabulary = ReadVocabularyFile(Folder() / kFirstVocabulary)};
  Reader(profile).Read(Folder() / (resolved + ".toml"));
  return profile;
}

}  // namespace opcert
