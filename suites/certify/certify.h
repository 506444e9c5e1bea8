// Runs a profile on one backend, whole or in shards, and issues its certificate.
#pragma once

#include "suites/certify/folder.h"
#include "suites/run/run.h"
#include "suites/runner/catalog.h"

namespace opcert {

struct CertifyOptions {
  std::filesystem::path out;
  std::optional<uint64_t> seed;
  bool resume = false;
  std::vector<std::filesystem::path> waivers;
  std::string launcher;
  RunOptions run;  // For its jobs, shard, program and progress.
};

struct Certification {
  RunResult run;
  int64_t resumed = 0;                     // Cases that an earlier run had finished.
  std::optional<Certificate> certificate;  // Not for a shard, nor for a run that was cut short.
};

// A plugin that is not a file here is read through the launcher.
std::string PluginDigest(const Variant& variant, const std::string& launcher);
// The first `listed` cases are of the list, and the others of the sweep.
Suite SuiteOf(const Profile& profile, const std::vector<Case>& cases, int64_t listed);

// Both throw InputError.
Certification Certify(const Profile& profile, const std::vector<Variant>& variants,
                      const CertifyOptions& options);
Certificate MergeCertifications(const std::vector<std::string>& shards,
                                const std::filesystem::path& out);

}  // namespace opcert
