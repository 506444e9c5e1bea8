// Where opcert's own files are: relative to the running program, in a build tree or installed.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace opcert {

// The worker, and the folders of plugins.
std::filesystem::path LibraryDirectory();
// The folders of suites and profiles.
std::filesystem::path PythonDirectory();
std::filesystem::path DataDirectory();

// The sorted stems of the files with this extension; none if the folder is missing.
std::vector<std::string> NamesIn(const std::filesystem::path& folder, std::string_view extension);

}  // namespace opcert
