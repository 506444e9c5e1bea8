// The folder of a certification: results that survive a kill, waivers, and the certificate.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>

#include "suites/certify/profile.h"
#include "suites/certify/records.h"
#include "suites/plan/waivers.h"

namespace opcert {

// The name under which a certification keeps its copy of a waiver file, counting from 0.
std::string WaiverFile(size_t i);
// All throw InputError. The last does so too for a copy that differs from the plan's.
Results ReadResults(const std::filesystem::path& folder);
Profile ReadProfile(const std::filesystem::path& folder, const Plan& plan);
Waivers ReadWaivers(const std::filesystem::path& folder, const Plan& plan);

// The oldest that can state it.
int FormatFor(const Profile& profile);

// A folder that is being written. While it lives, no other process can write there.
class OutputFolder {
 public:
  explicit OutputFolder(std::filesystem::path path);

  const std::filesystem::path& Path() const { return path_; }
  // What an earlier run finished, without the line that a kill may have torn.
  std::optional<Results> Earlier() const;
  // Replaces the results file, with its cases in order, and opens it for Append.
  void Store(Results results);
  // When it returns, the kernel has the line.
  void Append(const CaseRecord& record);
  // Assesses the stored results, and writes the page and then the certificate.
  Certificate Issue(const Profile& profile) const;

 private:
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  File Open(const std::filesystem::path& path, const char* mode) const;

  std::filesystem::path path_;
  File lock_{nullptr, std::fclose};
  File results_{nullptr, std::fclose};
};

}  // namespace opcert
