// Keeps text from backends and case files harmless in a terminal and in a shell.
#pragma once

#include <string>
#include <string_view>

namespace opcert {

// Writes control characters and malformed UTF-8 as \xNN, newlines too unless they are kept.
std::string Printable(std::string_view text, bool keep_newlines = false);
// One word of a POSIX shell command.
std::string ShellWord(std::string_view text);

}  // namespace opcert
