#include "suites/certify/certify.h"

#include <random>

#include "generators/case/case_line.h"
#include "reference/input_error.h"
#include "suites/certify/assess.h"
#include "suites/certify/witness.h"
#include "suites/report/digest.h"
#include "suites/report/files.h"
#include "suites/report/merge.h"
#include "suites/report/text.h"

namespace opcert {
namespace {

namespace fs = std::filesystem;

// Below 2^53, so that every JSON reader keeps it exact.
uint64_t FreshSeed() {
  std::random_device entropy;
  return uint64_t{entropy()} << 20 ^ entropy();
}

Plan MakePlan(const Profile& profile, const std::vector<Variant>& variants,
              const CertifyOptions& options) {
  Plan plan{.format = FormatFor(profile),
            .opcert = std::string(Version()),
            .profile = profile.Label(),
            .profile_sha256 = profile.Digest(),
            .list_sha256 = profile.list_digest,
            .generator_sha256 = profile.GeneratorDigest(),
            .seed = options.seed.value_or(FreshSeed()),
            .fresh_seed = !options.seed,
            .shard = options.run.shard,
            .shards = options.run.shards,
            .backend = variants[0].backend,
            .plugin_sha256 = PluginDigest(variants[0], options.launcher),
            .where = profile.where.Text()};
  const std::vector<VariantReport> reports = VariantReports(variants);
  for (size_t v = 0; v < variants.size(); ++v) {
    plan.variants.push_back(
        {variants[v].name, variants[v].hello.environment, reports[v].declarations});
  }
  for (const fs::path& path : options.waivers) {
    Waivers().Read(path, "");  // So that an error names the user's file, not our copy.
    plan.waivers_sha256.push_back(Sha256(ReadFile(path)));
  }
  return plan;
}

Results Begin(const OutputFolder& folder, Plan plan, const CertifyOptions& options) {
  std::optional<Results> earlier = folder.Earlier();
  if (!earlier) return {std::move(plan)};
  const std::string place = folder.Path();
  if (!options.resume) {
    throw InputError(place + " already holds results; add --resume, or choose another folder");
  }
  if (!options.seed) plan.seed = earlier->plan.seed;
  const auto identity = [](const Plan& of) {
    Texts texts = of.Identity();
    texts["shard"] = fmt::format("{}/{}", of.shard, of.shards);
    return texts;
  };
  const std::string difference = Difference(identity(earlier->plan), identity(plan));
  if (!difference.empty()) throw InputError(fmt::format("cannot resume {}: {}", place, difference));
  return std::move(*earlier);
}

}  // namespace

std::string PluginDigest(const Variant& variant, const std::string& launcher) {
  const std::string& path = variant.hello.plugin;
  if (launcher.empty() || fs::exists(path)) return Sha256(ReadFile(path));
  const std::string command = launcher + " sha256sum " + ShellWord(path);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> pipe(popen(command.c_str(), "re"), pclose);
  std::string digest(64, ' ');
  if (!pipe || std::fread(digest.data(), 1, digest.size(), pipe.get()) != digest.size() ||
      digest.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw BackendUnavailable("cannot get the plugin's SHA-256 from: " + command);
  }
  return digest;
}

Suite SuiteOf(const Profile& profile, const std::vector<Case>& cases, int64_t listed) {
  Suite suite{.name = profile.Label(),
              .sources = {ListedSource({cases.begin(), cases.begin() + listed}),
                          ListedSource({cases.begin() + listed, cases.end()})}};
  suite.sources[1].generated = true;
  for (Source& source : suite.sources) source.where = profile.where;
  if (!profile.where.Empty()) suite.constraints[profile.Label()] = profile.where.Text();
  return suite;
}

Certification Certify(const Profile& profile, const std::vector<Variant>& variants,
                      const CertifyOptions& options) {
  if (options.run.shards > 1 && !options.seed) {
    throw InputError(
        "shards must share a sweep: draw a random number, and give each the same --seed");
  }
  Plan plan = MakePlan(profile, variants, options);
  OutputFolder folder(options.out);
  Results results = Begin(folder, std::move(plan), options);
  for (size_t i = 0; i < options.waivers.size(); ++i) {
    WriteFile(options.out / WaiverFile(i), ReadFile(options.waivers[i]));
  }
  if (profile.IsOwn()) WriteFile(options.out / kProfileFile, profile.own_text);
  Waivers waivers = ReadWaivers(options.out, results.plan);
  folder.Store(results);

  std::map<int64_t, Outcomes> finished;
  for (const CaseRecord& record : results.cases) {
    for (const CheckRecord& check : record.checks)
      finished[record.index].emplace_back(OutcomeOf(check));
  }
  RunOptions run = options.run;
  run.seed = results.plan.seed;
  run.full_sweeps = run.keep_declarations = true;
  run.waivers = &waivers;
  run.follow_up = std::bind_front(SeekWitness, std::cref(profile));
  run.recall = [&](int64_t index) {
    return finished.contains(index) ? std::optional(finished[index]) : std::nullopt;
  };
  run.observe = [&](int64_t index, const Case& test, const Outcomes& outcomes) {
    CaseRecord& record = results.cases.emplace_back(CaseRecord{index, CaseLine(test)});
    for (const std::optional<Outcome>& outcome : outcomes)
      record.checks.push_back(RecordOf(*outcome));
    folder.Append(record);
  };
  run.closed_badly = [&](int64_t index, size_t variant, const Outcome& outcome) {
    for (CaseRecord& record : results.cases) {
      if (record.index == index) record.checks[variant] = RecordOf(outcome);
    }
    folder.Store(results);
  };
  const Suite suite = SuiteOf(profile, profile.Cases(run.seed), std::ssize(profile.list));
  Certification done{RunSuite(suite, variants, run), std::ssize(finished)};
  if (!done.run.report.Whole()) return done;
  folder.Store(std::move(results));
  done.certificate = folder.Issue(profile);
  return done;
}

Certificate MergeCertifications(const std::vector<std::string>& shards, const fs::path& out) {
  Results whole;
  std::vector<ShardInfo> infos;
  for (const std::string& shard : shards) {
    Results part = ReadResults(shard);
    infos.push_back({shard, part.plan.shard, part.plan.shards, part.plan.Identity()});
    if (infos.size() > 1) part.plan.format = std::min(part.plan.format, whole.plan.format);
    whole.plan = part.plan;
    std::move(part.cases.begin(), part.cases.end(), std::back_inserter(whole.cases));
  }
  CheckShards(infos);
  const Profile profile = ReadProfile(shards[0], whole.plan);
  std::vector<int64_t> undone(infos.size());
  for (int64_t index = 0; index < profile.CaseCount(); ++index) ++undone[index % undone.size()];
  for (const CaseRecord& record : whole.cases) --undone[record.index % undone.size()];
  for (const ShardInfo& info : infos) {
    if (undone[info.shard - 1] > 0)
      throw InputError(info.name + " is unfinished; run it with --resume");
  }
  whole.plan.shard = whole.plan.shards = 1;
  CheckComplete(profile, whole);
  ReadWaivers(shards[0], whole.plan);

  OutputFolder folder(out);
  // The same merge may be done again, after it was cut short.
  const std::optional<Results> earlier = folder.Earlier();
  if (earlier && PlanLine(earlier->plan) != PlanLine(whole.plan)) {
    throw InputError(out.string() + " already holds other results; choose another folder");
  }
  for (size_t i = 0; i < whole.plan.waivers_sha256.size(); ++i) {
    WriteFile(out / WaiverFile(i), ReadFile(fs::path(shards[0]) / WaiverFile(i)));
  }
  if (profile.IsOwn()) WriteFile(out / kProfileFile, profile.own_text);
  folder.Store(std::move(whole));
  return folder.Issue(profile);
}

}  // namespace opcert
