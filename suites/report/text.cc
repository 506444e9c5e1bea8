#include "suites/report/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <new>

namespace opcert {

namespace {

// The length of the character at the start, or 0 if it is malformed or not safe to show.
size_t ShownLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F ? 1 : 0;
  const size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7FU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3F);
  }
  const auto within = [code](uint32_t low, uint32_t high) { return code >= low && code <= high; };
  // Below these, a code is a control or has a shorter form.
  constexpr uint32_t kLowest[] = {0xA0, 0x800, 0x10000};
  const bool character =
      within(kLowest[length - 2], 0x10FFFF) && !within(0xD800, 0xDFFF) && !within(0xFFFE, 0xFFFF);
  const bool reorders_text = within(0x202A, 0x202E) || within(0x2066, 0x2069);
  return character && !reorders_text ? length : 0;
}

}  // namespace

std::string Printable(std::string_view text, bool keep_newlines) {
  std::string printable;
  while (!text.empty()) {
    const size_t length = keep_newlines && text[0] == '\n' ? 1 : ShownLength(text);
    if (length == 0) printable += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    printable += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return printable;
}

std::string ShellWord(std::string_view text) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) || std::string_view("_-+./:,=@").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), plain)) return std::string(text);
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::string Abridged(std::string_view text) {
  constexpr size_t kHead = 240;
  constexpr size_t kTail = 80;
  if (text.size() <= kHead + 2 * kTail) return std::string(text);
  return fmt::format("{} ... {}", text.substr(0, kHead), text.substr(text.size() - kTail));
}

std::string ErrorText(const std::exception& error) {
  const bool memory = dynamic_cast<const std::bad_alloc*>(&error);
  return memory ? "out of memory; use smaller cases or fewer --jobs" : error.what();
}

void Complain(std::string_view message) {
  std::fprintf(stderr, "opcert: %s\n", Printable(message, true).c_str());
}

}  // namespace opcert
