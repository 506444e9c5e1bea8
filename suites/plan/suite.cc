#include "suites/plan/suite.h"

#include <strings.h>

#include "generators/case/case_line.h"
#include "suites/plan/constrain.h"
#include "suites/plan/suite_file.h"
#include "suites/report/files.h"
#include "suites/runner/installation.h"
#include "suites/runner/variant.h"

namespace opcert {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kSuiteFormat = 1;
// Each level of includes can double the one below.
constexpr size_t kMostIncludes = 1000;
constexpr int64_t kMostListed = 20'000'000;

using TableReader = void (*)(const toml::table&, const std::string&, const SuiteOptions&, Suite&);
constexpr std::pair<std::string_view, TableReader> kTableReaders[] = {
    {"sweep", ReadSweep},
    {"grid", ReadGrid},
    {"near", ReadNear},
};

fs::path Locate(const std::string& name, const fs::path& folder) {
  const std::vector<std::string> shipped = SuiteNames();
  if (std::find(shipped.begin(), shipped.end(), name) != shipped.end()) {
    return DataDirectory() / "suites" / (name + ".toml");
  }
  std::error_code ignored;
  if (name.find_first_of("/.") == std::string::npos && !fs::exists(folder / name, ignored)) {
    throw InputError(UnknownName("suite", name, shipped));
  }
  return folder / name;
}

struct File {
  fs::path path;
  std::optional<toml::table> table;  // Or else it holds case lines.
  size_t first_included = 0;         // Those from here to itself are what it includes.
};

// Lists a file after those that it includes. No case is made yet, so too many are refused at once.
// `open` holds the files that are being read, which must not include themselves.
void Gather(const fs::path& path, std::vector<fs::path> open, std::vector<File>& files) {
  if (files.size() + open.size() > kMostIncludes) {
    throw InputError(fmt::format("a suite may include {} files, counting repeats", kMostIncludes));
  }
  if (strcasecmp(path.extension().c_str(), ".toml") != 0) return files.push_back({path});
  toml::table table = ParseToml(path);
  if (std::find(open.begin(), open.end(), fs::weakly_canonical(path)) != open.end()) {
    throw InputError(path.string() + " includes itself");
  }
  open.push_back(fs::weakly_canonical(path));
  if (CountIn(table, "format", kSuiteFormat) != kSuiteFormat) {
    throw LocatedError(table.get("format")->source(),
                       fmt::format("this opcert reads suites of format {}", kSuiteFormat));
  }
  std::vector<std::string> keys = {"format", "name", "description", "include", "cases", "where"};
  for (const auto& reader : kTableReaders) keys.emplace_back(reader.first);
  CheckKeys(table, keys);
  const size_t first_included = files.size();
  ForEachText(table, "include", [&](const std::string& name) {
    Gather(Locate(name, path.parent_path()), open, files);
  });
  files.push_back({path, std::move(table), first_included});
}

void CheckSize(const Suite& suite) {
  if (ListedCount(suite) <= kMostListed) return;
  throw InputError(fmt::format("a suite's lists and grids may have {} cases in all", kMostListed));
}

void Read(const File& file, const SuiteOptions& options, Suite& suite) {
  if (!file.table) return suite.sources.push_back(ListedSource(ReadCaseLines(file.path)));
  const toml::table& table = *file.table;
  std::vector<Case> listed;
  ForEachText(table, "cases", [&](const std::string& line) { listed.push_back(ParseCase(line)); });
  if (!listed.empty()) suite.sources.push_back(ListedSource(std::move(listed)));
  const std::string name = TextIn(table, "name", file.path.stem().string());
  for (const auto& reader : kTableReaders) {
    ForEachTable(table, reader.first, [&](const toml::table& item) {
      reader.second(item, name, options, suite);
      CheckSize(suite);
    });
  }
}

}  // namespace

bool Source::IsFor(const Claims& claims) const {
  return (!requirement || claims.arithmetic.*requirement) && claims.opt_ins.AcceptsAll(features) &&
         (!audience || *audience == claims.where.Text(kind));
}

Source ListedSource(std::vector<Case> cases) {
  const auto shared = std::make_shared<const std::vector<Case>>(std::move(cases));
  // A short list may hold huge cases, which should spread over the jobs.
  return {.count = std::ssize(*shared),
          .block = std::clamp<int64_t>(std::ssize(*shared) / 32, 1, 64),
          .cases = [shared](int64_t first, int64_t count) {
            return std::vector(shared->begin() + first, shared->begin() + first + count);
          }};
}

void ReadWhere(const toml::table& table, size_t first_source, Suite& suite) {
  std::vector<std::string> conditions;
  ForOneOrEach(table, "where", [&](const std::string& text) { conditions.push_back(text); });
  if (conditions.empty()) return;
  const toml::source_region& place = table.get("where")->source();
  const std::string file = fs::path(*place.path).filename();
  try {
    Constrain(conditions, fmt::format("{}:{}", file, place.begin.line), {first_source}, suite);
  } catch (const InputError& error) {
    throw LocatedError(place, error.what());
  }
}

int64_t ListedCount(const Suite& suite) {
  int64_t count = 0;
  for (const Source& source : suite.sources) count += source.generated ? 0 : source.count;
  return count;
}

std::vector<std::string> SuiteNames() { return NamesIn(DataDirectory() / "suites", ".toml"); }

std::vector<Case> ReadCaseLines(const std::string& path) {
  const std::string text = ReadText(path);
  std::vector<Case> cases;
  int64_t number = 1;
  for (size_t start = 0; start < text.size(); ++number) {
    const size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    const std::string_view line = std::string_view(text).substr(start, end - start);
    start = end + (text.compare(end, 2, "\r\n") == 0 ? 2 : 1);
    const size_t first = line.find_first_not_of(" \t");
    if (first == std::string_view::npos || line[first] == '#') continue;
    try {
      cases.push_back(ParseCase(line));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", path, number, error.what()));
    }
  }
  return cases;
}

Suite LoadSuite(const std::string& name_or_path, const SuiteOptions& options) {
  Suite suite{.name = name_or_path};
  std::vector<File> files;
  Gather(Locate(name_or_path, {}), {}, files);
  if (const auto& own = files.back().table) suite.description = TextIn(*own, "description", "");
  std::vector<size_t> first_sources;
  for (const File& file : files) {
    first_sources.push_back(suite.sources.size());
    Read(file, options, suite);
    CheckSize(suite);
    if (file.table) ReadWhere(*file.table, first_sources[file.first_included], suite);
  }
  const auto has_cases = [](const Source& source) { return source.count > 0; };
  if (std::none_of(suite.sources.begin(), suite.sources.end(), has_cases)) {
    throw InputError(name_or_path + " holds no cases");
  }
  return suite;
}

}  // namespace opcert
