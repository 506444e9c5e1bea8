#include "suites/plan/corpus.h"

#include "suites/plan/suite.h"
#include "suites/report/digest.h"
#include "suites/report/files.h"
#include "suites/report/text.h"
#include "suites/runner/installation.h"

namespace opcert {

std::vector<Case> OpenCorpus(const std::filesystem::path& folder) {
  MakeDirectories(folder);
  CheckWritable(folder / "new");
  std::vector<Case> cases;
  for (const std::string& name : NamesIn(folder, ".txt")) {
    for (Case& test : ReadCaseLines(folder / (name + ".txt"))) cases.push_back(std::move(test));
  }
  return cases;
}

int64_t SaveToCorpus(const std::filesystem::path& folder,
                     const std::vector<FailureGroup>& failures) {
  int64_t saved = 0;
  for (const FailureGroup& failure : failures) {
    std::string lines;
    for (const std::string& line : failure.preceded_by) lines += line + "\n";
    lines += failure.shrunk + "\n";
    const auto path = folder / fmt::format("{}-{}.txt", failure.Op(), Sha256(lines).substr(0, 12));
    if (std::filesystem::exists(path)) continue;
    WriteFile(path, fmt::format("# {} {}: {}\n{}", Printable(failure.backend), Name(failure.kind),
                                Printable(failure.message), lines));
    ++saved;
  }
  return saved;
}

}  // namespace opcert
