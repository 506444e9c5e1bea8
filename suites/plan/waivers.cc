#include "suites/plan/waivers.h"

#include <fnmatch.h>

#include "generators/case/case_line.h"
#include "suites/plan/suite_file.h"
#include "suites/runner/installation.h"

namespace opcert {
namespace {

constexpr int64_t kWaiverFormat = 1;

std::vector<std::string> TextsIn(const toml::table& table, std::string_view key) {
  std::vector<std::string> texts;
  ForOneOrEach(table, key, [&](const std::string& text) { texts.push_back(text); });
  return texts;
}

bool Matches(const std::vector<std::string>& patterns, const std::string& text) {
  return patterns.empty() ||
         std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
           return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
         });
}

std::string EngineVersion(const Variant& variant) {
  std::string version;
  for (const auto& [name, value] : variant.declarations) {
    if (name == "engine_version") version = value;
  }
  return version;
}

// A worker that dies cannot say which run killed it.
bool MayBeOfSecondRun(const Outcome& outcome) {
  return !outcome.Failed() || outcome.message.starts_with("in the second run") ||
         outcome.kind == FailureKind::kCrash || outcome.kind == FailureKind::kTimeout ||
         outcome.kind == FailureKind::kMemory;
}

}  // namespace

std::filesystem::path LocateWaivers(const std::string& name_or_path) {
  const std::filesystem::path folder = DataDirectory() / "waivers";
  const std::vector<std::string> shipped = NamesIn(folder, ".toml");
  if (std::count(shipped.begin(), shipped.end(), name_or_path) > 0) {
    return folder / (name_or_path + ".toml");
  }
  std::error_code ignored;
  if (name_or_path.find_first_of("/.") == std::string::npos &&
      !std::filesystem::exists(name_or_path, ignored)) {
    throw InputError(UnknownName("waiver file", name_or_path, shipped));
  }
  return name_or_path;
}

void Waivers::Read(const std::filesystem::path& path, const std::string& label) {
  const toml::table file = ParseToml(path);
  if (CountIn(file, "format", 0) != kWaiverFormat) {
    throw InputError(fmt::format("{}: this opcert reads waivers that start with format = {}",
                                 path.string(), kWaiverFormat));
  }
  CheckKeys(file, {"format", "description", "waiver"});
  ForEachTable(file, "waiver", [&](const toml::table& table) {
    CheckKeys(table, {"name", "reason", "link", "op", "when", "kind", "message", "backend",
                      "variant", "implementation", "engine_version"});
    WaiverUse use{.source = fmt::format("{}:{}", label, table.source().begin.line),
                  .name = TextIn(table, "name", ""),
                  .reason = TextIn(table, "reason", ""),
                  .link = TextIn(table, "link", "")};
    if (use.reason.find_first_not_of(" \t\n") == std::string::npos) {
      throw InputError("a waiver needs a reason");
    }
    if (!table.contains("when") && !table.contains("implementation") &&
        !table.contains("message") && !(table.contains("op") && table.contains("kind"))) {
      throw InputError(
          "the waiver is too broad; give when, implementation, message, or op and kind");
    }
    Waiver waiver{.backends = TextsIn(table, "backend"),
                  .variants = TextsIn(table, "variant"),
                  .implementations = TextsIn(table, "implementation"),
                  .engine_versions = TextsIn(table, "engine_version")};
    ForOneOrEach(table, "op",
                 [&](const std::string& op) { waiver.kinds.push_back(&FindCaseKind(op)); });
    if (waiver.kinds.empty()) {
      for (const CaseKind& kind : AllCaseKinds()) waiver.kinds.push_back(&kind);
    }
    const Schema keys = FieldKeys(waiver.kinds);
    ForOneOrEach(table, "when", [&](const std::string& text) {
      waiver.conditions.push_back(ParseCondition(text, keys));
    });
    ForOneOrEach(table, "kind", [&](const std::string& kind) {
      waiver.failures.emplace_back(Name(ParseFailureKind(kind)));
    });
    ForOneOrEach(table, "message",
                 [&](const std::string& part) { waiver.messages.push_back("*" + part + "*"); });
    waivers_.push_back(std::move(waiver));
    uses_.push_back(std::move(use));
  });
}

bool Waivers::Waiver::Covers(const Case& test, const Variant& variant,
                             const Outcome& outcome) const {
  if (std::find(kinds.begin(), kinds.end(), test.kind) == kinds.end() ||
      !Matches(backends, variant.backend) || !Matches(variants, variant.name) ||
      !Matches(implementations, outcome.implementation) ||
      !Matches(engine_versions, EngineVersion(variant))) {
    return false;
  }
  const auto holds = [&](const Params& params) {
    const CaseFields fields(test.Definition(), params);
    return std::all_of(conditions.begin(), conditions.end(),
                       [&](const Condition& condition) { return condition(fields); });
  };
  if (holds(test.params)) return true;
  const std::optional<Params> second = MayBeOfSecondRun(outcome) ? test.SecondRun() : std::nullopt;
  return second && holds(*second);
}

bool Waivers::Waiver::Expects(const Outcome& failure) const {
  return Matches(failures, std::string(Name(failure.kind))) && Matches(messages, failure.message);
}

bool Waivers::Excuse(const Case& test, const Variant& variant, const Outcome& outcome) const {
  return std::any_of(waivers_.begin(), waivers_.end(), [&](const Waiver& waiver) {
    return waiver.Expects(outcome) && waiver.Covers(test, variant, outcome);
  });
}

bool Waivers::MaySpoil(const Case& test, const Variant& variant, const Outcome& outcome) const {
  const auto is_fatal = [](std::string_view kind) {
    return kind == Name(FailureKind::kMemory) || kind == Name(FailureKind::kCrash);
  };
  return outcome.Failed() && !is_fatal(Name(outcome.kind)) &&
         std::ranges::any_of(waivers_, [&](const Waiver& waiver) {
           return std::ranges::any_of(waiver.failures, is_fatal) && waiver.Expects(outcome) &&
                  waiver.Covers(test, variant, outcome);
         });
}

void Waivers::Review(const Case& test, const Variant& variant, Outcome& outcome) {
  if (outcome.verdict == Verdict::kWaived) outcome.verdict = Verdict::kFail;
  if (!outcome.Failed() && outcome.verdict != Verdict::kPass) return;
  bool excused = false;
  for (size_t i = 0; i < waivers_.size(); ++i) {
    if ((outcome.Failed() && !waivers_[i].Expects(outcome)) ||
        !waivers_[i].Covers(test, variant, outcome)) {
      continue;
    }
    if (outcome.Failed()) {
      uses_[i].Add({.waived = 1, .example = CaseLine(test)});
      excused = true;
    } else {
      ++uses_[i].passed;
    }
  }
  if (excused) outcome.verdict = Verdict::kWaived;
}

}  // namespace opcert
