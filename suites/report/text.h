// Keeps text from backends and case files harmless in a terminal and in a shell.
#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace opcert {

// Writes control characters and malformed UTF-8 as \xNN, newlines too unless they are kept.
std::string Printable(std::string_view text, bool keep_newlines = false);
// One word of a POSIX shell command.
std::string ShellWord(std::string_view text);
// For a message: long text, such as a line with its values, keeps only its two ends.
std::string Abridged(std::string_view text);

std::string ErrorText(const std::exception& error);
// One of the program's own messages, on stderr. Whether it can be written changes nothing.
void Complain(std::string_view message);

}  // namespace opcert
