#include "generators/case/case_line.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <set>

#include "reference/input_error.h"

namespace opcert {
namespace {

constexpr std::string_view kValuesPrefix = "values.";
constexpr std::string_view kBlanks = " \t\r\n";

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.push_back(text.substr(0, end));
  }
  return parts;
}

std::vector<std::string_view> Words(std::string_view text) {
  std::vector<std::string_view> words;
  for (size_t start = text.find_first_not_of(kBlanks); start != std::string_view::npos;) {
    const size_t end = text.find_first_of(kBlanks, start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(kBlanks, end);
  }
  return words;
}

template <class Number>
std::errc ReadNumber(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return end == text.data() + text.size() ? error : std::errc::invalid_argument;
}

std::string Notation(const Key& key) {
  switch (key.kind) {
    case Key::Kind::kPair:
      return "height x width, as in 3x2, or one number for both";
    case Key::Kind::kShape:
      return "sizes joined by x, as in 1x3x8x8";
    case Key::Kind::kList:
      return fmt::format("{} whole numbers joined by commas{}{}", key.length,
                         key.words.empty() ? "" : ", or one of ", fmt::join(key.words, ", "));
    case Key::Kind::kReal:
      return "a finite number, as in 1e-5";
    default:
      return "a whole number";
  }
}

[[noreturn]] void Malformed(const Key& key, std::string_view text) {
  throw InputError(fmt::format("{}={} is malformed; write {}", key.name, text, Notation(key)));
}

Shape ParseInts(const Key& key, std::string_view text) {
  Shape ints;
  for (const std::string_view part : Split(text, key.kind == Key::Kind::kList ? ',' : 'x')) {
    const std::errc error = ReadNumber(part, ints.emplace_back());
    if (error == std::errc::invalid_argument) Malformed(key, text);
    if (error != std::errc() || ints.back() < key.min || ints.back() > key.max) {
      throw InputError(fmt::format("{}={} is out of range; numbers go from {} to {}", key.name,
                                   text, key.min, key.max));
    }
  }
  const size_t length = key.kind == Key::Kind::kInt    ? 1
                        : key.kind == Key::Kind::kPair ? 2
                                                       : key.length;
  if (ints.size() == 1 && (length == 2 ? key.kind == Key::Kind::kPair : length == 4)) {
    ints.resize(length, ints[0]);
  }
  if (length != 0 && ints.size() != length) Malformed(key, text);
  return ints;
}

std::vector<double> ParseElements(std::string_view key, std::string_view text) {
  std::vector<double> values;
  for (const std::string_view part : Split(text, ',')) {
    values.push_back(kNan);
    if (part != "_" && ReadNumber(part, values.back()) != std::errc()) {
      throw InputError(fmt::format("{} has '{}', which is not a number", key, part));
    }
  }
  return values;
}

void ParseAssignment(std::string_view name, std::string_view text, Case& test) {
  if (name.starts_with(kValuesPrefix)) {
    test.values.emplace(name.substr(kValuesPrefix.size()), ParseElements(name, text));
  } else if (const Key* key = test.params.FindKey(name)) {
    test.params.Set(name, ParseValue(*key, text));
  } else {
    std::vector<std::string> names;
    for (const Key& known : test.kind->keys) names.push_back(known.name);
    throw InputError(UnknownName("key", name, names));
  }
}

}  // namespace

Setting ParseValue(const Key& key, std::string_view text) {
  const bool word = !key.words.empty() && !text.empty() && text[0] >= 'a' && text[0] <= 'z';
  if (word || key.kind == Key::Kind::kWord) {
    for (const std::string& known : key.words) {
      if (text == known) return known;
    }
    for (const auto& [alias, known] : key.aliases) {
      if (text == alias) return known;
    }
    throw InputError(UnknownName(key.name, text, key.words));
  }
  if (key.kind != Key::Kind::kReal) return ParseInts(key, text);
  double real = 0;
  if (ReadNumber(text, real) != std::errc() || !std::isfinite(real)) Malformed(key, text);
  return real;
}

Case ParseUnchecked(std::string_view line) {
  std::string lower(line.substr(0, line.find('#')));
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  // Lines get pasted from web pages, with their no-break spaces.
  for (size_t at = 0; (at = lower.find("\xC2\xA0", at)) != std::string::npos;)
    lower[at] = lower[at + 1] = ' ';
  const std::vector<std::string_view> words = Words(lower);
  if (words.empty()) {
    throw InputError(fmt::format("the case is empty; it starts with an op, such as {}",
                                 AllCaseKinds().front().get().op->name));
  }
  Case test(FindCaseKind(words[0]));
  std::set<std::string_view> seen;
  for (const std::string_view word : std::span(words).subspan(1)) {
    const size_t equals = word.find('=');
    if (equals == std::string_view::npos || equals == 0 || equals + 1 == word.size()) {
      throw InputError(fmt::format("'{}' is not key=value; leave no blanks inside one", word));
    }
    const std::string_view name = word.substr(0, equals);
    if (!seen.insert(name).second) throw InputError(fmt::format("{} is given twice", name));
    ParseAssignment(name, word.substr(equals + 1), test);
  }
  return test;
}

Case ParseCase(std::string_view line) {
  Case test = ParseUnchecked(line);
  Validate(test);
  return test;
}

std::string ValueText(const Key& key, const Setting& value) {
  if (const auto* word = std::get_if<std::string>(&value)) return *word;
  if (const auto* ints = std::get_if<Shape>(&value)) {
    return fmt::to_string(fmt::join(*ints, key.kind == Key::Kind::kList ? "," : "x"));
  }
  return std::holds_alternative<double>(value) ? fmt::to_string(std::get<double>(value)) : "";
}

std::string ElementText(double value) {
  if (std::isnan(value)) return "nan";
  const bool whole = std::abs(value) <= 0x1p53 && value == std::floor(value);
  return whole || RoundNearest(value, kF32) != value ? fmt::to_string(value)
                                                     : fmt::to_string(static_cast<float>(value));
}

std::string CaseLine(const Case& test) {
  std::string line(test.Definition().name);
  for (const Key& key : test.kind->keys) {
    if (test.params.IsDefault(key)) continue;
    line.append(" ").append(key.name).append("=").append(ValueText(key, test.params[key]));
  }
  for (const auto& [name, values] : test.values) {
    line.append(" ").append(kValuesPrefix).append(name);
    for (size_t i = 0; i < values.size(); ++i) line.append(i ? "," : "=") += ElementText(values[i]);
  }
  return line;
}

}  // namespace opcert
