// A corpus: a folder of past failures, one file of case lines each, so that it merges well in git.
#pragma once

#include <filesystem>
#include <vector>

#include "generators/case/case.h"
#include "suites/report/report.h"

namespace opcert {

// Makes the folder if it is missing, and checks that it can be written.
std::vector<Case> OpenCorpus(const std::filesystem::path& folder);
// Returns how many of the failures were new.
int64_t SaveToCorpus(const std::filesystem::path& folder,
                     const std::vector<FailureGroup>& failures);

}  // namespace opcert
