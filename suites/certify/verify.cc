#include "suites/certify/verify.h"

#include <fmt/chrono.h>

#include <ctime>
#include <random>

#include "generators/case/case_line.h"
#include "reference/input_error.h"
#include "suites/certify/assess.h"
#include "suites/certify/presentation.h"
#include "suites/certify/witness.h"
#include "suites/report/digest.h"
#include "suites/report/files.h"
#include "suites/report/html/page.h"
#include "suites/runner/interrupt.h"

namespace opcert {
namespace {

namespace fs = std::filesystem;

void CheckSweep(Verification& v) {
  if (v.results.plan.generator_sha256 != v.profile.GeneratorDigest()) {
    v.notes.emplace_back(
        "this build generates other cases than the one that certified, so the sweep's lines were "
        "counted but not drawn again from the seed");
    return;
  }
  const std::vector<Case> cases = v.profile.Cases(v.results.plan.seed);
  for (const CaseRecord& record : v.results.cases) {
    if (ParseCase(record.line) == cases[record.index]) continue;
    throw InputError(fmt::format("case {} is not the one that the seed gives", record.index));
  }
}

// What is not a day of the calendar reads back as other text.
void CheckIssued(const std::string& issued) {
  std::tm day = {};
  if (strptime(issued.c_str(), "%F", &day) &&
      fmt::format("{:%F}", fmt::gmtime(timegm(&day))) == issued)
    return;
  throw InputError(
      fmt::format("{} was edited: 'issued' is not a day, as YYYY-MM-DD", kCertificateFile));
}

// Another release or layout gives other bytes, so only what that page states can be compared.
void CheckPage(const std::string& page, Verification& v) {
  const Plan& plan = v.certificate.plan;
  const bool ours =
      plan.format >= kCertificateFormat && plan.opcert == Version() && HasCurrentLayout(page);
  if (!(ours ? page == CertificateHtml(v.certificate) : PageStates(page, v.certificate))) {
    throw InputError(fmt::format("{} is not the page of this certificate", kPageFile));
  }
  if (!ours)
    v.notes.emplace_back(
        "another release wrote the page, so only its verdict, subject and required cases were "
        "compared");
}

void Check(const fs::path& folder, const std::string& stored, const Certificate& seal,
           Verification& v) {
  v.results = ReadResults(folder);
  v.profile = ReadProfile(folder, v.results.plan);
  CheckComplete(v.profile, v.results);
  CheckSweep(v);
  v.certificate = Assess(v.profile, v.results, ReadWaivers(folder, v.results.plan));
  CheckIssued(seal.issued);
  v.certificate.issued = seal.issued;
  for (const char* file : {kResultsFile, kPageFile}) {
    const std::string& digest = v.certificate.files[file] = Sha256(ReadFile(folder / file));
    if (seal.files.contains(file) && seal.files.at(file) == digest) continue;
    throw InputError(fmt::format("{} was edited: its SHA-256 is not the certificate's", file));
  }
  const std::string place = FirstDifference(stored, CertificateJson(v.certificate));
  if (!place.empty()) {
    throw InputError(
        fmt::format("{} does not follow from the results, at {}", kCertificateFile, place));
  }
  CheckPage(ReadFile(folder / kPageFile), v);
}

// Why a check that was run again contradicts its record, if it does.
std::string Contradiction(const Profile& profile, const Plan& plan, const Case& test,
                          const VariantFacts& then, const CheckRecord& recorded,
                          const VariantFacts& now, const CheckRecord& replayed) {
  const bool predates = !plan.MeasuresSensitivity() && replayed.verdict == Verdict::kInconclusive;
  if (replayed.blind && !recorded.blind && recorded.verdict == Verdict::kInconclusive && !predates)
    return "now proves nothing on any data";
  if (replayed.verdict != recorded.verdict && !predates &&
      (replayed.verdict == Verdict::kFail || recorded.verdict == Verdict::kPass)) {
    return fmt::format("was recorded as '{}' and is now '{}'", Name(recorded.verdict),
                       Name(replayed.verdict));
  }
  const CaseFields fields(test.Definition(), test.params);
  const std::string lax = Unacceptable(profile, fields, now, replayed);
  const bool counted =
      recorded.verdict == Verdict::kPass && Unacceptable(profile, fields, then, recorded).empty();
  return counted && !lax.empty() ? "now passes only under " + lax : "";
}

}  // namespace

Verification Verify(const fs::path& folder) {
  const std::string stored = ReadFile(folder / kCertificateFile);
  const Certificate seal = ParseCertificateSeal(stored, folder / kCertificateFile);
  Verification verification;
  try {
    Check(folder, stored, seal, verification);
  } catch (const InputError& error) {
    verification.rejection = error.what();
  }
  return verification;
}

void ReplaySample(const fs::path& folder, const std::vector<Variant>& available,
                  const std::string& launcher, int64_t count, RunOptions run, Verification& v) {
  const Plan& plan = v.results.plan;
  if (const std::string digest = PluginDigest(available[0], launcher);
      digest != plan.plugin_sha256) {
    v.rejection = fmt::format("this plugin has the SHA-256 {}, and the certified one {}", digest,
                              plan.plugin_sha256);
    return;
  }
  std::vector<Variant> variants;
  std::vector<size_t> columns;  // Of each, in the results.
  for (size_t column = 0; column < plan.variants.size(); ++column) {
    const std::string& name = plan.variants[column].name;
    const auto found = std::find_if(available.begin(), available.end(),
                                    [&](const Variant& a) { return a.name == name; });
    if (found == available.end()) {
      v.notes.push_back("the variant " + name + " was not replayed");
      continue;
    }
    variants.push_back(*found);
    columns.push_back(column);
  }
  if (variants.empty())
    throw BackendUnavailable("none of the certified variants is available here");

  std::vector<CaseRecord> sample;
  std::sample(v.results.cases.begin(), v.results.cases.end(), std::back_inserter(sample), count,
              std::mt19937(std::random_device()()));
  const auto in_list = [&](const CaseRecord& record) {
    return record.index < std::ssize(v.profile.list);
  };
  const int64_t listed = std::partition(sample.begin(), sample.end(), in_list) - sample.begin();
  std::vector<Case> cases;
  cases.reserve(sample.size());
  for (const CaseRecord& record : sample) cases.push_back(ParseCase(record.line));

  Waivers waivers = ReadWaivers(folder, plan);
  const std::vector<VariantReport> opened = VariantReports(variants);
  run.waivers = &waivers;
  run.full_sweeps = run.keep_declarations = true;
  run.shrink = false;
  run.follow_up = std::bind_front(SeekWitness, std::cref(v.profile));
  run.observe = [&](int64_t index, const Case& test, const Outcomes& outcomes) {
    for (size_t i = 0; i < variants.size() && v.rejection.empty(); ++i) {
      const std::string why = Contradiction(
          v.profile, plan, test, plan.variants[columns[i]], sample[index].checks[columns[i]],
          {.declarations = opened[i].declarations}, RecordOf(*outcomes[i]));
      if (!why.empty())
        v.rejection = fmt::format("on {}, '{}' {}", variants[i].Label(), sample[index].line, why);
    }
  };
  RunSuite(SuiteOf(v.profile, cases, listed), variants, run);
  v.notes.push_back(fmt::format("{} cases were replayed on {} variant(s), and agree", sample.size(),
                                variants.size()));
}

}  // namespace opcert
