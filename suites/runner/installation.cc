#include "suites/runner/installation.h"

#include <algorithm>

namespace opcert {
namespace {

namespace fs = std::filesystem;

fs::path Prefix() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

}  // namespace

fs::path LibraryDirectory() { return Prefix() / OPCERT_LIB_DIR; }
fs::path PythonDirectory() { return (Prefix() / OPCERT_PYTHON_DIR).lexically_normal(); }
fs::path DataDirectory() { return Prefix() / OPCERT_DATA_DIR; }

std::vector<std::string> NamesIn(const fs::path& folder, std::string_view extension) {
  std::vector<std::string> names;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, missing)) {
    if (entry.path().extension() == extension) names.push_back(entry.path().stem());
  }
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace opcert
