// What the readers of a suite's tables share. Only they include this, since toml++ is heavy.
#pragma once

#include <toml++/toml.h>

#include "reference/input_error.h"
#include "suites/plan/suite.h"

namespace opcert {

// An InputError that already says where it is.
class LocatedError : public InputError {
 public:
  LocatedError(const toml::source_region& where, std::string_view message);
};

toml::table ParseToml(const std::string& path);

// All throw LocatedError.
void CheckKeys(const toml::table& table, const std::vector<std::string>& known);
std::string TextIn(const toml::table& table, std::string_view key, std::string_view fallback);
int64_t CountIn(const toml::table& table, std::string_view key, int64_t fallback);
// Each calls `visit` for the items of an array, if the key is there. An InputError from `visit`
// gets the item's place.
void ForEachText(const toml::table& table, std::string_view key,
                 const std::function<void(const std::string&)>& visit);
// The same for a key that may hold one string in place of the list.
void ForOneOrEach(const toml::table& table, std::string_view key,
                  const std::function<void(const std::string&)>& visit);
void ForEachTable(const toml::table& table, std::string_view key,
                  const std::function<void(const toml::table&)>& visit);

// Of lists and grids, which unlike sweeps take memory for their cases.
int64_t ListedCount(const Suite& suite);

// Narrows the sources from `first_source` on to the table's `where`, if it has one.
void ReadWhere(const toml::table& table, size_t first_source, Suite& suite);

// One for each kind of [[table]]. `name` is the file's stem, and `suite` holds what was read so
// far.
void ReadGrid(const toml::table& table, const std::string& name, const SuiteOptions& options,
              Suite& suite);
void ReadSweep(const toml::table& table, const std::string& name, const SuiteOptions& options,
               Suite& suite);
void ReadNear(const toml::table& table, const std::string& name, const SuiteOptions& options,
              Suite& suite);

}  // namespace opcert
