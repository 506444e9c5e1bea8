#include "suites/plan/suite_file.h"

#include "suites/report/files.h"

namespace opcert {
namespace {

template <class Item, class Visit>
void ForEach(const toml::table& table, std::string_view key, std::string_view items,
             const Visit& visit) {
  const toml::node* node = table.get(key);
  if (!node) return;
  const std::string complaint = fmt::format("{} must be {}", key, items);
  if (!node->is_array()) throw LocatedError(node->source(), complaint);
  for (const toml::node& item : *node->as_array()) {
    if (!item.is<Item>()) throw LocatedError(item.source(), complaint);
    try {
      visit(item.ref<Item>());
    } catch (const LocatedError&) {
      throw;
    } catch (const InputError& error) {
      throw LocatedError(item.source(), error.what());
    }
  }
}

}  // namespace

LocatedError::LocatedError(const toml::source_region& where, std::string_view message)
    : InputError(
          fmt::format("{}:{}: {}", where.path ? *where.path : "", where.begin.line, message)) {}

toml::table ParseToml(const std::string& path) {
  try {
    return toml::parse(ReadText(path), path);
  } catch (const toml::parse_error& error) {
    throw LocatedError(error.source(), error.description());
  }
}

void CheckKeys(const toml::table& table, const std::vector<std::string>& known) {
  for (const auto& [key, value] : table) {
    if (std::find(known.begin(), known.end(), key.str()) != known.end()) continue;
    throw LocatedError(value.source(), UnknownName("key", key.str(), known));
  }
}

std::string TextIn(const toml::table& table, std::string_view key, std::string_view fallback) {
  const toml::node* node = table.get(key);
  if (!node) return std::string(fallback);
  if (!node->is_string())
    throw LocatedError(node->source(), fmt::format("{} must be a string", key));
  return node->ref<std::string>();
}

int64_t CountIn(const toml::table& table, std::string_view key, int64_t fallback) {
  const toml::node* node = table.get(key);
  if (!node) return fallback;
  if (!node->is_integer() || node->ref<int64_t>() < 1 || node->ref<int64_t>() > 1'000'000'000) {
    throw LocatedError(node->source(),
                       fmt::format("{} must be a whole number from 1 to 1000000000", key));
  }
  return node->ref<int64_t>();
}

void ForEachText(const toml::table& table, std::string_view key,
                 const std::function<void(const std::string&)>& visit) {
  ForEach<std::string>(table, key, "a list of strings", visit);
}

void ForOneOrEach(const toml::table& table, std::string_view key,
                  const std::function<void(const std::string&)>& visit) {
  const toml::node* node = table.get(key);
  if (node && node->is_array() && node->as_array()->empty()) {
    throw LocatedError(node->source(), fmt::format("{} is an empty list", key));
  }
  if (!node || !node->is_string()) return ForEachText(table, key, visit);
  try {
    visit(node->ref<std::string>());
  } catch (const InputError& error) {
    throw LocatedError(node->source(), error.what());
  }
}

void ForEachTable(const toml::table& table, std::string_view key,
                  const std::function<void(const toml::table&)>& visit) {
  ForEach<toml::table>(table, key, fmt::format("tables, each headed [[{}]]", key), visit);
}

}  // namespace opcert
