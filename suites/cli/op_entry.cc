#include "suites/cli/op_entry.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <sstream>

#include "generators/case/case_line.h"
#include "reference/spec/symbolic_op.h"

namespace opcert {
namespace {

constexpr size_t kColumns = 100;

using Rows = std::vector<std::pair<std::string, std::string>>;

std::string Wrapped(const std::string& text) {
  std::string wrapped;
  size_t column = 0;
  std::istringstream words(text);
  for (std::string word; words >> word; column += word.size() + 1) {
    if (column > 0 && column + word.size() > kColumns) column = 0;
    wrapped += (wrapped.empty() ? "" : column == 0 ? "\n" : " ") + word;
  }
  return wrapped;
}

// Empty if it may be any from 1.
std::string LimitsText(const SizeSpec& size) {
  if (!size.values.empty()) return fmt::to_string(fmt::join(size.values, " | "));
  std::vector<std::string> limits;
  if (size.multiple > 1) limits.push_back(fmt::format("a multiple of {}", size.multiple));
  if (size.low > size.multiple) limits.push_back(fmt::format("at least {}", size.low));
  if (size.high < INT32_MAX) limits.push_back(fmt::format("at most {}", size.high));
  return fmt::to_string(fmt::join(limits, ", "));
}

std::string ValuesText(const AttributeSpec& attribute) {
  const Key& key = attribute.key;
  if (!key.words.empty()) return fmt::to_string(fmt::join(key.words, " | "));
  if (key.role == Key::Role::kAxis) return "an axis; kernels get it counted from the front";
  const bool list = key.kind == Key::Kind::kList;
  if (list && std::isinf(attribute.low) && key.role != Key::Role::kPlacement)
    return "an order of the axes";
  if (key.max == 1) return "0 | 1";
  std::string text = key.kind == Key::Kind::kReal   ? "a real number"
                     : key.kind == Key::Kind::kPair ? "rows x columns"
                     : list                         ? fmt::format("{} whole numbers", key.length)
                                                    : "a whole number";
  if (attribute.low > INT32_MIN) text += fmt::format(" from {}", attribute.low);
  if (attribute.high < INT32_MAX) text += fmt::format(" up to {}", attribute.high);
  return text;
}

Rows RowsOf(const OpSpec& spec) {
  const SymbolicOp op(spec);
  Rows rows;
  for (const InputSpec& input : spec.inputs) rows.emplace_back(input.name, input.pattern);
  for (const std::string& input : spec.derived_inputs) {
    rows.emplace_back(input, "of the type and shape that the definition gives it");
  }
  rows.emplace_back("->", fmt::to_string(fmt::join(spec.outputs, ", ")));
  for (size_t i = 0; i < op.Types().size(); ++i) {
    rows.emplace_back(fmt::format("{} ({})", op.Types()[i].name, op.Keys()[i].name),
                      fmt::to_string(fmt::join(op.Types()[i].types, " | ")));
  }
  for (const SizeSpec& size : op.NamedSizes()) {
    if (const std::string limits = LimitsText(size); !limits.empty())
      rows.emplace_back(size.name, limits);
  }
  for (const AttributeSpec& attribute : spec.attributes) {
    rows.emplace_back(attribute.key.name, ValuesText(attribute));
  }
  return rows;
}

Rows RowsOf(const Schema& keys) {
  Rows rows;
  for (const Key& key : keys) {
    if (!key.words.empty())
      rows.emplace_back(key.name, fmt::to_string(fmt::join(key.words, " | ")));
  }
  return rows;
}

}  // namespace

std::string KeysText(const CaseKind& kind) {
  std::vector<std::string> keys;
  for (const Key& key : kind.op->keys) {
    const std::string fallback = ValueText(key, key.fallback);
    keys.push_back(key.required
                       ? key.name
                       : fmt::format("[{}{}{}]", key.name, fallback.empty() ? "" : "=", fallback));
  }
  return fmt::to_string(fmt::join(keys, " "));
}

std::string EntryText(const CaseKind& kind) {
  const OpSpec* spec = kind.spec;
  const std::string about = spec ? fmt::format("{} Follows {}.", spec->summary, spec->follows)
                                 : "Its keys say more than a signature can, so ops.md defines it.";
  // Formulas are full of Markdown's own signs.
  std::string text = fmt::format("### {0}\n\n```\n{1}\n\n{0} {2}\n", kind.op->name, Wrapped(about),
                                 KeysText(kind));
  for (const auto& [name, value] : spec ? RowsOf(*spec) : RowsOf(kind.op->keys)) {
    text += fmt::format("  {:<16} {}\n", name, value);
  }
  return text + "```\n";
}

}  // namespace opcert
