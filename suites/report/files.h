// Whole-file reads and writes whose errors are InputErrors that name the path.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace opcert {

std::string ReadFile(const std::filesystem::path& path);
// UTF-8, without its byte-order mark.
std::string ReadText(const std::filesystem::path& path);
// Replaces the file in one step: whatever goes wrong, the old one stays whole.
void WriteFile(const std::filesystem::path& path, std::string_view bytes);
// Throws now what WriteFile would throw after a long run, as far as that can be known.
void CheckWritable(const std::filesystem::path& path);
void MakeDirectories(const std::filesystem::path& path);

}  // namespace opcert
