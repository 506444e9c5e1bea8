#include "suites/certify/folder.h"

#include <fmt/chrono.h>
#include <sys/file.h>

#include <cstring>

#include "reference/input_error.h"
#include "suites/certify/assess.h"
#include "suites/certify/presentation.h"
#include "suites/report/digest.h"
#include "suites/report/files.h"

namespace opcert {

namespace fs = std::filesystem;

std::string WaiverFile(size_t i) { return fmt::format("waivers-{}.toml", i + 1); }

Results ReadResults(const fs::path& folder) {
  return ParseResults(ReadFile(folder / kResultsFile), folder / kResultsFile);
}

Profile ReadProfile(const fs::path& folder, const Plan& plan) {
  Profile profile = plan.profile.starts_with(kOwnProfile) ? LoadOwnProfile(folder / kProfileFile)
                                                          : LoadProfile(plan.profile);
  if (!plan.where.empty()) profile.Constrain({plan.where});
  if (profile.Label() != plan.profile || profile.where.Text() != plan.where ||
      FormatFor(profile) < plan.format || (profile.IsOwn() && plan.format < kConstrainedFormat)) {
    throw InputError(
        fmt::format("the results misstate their profile, {}, or its constraints", profile.Label()));
  }
  return profile;
}

int FormatFor(const Profile& profile) {
  return profile.IsOwn() || !profile.where.Empty() ? kConstrainedFormat : kCertificateFormat;
}

Waivers ReadWaivers(const fs::path& folder, const Plan& plan) {
  Waivers waivers;
  for (size_t i = 0; i < plan.waivers_sha256.size(); ++i) {
    const fs::path path = folder / WaiverFile(i);
    if (Sha256(ReadFile(path)) != plan.waivers_sha256[i]) {
      throw InputError(path.string() + " was edited after the run began");
    }
    waivers.Read(path, WaiverFile(i));
  }
  return waivers;
}

OutputFolder::OutputFolder(fs::path path) : path_(std::move(path)) {
  MakeDirectories(path_);
  CheckWritable(path_ / kCertificateFile);
  lock_ = Open(path_, "re");
  // Some network file systems have no locks, which is no reason to stop.
  if (flock(fileno(lock_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError("another opcert is writing to " + path_.string());
  }
}

OutputFolder::File OutputFolder::Open(const fs::path& path, const char* mode) const {
  File file(std::fopen(path.c_str(), mode), std::fclose);
  if (!file)
    throw InputError(fmt::format("cannot open {}: {}", path.string(), std::strerror(errno)));
  return file;
}

std::optional<Results> OutputFolder::Earlier() const {
  const fs::path path = path_ / kResultsFile;
  if (!fs::exists(path)) return std::nullopt;
  const std::string text = ReadFile(path);
  return ParseResults(std::string_view(text).substr(0, text.rfind('\n') + 1), path);
}

void OutputFolder::Store(Results results) {
  std::stable_sort(results.cases.begin(), results.cases.end(),
                   [](const CaseRecord& a, const CaseRecord& b) { return a.index < b.index; });
  std::string text = PlanLine(results.plan);
  for (const CaseRecord& record : results.cases) text += RecordLine(record);
  WriteFile(path_ / kResultsFile, text);
  results_ = Open(path_ / kResultsFile, "abe");
}

void OutputFolder::Append(const CaseRecord& record) {
  const std::string line = RecordLine(record);
  // After a failed write, another would bury the torn line in the middle of the file.
  if (!std::ferror(results_.get()) &&
      std::fwrite(line.data(), 1, line.size(), results_.get()) == line.size() &&
      std::fflush(results_.get()) == 0) {
    return;
  }
  throw InputError(fmt::format("cannot write {}: {}; --resume continues once that is put right",
                               (path_ / kResultsFile).string(), std::strerror(errno)));
}

Certificate OutputFolder::Issue(const Profile& profile) const {
  const Results results = ReadResults(path_);
  CheckComplete(profile, results);
  Certificate certificate = Assess(profile, results, ReadWaivers(path_, results.plan));
  certificate.issued = fmt::format("{:%F}", fmt::gmtime(std::time(nullptr)));
  WriteFile(path_ / kPageFile, CertificateHtml(certificate));
  for (const char* file : {kResultsFile, kPageFile})
    certificate.files[file] = Sha256(ReadFile(path_ / file));
  WriteFile(path_ / kCertificateFile, CertificateJson(certificate));
  return certificate;
}

}  // namespace opcert
