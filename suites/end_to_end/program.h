// A fixture that runs the opcert program in a folder of its own, as a user would.
#pragma once

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <cstdlib>

#include "suites/report/files.h"
#include "suites/report/formats/json_report.h"
#include "suites/report/text.h"
#include "suites/runner/installation.h"

namespace opcert {

using testing::HasSubstr;

// Or the linker would mix up its destructor with that of the oracle's Program.
inline namespace end_to_end {

class Program : public testing::Test {
 protected:
  Program() {
    std::string pattern = testing::TempDir() + "opcert.XXXXXX";
    folder = mkdtemp(pattern.data());
    const std::filesystem::path build = LibraryDirectory().parent_path().parent_path();
    std::filesystem::create_symlink(build / "bin/opcert", folder / "opcert");
    // A copy, so that its workers can be told from those of other tests.
    std::filesystem::copy_file(build / "tests/broken.so", folder / "broken.so");
  }
  ~Program() override { std::filesystem::remove_all(folder); }

  // Returns the exit code, and leaves both streams in `output`.
  int Shell(const std::string& command) {
    const std::string line = "cd " + ShellWord(folder.string()) + " && (" + command + ") >out 2>&1";
    const int status = std::system(line.c_str());
    output = ReadFile(folder / "out");
    return WEXITSTATUS(status);
  }

  int Opcert(const std::string& arguments) { return Shell("./opcert " + arguments); }
  Report Saved(const std::string& name = "r.json") { return ParseReport(ReadFile(folder / name)); }
  void Save(const std::string& name, std::string_view bytes) { WriteFile(folder / name, bytes); }

  std::filesystem::path folder;
  std::string output;
};

}  // namespace end_to_end
}  // namespace opcert
